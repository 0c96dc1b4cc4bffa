from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import pytest

from afs.errors import AfsError
from afs.metrics.added import check_fit, check_names, nearest


def clip(seconds=4.0, rate=25, size=(640, 360)):
    shape = {"width": size[0], "height": size[1], "frame_count": round(seconds * rate), "is_photo": False}
    return SimpleNamespace(path=Path("theirs.mp4"), duration=seconds, rate=Fraction(rate), **shape)


@pytest.mark.parametrize("rate", [12, 25, 60])
def test_frames_are_matched_by_time_from_each_clips_start(rate):
    theirs, times = [SimpleNamespace(time=1.4 + i / rate) for i in range(2 * rate)], [0.1 + i / 25 for i in range(48)]
    gaps = [abs(frame.time - 1.3 - time) for frame, time in zip(nearest(theirs, times), times, strict=True)]
    assert max(gaps) <= 0.5 / rate + 1e-9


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


@pytest.mark.parametrize("names", [["=1+1"], ["../up"], ["<b>"], [""], ["Warp"], ["Original"], ["a b", "A-B"]])
def test_names_that_would_clash_or_be_misread_are_refused(names):
    with pytest.raises(AfsError, match="name"):
        check_names(dict.fromkeys(names, Path()), ["warp"])
