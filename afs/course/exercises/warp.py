"""The exercises of notebook 7."""

import numpy as np

from afs.course.exercise import Case, Exercise

_TRIANGLE = np.array([[1.0, 1], [5, 1], [1, 3]])

EXERCISES = {
    "barycentric": Exercise(
        "x, y and the sum of the weights give three equations in three unknowns, for `np.linalg.solve`.",
        Case((np.array([2.0, 1.25]), _TRIANGLE), [0.625, 0.25, 0.125]),
        Case((np.array([4.0, 3]), _TRIANGLE), [-0.75, 0.75, 1]),
    ),
    "paper_rate": Exercise(
        "count the whole periods of 100,000 steps with `//`.",
        Case((250_000,), 1.8818e-4, {"We read the decay as a staircase, not a smooth curve.": 1.85336e-4}),
        Case((99_999,), 2e-4),
    ),
}
