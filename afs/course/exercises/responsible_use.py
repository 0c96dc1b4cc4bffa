"""The exercises of notebook 10."""

from typing import Any

import cv2
import numpy as np

from afs.course.exercise import Case, Exercise, Match


def _correlation(picture: np.ndarray, pattern: np.ndarray) -> float:
    return float((picture * pattern).sum() / np.linalg.norm(picture))


def _detector_score(grey: np.ndarray, pattern: np.ndarray) -> float:
    return _correlation(grey - cv2.GaussianBlur(grey, (0, 0), 1.2), pattern)


def _marked_pictures() -> list[tuple[Any, ...]]:
    rng = np.random.default_rng(0)
    patterns = [rng.choice([-1.0, 1.0], shape) for shape in ((16, 20), (9, 9))]
    return [(rng.normal(100, 5, u.shape) + strength * u, u) for u, strength in zip(patterns, (2, -3), strict=True)]


EXERCISES = {
    "detector_score": Match(
        "the score should stay the same if the picture is made brighter, or its contrast is doubled.",
        _detector_score,
        _marked_pictures,
        mistakes={
            "Correlate the detail, not the picture itself.": _correlation,
            "That is a correlation coefficient, which does not grow with the number of pixels.": (
                lambda grey, pattern: _detector_score(grey, pattern) / pattern.size**0.5
            ),
        },
    ),
    "any_false_alarm": Exercise(
        "it is easier to find the chance that there is none.",
        Case(
            (3.0, 1000),
            0.74097,
            {
                "Chances do not add up: that is the expected count.": 1.3499,
                "That is the chance of none.": 0.25903,
                "Only a high score is an alarm, not a very negative one.": 0.93303,
            },
        ),
        Case((5.0, 1_000_000), 0.24923),
    ),
    "swap_despite_no_mark": Exercise(
        "picture a thousand files, and count those of each kind that show no mark.",
        Case((0.5, 0.2), 4 / 9, {"Divide by the share of files that have no mark.": 0.4}),
        Case((0.1, 0.0), 0.1),
        Case((0.2, 0.75), 1 / 17),
    ),
}
