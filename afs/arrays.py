"""Arithmetic on arrays that several parts share."""

from functools import cache

import cv2
import numpy as np


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low`, 1 from `high`, and linear between them."""
    return ((values - low) / (high - low)).clip(0, 1)


@cache
def disc(size: int) -> np.ndarray:
    """A round structuring element, (size, size) uint8."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
