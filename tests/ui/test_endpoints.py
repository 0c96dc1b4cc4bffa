"""The named endpoints, through `gradio_client`: consent, privacy, limits and bad files."""

import shutil
import zipfile
from pathlib import Path

import httpx
import pytest
from gradio_client.exceptions import AppError
from PIL import Image

from afs.demo import PORTRAITS
from afs.media.reader import open_media
from afs.media.verify import verify
from afs.presets import DEFAULT_METHOD
from tests.ui.rig import PORTRAIT, PROXIED, Guest, stage, until


@pytest.fixture
def guest(app):
    with Guest(app.url) as guest:
        yield guest


@pytest.fixture
def stranger(app):
    with Guest(app.url, PROXIED) as guest:
        yield guest


def refusal(call, *arguments, **keywords):
    with pytest.raises(AppError) as raised:
        call(*arguments, **keywords)
    return str(raised.value)


def test_only_the_four_endpoints_are_listed(guest):
    listed = guest.client.view_api(return_format="dict")
    assert set(listed["named_endpoints"]) == {"/swap", "/compare", "/verify", "/delete"}
    assert not listed["unnamed_endpoints"]


def test_a_client_swaps_verifies_compares_and_swaps_again_with_its_model(app, guest, stranger, clip, tmp_path):
    order = {"source": list(PORTRAITS), "target": clip, "seconds": 1, "start": 0.2, "end": 0.8}
    swapped, model, _ = guest.call("swap", consent=True, **order)
    assert open_media(swapped).duration == pytest.approx(0.6, abs=0.05)
    assert Path(swapped).read_bytes() in [path.read_bytes() for path in app.files() if path.name == "face-swap.mp4"]
    marks = guest.call("verify", file=Path(swapped))
    assert marks["watermark"] and marks["c2pa"] == "valid" and "adult who agreed" in marks["consent"]["statement"]

    assert refusal(stranger.call, "compare", methods=["warp"], consent=True).startswith("Make a swap first")
    details, files = guest.call("compare", methods=["warp", "faceswap-style"], consent=True)
    assert list(details["measures"]) == ["warp", "faceswap-style"] and details["training_seconds"]["faceswap-style"] > 0
    assert {"measures.csv", "report.html", "warp.mp4"} <= {Path(file).name for file in files}

    model = Path(shutil.copy(model, tmp_path / "mine.zip"))
    with zipfile.ZipFile(model, "a") as archive:
        archive.writestr("../notes.txt", "not a model's file")
    assert refusal(stranger.swap, model, PORTRAIT).startswith("mine.zip: an app that is open to others takes no")
    swapped, model, _ = guest.swap(model, PORTRAITS[1])
    assert verify(swapped).c2pa == "valid"
    names = zipfile.ZipFile(model).namelist()
    assert f"{DEFAULT_METHOD}.safetensors" in names and not any("notes" in name for name in names)


def test_consent_cannot_be_skipped_and_a_refused_call_leaves_nothing(app, guest):
    before = app.files()
    for order in ({}, {"consent": False}, {"consent": "true"}, {"consent": 1}, {"consent": None}):
        assert refusal(guest.call, "swap", source=[PORTRAIT], target=PORTRAIT, **order).startswith("Consent is needed")
    told = refusal(guest.call, "compare", methods=["warp"], added=[PORTRAIT])
    assert told.startswith("Consent is needed") and "--" not in told
    assert app.files() == before


def test_a_link_leads_to_no_other_file_and_dies_with_the_data(app):
    before = app.files()
    with Guest(app.url, download=False) as other:
        with Guest(app.url, download=False) as guest:
            theirs, mine = (each.swap(PORTRAIT, PORTRAIT, method="warp")[0] for each in (other, guest))
            assert httpx.get(mine["url"]).headers["cache-control"] == "private, no-cache"
            folder = Path(mine["path"]).parent
            assert [path.name for path in folder.iterdir()] == ["face-swap.jpg"] and len(folder.name) == 32
            assert not [path for above in folder.parents[:2] for path in above.iterdir() if len(path.name) != 32]
            assert httpx.get(mine["url"].rpartition("/")[0]).status_code == 403
        assert httpx.get(mine["url"]).status_code == 403
        assert httpx.get(theirs["url"]).is_success  # although they had uploaded the very same photo
    assert app.files() == before


def test_deleting_during_a_training_leaves_nothing(app, guest):
    before = app.files()
    job = guest.start_swap(PORTRAIT, PORTRAIT, seconds=100)
    until(lambda: stage(job).startswith("Training"))
    assert "still running" in refusal(guest.swap, PORTRAIT, PORTRAIT)
    guest.call("delete")
    assert refusal(job.result) == "The job was stopped."
    assert app.files() == before


def test_bad_uploads_are_named_with_their_cause_and_not_kept(app, guest, clip, tmp_path):
    Image.new("RGB", (200, 200), "teal").save(wall := tmp_path / "wall.png")
    before = app.files()
    for name, content, cause in (
        ("empty.mp4", b"", "the file is empty"),
        ("a b --c.mp4", b"words", "could not be read"),
        ("half.mp4", clip.read_bytes()[:20_000], "the clip is cut short"),
        ("mür.png", wall.read_bytes(), "no face found"),
        ("model.zip", b"words", "is damaged, or is not a model"),
    ):
        (tmp_path / name).write_bytes(content)
        assert refusal(guest.swap, tmp_path / name, PORTRAIT).startswith(f"{name}: {cause}")
    assert "face 2 was asked for" in refusal(guest.swap, PORTRAIT, PORTRAIT, target_face=2)
    assert "start must come before" in refusal(guest.swap, PORTRAIT, clip, start=0.5, end=0.2)
    assert app.files() == before


def test_an_open_app_has_limits(stranger, ffmpeg, tmp_path):
    def told(seconds):
        sources = ["-f", "lavfi", "-i", "color=size=32x32:rate=60", "-f", "lavfi", "-i", "sine=r=8000"]
        ffmpeg(*sources, "-t", seconds, path := tmp_path / "long.mp4")
        return refusal(stranger.swap, path, PORTRAIT)

    assert told(31) == "long.mp4: the clip is longer than the limit of 30 seconds."
    assert "no face found" in told(30)  # so its length passed, although AAC pads the sound
    assert "at most 5 minutes" in refusal(stranger.swap, PORTRAIT, PORTRAIT, seconds=301)
    assert "limit of 10 files" in refusal(stranger.call, "swap", source=[PORTRAIT] * 11, target=PORTRAIT, consent=True)
