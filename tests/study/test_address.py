"""These tests only build addresses. Nothing is sent to them."""

import socket
from types import SimpleNamespace

import pytest

from afs.errors import AfsError
from afs.study.address import checked_address, phone_address


@pytest.fixture
def interfaces(monkeypatch):
    found = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "down0": "10.0.0.9", "wlan0": "192.168.1.20"}
    entry = SimpleNamespace
    stats = {name: SimpleNamespace(isup=name != "down0") for name in found}
    monkeypatch.setattr("psutil.net_if_stats", lambda: stats)
    monkeypatch.setattr(
        "psutil.net_if_addrs", lambda: {name: [entry(family=socket.AF_INET, address=ip)] for name, ip in found.items()}
    )
    return found


def test_the_local_network_is_found_among_the_interfaces(interfaces):
    assert phone_address("0.0.0.0", 7860, "http://localhost:7860") == "http://192.168.1.20:7860"
    del interfaces["wlan0"]
    with pytest.raises(AfsError, match="no network"):
        phone_address("0.0.0.0", 7860)


def test_a_server_on_loopback_has_no_address_unless_it_is_published(interfaces, monkeypatch):
    with pytest.raises(AfsError, match=r"--host 0\.0\.0\.0"):
        phone_address("127.0.0.1", 7860, "http://127.0.0.1:7860")
    assert phone_address("127.0.0.1", 7860, "https://shared.example/") == "https://shared.example"
    monkeypatch.setenv("SPACE_ID", "school/afs")
    monkeypatch.setenv("SPACE_HOST", "school-afs.example")
    assert phone_address("127.0.0.1", 7860) == "https://school-afs.example"
    monkeypatch.setenv("AFS_PUBLIC_URL", "https://school.example/afs/")
    assert phone_address("127.0.0.1", 7860) == "https://school.example/afs"


@pytest.mark.parametrize(
    "url", ["http://LOCALHOST:1", "http://127.0.1.1", "http://[::1]", "http://0.0.0.0", "a.example"]
)
def test_addresses_that_no_phone_can_open_are_refused(url):
    with pytest.raises(AfsError):
        checked_address(url)
