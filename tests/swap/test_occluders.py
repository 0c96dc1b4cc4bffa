from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from afs.faces.aligned import AlignedFace
from afs.faces.extract import outline_masker
from afs.faces.find import MeshFinder
from afs.faces.mesh import outline_mask
from afs.media.reader import open_media
from afs.segment import beard
from afs.segment.segmenter import Segmenter
from afs.swap.batches import AlignedFrame, mask
from afs.swap.occluders import covered

CHIN, JAW, UPPER_LIP, MOUTH_CORNERS = 199, [135, 364], 0, [61, 291]
NOSE_AND_CHEEKS = [4, 5, 195, 50, 101, 205, 280, 330, 425]


def masked(path, masker=None, number=0):
    frame = next(frame for index, frame in enumerate(open_media(path).frames()) if index == number)
    face = AlignedFace.of(frame, MeshFinder().find(frame, small=False)[0])
    tracked = SimpleNamespace(faces=[[SimpleNamespace(sighting=SimpleNamespace(track=1, fronts=[]))]])
    list(mask([[AlignedFrame(tracked, [[face]])]], masker or Segmenter().visible, 0))
    return face


def front(face):
    return covered(face, outline_mask(face.points, 128))


def at(image, face, landmarks):
    x, y = (face.points[landmarks, :2] * 128).astype(int).T
    return image[y, x]


def portrait(shared, number):
    return next((shared / "data/photos/portraits").glob(f"t2i{number:04}_*"))


@pytest.fixture
def clear(demo_clip):
    return masked(demo_clip, outline_masker, 20)


def test_a_faint_wire_is_kept_whole_and_narrow_but_a_faint_patch_is_not(clear):
    wire = cv2.circle(np.zeros((128, 128), np.float32), (50, 52), 11, 1)
    wire[:, :50] *= 0.6
    clear.visible -= cv2.GaussianBlur(wire, (0, 0), 0.7)
    clear.visible[78:86, 52:76] = 0.5
    kept = front(clear)
    assert kept[wire > 0].min() > 0.5 and kept[wire > 0].mean() > 0.9
    assert not kept[cv2.dilate(wire, np.ones((5, 5))) == 0].any()


@pytest.mark.parametrize(("colour", "kept"), [(None, 1), ((40, 90, 200), 0)], ids=["hand", "object"])
def test_only_a_hand_on_the_mouth_keeps_all_of_it(clear, colour, kept):
    x, y = (clear.points[MOUTH_CORNERS[0], :2] * 128).astype(int)
    area = np.s_[y - 10 : y + 20, x - 15 : x + 12]
    clear.visible[area] = 0
    clear.small[area] = colour or clear.small[area]
    assert at(front(clear), clear, MOUTH_CORNERS[1]) == pytest.approx(kept, abs=0.1)


@pytest.mark.parametrize("number", [74, 78, 82, 86])
def test_the_fingertip_on_the_demos_lip_is_kept(demo_clip, number):
    face = masked(demo_clip, number=number)
    assert at(front(face), face, UPPER_LIP) > 0.95 and at(front(face), face, [280, 9]).max() < 0.1


@pytest.mark.parametrize("number", [275, 282, 693, 694, 700])
def test_shadows_and_coloured_light_cover_nothing(shared, number):
    face = masked(portrait(shared, number))
    assert at(front(face), face, NOSE_AND_CHEEKS).max() < 0.2


@pytest.mark.parametrize("number", [446, 447])
def test_a_full_beard_is_kept_whole_unless_there_is_no_segmenter(shared, number):
    face = masked(portrait(shared, number))
    assert at(front(face), face, [CHIN, *JAW, UPPER_LIP]).min() > 0.99 and at(front(face), face, 195) < 0.1
    assert not front(masked(portrait(shared, number), outline_masker)).any()


@pytest.mark.parametrize("clip", [0, -1])
def test_a_moustache_is_given_up_whole(shared, clip):
    face = masked(sorted((shared / "data/clips/grid10").iterdir())[clip], number=30)
    assert not at(front(face), face, [CHIN, 164, 165, 391, 186, 410, 57, 287]).any()


@pytest.mark.parametrize(
    ("probabilities", "first", "last"),
    [([0.6, 0.3, 0.4, 0.2, 0.7] * 2, 0, 0), ([0.1, 0.1, 0.95, 0.1, 0.1] * 2, 1, 1), ([0.1] + [0.9] * 9, 1, 0)],
    ids=["doubtful", "one wrong frame", "hidden at first"],
)
def test_a_beard_does_not_come_and_go(clear, monkeypatch, probabilities, first, last):
    answers = iter(probabilities)
    monkeypatch.setattr(beard, "full_beard", lambda crop, points: next(answers))
    keeper = beard.BeardKeeper()
    masks = [keeper.without(clear.visible, clear.small, clear.points) for _ in range(60)]
    chin = np.array([at(visible, clear, CHIN) for visible in masks])
    assert (chin[0], chin[-1]) == pytest.approx((first, last), abs=1e-5)
    assert np.abs(np.diff(chin)).sum() == pytest.approx(abs(first - last), abs=1e-5)
    assert np.abs(np.diff(chin)).max() < 0.11
