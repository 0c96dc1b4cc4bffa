"""The exercises of notebook 9."""

from typing import Any

import numpy as np
from skimage.metrics import structural_similarity

from afs.course.exercise import Case, Exercise, Match
from afs.study.statistics import holm


def _ssim_map(a: np.ndarray, b: np.ndarray, data_range: float = 255) -> np.ndarray:
    options = {"gaussian_weights": True, "use_sample_covariance": False, "full": True}
    return structural_similarity(a, b, data_range=data_range, **options)[1]


def _pictures() -> list[tuple[Any, ...]]:
    """A bright pair, and a dark one in which the constants matter."""
    rng = np.random.default_rng(0)
    a, noise = rng.random((2, 14, 18))
    return [(255 * a, 120 * a + 60 * noise), (6 * a.T, 12 * noise.T)]


def _step_down(p: np.ndarray) -> np.ndarray:
    """Holm's factors alone."""
    return (p * (len(p) - p.argsort().argsort())).clip(max=1)


EXERCISES = {
    "ssim_map": Match(
        "a variance and a covariance can each be written with means alone.",
        _ssim_map,
        _pictures,
        mistakes={
            "The constants are for pictures that run to 255.": lambda a, b: _ssim_map(a, b, 1),
            "Return the map, not its mean.": lambda a, b: _ssim_map(a, b).mean(),
        },
    ),
    "retrieval": Exercise(
        "each result makes one choice among the people of the gallery.",
        Case(
            (np.array([[1, 0], [0.8, 0.6], [0.96, 0.28], [0, 1]]), np.array([[0.0, 1], [1, 0], [-1, 0]]), 1),
            75,
            {"Give a percentage.": 0.75, "That is the mean similarity.": 69},
        ),
        Case(
            (np.array([[0.8, 0.6], [0, -1], [0.6, 0.8], [1, 0], [0, 1]]), np.array([[0.6, 0.8], [0.8, 0.6]]), 0),
            40,
            {"A high cosine is not enough: the source must be the nearest.": 80},
        ),
    ),
    "raters_needed": Exercise(
        "start from the variance of one rater's difference between the two methods.",
        Case(
            (0.8, 0.75, 0.1),
            123,
            {
                "Round up to a whole number of raters.": 122.9312,
                "That treats the two scores as independent.": 492,
                "That is the number for one method's mean.": 246,
                "A difference has the variance of both scores.": 62,
            },
        ),
        Case((1.0, 0.5, 0.5), 16, {"Round up, not to the nearest.": 15}),
        Case((1.0, 0.0, 0.25), 123),
    ),
    "holm": Match(
        "try [0.04, 0.01, 0.03] by hand. Could a larger p-value end up more significant than a smaller one?",
        holm,
        lambda: [(np.array(p),) for p in ([0.02, 0.3, 0.001], [0.04, 0.01, 0.03], [0.6, 0.012, 0.7, 0.01, 0.2])],
        mistakes={
            "That is Bonferroni's correction: only the smallest gets the full factor.": lambda p: p * len(p),
            "Return them in the order in which they came.": lambda p: np.sort(holm(p)),
            "A corrected p-value may not fall below that of a smaller one.": _step_down,
        },
    ),
}
