"""What the relighting expects of a face at each point of the atlas: its usual brightness, and how much people differ.

`scripts/face_statistics.py` measures both on evenly lit faces.
"""

from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor

from afs.faces.landmarks import face_statistics
from afs.faces.mesh import pixel_centres, regions
from afs.tensors import read

# For each band, finest first: the multiple of the variance between people at which half of the band counts as light.
TOLERANCES = (4000.0, 1000.0, 10.0)
CREASE_TOLERANCES = (20.0, 400.0, 10.0)  # the same where expressions fold the skin
SEAM = 0.07  # within this distance of the outline, all differences count as light, so that no seam shows
FOREHEAD = (0.21, 0.24)  # the rows of the atlas between which the forehead's creases fade out
# Between the brows, by the nose, by the mouth, on the chin. Each is (distance from the midline, row, σ across, σ down).
CREASES = ((0, 0.28, 0.04, 0.05), (0.115, 0.585, 0.025, 0.045), (0.135, 0.68, 0.022, 0.05), (0, 0.76, 0.06, 0.03))


def light_priors(uv: Tensor) -> Tensor:
    """The priors at the atlas positions `uv`, (B, 2, S, S), at half of that size.

    Returns:
        (B, 4, S/2, S/2): the mean face's log brightness, then each band's threshold.
    """
    return read(_atlas_priors(uv.device).expand(len(uv), -1, -1, -1), torch.nn.functional.avg_pool2d(uv, 2))


@cache
def _atlas_priors(device: torch.device) -> Tensor:
    statistics = face_statistics()
    size = len(statistics.brightness)
    inside = cv2.distanceTransform((regions(size)[..., 0] > 0.5).astype(np.uint8), cv2.DIST_L2, 5) / size
    usual, creased = np.array([TOLERANCES, CREASE_TOLERANCES])[..., None, None]
    tolerances = usual * (creased / usual) ** _creases(size) * (inside / SEAM).clip(0.02, 1) ** 4
    priors = np.vstack([statistics.brightness[None], tolerances * statistics.band_variances])
    with torch.inference_mode(False):
        return torch.tensor(priors, dtype=torch.float32, device=device)[None]


def _creases(size: int) -> np.ndarray:
    """A soft mask (size, size) of where expressions fold the skin."""
    x, y = pixel_centres(size).transpose(2, 0, 1)
    blobs = [1.4 * np.exp(-(((abs(x - 0.5) - u) / a) ** 2 + ((y - v) / b) ** 2) / 2) for u, v, a, b in CREASES]
    return np.max([np.interp(y, FOREHEAD, (1, 0)), *blobs], axis=0).clip(0, 1)
