"""The exercises of notebook 7."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from afs.course.exercise import Case, Exercise, Match
from afs.warp.relight import BLACK, light_ratio


def _barycentric(points: np.ndarray, triangle: np.ndarray) -> np.ndarray:
    return np.linalg.solve(np.c_[triangle, np.ones(3)].T, np.c_[points, np.ones(len(points))].T).T


def _triangles() -> list[tuple[Any, ...]]:
    rng = np.random.default_rng(0)
    return [(rng.normal(size=(count, 2)), rng.normal(size=(3, 2))) for count in (5, 3, 1)]


def _relight(face: Tensor, target: Tensor, mask: Tensor, sigma: float) -> Tensor:
    return face * light_ratio(face - BLACK, target - BLACK, mask, sigma)


def _lit_faces() -> list[tuple[Any, ...]]:
    return [
        (torch.rand(count, 3, side, side) + 0.1, 2 * torch.rand(count, 3, side, side), mask, sigma)
        for count, side, sigma in ((2, 12, 0.1), (1, 16, 0.3))
        for mask in [torch.rand(count, 1, side, side)]
    ]


EXERCISES = {
    "barycentric": Match(
        "count the equations and the unknowns for one point. What changes from one point to the next?",
        _barycentric,
        _triangles,
        mistakes={
            "A point outside the triangle must get a negative weight.": lambda *given: abs(_barycentric(*given)),
            "Give a row for each point.": lambda *given: _barycentric(*given).T,
        },
    ),
    "relight": Match(
        "if the target is the face in twice the light, what should come out? And if a hand outside the mask is blue?",
        _relight,
        _lit_faces,
        mistakes={
            "The light is measured only within the mask.": lambda f, t, m, s: _relight(f, t, torch.ones_like(m), s),
            "That is the gain. Apply it to the face.": lambda f, t, m, s: _relight(f, t, m, s) / f,
            "The ratio is upside down.": lambda f, t, m, s: f * f / _relight(f, t, m, s),
        },
    ),
    "leaked_share": Exercise(
        "what does a Gaussian blur do to a cosine? Write the blur as an integral.",
        Case(
            (0.02, 0.1),
            0.454041,
            {
                "That is the share that the blur removes.": 0.545959,
                "A period P is an angular frequency of 2π / P.": 0.980199,
                "The Gaussian's transform has a half in its exponent.": 0.206153,
            },
        ),
        Case((0.15, 2.0), 0.894909),
    ),
}
