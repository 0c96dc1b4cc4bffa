"""The model folder: JSON and safetensors, never a pickle.

model.json              format, method, settings, consent
faces/N.safetensors     each person's aligned faces; in a pair, 0 is the source and 1 the target
METHOD.safetensors      a checkpoint for each method that has been trained
segmenter.safetensors   AmazingSeg, if it was adapted to this pair
base.safetensors        the user's own base model, if one was given
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from afs.consent import Consent
from afs.errors import AfsError
from afs.faces.extract import Masker, outline_masker
from afs.faces.faceset import FaceSet
from afs.files import write_text
from afs.model.checkpoint import Progress, read_checkpoint
from afs.presets import Preset
from afs.segment.segmenter import Segmenter

INDEX = "model.json"
PRIVACY = "This model holds pictures of the faces it was trained on. Share it only as you would share them."


class Settings(BaseModel):
    format: Literal[1] = 1
    notice: str = PRIVACY
    consent: Consent
    method: str  # the one that `afs swap` uses unless told otherwise
    preset: Preset
    people: int = 2
    is_base: bool = False  # trained on many people, for pairs to start from
    from_base: bool = True
    finder: str = "facemesh"
    recogniser: str | None = None


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder)
        try:
            self.settings = Settings.model_validate_json((self.folder / INDEX).read_bytes())
        except OSError as error:
            raise AfsError(f"{folder}: not a model folder (no {INDEX} in it)") from error
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            cause = "is from a later release of afs" if field == "format" else f"is damaged at {field or 'its syntax'}"
            raise AfsError(f"{self.folder / INDEX}: {cause}") from error

    @staticmethod
    def write(folder: Path, settings: Settings, people: Sequence[FaceSet]) -> "Model":
        """The index goes last, so a folder that has one is whole."""
        for number, faces in enumerate(people):
            faces.save(folder / "faces" / f"{number}.safetensors")
        write_text(folder / INDEX, settings.model_dump_json(indent=1))
        return Model(folder)

    @cached_property
    def people(self) -> list[FaceSet]:
        return [FaceSet.load(self.folder / "faces" / f"{n}.safetensors") for n in range(self.settings.people)]

    @property
    def source(self) -> FaceSet:
        return self.people[0]

    @property
    def target(self) -> FaceSet:
        if self.settings.is_base:
            raise AfsError(f"{self.folder}: a base model swaps nobody; train a pair from it with --base")
        return self.people[1]

    def checkpoint(self, method: str) -> Path:
        return self.folder / f"{method}.safetensors"

    def progress(self, method: str | None = None) -> Progress | None:
        """How far a method has been trained, if at all."""
        path = self.checkpoint(method or self.settings.method)
        return read_checkpoint(path, None)[1] if path.exists() else None

    def segmenter(self) -> Segmenter:
        own = self.checkpoint("segmenter")
        return Segmenter(own if own.exists() else None)

    def masker(self) -> Masker:
        return self.segmenter().visible if self.settings.preset.generator.segmenter else outline_masker
