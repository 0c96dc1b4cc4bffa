from dataclasses import replace

import numpy as np
import pytest

from afs.errors import AfsError
from afs.segment.evaluate import boundary_f, folds, iou, skin_tone
from afs.segment.examples import labelled_examples


def square(left, side=20):
    mask = np.zeros((40, 80), bool)
    mask[10 : 10 + side, left : left + side] = True
    return mask


def test_iou():
    assert iou(square(10), square(20)) == pytest.approx(1 / 3)
    assert iou(square(0, 0), square(0, 0)) == 1


def test_boundary_f_forgives_two_pixels():
    assert boundary_f(square(10), square(12)) == 1
    assert boundary_f(square(10), square(15)) == pytest.approx(38 / 76, abs=0.03)
    assert boundary_f(square(10), square(50)) == boundary_f(square(10), square(0, 0)) == 0


def test_skin_tones():
    colours = np.array([[235, 200, 180], [170, 120, 85], [80, 55, 40]])
    assert [skin_tone(colour) for colour in colours] == ["light", "medium", "dark"]


def test_folds_hold_out_each_face_once_and_split_no_group(examples):
    faces = [replace(face, group="aaaabbbccddeef"[n]) for n, face in enumerate(examples)]
    splits = folds(faces, 3)
    assert sorted(id(face) for fold in splits for face in fold.held_out) == sorted(map(id, faces))
    for fold in splits:
        assert len(fold.held_out) in (4, 5) and len(fold.training) + len(fold.held_out) == 14
        assert not {face.group for face in fold.training} & {face.group for face in fold.held_out}
    with pytest.raises(AfsError, match=r"groups of images \(1\)"):
        folds(examples, 2)


def test_a_label_of_occluders_alone_means_the_outline_less_those(labels, examples):
    (face,), errors = labelled_examples([replace(labels[5], polygons=labels[5].polygons[1:])])
    assert not errors and 0.85 < iou(face.truth > 127, examples[5].truth > 127) < 1
