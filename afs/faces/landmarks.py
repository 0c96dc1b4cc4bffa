"""Names for FaceMesh's 468 landmarks, and the mean face.

Landmarks, called `points`, are always (468, 3): x to the right, y down, z away from the camera, all in one unit.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from afs.files import DATA

# fmt: off
OUTLINE = [10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
           152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109]
# An opening is its two edges, each from corner to corner, so that they pair up point by point.
LIPS = ([78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308], [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308])
EYES = (([33, 246, 161, 160, 159, 158, 157, 173, 133], [33, 7, 163, 144, 145, 153, 154, 155, 133]),
        ([263, 466, 388, 387, 386, 385, 384, 398, 362], [263, 249, 390, 373, 374, 380, 381, 382, 362]))
AROUND_EYES = [21, 251, 454, 425, 205, 234]  # the corners of the area in which glasses lie
# Eye corners, nose and temples: they do not move with expression.
RIGID = [33, 133, 362, 263, 168, 6, 197, 195, 5, 4, 1, 127, 356, 234, 454, 10, 151]
# The nearest of these landmarks to each of the 68 that 2DFAN and most papers use.
IBUG_68 = [127, 234, 93, 132, 58, 136, 150, 176, 152, 400, 379, 365, 288, 361, 323, 454, 356,
           70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 168, 197, 5, 4, 98, 97, 2, 326, 327,
           33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
           61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87]
# fmt: on


@dataclass(frozen=True)
class MeanFace:
    """Statistics of many faces, in an aligned crop whose side is 1. `scripts/mean_face.py` computes them."""

    points: np.ndarray  # (468, 3) with a neutral expression
    atlas: np.ndarray  # (468, 2) with eyes and mouth open: the layout of every texture
    triangles: np.ndarray  # (T, 3) over the 468 points and the ring around them
    expressions: np.ndarray  # (2, 468, 3) how points move for a full smile, and for an open jaw
    readers: np.ndarray  # (2, 468, 3) linear regressors from a shape to those two amounts


@cache
def mean_face() -> MeanFace:
    with np.load(DATA / "mean_face.npz") as arrays:
        return MeanFace(**arrays)


def gap(points: np.ndarray, opening: tuple[list[int], list[int]]) -> np.ndarray:
    """How far an eye or the mouth is open at its middle, for points (..., 468, 3)."""
    upper, lower = (edge[len(edge) // 2] for edge in opening)
    return np.linalg.norm(points[..., upper, :2] - points[..., lower, :2], axis=-1)


def eye_gap(points: np.ndarray) -> np.ndarray:
    """The mean `gap` of the two eyes."""
    return (gap(points, EYES[0]) + gap(points, EYES[1])) / 2


def extent(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and the longer side of the box around the points."""
    axes = points.T[:2].copy()  # NumPy reduces contiguous rows eight times as fast
    low = axes.min(1)
    high = axes.max(1)
    return (low + high) / 2, float((high - low).max())


def is_upturned(points: np.ndarray) -> bool:
    """Whether a face lies on its side or upside down: the line of its eyes is over 60° from level."""
    across, down, _ = points[263] - points[33]
    return bool(across < 0.5 * np.hypot(across, down))
