"""The target's eyelids and gaze, and how a texture's irises are moved to look the same way."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from afs.faces.aligned import AlignedFace
from afs.faces.gaze import estimate_gaze
from afs.faces.landmarks import EYES, gap, mean_face
from afs.faces.mesh import fill, pixel_centres, sample
from afs.faces.shape import eye_closure

GAZE_GAIN = np.array([1.25, 0.75])  # across and down; the iris model reads too little across, and is noisy down
COVERED = (0.8, 0.95)  # visible shares of the upper eyelids between which the eyes stop counting as covered
GAZE_LIMIT = 0.25  # the largest shift of an iris, as a share of the eye


class EyeState(NamedTuple):
    shut: np.ndarray  # (2,): how far each eye is closed, from 0 to 1
    gaze: np.ndarray  # (2,): see `estimate_gaze`


def eye_state(face: AlignedFace, rest: np.ndarray) -> EyeState:
    """Measure the eyes of `face`, whose neutral shape is `rest`. Closed or covered eyes count as looking ahead."""
    shut = eye_closure(face.small, face.points, rest)
    seen = sample(face.visible, face.points[None, [*EYES[0][0], *EYES[1][0]], :2].astype(np.float32)).mean()
    # Beside a hand or hair the landmarks open an eye that is shut, so both eyes then follow the more closed one.
    shut += np.interp(seen, COVERED, (1, 0)) * (min(1, 1.5 * shut.max()) - shut)
    return EyeState(shut, seen * (1 - shut.mean()) * estimate_gaze(face.small, face.points))


def with_gaze(uv: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Change the sampling map `uv`, (S, S, 2), so that a texture whose gaze is `own` shows the gaze `wanted`.

    Both gazes are (2,), from `estimate_gaze`.
    """
    shift = (GAZE_GAIN * (own - wanted)).clip(-GAZE_LIMIT, GAZE_LIMIT).astype(np.float32)
    return uv + sample(_iris_field(), uv) * shift


@cache
def _iris_field(size: int = 256) -> np.ndarray:
    """(size, size, 2) on the atlas: the displacement that moves the irises by one whole eye. The corners stay."""
    points = mean_face().atlas
    x = pixel_centres(size)[..., 0]
    field = np.zeros((size, size, 2), np.float32)
    for upper, lower in EYES:
        left, right = sorted(points[[upper[0], upper[-1]], 0])
        taper = (np.minimum(x - left, right - x) / (0.3 * (right - left))).clip(0, 1)
        inside = taper * fill(points[upper + lower[::-1]], size)
        field += inside[..., None] * np.array([right - left, gap(points, (upper, lower))])
    return cv2.GaussianBlur(field, (0, 0), 1)
