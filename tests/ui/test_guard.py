"""One visitor cannot shut the app. Each test comes from an address of its own, by way of a proxy's header."""

import itertools
import secrets
import socket
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from starlette.applications import Starlette
from starlette.formparsers import MultiPartException
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.testclient import TestClient

from afs.errors import AfsError
from afs.ui import guard
from afs.ui.access import Access, address
from afs.ui.policy import PUBLIC, RATES
from tests.ui.rig import PORTRAIT, until

NUMBERS = itertools.count(10)


@pytest.fixture
def client(app):
    with httpx.Client(base_url=app.url, headers={"x-forwarded-for": f"192.0.2.{next(NUMBERS)}"}, timeout=120) as client:
        yield client


def begin_upload(app, client, size, sent=b""):
    """A socket that has begun to upload `size` bytes."""
    opened = socket.create_connection(("127.0.0.1", app.port), timeout=120)
    lines = [
        "POST /gradio_api/upload HTTP/1.1",
        "host: 127.0.0.1",
        f"x-forwarded-for: {client.headers['x-forwarded-for']}",
        "content-type: multipart/form-data; boundary=b",
        f"content-length: {size}\r\n",
        "--b",
        'content-disposition: form-data; name="files"; filename="a.mp4"\r\n\r\n',
    ]
    opened.sendall("\r\n".join(lines).encode() + sent)
    return opened


def test_uploads_that_are_left_open_are_bounded_and_leave_nothing(app, client):
    before = app.files()
    with begin_upload(app, client, 101 * 10**6) as huge:
        assert b" 413 " in huge.recv(1000)
    with ExitStack() as stack:
        count = int(PUBLIC.arriving_bytes // PUBLIC.media.file_bytes)
        for _ in range(count):
            stack.enter_context(begin_upload(app, client, PUBLIC.media.file_bytes, bytes(10**6)))  # past its buffer
        until(lambda: len(app.files() - before) == count)
        refused = client.post("/gradio_api/upload", files={"files": b"more"})
        assert refused.status_code == 429 and "Too many uploads" in refused.text
    until(lambda: app.files() == before)
    paths = [client.post("/gradio_api/upload", files={"files": b"same"}).json()[0] for _ in range(2)]
    assert Path(paths[0]).parent != Path(paths[1]).parent and Path(paths[0]).read_bytes() == b"same"


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_an_upload_that_drips_is_dropped(monkeypatch, anyio_backend):
    async def drip():
        await guard.anyio.sleep(0.01)
        return {"type": "http.request", "body": b"a", "more_body": True}

    monkeypatch.setattr(guard, "STALL_SECONDS", 0.1)
    receive = guard._watched(drip)
    with pytest.raises(MultiPartException, match="stalled"):
        for _ in range(1000):
            await receive()


def test_a_nearly_full_disk_refuses_uploads_and_logs_it_but_takes_votes(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(guard.shutil, "disk_usage", lambda _: SimpleNamespace(free=guard.RESERVE_BYTES + 1000))
    inner = Starlette(routes=[Route("/vote", lambda _: PlainTextResponse("cast"), methods=["POST"])])
    client = TestClient(guard.Guard(inner, Access(True), tmp_path))
    refused = client.post("/gradio_api/upload", files={"files": bytes(2000)})
    assert refused.status_code == 507 and "disk is nearly full" in refused.text and "MB free" in caplog.text
    assert client.post("/vote", json={}).text == "cast"


@pytest.mark.parametrize("path", ["/afs/owner", "/gradio_api/queue/join", "/gradio_api/component_server/"])
def test_a_large_body_is_refused_unread(client, path):
    body = b" " * (guard.BODY_BYTES + 1)
    for content in (body, iter([body[: 10**6], body[10**6 :]])):  # with its length, and without
        refused = client.post(path, content=content, headers={"content-type": "application/json"})
        assert refused.status_code == 413 and "over the limit of 2 MB" in refused.text


def test_nothing_is_fetched_from_a_link(app, client):
    link = f"{app.url}/favicon.ico"
    assert client.get(f"/gradio_api/file={link}").text == "This app does not serve that."
    file = {"path": link, "meta": {"_type": "gradio.FileData"}}
    assert "fetches nothing from links" in client.post("/gradio_api/call/verify", json={"data": [file]}).text
    assert client.get(f"/gradio_api/file={PORTRAIT}").status_code == 403


def test_guesses_at_the_secret_are_limited_for_each_address(app, client):
    def answer(secret, **headers):
        return client.post("/afs/owner", json={"secret": secret}, headers=headers)

    answers = [answer("guess").text for _ in range(RATES["sign-ins"].amount + 1)]
    assert answers[-2] == "That is not the owner's secret." and answers[-1].startswith("Too many sign-ins")
    assert answer("open sesame").status_code == 403
    assert "httponly" in answer("open sesame", **{"x-forwarded-for": "192.0.2.2"}).headers["set-cookie"].lower()


def test_a_class_behind_one_address_may_join_but_a_flood_may_not(app, client):
    def join():
        call = app.request("s", "join", study_id="none", token=secrets.token_hex(16), agreed=True)
        return client.post(**call).json()["error"]

    answers = [join() for _ in range(RATES["attempts to join"].amount + 1)]
    assert len(set(answers[:-1])) == 1 and len(answers) > 200
    assert answers[-1].startswith("Too many attempts to join") and answers[-1] != answers[0]


def test_one_ipv6_subscriber_is_one_address():
    def of(host):
        return address(SimpleNamespace(client=SimpleNamespace(host=host)))

    assert of("2001:db8::1") == of("2001:db8::2") != of("2001:db8:0:1::1")
    assert of("::ffff:192.0.2.1") == of("192.0.2.1") != of("::ffff:192.0.2.2")


def test_only_the_owner_passes():
    stranger = SimpleNamespace(headers={}, cookies={"afs-owner": "guess"})
    with pytest.raises(AfsError, match="Only the app's owner"):
        Access(True).require_owner(stranger)
    Access(False).require_owner(stranger)
