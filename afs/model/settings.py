"""model.json: a model's method, preset and consent record."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from afs.consent import Consent
from afs.errors import AfsError
from afs.faces.recognise import Recogniser, named_recogniser, own_recogniser
from afs.files import write_text
from afs.model.migrate import upgrade_settings
from afs.parts import PartNames
from afs.presets import Preset

INDEX = "model.json"
PRIVACY = "This model holds pictures of the faces it was trained on. Share it only as you would share them."


class Settings(BaseModel):
    format: Literal[2] = 2
    notice: str = PRIVACY
    consent: Consent
    method: str  # the one that `afs swap` uses unless told otherwise
    preset: Preset
    parts: PartNames = PartNames()  # the user's own blocks and losses
    people: int = 2
    is_base: bool = False  # trained on many people, for pairs to start from
    from_base: bool = True
    finder: str = "facemesh"
    recogniser: str | None = None

    def load_recogniser(self) -> Recogniser | None:
        """The recogniser that tells the model's people apart, if there is one."""
        return named_recogniser(self.recogniser) if self.recogniser else own_recogniser()

    def save(self, folder: Path) -> None:
        write_text(folder / INDEX, self.model_dump_json(indent=1))


def read_settings(folder: Path) -> tuple[Settings, int]:
    """The settings in `folder`, in the current format, and the format in which they are stored."""
    path = folder / INDEX
    try:
        stored = json.loads(path.read_bytes())
        version = stored["format"]
        return Settings.model_validate(upgrade_settings(stored) if version == 1 else stored), version
    except OSError as error:
        raise AfsError(f"{folder}: not a model folder (no {INDEX} in it)") from error
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        cause = "is from a later release of afs" if field == "format" else f"is damaged at {field}"
        raise AfsError(f"{path}: {cause}") from error
    except KeyError as error:
        raise AfsError(f"{path}: is damaged at {error.args[0]}") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise AfsError(f"{path}: is damaged at its syntax") from error
