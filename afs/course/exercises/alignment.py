"""The exercises of notebook 1."""

import numpy as np

from afs.course.exercise import Case, Exercise

_CROSS = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
_QUARTER_TURN = np.array([[0.0, -1], [1, 0]])

EXERCISES = {
    "undo": Exercise(
        "undo the last step first. The inverse of a rotation is its transpose, and the points are rows.",
        Case(
            (np.array([[1.0, 3], [-3, 1]]), 2.0, _QUARTER_TURN, np.array([1.0, 1])),
            [[1, 0], [0, 2]],
            {"You rotated the points further, instead of back.": [[-1, 0], [0, -2]]},
        ),
    ),
    "best_angle": Exercise(
        "A cos θ + B sin θ is largest at θ = `np.arctan2(B, A)`. A sums dot products and B cross products.",
        Case(
            (_CROSS, 2 * _CROSS @ _QUARTER_TURN.T),
            np.pi / 2,
            {"That rotates b onto a.": -np.pi / 2, "Use radians.": 90},
        ),
        Case((_CROSS, _CROSS @ [[-1, 1], [-1, -1]]), 3 * np.pi / 4, {"`arctan` loses the quadrant.": -np.pi / 4}),
    ),
}
