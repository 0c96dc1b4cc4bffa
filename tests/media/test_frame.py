import numpy as np
import pytest

from afs.media.frame import Colour, Frame, YuvFrame


@pytest.fixture
def noise():
    """Any YUV at all, much of it outside what RGB can hold."""
    random = np.random.default_rng(0)
    planes = [random.integers(0, 256, shape, np.uint8) for shape in ((18, 22), (9, 11), (9, 11))]
    return YuvFrame(*planes, Colour(), 0.0)


@pytest.mark.parametrize(("matrix", "red"), [(1, (63, 102, 240)), (2, (81, 90, 240)), (6, (81, 90, 240))])
def test_red_has_its_standard_levels(matrix, red):
    frame = Frame.from_rgb(np.full((3, 5, 3), (255, 0, 0), np.uint8)).to_yuv(Colour(matrix))
    assert (frame.width, frame.height) == (4, 2)
    assert tuple(plane[0, 0] for plane in frame.planes) == red
    assert np.abs(frame.rgb() - np.array([255, 0, 0])).max() <= 1


def test_snap_grows_and_clips(noise):
    assert noise.snap(3.5, 2, 6.1, 7) == (2, 2, 8, 8)
    assert noise.snap(-9, -9, 99, 99) == (0, 0, 22, 18)
    outside = noise.snap(30, 2, 40, 6)
    assert noise.rgb(outside).shape == (4, 0, 3)
    noise.paste(outside, noise.rgb(outside))


def test_a_box_is_that_part_of_the_whole(noise):
    assert np.array_equal(noise.rgb((2, 4, 12, 10)), noise.rgb()[4:10, 2:12])
    with pytest.raises(ValueError, match="not snapped"):
        noise.rgb((1, 4, 12, 10))


def test_paste_changes_only_what_differs(noise):
    box = (2, 4, 12, 10)
    before = noise.packed.copy()
    patch = noise.rgb(box)
    noise.paste(box, patch)
    assert np.array_equal(noise.packed, before)
    patch[2:4, 2:4] = 200, 120, 90
    noise.paste(box, patch)
    assert np.abs(noise.rgb((4, 6, 6, 8)) - np.array([200, 120, 90])).max() <= 1
    assert (noise.packed != before).sum() == 4 + 2


def test_a_frame_owns_its_pixels():
    rgb = np.zeros((5, 7, 3), np.uint8)
    frame = Frame.from_rgb(rgb)
    frame.paste(frame.snap(5, 3, 9, 9), np.full((3, 3, 3), 9, np.uint8))
    frame.rgb()[:] = 1
    assert rgb.max() == 0
    assert frame.rgb().sum() == 27 * 9
