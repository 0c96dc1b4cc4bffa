import base64
import html
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import afs
from afs.cli import main
from afs.downloads import fetch
from afs.errors import AfsError
from afs.faces.find import MeshFinder
from afs.faces.landmarks import extent
from afs.faces.recognise import Recogniser
from afs.media.plain import write_plain
from afs.media.reader import open_media
from afs.media.verify import verify
from afs.metrics import lines, plots, report
from afs.metrics.compare import compare
from afs.metrics.comparison import Comparison
from afs.metrics.judge import was_trained_with
from afs.metrics.pictures import frames_at
from afs.model.folder import Model
from afs.presets import PRESETS

ADDED = "Bob's tool & 3DSwap"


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
    assert comparison.methods == ["warp", "liae-style", ADDED] and Comparison.load(out) == comparison
    for name in [*comparison.clips[0].results.values(), "grid.mp4", "strip.jpg"]:
        marks = verify(out / name)
        assert (marks.watermark, marks.c2pa) == (True, "valid"), name
        assert name == "strip.jpg" or open_media(out / name).frame_count == open_media(clip).frame_count


def test_the_plots_are_files_too(compared):
    page = (compared[0] / "report.html").read_text(encoding="utf-8")
    for name in (report.MEASURES_PLOT, report.tracking_file(0)):
        assert base64.b64encode((compared[0] / name).read_bytes()).decode() in page


def test_an_added_clip_is_matched_by_time(compared):
    _, comparison, _, _ = compared
    added, warp = comparison.measures[ADDED], comparison.measures["warp"]
    assert added["ssim"].mean > 0.95 > warp["ssim"].mean + 0.05
    assert added["expression"].mean < 0.6 < warp["expression"].mean
    assert any(note.startswith(f"{ADDED}: only its first") for note in comparison.notes)


def test_an_untrained_peer_is_trained_as_long_and_a_missing_one_is_explained(compared):
    _, comparison, model, told = compared
    assert model.progress("liae-style").seconds_limit == pytest.approx(model.progress().seconds)
    assert list(comparison.missing) == ["simswap"] and "afs download --method simswap" in comparison.missing["simswap"]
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


def test_without_a_recogniser_the_id_row_stays_and_says_why(compared):
    out, comparison, _, _ = compared
    assert report.table(comparison).set_index("Measure").loc["ID ↑", "warp"] == "no recogniser"
    assert report.means(comparison)["id"].isna().all()
    assert pd.read_csv(out / "measures.csv").set_index(["method", "measure"]).note["warp", "id"] == "no recogniser"
    for text in (report.as_text(comparison), (out / "report.html").read_text(encoding="utf-8")):
        assert "SFace could not be downloaded" in text


def test_every_measure_and_method_has_its_line_and_a_name_stays_text(compared):
    out, comparison, _, _ = compared
    measures = {line.key: line for line in lines.measure_lines(comparison)}
    assert all(measures[key].cells["warp"].interval for key in comparison.measures["warp"])
    assert (measures["ssim"].best, measures["ssim"].verdict) == (ADDED, f"{ADDED} is best.")
    assert measures["face_found"].best is None and "overlap" in measures["face_found"].verdict
    methods = lines.method_lines(comparison)
    assert list(methods) == ["warp", "liae-style", ADDED, "simswap"] and "another tool" in methods[ADDED]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert ADDED not in page and ADDED in html.unescape(page)
    assert ADDED in set(pd.read_csv(out / "measures.csv").method) and not comparison.clips[0].closeups


def test_one_moment_of_every_clip(compared):
    out, comparison, _, _ = compared
    faces = frames_at(out, 0.3, size=96)
    assert {name: face.shape for name, face in faces.items()} == dict.fromkeys(
        ["original", *comparison.methods], (96, 96, 3)
    )
    frames = list(open_media(out / "warp.mp4").frames())
    for time, frame in ((-1, frames[0]), (frames[5].time + 0.01, frames[5]), (99, frames[-1])):
        assert np.array_equal(frames_at(out, time, face=False)["warp"], frame.rgb())


def test_a_photo_from_the_command_line(pair, photo, recognisers, tmp_path, capsys):
    options = ["--no-train", "--no-lpips", "--judge", recognisers / "judge.onnx", "--add", f"same={photo}"]
    assert main(list(map(str, ["compare", pair.folder, photo, "--out", tmp_path, "--consent", *options]))) == 0
    assert "Not run: faceswap-style: it is not trained yet" in capsys.readouterr().out
    comparison = Comparison.load(tmp_path)
    assert list(comparison.clips[0].results.values()) == ["guided.png", "warp.png", "added-same.png"]
    assert comparison.measures["warp"]["id"].mean > comparison.measures["same"]["id"].mean + 0.15
    assert not {"mouth_r", "flicker"} & comparison.measures["warp"].keys() and not comparison.not_independent
    assert verify(tmp_path / "grid.png").c2pa == "valid"


def test_our_own_result_at_another_frame_rate_scores_as_ours(pair, demo_clip, ffmpeg, tmp_path):
    """A hand moves over the face. Frames that are matched by their timestamps show it in different places."""
    clip, theirs = tmp_path / "hand.mp4", tmp_path / "theirs.mp4"
    ffmpeg("-ss", 8.2, "-i", demo_clip, "-an", "-vf", "setpts=N/30/TB", "-r", 30, "-frames:v", 24, "-crf", 14, clip)
    model = afs.load(pair.folder)
    model.swap(clip, consent=True, method="warp", face=1, out=tmp_path / "ours.mp4", quiet=True)
    ffmpeg("-i", tmp_path / "ours.mp4", "-r", 25, "-crf", 16, theirs)
    result = model.compare(clip, consent=True, methods=["warp"], added={"3DSwap": theirs}, face=1, lpips=False)
    ours, converted = result.table.loc["warp"], result.table.loc["3DSwap"]
    assert converted.occluder_kept == pytest.approx(ours.occluder_kept, abs=1) and ours.occluder_kept > 90
    assert converted.ssim == pytest.approx(ours.ssim, abs=0.02)
    assert converted.flicker == pytest.approx(ours.flicker, abs=0.1)
    assert "25 fps" in str(result) and "frames that all results show" in str(result)


def test_several_clips_make_one_comparison_and_a_wide_shot_is_enlarged(pair, clip, ffmpeg, tmp_path, capsys):
    ffmpeg("-i", clip, "-vf", "scale=320:180,pad=640:360:160:90", "-crf", 14, wide := tmp_path / "wide.mp4")
    options = ["--methods", "warp", "--add", f"same={clip}", "--add", f"same={wide}", "--face", 1, "--no-lpips"]
    out = tmp_path / "out"
    assert main(list(map(str, ["compare", pair.folder, clip, wide, "--out", out, "--consent", *options]))) == 0
    assert "mean of 2 clips" in capsys.readouterr().out
    comparison = Comparison.load(out)
    near, far = comparison.clips
    each = pd.read_csv(out / "clips.csv").set_index(["method", "measure", "clip"]).sort_index().value
    assert comparison.measures["warp"]["ssim"].mean == pytest.approx(each["warp", "ssim"].mean(), abs=1e-4)
    assert near.measures["same"]["ssim"].mean == far.measures["same"]["ssim"].mean == pytest.approx(1)
    assert len({*near.files.values(), *far.files.values()} & {path.name for path in out.iterdir()}) == 6
    assert (out / "report.html").read_text(encoding="utf-8").count("data:image/jpeg") == 2
    assert not near.closeups and list(far.closeups) == ["original", "warp", "same"]
    closeup = open_media(out / far.closeups["warp"])
    [face] = MeshFinder().find(next(closeup.frames()))
    assert extent(face)[1] > 0.4 * closeup.width and closeup.frame_count == len(far.times)
    marks = verify(closeup.path)
    assert (marks.watermark, marks.c2pa) == (True, "valid")
    with pytest.raises(AfsError, match="give each clip once"):
        compare(pair, [clip, wide, clip], tmp_path / "twice", consent=True, methods=["warp"], lpips=False)


def test_sface_is_fetched_to_judge_and_is_flagged_where_it_trained(
    hub, pair, photo, recognisers, tmp_path, monkeypatch
):
    """The hub serves a test recogniser under SFace's name."""
    monkeypatch.setattr("afs.faces.recognise.fetch", fetch)
    hub.publish("sface.onnx", (recognisers / "trainer.onnx").read_bytes())
    monkeypatch.setattr("afs.metrics.judge.was_trained_with", lambda judge, settings, method: method == "warp")
    comparison = compare(pair, photo, tmp_path, consent=True, methods=["warp"], lpips=False)
    assert "sface" in comparison.judge and comparison.measures["warp"]["id"].mean > comparison.no_swap["id"].mean
    shown = report.table(comparison).set_index("Measure").loc["ID ↑"]
    assert shown["warp"].endswith("*") and not shown["no swap"].endswith("*")
    assert "*<small></small><small>not independent" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (
        pd.read_csv(tmp_path / "measures.csv").set_index(["method", "measure"]).note["warp", "id"] == "not independent"
    )


def test_a_wrong_name_result_or_clip_is_refused_before_any_training(pair, photo, ffmpeg, tmp_path, monkeypatch):
    monkeypatch.setattr("afs.training.train.train", lambda *_, **__: pytest.fail("it trained"))
    ffmpeg("-i", photo, "-vf", "vflip,boxblur=30", nobody := tmp_path / "nobody.png")
    for target, added, reason in (
        (photo, {"=A1": photo}, "a name starts"),
        (photo, {"x": nobody}, "not a swap"),
        (nobody, {}, "no face"),
    ):
        with pytest.raises(AfsError, match=reason):
            compare(pair, target, tmp_path / "out", consent=True, methods=["liae-style"], added=added, lpips=False)


def test_refusals_leave_nothing_and_lose_nothing(pair, photo, ffmpeg, tmp_path):
    ffmpeg("-i", photo, "-vf", "hflip", mirrored := tmp_path / "mirrored.png")
    for options, reason in (
        ({"consent": False}, "Consent is needed"),
        ({"methods": ["wrap"]}, "wrap: no such method"),
        ({"methods": ["blendswap"]}, "blendswap cannot run: its weights are not downloaded"),
        ({"added": {"x": mirrored}}, "is not a swap of still.png"),
        ({"added": {"x": [photo, photo]}}, "one result for each clip"),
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


def test_the_first_format_opens_whole_as_one_clip():
    folder = Path(__file__).parent / "format-1"
    stored = json.loads((folder / "comparison.json").read_bytes())
    comparison = Comparison.load(folder)
    now = comparison.model_dump(mode="json")
    assert all((now | now["clips"][0])[key] == value for key, value in stored.items() if key != "format")
    assert comparison.of_clip(0) == comparison and "0.714 (0.674 to 0.754)" in report.table(comparison).to_string()


def test_the_second_format_opens_and_a_later_one_is_refused(tmp_path):
    comparison = Comparison.load(folder := Path(__file__).parent / "format-2")
    stored = json.loads((folder / "comparison.json").read_bytes())
    assert comparison.model_dump(mode="json") == stored
    assert len(comparison.clips) == 2 and comparison.clips[1].closeups
    (tmp_path / "comparison.json").write_text(json.dumps(stored | {"format": 3}))
    with pytest.raises(AfsError, match="later release"):
        Comparison.load(tmp_path)


@pytest.mark.filterwarnings("error")  # Matplotlib warns of each character that it cannot draw
def test_a_name_that_the_font_lacks_is_numbered_in_the_pictures(tmp_path):
    stored = (Path(__file__).parent / "format-1/comparison.json").read_text(encoding="utf-8")
    comparison = Comparison.model_validate_json(stored.replace('"warp"', '"换脸"'))
    for draw in (plots.measures_plot, plots.tracking_plot):
        draw(comparison).savefig(tmp_path / "plot.png", dpi=20)
    assert lines.method_lines(comparison)["换脸"].endswith('call it "result 2".') and "换脸" in report.table(comparison)
