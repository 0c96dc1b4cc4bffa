from dataclasses import replace

import numpy as np
import pytest

from afs.faces.aligned import AlignedFace
from afs.faces.extract import outline_masker
from afs.faces.landmarks import mean_face
from afs.segment import beard
from afs.segment.clip import LONGEST, ClipMasker

SPOT = np.s_[70:76, 44:50]  # on the cheek


@pytest.fixture
def calls(monkeypatch):
    monkeypatch.setattr(beard, "full_beard", lambda crop, points: 0.0)
    return []


@pytest.fixture
def masker(calls):
    """Whatever is much brighter than the face is in front of it."""

    def segment(crops, points):
        calls.append(len(crops))
        return outline_masker(crops, points) * (crops[..., 0] < 1.2 * np.median(crops))

    return ClipMasker(segment)


def grey_face(level=120, spot=False, seed=0):
    small = np.random.default_rng(seed).normal(level, level / 40, (128, 128, 3)).astype(np.uint8)
    small[SPOT] = 1.3 * level if spot else small[SPOT]
    return AlignedFace(None, None, None, mean_face().points, small, None)


def test_a_still_face_with_grain_is_seldom_segmented(masker, calls):
    for _ in range(3):
        masker([grey_face(seed=seed) for seed in range(LONGEST)], [1] * LONGEST)
    assert calls == [1, 1, 1]
    assert masker([], []) == []


@pytest.mark.parametrize("level", [30, 180], ids=["dark", "bright"])
def test_a_small_occluder_is_masked_in_just_the_frames_that_show_it(masker, level):
    shown = [False, False, True, True, False]
    masks = masker([grey_face(level, spot) for spot in shown], [1] * len(shown))
    assert [mask[73, 47] for mask in masks] == pytest.approx([1, 1, 0, 0, 1], abs=0.01)


def test_a_face_and_its_mirror_image_have_their_own_key_frames(masker, calls):
    masks = masker([grey_face(), grey_face(spot=True)] * 3, [1, 2] * 3)
    assert calls == [2] and [mask[73, 47] for mask in masks] == [1, 0] * 3


def test_the_outline_follows_the_jaw_between_key_frames(masker, calls):
    shut = grey_face()
    faces = [shut, replace(shut, points=shut.points + mean_face().expressions[1])]
    masks = masker(faces, [1, 1])
    assert calls == [1] and np.array_equal(masks, outline_masker(None, [face.points for face in faces]))
