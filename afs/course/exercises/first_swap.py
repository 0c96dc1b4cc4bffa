"""The exercises of notebook 0."""

from typing import Any

import numpy as np

from afs.course.exercise import Case, Exercise


def _bytes(values: Any) -> np.ndarray:
    return np.array(values, np.uint8)


EXERCISES = {
    "to_network": Exercise(
        "scale first, then move the channels to the front with `permute`, then add a batch axis with `[None]`.",
        Case(
            (_bytes([[[0, 51, 255], [255, 204, 0]]]),),
            [[[[-1, 1]], [[-0.6, 0.6]], [[1, -1]]]],
            {
                "Your values run from 0 to 1, and should run from -1.": [[[[0, 1]], [[0.2, 0.8]], [[1, 0]]]],
                "`reshape` keeps the numbers' order, so it mixes the colours.": [[[[-1, -0.6]], [[1, 1]], [[0.6, -1]]]],
            },
        ),
    ),
    "changed_share": Exercise(
        "convert from `uint8` before you subtract, and take the largest change among a pixel's three channels.",
        Case(
            (_bytes([[[100] * 3] * 4]), _bytes([[[100] * 3, [99] * 3, [101] * 3, [100, 150, 100]]]), 10),
            0.25,
            {"In `uint8`, 99 - 100 is 255.": 0.5, "You counted channels, not pixels.": 1 / 12},
        ),
        Case((_bytes([[[100] * 3] * 2]), _bytes([[[40] * 3, [110] * 3]]), 10), 0.5, {"Darker is a change too.": 0}),
    ),
}
