from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.extract import outline_masker
from afs.faces.find import MeshFinder
from afs.faces.mesh import fill, outline_mask, pixel_centres
from afs.media.reader import open_media
from afs.segment import beard
from afs.segment.clip import ClipMasker
from afs.segment.occlude import read_cutout
from afs.segment.segmenter import Segmenter
from afs.swap.batches import AlignedFrame, mask
from afs.swap.blend import matte
from afs.swap.occluders import covered

CHIN, JAW, UPPER_LIP, MOUTH_CORNERS = 199, [135, 364], 0, [61, 291]
FAR_LIPS = [267, 269, 291, 405, 314]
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
def test_the_finger_along_the_demos_lip_is_kept_to_its_tip(demo_clip, number):
    face = masked(demo_clip, number=number)
    kept = front(face)
    assert at(kept, face, UPPER_LIP) > 0.9 and kept[78, 75] > 0.9  # the second is under the nail
    assert at(kept, face, [280, 9]).max() < 0.1


@pytest.mark.parametrize("number", [170, 200, 220])
def test_the_lips_beside_the_demos_hand_are_kept_so_that_they_do_not_smear(demo_clip, number):
    face = masked(demo_clip, number=number)
    far_lips = fill(face.points[FAR_LIPS], 128)
    assert at(front(face), face, MOUTH_CORNERS[0]) > 0.9 and np.average(front(face), weights=far_lips) > 0.9


@pytest.mark.parametrize(("name", "number"), [("grid04", 5), ("grid04", 60), ("grid11", 0)])
def test_thin_rims_go_all_the_way_round_the_eyes(shared, name, number):
    face = masked(max((shared / "data/clips" / name).iterdir()), number=number)
    _, regions = cv2.connectedComponents((front(face) < 0.8).astype(np.uint8), connectivity=4)
    left, right, cheek = at(regions, face, [145, 374, 205])
    assert len({0, left, right, cheek}) == 4  # 0 is what is kept


def test_patches_round_the_eyes_are_not_glasses(shared):
    for path in (shared / "data/photos/london").glob("london140_*.jpg"):
        face = masked(path)
        assert (1 - face.visible)[42:66, 40:88].mean() < 0.02


def test_a_fringe_over_the_brows_keeps_its_tips(shared):
    face = masked(shared / "data/photos/london/london143_neutral.jpg")
    grey = cv2.cvtColor(face.small, cv2.COLOR_RGB2GRAY)
    lock = np.s_[32:39, 74:90]
    hair = grey[lock] < 0.45 * np.median(grey[60:80, 44:84])
    assert hair.mean() > 0.4 and front(face)[lock][hair].mean() > 0.85
    assert at(front(face), face, [159, 386]).max() < 0.1


def test_a_new_outline_moves_the_cheeks_but_does_not_bend_the_hair(clear):
    _, shift = matte(clear, DrawnFace(clear.small, origin=pixel_centres(128) + np.float32([0.02, 0])))
    assert at(shift[..., 0], clear, [10, 67, 297, 132, 361]) == pytest.approx([0, 0, 0, 0.02, 0.02], abs=0.002)


def test_a_new_outline_does_not_bend_the_rest_of_a_hand_on_the_chin(clear):
    x, y = (clear.points[152, :2] * 128).astype(int)
    clear.visible[y - 10 :, x - 10 : x + 10] = 0
    _, shift = matte(clear, DrawnFace(clear.small, origin=pixel_centres(128) + np.float32([0, 0.04])))
    assert not shift[y - 10 : y + 12, x - 10 : x + 10].any()


@pytest.mark.parametrize("tool", ["plyers", "spade", "hammer"])
def test_an_unseen_tool_across_the_nose_and_the_lips_is_kept(shared, tool):
    face = masked(max((shared / "data/clips/grid01").iterdir()))
    sprite = read_cutout(shared / f"data/occluders/objects/tools_{tool}.png", 54)
    clean = face.small
    shares = []
    for x in (26, 36, 46):
        layer = cv2.warpAffine(sprite, np.array([[1.0, 0, x], [0, 1, 80 - len(sprite) // 2]]), (128, 128))
        face.small = (clean * (1 - layer[..., 3:] / 255) + layer[..., :3]).astype(np.uint8)
        (face.visible,) = ClipMasker(Segmenter().visible)([face], [1])
        shares.append(front(face)[(layer[..., 3] > 200) & (outline_mask(face.points, 128) == 1)].mean())
    assert np.mean(shares) > 0.9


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
