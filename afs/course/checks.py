"""`check(function)` tries a student's answer on small cases. It never raises, so the notebook runs on."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from afs.course.exercises import EXERCISES, Case

UNSOLVED, WRONG, RIGHT = "**Not solved yet.**", "**Not quite.**", "**Correct.**"


@dataclass(frozen=True)
class Verdict:
    text: str

    def __bool__(self) -> bool:
        return self.text.startswith(RIGHT)

    def __repr__(self) -> str:
        return self.text.replace("**", "")

    def _repr_markdown_(self) -> str:
        return self.text


def check(answer: Callable[..., Any]) -> Verdict:
    """The function's name says which exercise it answers."""
    exercise = EXERCISES.get(getattr(answer, "__name__", ""))
    if exercise is None:
        return Verdict(f"{WRONG} Give `check` the function itself, under the name that the exercise gave it.")
    for case in exercise.cases:
        try:
            got = answer(*copy.deepcopy(case.arguments))
            if got is None or got is ...:
                return Verdict(f"{UNSOLVED} Hint: {exercise.hint}")
            fault = _fault(_numbers(got), case)
        except Exception as error:  # whatever a student's code may raise
            fault = f"Trying it gave `{type(error).__name__}: {error}`."
        if fault:
            return Verdict(f"{WRONG} {fault} Hint: {exercise.hint}")
    return Verdict(RIGHT)


def _numbers(value: Any) -> np.ndarray:
    return np.asarray(value.detach() if isinstance(value, Tensor) else value, float)


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-3, atol=1e-9)


def _fault(got: np.ndarray, case: Case) -> str | None:
    wanted = _numbers(case.wanted)
    if _same(got, wanted):
        return None
    for explanation, slip in case.slips.items():
        if _same(got, _numbers(slip)):
            return explanation
    if got.shape != wanted.shape:
        return f"Your result has the shape {got.shape}, and it should have {wanted.shape}."
    given = ", ".join(_short(argument) for argument in case.arguments)
    return f"For `{given}` it should give `{_short(wanted)}`, and yours gives `{_short(got)}`."


def _short(value: Any) -> str:
    if callable(value):
        return "a function"
    return " ".join(np.array2string(_numbers(value), separator=", ", formatter={"all": "{:.4g}".format}).split())
