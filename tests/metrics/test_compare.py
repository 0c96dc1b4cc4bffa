import base64
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from afs.cli import main
from afs.errors import AfsError
from afs.faces.recognise import Recogniser
from afs.media.plain import write_plain
from afs.media.reader import open_media
from afs.media.verify import verify
from afs.metrics.compare import compare
from afs.metrics.comparison import Comparison
from afs.metrics.judge import was_trained_with
from afs.metrics.pictures import frames_at
from afs.model.folder import Model
from afs.presets import PRESETS

ADDED = "Other tool 2.0"


@pytest.fixture(scope="module")
def clip(tmp_path_factory, short_clip):
    write_plain(open_media(short_clip), path := tmp_path_factory.mktemp("clip") / "half.mp4", end=0.5)
    return path


@pytest.fixture(scope="module")
def photo(clip):
    write_plain(open_media(clip), path := clip.with_name("still.png"))
    return path


@pytest.fixture(scope="module")
def compared(tmp_path_factory, pair, clip, short_clip, ffmpeg):
    """The added clip is the original itself, but smaller, faster in rate and longer."""
    folder, told = tmp_path_factory.mktemp("compare"), []
    model = Model(shutil.copytree(pair.folder, folder / "model"))
    ffmpeg("-i", short_clip, "-vf", "scale=480:270,fps=48", "-preset", "ultrafast", "-crf", 12, folder / "theirs.mkv")
    options = {"methods": ["warp", "liae-style", "simswap"], "added": {ADDED: folder / "theirs.mkv"}, "lpips": False}
    comparison = compare(model, clip, folder / "out", consent=True, progress=lambda *now: told.append(now), **options)
    return folder / "out", comparison, model, told


def test_every_swapped_file_is_marked_and_has_the_originals_frames(compared, clip):
    out, comparison, _, _ = compared
    assert list(comparison.results) == ["warp", "liae-style", ADDED] and Comparison.load(out) == comparison
    for name in [*comparison.results.values(), "grid.mp4", "strip.jpg"]:
        marks = verify(out / name)
        assert (marks.watermark, marks.c2pa) == (True, "valid"), name
        assert name == "strip.jpg" or open_media(out / name).frame_count == open_media(clip).frame_count


def test_an_added_clip_is_matched_by_time(compared):
    _, comparison, _, _ = compared
    added, warp = comparison.measures[ADDED], comparison.measures["warp"]
    assert added["ssim"].mean > 0.95 > warp["ssim"].mean + 0.05
    assert added["expression"].mean < 0.6 < warp["expression"].mean
    assert any(note.startswith(f"{ADDED}: only its first") for note in comparison.notes)


def test_an_untrained_peer_is_trained_as_long_and_a_missing_one_is_explained(compared):
    _, comparison, model, told = compared
    assert model.progress("liae-style").seconds_limit == pytest.approx(model.progress().seconds)
    assert list(comparison.missing) == ["simswap"] and "simswap_256.onnx" in comparison.missing["simswap"]
    assert "id" not in comparison.measures["warp"] and any("judge.onnx" in note for note in comparison.notes)
    shares = [share for share, _ in told]
    assert shares == sorted(shares) and shares[0] == 0 and 0.9 < shares[-1] < 1


def test_the_report_stands_alone_and_agrees_with_the_csv(compared):
    out, comparison, _, _ = compared
    page = (out / "report.html").read_text(encoding="utf-8")
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert base64.b64encode((out / "strip.jpg").read_bytes()).decode() in page
    ours, published = page.split("A different data set")
    ssim = comparison.measures["warp"]["ssim"].mean
    assert f"<td>{ssim:.3f}" in ours and "<td>95.12" in published and "<td>95.12" not in ours
    table = pd.read_csv(out / "measures.csv").set_index(["method", "measure"])
    assert table.value["warp", "ssim"] == pytest.approx(ssim, abs=1e-4) and table.value["no swap", "ssim"] == 1
    assert pd.read_csv(out / "frames.csv").groupby("method").ssim.mean()["warp"] == pytest.approx(ssim, abs=1e-4)


def test_one_moment_of_every_clip(compared):
    out, comparison, _, _ = compared
    faces = frames_at(out, 0.3, size=96)
    assert {name: face.shape for name, face in faces.items()} == dict.fromkeys(
        ["original", *comparison.results], (96, 96, 3)
    )
    frames = list(open_media(out / "warp.mp4").frames())
    for time, frame in ((-1, frames[0]), (frames[5].time + 0.01, frames[5]), (99, frames[-1])):
        assert np.array_equal(frames_at(out, time, face=False)["warp"], frame.rgb())


def test_a_photo_from_the_command_line(pair, photo, recognisers, tmp_path, capsys):
    options = ["--no-train", "--no-lpips", "--judge", recognisers / "judge.onnx", "--add", f"same={photo}"]
    assert main(list(map(str, ["compare", pair.folder, photo, "--out", tmp_path, "--consent", *options]))) == 0
    assert "Not run: faceswap-style: it is not trained yet" in capsys.readouterr().out
    comparison = Comparison.load(tmp_path)
    assert list(comparison.results.values()) == ["guided.png", "warp.png", "added-same.png"]
    assert comparison.measures["warp"]["id"].mean > comparison.measures["same"]["id"].mean + 0.15
    assert not {"mouth_r", "flicker"} & comparison.measures["warp"].keys() and not comparison.not_independent
    assert verify(tmp_path / "grid.png").c2pa == "valid"


def test_refusals_leave_nothing_and_lose_nothing(pair, photo, ffmpeg, tmp_path):
    ffmpeg("-i", photo, "-vf", "hflip", mirrored := tmp_path / "mirrored.png")
    for options, reason in (
        ({"consent": False}, "Consent is needed"),
        ({"methods": ["wrap"]}, "wrap: no such method"),
        ({"methods": ["blendswap"]}, "blendswap cannot run: put blendswap_256.onnx"),
        ({"added": {"x": mirrored}}, "does not show the same scene"),
        ({"judge": "nobody"}, "no such recogniser"),
    ):
        with pytest.raises(AfsError, match=reason):
            compare(pair, photo, tmp_path / "out", **{"consent": True, "methods": ["warp"], "lpips": False} | options)
    with pytest.raises(AfsError, match="not an empty folder"):
        compare(pair, photo, tmp_path, consent=True, methods=["warp"])
    assert list(tmp_path.iterdir()) == [mirrored]


def test_a_recogniser_that_gave_the_identity_loss_is_no_fair_judge(pair, recognisers, tmp_path):
    trainer, judge = (Recogniser(recognisers / name) for name in ("trainer.onnx", "judge.onnx"))
    renamed = Recogniser(shutil.copyfile(trainer.path, tmp_path / "judge.onnx"))
    with_loss = pair.settings.model_copy(update={"preset": PRESETS["paper"], "recogniser": str(trainer.path)})
    assert [was_trained_with(one, with_loss, "amazingfs") for one in (trainer, renamed, judge)] == [True, True, False]
    preset = replace(PRESETS["paper"], amazingfs=PRESETS["quick"].amazingfs)
    assert not was_trained_with(trainer, with_loss.model_copy(update={"preset": preset}), "amazingfs")


def test_the_first_format_still_opens():
    comparison = Comparison.load(Path(__file__).parent / "format-1")
    assert comparison.results["warp"] == "warp.mp4" and comparison.measures["warp"]["ssim"].ci95
