"""The folder that `afs compare` writes and `afs study create` reads."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from afs.errors import AfsError
from afs.files import write_text

INDEX = "comparison.json"
ORIGINAL = "original"  # the name of the clip before the swap, beside those of the methods


class Estimate(BaseModel):
    """A measure's value over a clip, with its 95% interval where there is one."""

    mean: float
    ci95: tuple[float, float] | None = None


class Comparison(BaseModel):
    """The contents of comparison.json. Each file is named relative to the folder."""

    format: Literal[1] = 1
    source: str  # a portrait of the source person
    target: str  # the clip or photo before the swap
    results: dict[str, str]  # method -> its marked clip or photo
    measures: dict[str, dict[str, Estimate]] = {}  # method -> measure -> value
    no_swap: dict[str, Estimate] = {}  # the same measures of the target as it is
    judge: str | None = None  # the recogniser behind ID
    not_independent: list[str] = []  # methods that were made with that very recogniser
    added: list[str] = []  # results that other tools made
    missing: dict[str, str] = {}  # method -> how to get it
    training_seconds: dict[str, float] = {}
    notes: list[str] = []
    times: list[float] = []  # of every frame, in seconds
    views: list[tuple[int, int, int]] = []  # for every frame, the centre and side of a square around the face
    traces: dict[str, dict[str, list[tuple[float, float]]]] = {}  # reading -> method or ORIGINAL -> (time, value)

    def save(self, folder: Path) -> None:
        """Write comparison.json into `folder`."""
        write_text(folder / INDEX, self.model_dump_json())

    @classmethod
    def load(cls, folder: Path) -> "Comparison":
        """Read comparison.json from `folder`."""
        try:
            return cls.model_validate_json((folder / INDEX).read_bytes())
        except (OSError, ValidationError) as error:
            raise AfsError(
                f"{folder}: not a folder written by `afs compare` ({INDEX} is missing or damaged)"
            ) from error
