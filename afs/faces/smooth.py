"""Smooths a face's landmarks over time, without lag."""

from collections.abc import Sequence

import numpy as np

from afs.faces.landmarks import extent

JITTER = 0.008  # relative to the face's size: a smaller deviation is noise, a larger one is motion
WINDOW = (0.55, 0.25)  # weights of the frames at distances 1 and 2


def smoothed(points: np.ndarray, earlier: Sequence[np.ndarray], later: Sequence[np.ndarray]) -> np.ndarray:
    """Move each landmark towards the mean of its positions in the neighbouring frames.

    Constant velocity is unchanged, so there is no lag. Blinks and speech are too large to count as jitter.

    Args:
        points: The landmarks in one frame, (468, 3) in pixels.
        earlier: Those in the frames before it, the nearest first.
        later: Those in the frames after it, likewise.
    """
    noise = JITTER * extent(points)[1]
    result = points
    for weight, before, after in zip(WINDOW, earlier, later, strict=False):
        deviation = (before + after) / 2 - points
        result = result + weight * deviation * np.exp(-np.square(deviation[:, :2] / noise).sum(1, keepdims=True) / 2)
    return result
