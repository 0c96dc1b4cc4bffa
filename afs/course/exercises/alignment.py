"""The exercises of notebook 1."""

from typing import Any

import numpy as np

from afs.course.exercise import Case, Exercise, Match
from afs.faces import align

_CROSS = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
_QUARTER_TURN = np.array([[0.0, -1], [1, 0]])


def _umeyama(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    fit = align.umeyama(a, b)
    return np.c_[fit.scale * fit.rotation, fit.shift]


def _with_mirrors(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The best fit among rotations and mirrors."""
    flip = np.r_[-1, np.ones(a.shape[1] - 1)]
    fits = _umeyama(a, b), _umeyama(a * flip, b) * np.r_[flip, 1]
    return min(fits, key=lambda fit: np.square(a @ fit[:, :-1].T + fit[:, -1] - b).sum())


def _landmarks() -> list[tuple[Any, ...]]:
    """Noisy pairs in two and three dimensions, then mirrored ones."""
    rng = np.random.default_rng(0)
    trials = []
    for dimensions, mirror in ((2, 1), (3, 1), (2, -1), (3, -1)):
        a = rng.normal(2, 1, (9, dimensions))
        rotation = align.umeyama(*rng.normal(size=(2, 9, dimensions))).rotation
        b = 1.7 * (a * np.r_[mirror, np.ones(dimensions - 1)]) @ rotation.T + rng.normal(1, 0.4, a.shape)
        trials.append((a, b))
    return trials


EXERCISES = {
    "best_angle": Exercise(
        "collect the terms in cos ψ and those in sin ψ. The sum is then a dot product of two vectors in the plane.",
        Case(
            (_CROSS, 2 * _CROSS @ _QUARTER_TURN.T),
            np.pi / 2,
            {"That rotates b onto a.": -np.pi / 2, "Use radians.": 90},
        ),
        Case((_CROSS, _CROSS @ [[-1, 1], [-1, -1]]), 3 * np.pi / 4, {"`arctan` loses the quadrant.": -np.pi / 4}),
        Case(
            (_CROSS * [2, 1], np.array([[2.0, 0], [1, 0], [-2, 0], [-1, 0]])),
            np.arctan2(-1, 4),
            {"That is the mean of the points' angles. A point far from the centre counts for more.": -np.pi / 4},
        ),
    ),
    "umeyama": Match(
        "test yours on points that you have moved yourself, and check what `np.linalg.svd` returns as its third value.",
        _umeyama,
        _landmarks,
        mistakes={
            "That takes b to a.": lambda a, b: _umeyama(b, a),
            "For mirrored points yours returns a mirror, which is no rotation.": _with_mirrors,
        },
    ),
    "undo": Exercise(
        "in which order were the three steps applied? Mind that the points are rows.",
        Case(
            (np.array([[1.0, 3], [-3, 1]]), 2.0, _QUARTER_TURN, np.array([1.0, 1])),
            [[1, 0], [0, 2]],
            {"You rotated the points further, instead of back.": [[-1, 0], [0, -2]]},
        ),
        Case((np.array([[5.0, 3]]), 0.5, np.array([[0.6, -0.8], [0.8, 0.6]]), np.array([0.0, 3])), [[6, -8]]),
    ),
}
