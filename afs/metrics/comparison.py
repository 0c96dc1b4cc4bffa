"""The folder that `afs compare` writes and `afs study create` reads."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError, model_validator

from afs.errors import AfsError
from afs.files import write_text

INDEX = "comparison.json"
STRIP = "strip.jpg"
ORIGINAL = "original"  # the name of the clip before the swap, beside those of the methods
NO_SWAP = "no swap"  # its name among the measures


class Estimate(BaseModel):
    """A measure's value, with its 95% interval. A single frame gives none."""

    mean: float
    ci95: tuple[float, float] | None = None


class ComparedClip(BaseModel):
    """One clip or photo of a comparison. Each file is named relative to the folder."""

    target: str  # before the swap
    results: dict[str, str]  # method -> its marked clip or photo
    closeups: dict[str, str] = {}  # of a wide shot only: method or ORIGINAL -> the face, enlarged
    strip: str = STRIP
    measures: dict[str, dict[str, Estimate]] = {}  # method -> measure -> value
    no_swap: dict[str, Estimate] = {}  # the same measures of the target as it is
    times: list[float] = []  # of every frame, in seconds
    views: list[tuple[int, int, int]] = []  # for every frame, the centre and side of a square around the face
    traces: dict[str, dict[str, list[tuple[float, float]]]] = {}  # reading -> method or ORIGINAL -> (time, value)

    @property
    def files(self) -> dict[str, str]:
        """The original's file and each result's, by name."""
        return {ORIGINAL: self.target, **self.results}


class Comparison(BaseModel):
    """The contents of comparison.json."""

    format: Literal[2] = 2
    source: str  # the file of a portrait of the source person
    clips: list[ComparedClip] = Field(min_length=1)
    measures: dict[str, dict[str, Estimate]] = {}  # as in a clip, but over all of them
    no_swap: dict[str, Estimate] = {}
    unmeasured: dict[str, str] = {}  # measure -> why its row is empty
    judge: str | None = None  # the recogniser behind ID
    not_independent: list[str] = []  # methods that were made with that very recogniser
    added: list[str] = []  # results that other tools made
    missing: dict[str, str] = {}  # method -> how to get it
    training_seconds: dict[str, float] = {}
    notes: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, stored: Any) -> Any:
        """Format 1 held one clip, with that clip's fields beside the others."""
        if isinstance(stored, dict) and stored.get("format", 1) == 1 and "clips" not in stored:
            return stored | {"format": 2, "clips": [stored]}
        return stored

    @property
    def methods(self) -> list[str]:
        """The names of the results, which are the same in every clip."""
        return list(self.clips[0].results)

    @property
    def rows(self) -> dict[str, dict[str, Estimate]]:
        """The measures of each method, and then those of `NO_SWAP`."""
        return self.measures | ({NO_SWAP: self.no_swap} if self.no_swap else {})

    def of_clip(self, index: int) -> "Comparison":
        """The comparison of one of the clips alone, counting from 0."""
        clip = self.clips[index]
        return self.model_copy(update={"clips": [clip], "measures": clip.measures, "no_swap": clip.no_swap})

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
                f"{folder}: not a folder written by `afs compare` "
                f"({INDEX} is missing, damaged, or from a later release of afs)"
            ) from error
