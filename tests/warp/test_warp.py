"""What the target's picture passes on to the new face, and what the source's must not. Each target is one photo."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from afs.faces.align import CENTRE, resize
from afs.faces.faceset import encode
from afs.faces.landmarks import EYES, eye_gap, mean_face
from afs.faces.mesh import folds, outline_mask, pixel_centres, to_image, warp_maps, with_ring
from afs.faces.shape import swapped_shape, without_lasting_expression
from afs.warp.appearance import Appearance
from afs.warp.texture import match_contrast

X, Y = pixel_centres(256).transpose(2, 0, 1)
INNER_BROWS = [55, 107, 285, 336]


def changed(faces, change):
    return replace(faces, jpegs=[encode(change(faces.crops(256)[0]).clip(0, 255).astype(np.uint8))])


def inner(face):
    return cv2.erode(outline_mask(face.points, 256), np.ones((25, 25))) > 0.5


def log(image):
    return np.log(cv2.GaussianBlur(image.astype(np.float32), (0, 0), 5) + 10)


LIGHTS = {
    "side light": (0.3 + 0.7 / (1 + np.exp(30 * (X - 0.5))))[..., None],
    "a cap's shadow": (0.35 + 0.65 / (1 + np.exp(40 * (0.42 - Y))))[..., None],
    "a spotlight": (0.25 + 0.75 * np.exp(-((X - 0.42) ** 2 + (Y - 0.5) ** 2) / 0.03))[..., None],
    "two coloured lamps": np.dstack([1.2 - X, 0.6 + 0 * X, 0.2 + X]),
}


@pytest.mark.parametrize("light", LIGHTS)
def test_light_falls_on_the_new_face_as_on_the_old(london, warped, light):
    source, target = london(140), london(141)
    face, even = warped(source, target)
    _, lit = warped(source, changed(target, lambda image: image * LIGHTS[light]))
    wanted = (log(face.patch * LIGHTS[light]) - log(face.patch))[inner(face)]
    found = (log(lit) - log(even))[inner(face)]
    assert np.std(found - wanted, axis=0).mean() < 0.3 * np.std(wanted, axis=0).mean()


def test_the_sources_own_light_does_not_show(london, warped):
    source, target = london(140), london(141)
    face, even = warped(source, target)
    _, result = warped(changed(source, lambda image: image * LIGHTS["side light"]), target)
    left, right = (inner(face) & side for side in (X < 0.42, X > 0.58))
    difference = (log(result) - log(even)).mean(2)
    assert abs(difference[left].mean() - difference[right].mean()) < 0.2  # in the source it is about 1


def test_a_frowns_crease_is_passed_on_and_a_mole_is_not(london, warped):
    source, target = london(140), london(141)
    marks = [tuple((256 * target.points[0, landmark, :2]).astype(int)) for landmark in (9, 117)]

    def marked(image):
        darkness = np.ones((256, 256), np.float32)
        for x, y in marks:
            darkness[y - 6 : y + 6, x - 2 : x + 2] = 0.5
        return image * darkness[..., None]

    darkening = warped(source, target)[1].mean(2) - warped(source, changed(target, marked))[1].mean(2)
    crease, mole = (darkening[y - 10 : y + 10, x - 10 : x + 10].max() for x, y in marks)
    assert crease > 30 and mole < 0.4 * crease


def test_shut_eyes_stay_shut_in_a_single_photo():
    mean = mean_face().points
    shut = mean.copy()
    for upper, lower in EYES:
        shut[upper] = shut[lower] + 0.25 * (shut[upper] - shut[lower])
    result = swapped_shape(shut, mean, without_lasting_expression(shut, 1))
    assert eye_gap(result) < 0.4 * eye_gap(mean)


@pytest.mark.parametrize("count", [1, 200])
def test_a_frown_that_lasts_is_passed_on_and_a_wide_jaw_is_not(count):
    mean = mean_face().points
    near_brows = np.exp(-np.square(mean[:, None, :2] - mean[INNER_BROWS, :2]).sum(2).min(1) / 0.003)
    target = mean + near_brows[:, None] * (0, 0.025, 0)
    target[:, 0] += 0.15 * (mean[:, 0] - 0.5) * (mean[:, 1] > 0.7)
    moved = swapped_shape(target, mean, without_lasting_expression(target, count)) - mean
    assert moved[INNER_BROWS, 1].mean() > 0.5 * 0.025
    assert np.abs(moved[[172, 397], 0]).max() < 0.005


def test_the_sources_backdrop_leaves_no_streak(shared, faces_in, london, warped):
    face, result = warped(faces_in(shared / "data/clips/grid01/bbbf9a.mpg"), london(141))
    red, _, blue = result.astype(int).transpose(2, 0, 1)
    was_red, _, was_blue = face.patch.astype(int).transpose(2, 0, 1)
    cheeks = (outline_mask(face.points, 256) > 0.5) & (Y > 0.45) & (abs(X - 0.5) > 0.15) & (was_red > was_blue + 15)
    assert (red > blue)[cheeks].all()


def test_the_near_cheek_of_a_turned_head_has_skin_texture(shared, faces_in, warped):
    views = shared / "data/photos/london_views"
    source, target = (faces_in(views / f"london{number}_neutral_left_3quarter.jpg") for number in (140, 141))
    face, result = warped(source, target)
    u = warp_maps(with_ring(face.points), [with_ring(mean_face().atlas)], 256)[0]
    side = inner(face) & (abs(u[..., 0] - 0.5) > 0.24) & (abs(u[..., 1] - 0.52) < 0.08)
    detail = [cv2.Laplacian(image[..., 1], cv2.CV_32F)[side].std() for image in (result, face.patch)]
    assert side.sum() > 200 and detail[0] > 0.7 * detail[1]


def test_a_sources_glasses_leave_no_rims(shared, faces_in):
    [clip] = (shared / "data/clips/grid04").iterdir()
    texture = resize(Appearance.of(faces_in(clip)).textures[0], 256)
    lines = cv2.morphologyEx(np.log(texture.mean(2) + 24), cv2.MORPH_BLACKHAT, np.ones((9, 9)))
    under_eyes = (abs(abs(X - 0.5) - 0.14) < 0.06) & (abs(Y - 0.42) < 0.03)
    assert lines[under_eyes].max() < 0.08


def test_a_highlight_keeps_its_hue_in_a_harsh_black_and_white_picture():
    x, y = pixel_centres(128).transpose(2, 0, 1)
    shine = 1 + 0.3 * np.exp(-((x - 0.5) ** 2 + (y - 0.5) ** 2) / 0.0005)
    skin = (shine[..., None] * (195, 150, 130)).astype(np.uint8)
    harsh = np.dstack([110 + 70 * np.sin(90 * x)] * 3).astype(np.uint8)
    [logs] = np.log(match_contrast(skin[None], harsh[None]) + 24.0)
    assert np.ptp((logs[..., 0] - logs[..., 2])[40:90, 40:90]) < 0.03


def test_only_a_turned_face_folds_at_its_nose():
    def folded(degrees):
        turn = cv2.Rodrigues(np.radians([0, degrees, 0]))[0]
        points = (mean_face().points - CENTRE) @ turn.T + CENTRE
        return (folds(to_image(points, 128)) * outline_mask(points[[168, 4, 98, 327, 133, 362]], 128)).sum()

    assert folded(0) == 0
    assert folded(40) > 5 and folded(-40) > 5
