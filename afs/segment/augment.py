"""The segmenter's augmentation: expression, lighting, occluders, geometry and camera effects."""

import cv2
import numpy as np

from afs.segment.examples import Example
from afs.segment.expressions import apply_gain, hard_light, make_up, open_mouth, relight, shut_eyes, wrinkle
from afs.segment.hands import noise
from afs.segment.inputs import SIZE
from afs.segment.occlude import Occluders, Scene, occlude

GRID = np.dstack(np.meshgrid(*[np.arange(SIZE, dtype=np.float32)] * 2))
LUMA = np.array([0.299, 0.587, 0.114])


def augmented(
    face: Example, occluders: Occluders, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One random training sample from an example.

    Returns:
        The image (SIZE, SIZE, 3), its landmark channels (SIZE, SIZE, 3), and its `truth` and `known` masks
        (SIZE, SIZE, 2). All are uint8.
    """
    for change, probability in ((shut_eyes, 0.1), (open_mouth, 0.07)):
        face = change(face, rng) if rng.random() < probability else face
    scene = Scene(face, rng)
    for paint, probability in ((wrinkle, 0.3), (make_up, 0.15), (relight, 0.3)):
        scene.image = paint(scene.image, face.points, rng) if rng.random() < probability else scene.image
    occlude(scene, occluders)
    if rng.random() < 0.12:
        scene.image = hard_light(scene.image, rng)
    hidden = cv2.convertScaleAbs(scene.hidden, alpha=1.25)  # a blurred edge counts as covered
    masks = cv2.merge([cv2.subtract(face.truth, hidden), cv2.max(face.known, hidden)])

    warp = _random_warp(rng)
    image, masks = (
        cv2.remap(a, warp, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for a in (scene.image, masks)
    )
    drift = rng.uniform(0, 0.6 + 12 * cv2.mean(hidden, face.truth)[0] / 255)  # landmarks drift when occluded
    cues = cv2.remap(face.cues, warp + _displacement(rng, 3, min(drift, 3.5)), None, cv2.INTER_LINEAR)
    if hidden[tuple((face.points[13, 1::-1] * SIZE).clip(0, SIZE - 1).astype(int))] and rng.random() < 0.5:
        cues[SIZE // 2 :, :, 1] = np.roll(cues[SIZE // 2 :, :, 1], rng.integers(-7, 5, 2), (0, 1))  # a misplaced mouth
    if rng.random() < 0.08:  # the network must not depend on the inner landmarks
        cues[..., 1:] = 0
    if rng.random() < 0.12:  # imitate a face at the frame's edge, where the crop repeats the last row
        row = rng.integers(92, 122)
        image[row:] = image[row]
        masks[row:, :, 1] = 0
    return camera_effects(image, rng), cues, masks


def _displacement(rng: np.random.Generator, cells: int, sigma: float) -> np.ndarray:
    return cv2.resize(rng.standard_normal((cells, cells, 2), np.float32) * sigma, (SIZE, SIZE))


def _random_warp(rng: np.random.Generator) -> np.ndarray:
    """A sampling map: a random flip, a small rotation and scaling, and an elastic distortion."""
    linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 4), 1)[:, :2] * rng.lognormal(0, 0.045, 2)
    linear[:, 0] *= rng.choice([-1, 1])
    centre = np.full(2, (SIZE - 1) / 2)
    matrix = np.c_[linear, centre + rng.normal(0, 2.5, 2) - linear @ centre]
    return cv2.transform(GRID, matrix) + _displacement(rng, 6, rng.uniform(0, 2.2))


def camera_effects(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random lighting, tone curve, saturation and colour cast; then blur or sharpening, noise and JPEG compression."""
    image = apply_gain(image, np.exp(noise(rng, 2, SIZE) * rng.uniform(0, 0.22)))
    levels = np.linspace(0, 1, 256)
    haze = rng.exponential(0.04)
    curve = haze + (1 - haze) * levels ** rng.lognormal(0, 0.25) * rng.lognormal(-0.05, 0.2)
    saturation = 0.0 if rng.random() < 0.08 else rng.uniform(0.3, 1.35)
    mix = rng.lognormal(0, rng.choice([0.03, 0.08, 0.2]), (3, 1)) * (saturation * np.eye(3) + (1 - saturation) * LUMA)
    image = cv2.transform(cv2.LUT(image, (curve * 255).clip(0, 255).astype(np.uint8)), mix)
    if rng.random() < 0.2:
        amount = rng.uniform(0.2, 1.0)
        image = cv2.addWeighted(image, 1 + amount, cv2.blur(image, (5, 5)), -amount, 0)
    side = SIZE if rng.random() < 0.55 else int(rng.uniform(44, 110))
    image = cv2.resize(cv2.blur(image, (3, 3)) if side < 70 else image, (side, side))
    if rng.random() < 0.4:
        grain = rng.standard_normal((side, side), np.float32) * rng.uniform(1, 5)
        image = cv2.add(image, cv2.cvtColor(grain, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)
    if rng.random() < 0.6:
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(35, 95))])[1]
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return cv2.resize(image, (SIZE, SIZE))
