from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import pytest

from afs.errors import AfsError
from afs.media.reader import open_media
from afs.metrics.added import check_fit, check_names, file_stem, match_added


def clip(seconds=4.0, rate=25, size=(640, 360)):
    shape = {"width": size[0], "height": size[1], "frame_count": round(seconds * rate), "is_photo": False}
    return SimpleNamespace(path=Path("theirs.mp4"), duration=seconds, rate=Fraction(rate), **shape)


def test_what_can_be_matched():
    assert check_fit(clip(3.9, 30, (854, 480)), clip()) is None
    assert "first 4.00 s of 6.00 s" in check_fit(clip(6), clip())


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (clip(3), "lasts 3.00 s and the original 4.00 s; cut"),
        (clip(5, 20), "its speed differs; export it at 25 fps"),
        (clip(size=(360, 360)), "cropped, padded or turned"),
        (SimpleNamespace(path="theirs.mp4", is_photo=True), "is a photo, but the original is a clip"),
    ],
)
def test_what_cannot_is_refused_with_the_reason(other, reason):
    with pytest.raises(AfsError, match=f"^theirs.mp4: .*{reason}"):
        check_fit(other, clip())


@pytest.mark.parametrize(
    "names",
    [
        ["=1+1"],
        ["a;=1"],
        ["../up"],
        ["<b>"],
        ["$x$"],
        [""],
        ["1e5"],
        ["3-1"],
        [3],
        ["a" * 41],
        ["Warp"],
        ["Original"],
        ["a b", "A-B"],
    ],
)
def test_names_that_would_clash_or_be_misread_are_refused(names):
    with pytest.raises(AfsError, match="name"):
        check_names(names, ["warp"])


def test_names_that_tools_really_have_are_taken():
    stems = {"Bob's tool": "bob-s-tool", "3DSwap": "3dswap", "R&D/v2.1": "r-d-v2-1", "换脸": "换脸", "चेहरा": "चेहरा"}
    check_names(stems, ["warp"])
    assert [file_stem(name) for name in stems] == [f"added-{stem}" for stem in stems.values()]


@pytest.fixture(scope="module")
def convert(tmp_path_factory, ffmpeg):
    folder = tmp_path_factory.mktemp("added")

    def run(path, *options):
        ffmpeg("-i", path, "-an", "-preset", "veryfast", *options, out := folder / f"{len(list(folder.iterdir()))}.mp4")
        return out

    return run


@pytest.fixture(scope="module")
def hand(demo_clip, convert):
    """36 frames at 30 fps, in which a hand moves over the face."""
    return convert(demo_clip, "-vf", "trim=start=8.2,setpts=N/30/TB", "-r", 30, "-frames:v", 36, "-crf", 14)


def small_frames(path):
    return [frame.rgb()[::4, ::4].astype(float) for frame in open_media(path).frames()]


@pytest.mark.parametrize(
    ("options", "least"),
    [
        (["-r", 25], 27),
        (["-vf", "fps=25"], 27),
        (["-vf", "fps=60"], 34),
        (["-vf", "fps=24,fps=30"], 26),
        (["-vf", "trim=start_frame=3,setpts=PTS-STARTPTS"], 31),
    ],
)
def test_a_converted_result_is_paired_with_the_frames_that_it_shows(options, least, hand, convert):
    """Where the hand pauses, neighbours are within one grey level, and either will do."""
    pairs = match_added(convert(hand, *options), hand).pairs
    originals, results = (
        small_frames(hand),
        small_frames(convert(hand, *options, "-qp", 0)),
    )  # lossless, so that it tells the truth
    assert len(pairs) >= least
    for ours, theirs in pairs.items():
        shown = min(originals, key=lambda original: abs(original - results[theirs]).mean())
        assert abs(shown - originals[ours]).mean() < 1


def test_frames_that_mix_two_moments_are_not_paired(hand, convert):
    """Of five frames at 25 fps, one falls on a frame at 30 fps, and two others are a fifth of the way to the next."""
    added = match_added(convert(hand, "-vf", "framerate=25:interp_start=0:interp_end=255:scene=100"), hand)
    moving = {theirs for ours, theirs in added.pairs.items() if ours not in range(16, 23)}  # there, the hand pauses
    assert {0, 5, 10, 20, 25} <= moving and not [theirs for theirs in moving if theirs % 5 in (2, 3)]
    assert f"{len(added.pairs)} of the original's 36 frames (it has 25 fps, and the original 30)" in added.notes[0]


def test_a_small_graded_result_with_a_logo_is_still_the_same_footage(hand, convert):
    changes = "scale=320:180,eq=contrast=1.15:brightness=0.04,drawbox=240:150:70:20:white:fill"
    pairs = match_added(convert(hand, "-vf", changes), hand).pairs
    assert len(pairs) >= 30 and all(ours == theirs for ours, theirs in pairs.items())


@pytest.mark.parametrize(
    ("other", "original"),
    [
        ("clips/grid01/bbaf3s.mpg", "clips/grid01/bbaf2n.mpg"),
        ("clips/grid10/lwajza.mpg", "clips/grid10/bgbsza.mpg"),  # sitting still, in the very same place
        ("photos/london/london002_neutral.jpg", "photos/london/london001_neutral.jpg"),
        ("photos/london/london001_smiling.jpg", "photos/london/london001_neutral.jpg"),
    ],
)
def test_another_take_or_another_portrait_is_no_result(other, original, shared):
    with pytest.raises(AfsError, match=f"{Path(other).name}: is not a swap of {Path(original).name}"):
        match_added(shared / "data" / other, shared / "data" / original)
