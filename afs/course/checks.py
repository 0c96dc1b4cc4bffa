"""`check(answer)` tests a student's function or module. It never raises, so the notebook keeps running."""

from dataclasses import dataclass

from afs.course.exercise import Answer
from afs.course.exercises import EXERCISES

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


def check(answer: Answer) -> Verdict:
    """Test `answer` by the exercise that has its name. Returns the verdict, with a hint if it fails."""
    exercise = EXERCISES.get(getattr(answer, "__name__", ""))
    if exercise is None:
        return Verdict(f"{WRONG} Give `check` the function or class itself, under the name that the exercise gave it.")
    try:
        fault = exercise.fault(answer)
    except NotImplementedError:
        return Verdict(f"{UNSOLVED} Hint: {exercise.hint}")
    except Exception as error:  # whatever a student's code may raise
        fault = f"Calling it raised `{type(error).__name__}: {error}`."
    return Verdict(f"{WRONG} {fault} Hint: {exercise.hint}" if fault else RIGHT)
