"""Whether a face has a full beard, and where it lies.

A full beard reaches beyond the landmarks' outline, so a swap would shave its middle and leave a ring. A mask that was
predicted pixel by pixel would keep patches of shorter beards. So a classifier decides for the whole beard, and the
landmarks give its shape.
"""

from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from afs.faces.mesh import fill, silhouette
from afs.files import DATA
from afs.model.checkpoint import load_checkpoint
from afs.nets.segmenter import conv_block
from afs.segment.inputs import CHANNELS, SIZE, landmark_channels, network_input

FILE = "beard.safetensors"
UPPER_EDGE = [234, 123, 205, 203, 98, 2, 327, 423, 425, 352, 454]  # landmarks from ear to ear, under the nose
NOSE = [168, 195, 4, 1, 98, 327]  # on a turned head, it stands in front of that edge
SOFTNESS = 2.5  # blur of that edge, in a crop's pixels
EVERY = (4, 48)  # one face in so many is classified: at first, and once the mean has settled
KEEP = 0.5  # mean probability above which a beard is kept
RELEASE = 0.25  # and below which it is given up again
FADE = 0.1  # the most that the beard's weight changes from one face to the next


class BeardNet(nn.Module):
    """The segmenter's input (B, CHANNELS, SIZE, SIZE) -> (B,): the logit of a full beard. It sees the lower half."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv_block(CHANNELS, 16, stride=2),
            conv_block(16, 32, 2, stride=2),
            conv_block(32, 32, 2, stride=2),
            nn.Conv2d(32, 1, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x[:, :, SIZE // 2 :]).mean((1, 2, 3))


@cache
def _network() -> BeardNet:
    load_checkpoint(DATA / FILE, network := BeardNet())
    return network.eval()


def full_beard(crop: np.ndarray, points: np.ndarray) -> float:
    """The probability that an aligned face, uint8 (SIZE, SIZE, 3) with landmarks (468, 3), has a full beard."""
    with torch.inference_mode():
        return float(_network()(network_input([crop], [landmark_channels(points)])).sigmoid())


def beard_mask(points: np.ndarray) -> np.ndarray:
    """All that is below the cheeks and the nose, float32 (SIZE, SIZE). The moustache hides the lips, so they count."""
    edge = points[UPPER_EDGE, :2]
    corners = [(1, edge[-1, 1]), (1, 1), (0, 1), (0, edge[0, 1])]
    below = (1.5 * cv2.GaussianBlur(fill(np.r_[edge, corners], SIZE), (0, 0), SOFTNESS)).clip(0, 1)
    nose = cv2.dilate(fill(silhouette(points[NOSE]), SIZE), np.ones((3, 9)))
    return below * (1 - cv2.blur(nose, (3, 3)))


class BeardKeeper:
    """Decides from all of one person's faces so far, so that the beard does not come and go in a clip."""

    def __init__(self) -> None:
        self._faces = 0
        self._due = 0  # the number of the next face to classify
        self._mean = 0.0
        self._keep = False
        self._weight = 0.0

    def without(self, visible: np.ndarray, crop: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The next face's `visible` mask, less the beard if it is a full one."""
        if self._faces == self._due:
            span = int(np.clip(self._faces // 3, *EVERY))  # the faces that this one stands for
            self._due += span
            self._mean += (full_beard(crop, points) - self._mean) * span / self._due
            self._keep = self._mean > (RELEASE if self._keep else KEEP)
        step = FADE if self._faces else 1
        self._weight += min(max(self._keep - self._weight, -step), step)
        self._faces += 1
        return visible * (1 - self._weight * beard_mask(points)) if self._weight else visible
