import cv2
import numpy as np
import pytest

from afs.faces.mesh import outline_mask
from afs.swap.camera import match_camera


@pytest.fixture(scope="module")
def faces(pair):
    """Two sharp crops in the same light, and a mask of the face."""
    new, old = pair.source.crops(192)[0], pair.source.crops(192)[1]
    return new, old, outline_mask(pair.source.points[0], 192)


def fine_detail(image, weight):
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 1.2))[cv2.erode(weight, np.ones((21, 21))) > 0.5].mean()


def grainy(image, sigma):
    return (image + np.random.default_rng(0).normal(0, sigma, (*image.shape[:2], 1))).clip(0, 255).astype(np.uint8)


CAMERAS = {
    "grain": lambda image: grainy(image, 9),
    "slight grain": lambda image: grainy(image, 4),
    "defocus": lambda image: cv2.GaussianBlur(image, (0, 0), 2.5),
    "both": lambda image: grainy(cv2.GaussianBlur(image, (0, 0), 2.5), 3),
}


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_the_new_face_looks_as_if_the_same_camera_took_it(faces, camera):
    new, old, weight = faces
    result = match_camera(new, camera(old), weight)
    assert fine_detail(result, weight) == pytest.approx(fine_detail(camera(new), weight), rel=0.25)


def test_a_face_is_left_alone_in_footage_like_its_own(faces):
    new, _, weight = faces
    assert np.array_equal(match_camera(new, new, weight), new)


def test_a_hidden_face_is_left_alone(faces):
    new, old, weight = faces
    assert np.array_equal(match_camera(new, grainy(old, 9), 0 * weight), new)


def test_the_grain_does_not_draw_the_old_face_on_the_new(faces):
    _, old, weight = faces
    plain = np.full_like(old, 128)
    added = match_camera(plain, old, weight)[..., 1] - 128.0
    features = old[..., 1] - cv2.GaussianBlur(old[..., 1].astype(np.float32), (0, 0), 1)
    assert added[weight > 0.5].std() > 0.5
    assert abs(np.corrcoef(added[weight > 0.5], features[weight > 0.5])[0, 1]) < 0.15
