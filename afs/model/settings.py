"""model.json: a model's method, preset and consent record."""

import json
from itertools import chain
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from afs.consent import Consent
from afs.errors import AfsError
from afs.faces.recognise import Recogniser, named_recogniser, own_recogniser
from afs.files import write_text
from afs.model.bounds import generator_faults, number_faults
from afs.model.migrate import upgrade_settings
from afs.parts import PartNames
from afs.presets import Preset

INDEX = "model.json"
MAX_BYTES = 10**6
ONE_LINE = r"^[^\x00-\x1f]*$"
PRIVACY = "This model holds pictures of the faces it was trained on. Share it only as you would share them."


class Settings(BaseModel):
    format: Literal[2] = 2
    notice: str = PRIVACY
    consent: Consent
    method: str = Field(max_length=100, pattern=ONE_LINE)  # the one that `afs swap` uses unless told otherwise
    preset: Preset
    parts: PartNames = PartNames()  # the user's own blocks and losses
    people: int = 2
    is_base: bool = False  # trained on many people, for pairs to start from
    from_base: bool = True
    finder: str = "facemesh"
    recogniser: str | None = Field(default=None, max_length=500, pattern=ONE_LINE)

    def load_recogniser(self) -> Recogniser | None:
        """The recogniser that tells the model's people apart, if there is one."""
        return named_recogniser(self.recogniser) if self.recogniser else own_recogniser()

    def fault(self) -> str | None:
        """The first number that no network can be built or trained with, as a message that names its field."""
        generators = (
            generator_faults(own.generator, f"preset.{name}.generator") for name, own in self.preset.generators.items()
        )
        return next(chain(number_faults(self.model_dump()), *generators), None)

    def save(self, folder: Path) -> None:
        write_text(folder / INDEX, self.model_dump_json(indent=1))


def read_settings(folder: Path) -> tuple[Settings, int]:
    """The settings in `folder`, in the current format, and the format in which they are stored."""
    path = folder / INDEX
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise AfsError(f"{path}: is damaged; it must be a file of at most {MAX_BYTES / 1e6:g} MB")
        stored = json.loads(path.read_bytes())
        version = stored["format"]
        settings = Settings.model_validate(upgrade_settings(stored) if version == 1 else stored)
        settings.model_dump_json()  # half of a Unicode pair can be read, but never saved again
    except OSError as error:
        raise AfsError(f"{folder}: not a model folder (no {INDEX} in it)") from error
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        cause = "is from a later release of afs" if field == "format" else f"is damaged at {field}"
        raise AfsError(f"{path}: {cause}") from error
    except KeyError as error:
        raise AfsError(f"{path}: is damaged at {error.args[0]}") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise AfsError(f"{path}: is damaged at its syntax") from error
    if fault := settings.fault():
        raise AfsError(f"{path}: {fault}")
    return settings, version
