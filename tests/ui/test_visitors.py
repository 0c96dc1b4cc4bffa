import secrets
import time
from contextlib import suppress

import pytest

from afs.errors import AfsError
from afs.files import write_text
from afs.ui.messages import for_visitor
from afs.ui.policy import LOCAL, PUBLIC, is_remote, launched_public
from afs.ui.project import Footage, Project, new_file, new_path
from afs.ui.visitors import LOOSE_SECONDS, MAX_VISITORS, Visitors


@pytest.fixture
def visitors(own_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("AFS_HOME", str(tmp_path / "my home"))
    visitors = Visitors()
    yield visitors
    visitors.close()


def with_a_file(visitors, token, policy, address=""):
    with visitors.visit(token, policy, address) as visitor:
        write_text(path := new_file(visitor.folder, "face"), "a face")
        visitor.set_footage("target", Footage((path,), ()))
    return visitor


def test_files_expire_and_nothing_can_be_written_afterwards(visitors):
    gone, kept = with_a_file(visitors, "a" * 32, PUBLIC), with_a_file(visitors, "b" * 32, LOCAL)
    write_text(untaken := new_file(visitors.root, "face"), "an upload that no event took")
    visitors.expire(time.time() + LOOSE_SECONDS - 60)
    assert untaken.exists()
    visitors.expire(time.time() + PUBLIC.keep_seconds - 60)
    assert gone.folder.is_dir() and not untaken.exists()
    gone.last_seen -= PUBLIC.keep_seconds + 60
    visitors.expire(time.time())
    with pytest.raises(AfsError):
        write_text(gone.folder / "model" / "face", "a job that had not noticed")
    assert tuple(visitors.root.rglob("face")) == kept.footage["target"].files
    assert visitors.find("a" * 32) is None


def test_refused_calls_keep_no_place_and_one_address_cannot_take_all(visitors):
    for _ in range(MAX_VISITORS + 1):
        with suppress(AfsError), visitors.visit(secrets.token_hex(16), PUBLIC, "192.0.2.1"):
            raise AfsError("refused")
    assert not visitors.at("192.0.2.1") and not list(visitors.root.iterdir())
    for _ in range(PUBLIC.visitors):
        with_a_file(visitors, secrets.token_hex(16), PUBLIC, "192.0.2.1")
    with pytest.raises(AfsError, match="from your network"):
        with_a_file(visitors, secrets.token_hex(16), PUBLIC, "192.0.2.1")
    with_a_file(visitors, secrets.token_hex(16), PUBLIC, "192.0.2.2")
    with pytest.raises(AfsError, match="token"):
        with_a_file(visitors, "1", PUBLIC)


def test_a_crashed_apps_files_are_cleared_and_a_running_ones_are_not(visitors):
    write_text(left := visitors.root.with_name("crashed") / "face", "a face")
    Visitors().close()
    assert not left.exists() and visitors.root.is_dir()


def test_an_upload_goes_once_neither_the_page_nor_the_swap_needs_it(visitors):
    visitor = with_a_file(visitors, "a" * 32, LOCAL)
    target = visitor.footage["target"]
    visitor.replace({}, Project(new_path(visitor.folder), True, "warp", target=target))
    assert target.files[0].exists()
    visitor.replace({}, None)
    assert not target.files[0].exists()


def test_messages_name_the_visitors_file_and_no_path_or_option(visitors):
    path = new_file(visitors.root, "me. --at sea.mov")
    told = for_visitor(f"{path}: no face in it looks like the target; to swap anyway, give its number (--face 1)")
    assert told == "me. --at sea.mov: no face in it looks like the target."
    assert for_visitor(f"{new_path(visitors.root)}: is locked") == "The model: is locked."
    assert for_visitor("It needs other people (--gallery).") == "It needs other people."
    assert for_visitor("it is not trained yet; run afs train --resume") == "it is not trained yet."
    assert for_visitor("`warp` is best") == "warp is best."


def test_what_counts_as_open(monkeypatch):
    for name in ("AFS_PUBLIC_URL", "GRADIO_ROOT_PATH", "SPACE_ID"):
        monkeypatch.delenv(name, raising=False)
    assert not launched_public("127.0.0.1", share=False) and not launched_public("localhost", share=False)
    assert launched_public("127.0.0.1", share=True)
    assert all(launched_public(host, share=False) for host in ("0.0.0.0", "::", "192.0.2.1"))
    monkeypatch.setenv("SPACE_ID", "some/space")
    assert launched_public("127.0.0.1", share=False)

    local = {"host": "127.0.0.1:7860", "referer": "http://[::1]:7860/compare"}
    assert not is_remote(local)
    for sign in ({"host": "example.org"}, {"referer": "https://example.org/"}, {"origin": "null"}, {"via": "1.1 a"}):
        assert is_remote(local | sign)
