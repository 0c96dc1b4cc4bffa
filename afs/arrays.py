"""Arithmetic on arrays that several parts share."""

import numpy as np


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low`, 1 from `high`, and linear between them."""
    return ((values - low) / (high - low)).clip(0, 1)
