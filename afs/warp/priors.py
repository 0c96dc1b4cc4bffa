"""What the relighting expects of a face at each point of the atlas: its usual brightness, and how much people differ.

`scripts/light_statistics.py` measures both on evenly lit faces.
"""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor

from afs.faces.mesh import pixel_centres, regions
from afs.faces.shape import yaw_pitch
from afs.files import DATA
from afs.tensors import read, to_device

# For each band, finest first: the multiple of the variance between people at which half of the band counts as light.
TOLERANCES = (4000.0, 1000.0, 25.0)
CREASE_TOLERANCES = (20.0, 60.0, 25.0)  # the same where expressions fold the skin
TURNED = (15.0, 35.0)  # degrees of yaw over which the broadest band's tolerance falls: a turned head is shaded anew
TURNED_TOLERANCE = 0.004  # the share of it that is left
SEAM = 0.07  # within this distance of the outline, all differences count as light, so that no seam shows
FOREHEAD = (0.21, 0.24)  # the rows of the atlas between which the forehead's creases fade out
# Places on the atlas: (distance from the midline, row, σ across, σ down).
CREASES = (
    (0, 0.28, 0.04, 0.05),  # between the brows
    (0.07, 0.305, 0.045, 0.022),  # under their inner ends, which a scowl shades
    (0.115, 0.585, 0.025, 0.045),  # from the nose to the mouth
    (0.135, 0.68, 0.022, 0.05),  # beside the mouth
)
BEARD = ((0.05, 0.645, 0.06, 0.06),)  # a moustache and the lips, whose darkness is not shadow
BEARD_WEIGHT = 0.05
THRESHOLDS = slice(2, None)  # the channels of `light_priors` that hold the bands' thresholds


def light_priors(uv: Tensor, points: Iterable[np.ndarray]) -> Tensor:
    """The priors at the atlas positions `uv`, (B, 2, S, S), at half of that size, for faces with these landmarks.

    Returns:
        (B, 5, S/2, S/2): the mean face's brightness, each point's weight in measuring the light, and each band's
        threshold.
    """
    priors = read(_atlas_priors(uv.device).expand(len(uv), -1, -1, -1), torch.nn.functional.avg_pool2d(uv, 2))
    turned = np.interp([abs(yaw_pitch(face)[0]) for face in points], TURNED, (0, 1))
    priors[:, -1] *= to_device(TURNED_TOLERANCE**turned, uv.device)[:, None, None]
    return priors


@cache
def _atlas_priors(device: torch.device) -> Tensor:
    with np.load(DATA / "light_statistics.npz") as statistics:
        brightness = statistics["brightness"]
        band_variances = statistics["band_variances"]
    size = len(brightness)
    inside = cv2.distanceTransform((regions(size)[..., 0] > 0.5).astype(np.uint8), cv2.DIST_L2, 5) / size
    creases = np.maximum(_blobs(CREASES, size), np.interp(pixel_centres(size)[..., 1], FOREHEAD, (1, 0)))
    usual, creased = np.array([TOLERANCES, CREASE_TOLERANCES])[..., None, None]
    tolerances = usual * (creased / usual) ** creases * (inside / SEAM).clip(0.02, 1) ** 4
    weight = BEARD_WEIGHT ** _blobs(BEARD, size)
    priors = np.vstack([[brightness, weight], tolerances * band_variances])
    with torch.inference_mode(False):
        return torch.tensor(priors, dtype=torch.float32, device=device)[None]


def _blobs(places: tuple[tuple[float, ...], ...], size: int) -> np.ndarray:
    """A soft mask (size, size) on the atlas, with a blob on each side of the face for each of `places`."""
    x, y = pixel_centres(size).transpose(2, 0, 1)
    blobs = [np.exp(-(((abs(x - 0.5) - u) / a) ** 2 + ((y - v) / b) ** 2) / 2) for u, v, a, b in places]
    return (1.4 * np.max(blobs, axis=0)).clip(0, 1)
