"""Where the eyes look, by MediaPipe's iris landmark model."""

from functools import cache

import numpy as np

from afs.faces.align import crop_image, upright
from afs.faces.landmarks import EYES
from afs.faces.tflite import TFLiteModel

SIZE = 64
MARGIN = 2.3  # side of the model's crop, in eye widths
NARROWEST = 0.1  # the least gap between the eyelids that is divided by, as a share of the crop


def estimate_gaze(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The iris's offset from the middle of the eye, averaged over both eyes.

    Args:
        image: A square RGB crop or texture.
        points: Its landmarks, (468, 2 or 3) in crop units.

    Returns:
        (2,): to the right in eye widths, and down in eyelid gaps. A mesh warp changes neither.
    """
    pixels = points[:, :2] * len(image)
    offsets, widths = zip(*(_eye(image, pixels, side) for side in (0, 1)), strict=True)
    return np.average(offsets, axis=0, weights=np.square(widths))  # the nearer eye is the more reliable


@cache
def _network() -> TFLiteModel:
    return TFLiteModel("iris.tflite")


def _eye(image: np.ndarray, pixels: np.ndarray, side: int) -> tuple[np.ndarray, float]:
    """The offset and the width of the eye on the left (0) or the right (1). The model takes the right mirrored."""
    upper, lower = (pixels[edge] for edge in EYES[side])
    direction = -1 if side else 1
    across = direction * (upper[-1] - upper[0])
    width = max(float(np.linalg.norm(across)), 1.0)
    to_crop = upright((upper[0] + upper[-1]) / 2, np.arctan2(across[1], across[0]), MARGIN * width)
    _, iris = _network()(crop_image(image, to_crop, SIZE)[:, ::direction])
    x, y = iris[0, :2] / SIZE
    top, bottom = to_crop(np.pad([upper[4], lower[4]], [(0, 0), (0, 1)]))[:, 1]
    down = (y - (top + bottom) / 2) / max(bottom - top, NARROWEST)
    return np.array([direction * (x - 0.5) * MARGIN, down]), width
