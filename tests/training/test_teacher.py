from dataclasses import replace

import numpy as np
import pytest
import torch

from afs.faces.align import resize
from afs.faces.aligned import aligned_faces
from afs.faces.gaze import estimate_gaze
from afs.faces.landmarks import OUTLINE, mean_face
from afs.faces.mesh import outline_mask
from afs.methods.framing import Framing
from afs.presets import PRESETS
from afs.tensors import read, to_tensor
from afs.training import augment
from afs.training.swap_examples import SwapExamples
from afs.training.teacher import Teacher
from afs.training.traits import NAMES
from afs.warp.appearance import Appearance
from afs.warp.eyes import EyeState
from afs.warp.relight import BLACK, one_light

QUICK = PRESETS["quick"].amazingfs


@pytest.fixture(scope="module")
def teacher(pair):
    return Teacher(Appearance.of(pair.source, 256), Appearance.of(pair.target, 256), 128)


def test_the_teacher_changes_the_inner_shape_and_keeps_the_outline(pair, teacher):
    (face,) = aligned_faces(pair.target.spread(1))
    moved = np.linalg.norm(teacher.shape(face) - face.points, axis=1)
    assert moved[OUTLINE].max() < 1e-6
    assert moved.max() > 0.01


def test_the_teacher_looks_where_it_is_told(pair, teacher):
    (face,) = aligned_faces(pair.target.spread(1))
    wanted = [-0.15, 0, 0.15]
    drawn = [teacher.teach(face, EyeState(np.zeros(2, np.float32), np.array([x, 0]))) for x in wanted]
    found = [estimate_gaze(image, teacher.shape(face))[0] for image in drawn]
    assert found == pytest.approx(wanted, abs=0.06)


def test_a_pair_s_examples_are_mostly_swaps_onto_the_source(pair):
    examples = SwapExamples([pair.target, pair.target], replace(QUICK, batch=16))
    index, shown, wanted = examples.choose_versions(np.random.default_rng(0))
    before, after = examples.shows[index, shown], examples.shows[index, wanted]
    assert sorted(zip(before, after, strict=True)) == [*[(1, 0)] * 15, (1, 1)]
    assert not examples.is_drawn[:, 1].any()  # the teacher's time is training time


def test_without_the_teacher_each_face_is_its_own_truth(pair):
    batch = SwapExamples(pair.people, PRESETS["paper"].amazingfs)(np.random.default_rng(0))
    assert torch.equal(batch.inputs, batch.truth)
    assert batch.traits is None
    assert not any(map(np.array_equal, batch.same.points, batch.other.points))


def test_a_batch_does_not_depend_on_what_the_teacher_drew_before(pair):
    people = [faces.spread(4) for faces in pair.people]
    fresh, used = SwapExamples(people, QUICK), SwapExamples(people, QUICK)
    used(np.random.default_rng(1))
    first, second = (examples(np.random.default_rng(0)) for examples in (fresh, used))
    assert torch.equal(first.inputs, second.inputs) and torch.equal(first.truth, second.truth)
    assert first.traits.shape == (QUICK.batch, len(NAMES))


def test_one_light_removes_the_colour_and_most_of_a_side_light(pair):
    image = to_tensor(pair.source.crops(128)[:1])
    skin = torch.from_numpy(outline_mask(pair.source.points[0], 128))[None, None]
    lamp = torch.linspace(0.4, 1, 128) * torch.tensor([1, 0.8, 0.5])[:, None, None]
    lit = (image + BLACK) * lamp - BLACK

    def error(a, b):
        return ((a - b).abs() * skin).sum() / skin.sum()

    assert error(one_light(lit, skin), one_light(image, skin)) < 0.15 * error(lit, image)


def test_augmented_landmarks_stay_on_the_augmented_image():
    points = np.repeat(Framing(256, tight=True).points(mean_face().points)[None], 4, 0)
    field, moved = augment.vary_expression(np.random.default_rng(0), points, 1.5)
    axis = torch.linspace(0, 1, 256)
    positions = torch.stack(torch.meshgrid(axis, axis, indexing="xy")).expand(4, -1, -1, -1)
    at = torch.from_numpy(moved[..., :2]).float().mT[..., None]
    origins = read(augment.displace(positions, field), at, corners=True)[..., 0].mT.numpy()
    assert np.abs(moved - points).max() > 0.015
    assert np.abs(origins - points[..., :2]).max() < 0.005


@pytest.mark.parametrize("tight", [False, True])
def test_a_framing_moves_pixels_and_landmarks_alike(tight):
    framing, points = Framing(128, tight), mean_face().points
    whole = outline_mask(points, 512)
    assert np.abs(framing.cut(whole) - outline_mask(framing.points(points), 128)).mean() < 0.01
    assert np.abs(framing.pad(framing.cut(whole)) - resize(whole, framing.whole)).mean() < 0.01
    assert framing.crop_points(framing.points(points)) == pytest.approx(points)
