"""The network's input: a standardised crop, and three channels that draw its landmarks."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from afs.faces.landmarks import EYES, IBUG_68
from afs.faces.mesh import outline_mask

SIZE = 128  # side of a crop, in pixels
CHANNELS = 6  # RGB, then the landmark channels
BROWS = (IBUG_68[17:22], IBUG_68[22:27])
NOSE = (IBUG_68[27:31], IBUG_68[31:36])
MOUTH = IBUG_68[48:60]
SHIFT = 4  # fractional bits in the coordinates of OpenCV's drawing functions


def fixed_point(pixels: np.ndarray) -> np.ndarray:
    """Positions as OpenCV's drawing functions take them with `shift=SHIFT`."""
    return ((np.asarray(pixels)[..., :2] - 0.5) * 2**SHIFT).round().astype(np.int32)


def landmark_channels(points: np.ndarray) -> np.ndarray:
    """Draw landmarks (468, 3), in crop units, as uint8 (SIZE, SIZE, 3).

    The channels are the filled outline, the filled eyes and mouth, and the lines of the brows and nose.
    """
    at = fixed_point(points * SIZE)
    openings, lines = np.zeros((2, SIZE, SIZE), np.uint8)
    for part in (*(upper + lower[::-1] for upper, lower in EYES), MOUTH):
        cv2.fillPoly(openings, [at[part]], 255, cv2.LINE_AA, SHIFT)
    cv2.polylines(lines, [at[part] for part in (*BROWS, *NOSE)], False, 255, 2, cv2.LINE_AA, SHIFT)
    return cv2.merge([cv2.convertScaleAbs(outline_mask(points, SIZE), alpha=255), openings, lines])


def network_input(crops: Sequence[np.ndarray] | np.ndarray, cues: Sequence[np.ndarray] | np.ndarray) -> Tensor:
    """Build a batch. Colours are standardised within the face, which removes skin tone, colour cast and contrast.

    Args:
        crops: Aligned faces, uint8 (B, SIZE, SIZE, 3).
        cues: Their `landmark_channels`, with the same shape.

    Returns:
        float32 (B, CHANNELS, SIZE, SIZE).
    """
    batch = np.empty((len(crops), SIZE, SIZE, CHANNELS), np.float32)
    for slot, crop, cue in zip(batch, crops, cues, strict=True):
        mean, spread = (value.ravel() for value in cv2.meanStdDev(crop, mask=cv2.extractChannel(cue, 0)))
        level = mean + 0.3 * mean.mean() + 8
        gain = 1 / (level * ((spread / level).mean() + 0.05))
        picture = cv2.transform(crop.astype(np.float32), np.c_[np.diag(gain), -gain * mean])
        cv2.mixChannels([picture, cue * np.float32(1 / 255)], [slot], np.arange(CHANNELS).repeat(2).tolist())
    return torch.from_numpy(batch).permute(0, 3, 1, 2).clamp_(-4, 4)
