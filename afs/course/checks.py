"""`check(function)` tests a student's answer on small cases. It never raises, so the notebook keeps running."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from afs.course.exercises import EXERCISES, Case

UNSOLVED = "**Not solved yet.**"
WRONG = "**Not quite.**"
RIGHT = "**Correct.**"


@dataclass(frozen=True)
class Verdict:
    """The outcome of `check`, as Markdown. It is true if the answer is correct."""

    text: str

    def __bool__(self) -> bool:
        return self.text.startswith(RIGHT)

    def __repr__(self) -> str:
        return self.text.replace("**", "")

    def _repr_markdown_(self) -> str:
        return self.text


def check(answer: Callable[..., Any]) -> Verdict:
    """Run `answer` on the cases of the exercise that has its name. Returns the verdict, with a hint if it fails."""
    exercise = EXERCISES.get(getattr(answer, "__name__", ""))
    if exercise is None:
        return Verdict(f"{WRONG} Give `check` the function itself, under the name that the exercise gave it.")
    for case in exercise.cases:
        try:
            got = answer(*copy.deepcopy(case.arguments))
            if got is None or got is ...:
                return Verdict(f"{UNSOLVED} Hint: {exercise.hint}")
            error_text = _describe_error(_numbers(got), case)
        except Exception as error:  # whatever a student's code may raise
            error_text = f"Calling it raised `{type(error).__name__}: {error}`."
        if error_text:
            return Verdict(f"{WRONG} {error_text} Hint: {exercise.hint}")
    return Verdict(RIGHT)


def _numbers(value: Any) -> np.ndarray:
    return np.asarray(value.detach() if isinstance(value, Tensor) else value, float)


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-3, atol=1e-9)


def _describe_error(got: np.ndarray, case: Case) -> str | None:
    expected = _numbers(case.expected)
    if _same(got, expected):
        return None
    for explanation, result in case.mistakes.items():
        if _same(got, _numbers(result)):
            return explanation
    if got.shape != expected.shape:
        return f"Your result has the shape {got.shape}, and it should have {expected.shape}."
    given = ", ".join(_short(argument) for argument in case.arguments)
    return f"For `{given}` it should give `{_short(expected)}`, and yours gives `{_short(got)}`."


def _short(value: Any) -> str:
    if callable(value):
        return "a function"
    return " ".join(np.array2string(_numbers(value), separator=", ", formatter={"all": "{:.4g}".format}).split())
