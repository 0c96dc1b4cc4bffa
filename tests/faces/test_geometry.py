import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from skimage.transform import SimilarityTransform

from afs.faces.align import Similarity, alignment, crop, umeyama
from afs.faces.fan import lift_to_mesh
from afs.faces.landmarks import EYES, IBUG_68, LIPS, gap, mean_face
from afs.faces.mesh import outline_mask, pixel_centres, rough_uv, to_image, warp_maps, with_ring
from afs.faces.shape import eye_closure, neutral_shape, swapped_shape, yaw_pitch
from afs.media.frame import Frame
from afs.warp.texture import inpaint, match_contrast

MEAN = mean_face().points
SMILE, JAW = mean_face().expressions


def posed(shape, yaw=0, roll=0, scale=200, shift=(300, 200, 0)):
    rotation = Rotation.from_euler("yz", [yaw, roll], degrees=True).as_matrix()
    return Similarity(scale, rotation, np.array(shift, float))(shape - (0.5, 0.5, 0))


@given(st.integers(0, 10**6), st.sampled_from([2, 3]))
def test_umeyama_agrees_with_scikit_image_and_never_mirrors(seed, dimensions):
    source, target = np.random.default_rng(seed).normal(size=(2, 7, dimensions))
    fit = umeyama(source, target)
    np.testing.assert_allclose(fit(source), SimilarityTransform.from_estimate(source, target)(source), atol=1e-8)
    np.testing.assert_allclose(fit.inverse()(fit(source)), source, atol=1e-6)
    assert np.linalg.det(fit.rotation) == pytest.approx(1)


@given(st.floats(-180, 180), st.floats(20, 2000), st.floats(-50, 50))
def test_alignment_undoes_roll_scale_and_shift_at_any_yaw(roll, scale, yaw):
    points = posed(MEAN, yaw, roll, scale)
    aligned = alignment(points)(points)
    np.testing.assert_allclose(aligned[:, :2], posed(MEAN, yaw, 0, 1, (0.5, 0.5, 0))[:, :2], atol=1e-6)
    np.testing.assert_allclose(yaw_pitch(aligned), [yaw, 0], atol=1e-4)


@pytest.mark.parametrize("scale", [60, 380])
def test_a_crop_shows_each_pixel_where_its_point_says(scale):
    image = np.zeros((400, 600, 3), np.uint8)
    points = posed(MEAN, roll=30, scale=scale)
    image[196:208, 304:316] = 255
    to_crop = alignment(points)
    spot = crop(Frame.from_rgb(image), to_crop, 128)[..., :1].astype(float)
    centre = (spot * pixel_centres(128)).sum((0, 1)) / spot.sum()
    np.testing.assert_allclose(centre, to_crop(np.array([310, 202, 0]))[:2], atol=0.15 / 128)


def test_a_mesh_warp_between_shifted_faces_is_that_shift_with_no_holes():
    shape = with_ring(MEAN + 0.3 * JAW)
    (positions,) = warp_maps(shape, [shape + np.array([0.02, -0.01, 0])], 96)
    moved = (positions - pixel_centres(96))[outline_mask(MEAN, 96) > 0]
    np.testing.assert_allclose(moved, np.broadcast_to([0.02, -0.01], moved.shape), atol=1e-4)


def test_the_wanted_shape_has_the_sources_shape_and_the_targets_mouth():
    broad = (MEAN - 0.5) * (1.1, 1, 1) + 0.5
    target = posed(MEAN + JAW, yaw=20)
    wanted = swapped_shape(target, broad, MEAN)
    assert gap(wanted, LIPS) == pytest.approx(gap(target, LIPS))
    np.testing.assert_allclose(wanted, posed(broad + JAW, yaw=20), atol=1.5)


def test_one_smiling_photo_gives_a_shape_at_rest():
    smiling = MEAN + SMILE + JAW
    rest = neutral_shape(posed(smiling, roll=15)[None])
    assert gap(rest, LIPS) < 0.01
    assert np.abs(rest - MEAN).mean() < 0.4 * np.abs(smiling - MEAN).mean()


def test_an_eye_is_shut_by_its_gap_or_by_its_lashes():
    winking = MEAN.copy()
    winking[EYES[0][0]] = winking[EYES[0][1]]
    skin = np.full((128, 128, 3), 180, np.uint8)
    assert eye_closure(skin, winking, MEAN).tolist() == [1, 0]
    skin[round(128 * MEAN[374, 1]) - 1 :, 64:] = 30  # lashes on the lower edge of the other eye
    assert eye_closure(skin, MEAN, MEAN).tolist() == [0, 1]


def test_68_flat_points_are_lifted_to_the_whole_turned_face():
    points = posed(MEAN, yaw=25, roll=10)
    lifted = lift_to_mesh(points[IBUG_68, :2])
    np.testing.assert_allclose(lifted[:, :2], points[:, :2], atol=1e-6)
    np.testing.assert_allclose(yaw_pitch(lifted), yaw_pitch(points), atol=1e-4)


def test_what_is_inpainted_leaves_no_trace():
    image = np.full((64, 64, 3), 100, np.float32)
    keep = np.ones((64, 64, 1), np.float32)
    image[20:40, 10:30] = 255
    keep[20:40, 10:30] = 0
    np.testing.assert_allclose(inpaint(image, keep), 100, atol=0.1)


def test_matching_contrast_to_a_grey_film_removes_differences_of_hue():
    lips = np.full((1, 128, 128, 3), (180, 140, 120), np.uint8)
    lips[:, 60:70, 50:80] = 200, 80, 110
    logs = np.log(match_contrast(lips, lips[..., :1].repeat(3, 3)) + 24.0)
    assert np.ptp(logs[..., 0] - logs[..., 1]) < 0.02
    assert np.array_equal(match_contrast(lips, lips), lips)


@pytest.mark.parametrize("yaw", [0, 25])
def test_the_rough_map_to_the_atlas_is_near_the_exact_one(yaw):
    points = posed(MEAN, yaw, 0, 1, (0.5, 0.5, 0))
    errors = np.linalg.norm(rough_uv(points, 64) - to_image(points, 64), axis=2)
    assert errors[outline_mask(points, 64) > 0.5].mean() < 0.015
