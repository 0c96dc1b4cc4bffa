"""Synthetic glasses, built in 3D on a face's landmarks so that they turn with the head."""

import cv2
import numpy as np

from afs.segment.drawn import CIRCLE_ANGLES, mottled, object_colour, stroke
from afs.segment.inputs import SHIFT, SIZE, fixed_point

FINE = 2 * SIZE  # glasses are drawn at this size, so that wire frames are smooth
METALS = np.array([[215, 170, 95], [190, 140, 105], [185, 185, 190], [95, 85, 75]])  # gold, copper, silver, bronze
TEMPLES = (127, 356)  # landmarks


def draw_glasses(rng: np.random.Generator, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Glasses that fit the face at `points`.

    Returns:
        The frames as premultiplied RGBA, and the mask of their lenses, both uint8. Dark lenses are part of the frames.
    """
    at = points * FINE
    axes = _face_axes(at)
    fine = np.zeros((FINE, FINE, 4), np.uint8)
    lenses = np.zeros((SIZE, SIZE), np.uint8)
    width = int(rng.choice([1, 1, 1, 1, 2, 2, 2, 3, 4, 6, 8]))
    metal = width < 4 and rng.random() < 0.6
    colour = METALS[rng.integers(len(METALS))] * rng.uniform(0.5, 1.15) if metal else object_colour(rng) * 0.8
    origin = at[168] + np.array([0, rng.normal(11, 4), rng.uniform(0, 8)]) @ axes  # 168 is the bridge of the nose
    rim = _rim(rng, float(np.linalg.norm(at[[263, 362]].mean(0) - at[[33, 133]].mean(0))))
    dark = rng.random() < 0.12
    half_rim = rng.random() < 0.05
    tint = rng.uniform(5, 50) + rng.uniform(0, 20, 3)
    hinge = rng.integers(35, 40)
    arm = width + int(rng.choice([0, 0, 1, 3]))
    rims = [origin + (rim * (side, 1, 1)) @ axes for side in (-1, 1)]
    wires = [(np.array([rims[0][22], (rims[0][22] + rims[1][22]) / 2 - 3 * axes[1], rims[1][22]]), width)]
    if metal and rng.random() < 0.25:  # a second bridge
        wires.append((np.array([rims[0][27], rims[1][27]]), width))
    for loop, side, temple in zip(rims, (-1, 1), TEMPLES, strict=True):
        cv2.fillPoly(lenses, [fixed_point(loop / 2)], 255, cv2.LINE_AA, SHIFT)
        if dark:
            cv2.fillPoly(fine, [fixed_point(loop)], [*tint.tolist(), 255], cv2.LINE_AA, SHIFT)
        wires.append((loop[19:] if half_rim else np.r_[loop, loop[:1]], width))
        corner = loop[hinge] + 6 * side * axes[0]
        ear = at[temple] + np.array([6 * side, rng.normal(-5, 3), -25]) @ axes
        behind_head = side * axes[0, 2] > 0.2
        wires.append((np.array([loop[hinge], corner, corner if behind_head else ear]), arm))
    for path, thickness in wires:
        stroke(fine, path, colour, thickness)
    if rng.random() < (0.7 if metal else 0.3):  # a highlight runs along part of each wire
        shine = (colour * rng.uniform(1, 1.6) + rng.uniform(10, 90)).clip(0, 255)
        for path, thickness in wires:
            start = rng.integers(len(path) - 1)
            stroke(fine, path[start : start + rng.integers(2, 25)] - (0, thickness / 3, 0), shine)
    return mottled(rng, cv2.resize(fine, (SIZE, SIZE), interpolation=cv2.INTER_AREA), 0.45), lenses


def _face_axes(points: np.ndarray) -> np.ndarray:
    """Unit vectors as rows (3, 3): across the face, down it, and out of it."""
    across = points[263] - points[33]
    out = np.cross(points[152] - points[10], across)
    axes = np.array([across, np.cross(across, out), out])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-6)


def _rim(rng: np.random.Generator, eye_distance: float) -> np.ndarray:
    """The rim on the right, (40, 3) along the face's axes. It starts at the outer edge and turns downwards."""
    circle = np.c_[np.cos(CIRCLE_ANGLES), np.sin(CIRCLE_ANGLES)]
    shape = np.sign(circle) * np.abs(circle) ** min(1, rng.uniform(0.45, 1.2))
    shape[:, 0] *= 1 - rng.uniform(0, 0.18) * shape[:, 1]
    half_width = eye_distance * rng.uniform(0.37, 0.5)
    x = half_width * (shape[:, 0] + 1) + eye_distance * rng.uniform(0.08, 0.15)
    y = half_width * rng.uniform(0.42, 0.98) * shape[:, 1]
    return np.c_[x, y, -0.15 * x]
