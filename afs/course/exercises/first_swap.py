"""The exercises of notebook 0."""

from typing import Any

import numpy as np

from afs.course.exercise import Case, Exercise


def _bytes(values: Any) -> np.ndarray:
    return np.array(values, np.uint8)


EXERCISES = {
    "recover_matte": Exercise(
        "the squared error is a parabola in one unknown. Where is its lowest point?",
        Case(
            (np.array([[[4.0, 2, 1], [1, 1, 1]]]), np.array([[[5.0, 5, 1], [3, 0, 3]]]), np.ones((1, 2, 3))),
            [[0.5, 0]],
            {"That is the weight of the frame.": [[0.5, 1]]},
        ),
        Case(
            (np.array([[[3.0, 1, 0]], [[2, 3, 7]]]), np.array([[[4.0, 2, 2]], [[2, 3, 7]]]), np.zeros((2, 1, 3))),
            [[7 / 12], [1]],
            {"The mean of three ratios trusts a channel in which face and frame hardly differ.": [[5 / 12], [1]]},
        ),
    ),
    "to_network": Exercise(
        "follow one pixel's red value: where must it end up, and what must 0 and 255 become?",
        Case(
            (_bytes([[[0, 51, 255], [255, 204, 0]]]),),
            [[[[-1, 1]], [[-0.6, 0.6]], [[1, -1]]]],
            {
                "Your values run from 0 to 1, and should run from -1.": [[[[0, 1]], [[0.2, 0.8]], [[1, 0]]]],
                "`reshape` keeps the numbers' order, so it mixes the colours.": [[[[-1, -0.6]], [[1, 1]], [[0.6, -1]]]],
            },
        ),
        Case((_bytes([[[51, 102, 153]], [[102, 204, 51]]]),), [[[[-0.6], [-0.2]], [[-0.2], [0.6]], [[0.2], [-0.6]]]]),
    ),
    "changed_share": Exercise(
        "try it by hand on a pixel that gets one level darker, and on one whose green alone changes.",
        Case(
            (_bytes([[[100] * 3] * 4]), _bytes([[[100] * 3, [99] * 3, [101] * 3, [100, 150, 100]]]), 10),
            0.25,
            {"In `uint8`, 99 - 100 is 255.": 0.5, "You counted channels, not pixels.": 1 / 12},
        ),
        Case((_bytes([[[100] * 3] * 2]), _bytes([[[40] * 3, [110] * 3]]), 10), 0.5, {"Darker is a change too.": 0}),
        Case(
            (_bytes([[[0] * 3]] * 5), _bytes([[[0, 0, 6]], [[4] * 3], [[4] * 3], [[0] * 3], [[200, 0, 0]]]), 5),
            0.4,
            {"One channel is enough: do not average them.": 0.2, "Do not add the channels' changes up.": 0.8},
        ),
    ),
}
