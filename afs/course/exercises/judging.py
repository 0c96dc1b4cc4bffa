"""The exercises of notebook 9."""

import numpy as np

from afs.course.exercise import Case, Exercise

EXERCISES = {
    "retrieval": Exercise(
        "`results @ gallery.T` holds every cosine. Take each row's `argmax`.",
        Case(
            (np.array([[1, 0], [0.8, 0.6], [0.96, 0.28], [0, 1]]), np.array([[0.0, 1], [1, 0], [-1, 0]]), 1),
            75,
            {"Give a percentage.": 0.75, "That is the mean similarity.": 69},
        ),
    ),
    "raters_needed": Exercise(
        "solve half_width = 1.96 × spread / √n for n.",
        Case((0.8, 0.1), 246, {"Round up to a whole number of raters.": 245.8624, "The square is missing.": 16}),
        Case((1.0, 0.5), 16, {"Round up, not to the nearest.": 15}),
    ),
}
