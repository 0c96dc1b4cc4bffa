"""Augmentations that occlude nothing. Posed photos lack these effects, and each can be mistaken for an occluder.

Images are uint8 (SIZE, SIZE, 3), and landmarks are (468, 3) in crop units.
"""

from dataclasses import replace

import cv2
import numpy as np

from afs.faces.landmarks import EYES, LIPS
from afs.faces.mesh import pixel_centres, sample
from afs.segment.drawn import stroke
from afs.segment.examples import Example
from afs.segment.hands import noise
from afs.segment.inputs import BROWS, SHIFT, SIZE, fixed_point

# Where skin folds: between the brows, across the forehead, beside the nose and mouth, and around the eyes.
FOLDS = (
    *([108, 107, 55], [337, 336, 285], [151, 9, 8], [104, 151, 333], [105, 9, 334], [129, 206, 216, 212]),
    *([358, 426, 436, 432], [117, 119, 128], [346, 348, 357], [205, 207, 214], [425, 427, 434], [194, 200, 418]),
)


def apply_gain(image: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """A picture with each pixel's brightness multiplied by a float32 map."""
    return cv2.multiply(image, cv2.cvtColor(gain, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)


def _blurred(lines: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(lines.astype(np.float32) / 255, (7, 7), sigma)


def wrinkle(image: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add the skin folds of a frown or a grin, which resemble the gaps between fingers."""
    lines = np.zeros((SIZE, SIZE), np.uint8)
    for number in rng.integers(len(FOLDS), size=rng.integers(2, 10)):
        path = points[FOLDS[number], :2] * SIZE + rng.normal(0, 1.5, 2)
        stroke(lines, path + rng.normal(0, 0.7, path.shape), rng.uniform(80, 255, 3), int(rng.integers(1, 3)))
    fold = _blurred(lines, rng.uniform(0.7, 1.6))
    return apply_gain(image, 1 + rng.uniform(0.15, 0.5) * (0.4 * np.roll(fold, rng.integers(-2, 3, 2), (0, 1)) - fold))


def make_up(image: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Darken the brows and lashes, which then resemble glasses."""
    lines = np.zeros((SIZE, SIZE), np.uint8)
    brow = rng.uniform(0, 170, 3)
    lash = rng.uniform(100, 255, 3)
    for arch, (lid, _) in zip(BROWS, EYES, strict=True):
        stroke(lines, points[arch, :2] * SIZE + (0, 1), brow, 2)
        stroke(lines, points[lid[:-1], :2] * SIZE + rng.normal(0, 0.6, (len(lid) - 1, 2)), lash, 2)
    return apply_gain(image, 1 - 0.95 * _blurred(lines, rng.uniform(0.6, 1.1)))


def relight(image: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add a soft-edged patch of shadow or light."""
    patch = np.tanh(noise(rng, int(rng.integers(2, 5)), SIZE) * rng.uniform(0.5, 4))
    return apply_gain(image, 1 + rng.uniform(0.05, 0.3) * patch)


def hard_light(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Put a part of the picture in deep shadow, or in the light of a coloured lamp."""
    shaded = 0.5 + 0.5 * np.tanh(noise(rng, int(rng.integers(2, 4)), SIZE) * rng.uniform(1.5, 12))
    gain = rng.uniform(0.25, 0.9) * rng.lognormal(0, rng.choice([0.05, 0.3]), 3)
    return cv2.blendLinear(cv2.transform(image, np.diag(gain)), image, shaded, 1 - shaded)


def shut_eyes(face: Example, rng: np.random.Generator) -> Example:
    """Paint closed eyelids and lashes, and move the landmarks to match."""
    image = face.crop.copy()
    points = face.points.copy()
    lid = face.skin * rng.uniform(0.55, 0.95)
    for upper, lower in EYES:
        opening = fixed_point(points[upper + lower[::-1]] * SIZE)
        cv2.fillPoly(image, [opening], lid.tolist(), cv2.LINE_AA, SHIFT)
        stroke(image, points[upper] * SIZE, lid * 0.85, 2)
        points[upper] = points[lower] - (0, 0.004, 0)
        stroke(image, points[lower] * SIZE, lid * rng.uniform(0.05, 0.5), int(rng.integers(1, 3)))
    return replace(face, crop=image, points=points)


def open_mouth(face: Example, rng: np.random.Generator) -> Example:
    """Warp the jaw down, paint the inner mouth, and move the landmarks and masks to match."""
    lip = face.points[LIPS[1], :2]
    drop = rng.uniform(0.015, 0.11)
    x, y = cv2.split(pixel_centres(SIZE))
    across = (2 * (x[0] - lip[:, 0].mean()) / max(np.ptp(lip[:, 0]), 0.05)).astype(np.float32)
    below = y - np.interp(x[0], np.sort(lip[:, 0]), lip[:, 1]).astype(np.float32) + 0.004
    gap = drop * np.sqrt((1 - across**2).clip(0))
    fall = np.where(below > 0, np.minimum(gap, below) + (drop - gap) * (below * 5).clip(0, 1), 0).astype(np.float32)
    image, truth, known = (sample(a, cv2.merge([x, y - fall])) for a in (face.crop, face.truth, face.known))
    hole = _blurred(255 * ((below > 0) & (below < gap)), 0.7)
    tongue = 0.25 + rng.uniform(0, 1) * (below / drop).clip(0, 1)
    inside = apply_gain(np.full_like(image, face.skin * (0.8, 0.5, 0.55)), tongue * np.float32(rng.uniform(0.3, 1)))
    points = face.points.copy()
    columns, rows = (points[:, :2] * SIZE + (0, 1)).clip(0, SIZE - 1).astype(int).T
    points[:, 1] += (below[rows, columns] > 0.008) * np.maximum(gap[columns], fall[rows, columns])
    return Example(cv2.blendLinear(inside, image, hole, 1 - hole), points, truth, known, face.group)
