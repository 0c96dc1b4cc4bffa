"""The app's HTTP calls: consent, privacy, limits and bad files."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import afs
from afs.demo import PORTRAITS
from afs.media.reader import open_media
from afs.media.verify import verify
from afs.presets import DEFAULT_METHOD
from afs.ui.access import REFUSAL
from afs.ui.policy import PUBLIC
from afs.ui.uploads import pack_model
from tests.ui.rig import PORTRAIT, PROXIED, Guest


@pytest.fixture
def guest(app):
    with Guest(app.url) as guest:
        yield guest
        guest.delete("visitor")


@pytest.fixture
def stranger(app):
    with Guest(app.url, PROXIED) as guest:
        yield guest
        guest.delete("visitor")


@pytest.fixture(scope="module")
def maker(app):
    """Has swapped a photo, and trained for a second."""
    with Guest(app.url) as guest:
        guest.swap(PORTRAIT, PORTRAIT, seconds=1).raise_for_status()
        guest.wait()
        yield guest


def refusal(response):
    assert response.is_client_error, response.text
    return response.json()["detail"]


def files_in(app):
    return {path for path in app.folder.rglob("*") if path.is_file() and path.stat().st_size}


def test_consent_cannot_be_skipped(guest):
    for role in ("source", "target"):
        guest.upload(role, PORTRAIT).raise_for_status()
    for order in ({}, {"consent": False}, {"consent": "true"}, {"consent": 1}, {"consent": None}):
        assert "consent" in refusal(guest.post("swap", json=order)).lower()
    for path, order in (
        ("train", {"seconds": 5}),
        ("compare", {"methods": ["warp"]}),
        ("fine-tune", {}),
        ("study", {}),
    ):
        assert refusal(guest.post(path, json=order)) == "Make a swap first, or take the sample"
    assert guest.state()["job"] is guest.state()["work"] is None


def test_another_visitor_gets_nothing(app, maker, guest):
    guest.upload("source", PORTRAIT).raise_for_status()
    assert guest.state()["work"] is None
    for role in (*maker.state()["work"]["files"], "model"):
        assert maker.get(f"files/{role}").headers["cache-control"] == "no-store"
        assert guest.get(f"files/{role}").is_client_error
    for path in files_in(app):
        assert guest.get(f"{app.url}/gradio_api/file={path}").status_code == 403
    guest.delete("visitor")  # they had uploaded the very same photo
    assert maker.get("files/after").is_success
    assert str(app.folder) not in json.dumps(maker.state())
    with Guest(app.url, token="1") as careless:
        assert "token" in refusal(careless.upload("source", PORTRAIT))


def test_deleting_during_a_training_leaves_nothing(app, maker, guest):
    before = files_in(app)
    guest.swap(PORTRAIT, PORTRAIT, seconds=100).raise_for_status()
    guest.wait(lambda state: state["work"]["training"].get("step"))
    assert "still running" in refusal(guest.post("sample"))
    guest.delete("visitor")
    assert files_in(app) == before and guest.state()["work"] is None

    steps = maker.state()["work"]["training"]["step"]
    maker.post("train", json={"seconds": 1}).raise_for_status()  # it runs once the deleted job has ended
    assert maker.wait()["work"]["training"]["step"] > steps
    assert files_in(app) == before


def test_a_newcomer_gets_a_quick_swap_while_another_trains(guest, stranger):
    guest.swap(PORTRAIT, PORTRAIT, seconds=100).raise_for_status()
    steps = guest.wait(lambda state: state["work"]["training"].get("step"))["work"]["training"]["step"]
    stranger.swap(PORTRAIT, PORTRAIT, seconds=100).raise_for_status()
    state = stranger.wait(lambda state: state["work"]["method"] and state["job"]["place"])
    assert (state["work"]["method"], state["job"]["place"]) == ("warp", 1)
    stranger.post("stop")
    assert stranger.wait()["work"]["training"]["left"] > 80
    assert guest.wait(lambda state: state["work"]["training"]["step"] > steps + 1)["job"]["busy"]


def test_the_chosen_person_is_swapped_first_in_an_excerpt_and_then_throughout(guest, ffmpeg, tmp_path):
    def fetched(role):
        (path := tmp_path / f"{role}.mp4").write_bytes(guest.get(f"files/{role}").content)
        return open_media(path)

    beside = "[0]scale=256:256[a];[1]scale=256:256[b];[a][b]hstack,loop=7:1,setpts=N/TB"
    ffmpeg("-i", PORTRAITS[0], "-i", PORTRAITS[1], "-filter_complex", beside, "-r", 1, two := tmp_path / "two.mp4")
    guest.swap(PORTRAIT, two, target_face=2, seconds=100).raise_for_status()
    guest.wait(lambda state: state["work"]["training"].get("active"))
    assert fetched("after").duration == fetched("before").duration == 4
    guest.post("stop")
    guest.wait()
    assert fetched("after").duration == fetched("before").duration == 8
    before, after = (next(fetched(role).frames()).rgb().astype(int)[80:200] for role in ("before", "after"))
    left, right = (half.mean() for half in np.hsplit(np.abs(after - before), 2))
    assert right > 1.5 * left


def test_a_downloaded_model_swaps_again_but_not_in_an_open_app(maker, guest, stranger, tmp_path):
    (model := tmp_path / "mine.zip").write_bytes(maker.get("files/model").content)
    with zipfile.ZipFile(model, "a") as archive:
        archive.writestr("../notes.txt", "not a model's file")
    assert refusal(stranger.upload("source", model)).startswith("mine.zip: an app that is open to others takes no")
    guest.swap(model, PORTRAIT).raise_for_status()
    assert guest.wait()["work"]["method"] == DEFAULT_METHOD
    (result := tmp_path / "result.jpg").write_bytes(guest.get("files/after").content)
    assert verify(result).c2pa == "valid"
    assert not any("notes" in name for name in zipfile.ZipFile(io.BytesIO(guest.get("files/model").content)).namelist())


@pytest.mark.parametrize(
    ("sample", "method", "other"), [("guided", "guided", "amazingfs"), ("no-guide", "amazingfs", "guided")]
)
def test_an_uploaded_format_1_model_is_named_by_its_own_method(guest, sample, method, other, tmp_path):
    (model := tmp_path / "old.zip").write_bytes(pack_model(Path(__file__).parents[1] / "model" / f"format-1-{sample}"))
    guest.swap(model, PORTRAITS[1]).raise_for_status()
    assert guest.wait()["work"]["method"] == method
    ready = [each["name"] for each in guest.get("methods").json() if not each["missing"] and not each["trains"]]
    assert method in ready and other not in ready


def test_an_uploaded_warp_model_swaps_and_refuses_to_train(guest, tmp_path):
    warp = afs.train(PORTRAIT, PORTRAIT, consent=True, method="warp")
    (model := tmp_path / "warp.zip").write_bytes(pack_model(warp.folder))
    guest.swap(model, PORTRAIT).raise_for_status()
    assert guest.wait()["work"]["method"] == "warp"
    guest.post("train", json={"seconds": 5}).raise_for_status()
    with pytest.raises(AssertionError, match="uses warp, which has no network to train"):
        guest.wait(patience=60)


def test_a_peer_is_trained_for_a_comparison(maker):
    def owed():
        return {method["name"]: method["trains"] for method in maker.get("methods").json()}["faceswap-style"]

    assert owed() >= 1
    maker.post("compare", json={"methods": ["faceswap-style"]}).raise_for_status()
    assert [name for name, _ in maker.wait()["work"]["comparison"]["clips"]] == ["original", "faceswap-style"]
    assert owed() == 0


def test_bad_uploads_are_named_with_their_cause_and_not_kept(app, guest, clip, tmp_path):
    Image.new("RGB", (200, 200), "teal").save(wall := tmp_path / "wall.png")
    guest.upload("source", PORTRAIT).raise_for_status()
    before = files_in(app)
    for name, content, cause in (
        ("empty.mp4", b"", "the file is empty"),
        ("../a b; --c.mp4", b"words", "could not be read"),
        ("half.mp4", clip.read_bytes()[:20_000], "the clip is cut short"),
        ("mür.png", wall.read_bytes(), "no face found"),
        ("model.zip", b"words", "is damaged, or is not a model"),
    ):
        told = refusal(guest.put("uploads/source", params={"name": name}, content=content))
        assert told.startswith(f"{name}: {cause}")
    assert files_in(app) == before and guest.state()["uploads"]["source"]["name"] == PORTRAIT.name
    assert "face 2 was asked for" in refusal(guest.swap(PORTRAIT, PORTRAIT, target_face=2))


def test_an_open_app_has_limits(stranger, ffmpeg, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=size=32x32:rate=1:duration=40", long := tmp_path / "long.mp4")
    assert refusal(stranger.upload("target", long)) == "long.mp4: the clip is longer than the limit of 30 seconds"
    huge = (bytes(10**6) for _ in range(PUBLIC.media.file_bytes // 10**6 + 1))
    assert "over the limit of 100 MB" in refusal(stranger.put("verify", params={"name": "huge"}, content=huge))
    assert "may train for 300 more seconds" in refusal(stranger.swap(PORTRAIT, PORTRAIT, seconds=301))


def test_an_open_app_keeps_the_owners_calls_from_others(app, stranger):
    assert refusal(stranger.post("study")) == REFUSAL
    assert refusal(stranger.post(f"{app.url}/gradio_api/upload", files={"files": b"words"})) == REFUSAL
