"""Corrects the segmenter on glasses, whose faint rims it cannot tell from wrinkles.

Glasses have a bridge, and their rims are closed. So rims with no bridge are dropped, and the others are made whole.
"""

import cv2
import numpy as np

from afs.arrays import ramp
from afs.faces.mesh import fill, sample, silhouette
from afs.segment.inputs import SHIFT, SIZE, fixed_point

EYE_CORNERS = ([33, 133], [263, 362])  # landmarks
SOCKETS = [34, 225, 222, 442, 445, 264, 352, 330, 101, 123]  # from under the brows to the cheekbones
BRIDGE = [9, 197]  # glasses cross the nose between these two
CROSSED = (0.35, 0.55)  # probabilities of an occluder there, between which it comes to count as a bridge
SURE = (0.85, 0.95)  # and those between which an occluder near the eyes comes to count without one
RADII = np.linspace(0.55, 1.6, 44)  # of a rim, relative to a typical one
STIFFNESS = 0.12 / 96**2  # the cost of a change in radius, for each squared step of RADII and squared corner
FOUND = (0.25, 0.4)  # shares of a loop that the segmenter found, between which all of it comes to count


def _bridge(hidden: np.ndarray, points: np.ndarray) -> float:
    """How surely an occluder crosses the top of the nose, from 0 to 1."""
    top, bottom = points[BRIDGE, :2]
    nose = np.linspace(top, bottom, 20, dtype=np.float32)
    return float(ramp(sample(hidden, nose[None]).max(), *CROSSED))


def false_rims(hidden: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The part of the occluders `hidden`, (SIZE, SIZE), that is only lines or patches on the skin round the eyes."""
    doubtful = 1 - ramp(cv2.dilate(hidden, np.ones((9, 9))), *SURE)
    return hidden * doubtful * fill(silhouette(points[SOCKETS]), SIZE) * (1 - _bridge(hidden, points))


def ridges(crop: np.ndarray) -> np.ndarray:
    """How much each pixel of a uint8 RGB picture is a thin line, dark or bright: float32 in [0, 1]."""
    grey = np.log(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32) + 20)
    return (4 * np.abs(grey - cv2.medianBlur(grey, 5))).clip(0, 1)


def trace_rim(evidence: np.ndarray, eye: np.ndarray, corners: int) -> np.ndarray:
    """The smooth loop round one eye with the most `evidence`, by dynamic programming.

    Args:
        evidence: float32 (SIZE, SIZE).
        eye: Its two corners, (2, 2) in crop units.
        corners: The number of the loop's points.

    Returns:
        (corners, 2) in crop units.
    """
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    typical = (0.85 * np.linalg.norm(eye[0] - eye[1]) + 0.015, 0.085)
    rays = np.c_[np.cos(angles), np.sin(angles)] * typical
    grid = (eye.mean(0) + (0, 0.018) + rays[:, None] * RADII[:, None]).astype(np.float32)
    steps = np.arange(len(RADII))
    bend = STIFFNESS * (corners * (steps[:, None] - steps)) ** 2
    total = np.zeros(len(RADII))
    came_from = []
    for row in np.tile(sample(evidence, grid), (2, 1)):  # two laps, so that the one in their middle closes
        reached = total - bend
        came_from.append(reached.argmax(1))
        total = reached[steps, came_from[-1]] + row
    path = [total.argmax()]
    for previous in came_from[:0:-1]:
        path.append(previous[path[-1]])
    middle = np.arange(corners) + corners // 2
    return grid[middle % corners, np.array(path[::-1])[middle]]


def whole_rims(hidden: np.ndarray, crop: np.ndarray, points: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """The mask of the rims, (SIZE, SIZE), if there are glasses among the occluders `hidden`. Otherwise zeros.

    `eyes` masks the eyes, whose lids are thin lines too.
    """
    rims = np.zeros((SIZE, SIZE), np.uint8)
    thin = cv2.morphologyEx(hidden, cv2.MORPH_TOPHAT, np.ones((7, 7)))
    if _bridge(thin, points):
        evidence = np.sqrt(thin) + (2 * ridges(crop)).clip(0, 0.6) * (1 - eyes)
        for eye in EYE_CORNERS:
            loop = trace_rim(evidence, points[eye, :2], 24)
            strength = 255 * float(ramp(sample(thin, loop[None]).mean(), *FOUND))
            cv2.polylines(rims, [fixed_point(loop * SIZE)], True, strength, 2, cv2.LINE_8, SHIFT)
    return rims / np.float32(255)
