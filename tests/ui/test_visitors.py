import time

import pytest

from afs.errors import AfsError
from afs.files import write_text
from afs.ui.policy import LOCAL, PUBLIC, is_remote, launched_public
from afs.ui.visitors import Project, Upload, Visitors, for_visitor


@pytest.fixture
def visitors(tmp_path, monkeypatch):
    monkeypatch.setenv("AFS_HOME", str(tmp_path / "my home"))
    visitors = Visitors()
    yield visitors
    visitors.close()


def test_files_expire_and_nothing_can_be_written_afterwards(visitors):
    gone, kept = visitors.admit("a" * 32, PUBLIC), visitors.admit("b" * 32, LOCAL)
    for visitor in (gone, kept):
        write_text(visitor.folder / "model" / "face", "a face")
    visitors.expire(time.time() + PUBLIC.keep_seconds - 60)
    assert gone.folder.is_dir()
    visitors.expire(time.time() + PUBLIC.keep_seconds + 60)
    with pytest.raises(AfsError):
        write_text(gone.folder / "model" / "face", "a job that had not noticed")
    assert list(visitors.root.rglob("face")) == [kept.folder / "model" / "face"]
    assert visitors.find("a" * 32) is None


def test_a_crashed_apps_files_are_cleared_and_a_running_ones_are_not(visitors):
    write_text(left := visitors.root.with_name("crashed") / "face", "a face")
    Visitors().close()
    assert not left.exists() and visitors.root.is_dir()


def test_an_upload_goes_once_neither_a_slot_nor_the_swap_needs_it(visitors):
    visitor = visitors.admit("a" * 32, LOCAL)
    write_text((upload := Upload(visitor.new_path(), "a.mp4")).path, "a clip")
    visitor.replace({"target": upload}, Project(visitor.new_path(), True, upload.path, ".mp4", (upload,)))
    visitor.replace({}, visitor.project)
    assert upload.path.exists()
    visitor.replace({}, None)
    assert not upload.path.exists()


def test_messages_name_the_visitors_file_and_no_path_or_option(visitors):
    visitor = visitors.admit("a" * 32, LOCAL)
    visitor.names[path := visitor.new_path()] = r"me; --at \1 sea.mov"
    told = for_visitor(
        f"{path}: no face in it looks like the target; to swap anyway, give its number (--face 1)", visitor
    )
    assert told == r"me; --at \1 sea.mov: no face in it looks like the target"
    assert for_visitor(f"{path}/model/model.json: is damaged", visitor) == "model.json: is damaged"
    assert for_visitor("It needs other people (--gallery).", None) == "It needs other people."
    assert for_visitor("it is not trained yet; run afs train --resume", None) == "it is not trained yet"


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
