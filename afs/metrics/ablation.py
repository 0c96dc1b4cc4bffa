"""The file that `afs ablate` writes: one entry for each finished run. It holds numbers only."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from afs.errors import AfsError
from afs.files import DATA, write_text
from afs.model.migrate import upgrade_preset
from afs.presets import Preset

RESULTS = "ablation.json"
SHIPPED = DATA / "ablations"  # our own run, for the notebooks


class Run(BaseModel):
    name: str  # see `afs.metrics.rows.run_name`
    seed: int
    parameters: int
    measures: dict[str, float]


class Ablation(BaseModel):
    format: Literal[2] = 2
    budget: Preset
    inputs: str  # a digest of the files, so that runs on other footage never share a table
    judge: str | None
    notes: list[str] = []
    runs: list[Run] = []
    definitions: dict[str, str] = {}  # a custom variant's name -> what it is, so that two never share runs

    def save(self, folder: Path) -> None:
        write_text(folder / RESULTS, self.model_dump_json(indent=1))

    @classmethod
    def load(cls, folder: Path = SHIPPED) -> "Ablation":
        try:
            stored = json.loads((folder / RESULTS).read_bytes())
            if stored["format"] == 1:
                stored |= {"format": 2, "budget": upgrade_preset(stored["budget"])}
            return cls.model_validate(stored)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise AfsError(f"{folder / RESULTS}: is missing, damaged, or from a later release of afs") from error
