"""The file that `afs ablate` writes: one entry for each finished run. It holds numbers only."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from afs.errors import AfsError
from afs.files import DATA, write_text
from afs.presets import Preset

RESULTS = "ablation.json"
SHIPPED = DATA / "ablations"  # our own run, for the notebooks


class Run(BaseModel):
    name: str  # see `afs.metrics.rows.run_name`
    seed: int
    parameters: int
    measures: dict[str, float]


class Ablation(BaseModel):
    format: Literal[1] = 1
    budget: Preset
    inputs: str  # a digest of the files, so that runs on other footage never share a table
    judge: str | None
    notes: list[str] = []
    runs: list[Run] = []

    def save(self, folder: Path) -> None:
        write_text(folder / RESULTS, self.model_dump_json(indent=1))

    @classmethod
    def load(cls, folder: Path = SHIPPED) -> "Ablation":
        try:
            return cls.model_validate_json((folder / RESULTS).read_bytes())
        except (OSError, ValidationError) as error:
            raise AfsError(f"{folder / RESULTS}: is missing, damaged, or from a later release of afs") from error
