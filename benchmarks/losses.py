"""What Eq. 9 to 12 add to `amazingfs`:  python -m benchmarks.losses WORK [--pair grid10:grid01] [--steps 150]

WORK holds the pair, trained by `benchmarks.quality`. Each row trains it further with one more loss.
Eq. 12 takes its recogniser from AFS_MODELS.
"""

import argparse
import shutil
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from afs.model.checkpoint import load_checkpoint
from afs.model.folder import Model
from afs.presets import Schedule
from afs.training.loop import fit
from afs.training.task import MethodTask
from benchmarks.quality import clips, kept, scored
from tests.shared_tools import make_tools_importable

METHOD = "amazingfs"
RATE = 4e-4
SPECTRAL = "Eq. 9 at 0.02, spectral norm"
ROWS: dict[str, dict[str, float]] = {
    "no further loss": {},
    "Eq. 9 at 0.1": {"adversarial": 0.1},
    "Eq. 9 at 0.005": {"adversarial": 0.005},
    SPECTRAL: {"adversarial": 0.02},
    "Eq. 10 at 0.03": {"perceptual": 0.03},
    "Eq. 11 at 0.1": {"style": 0.1},
    "Eq. 12 at 0.1": {"identity": 0.1},
}


def trained_further(model: Model, row: str, steps: int) -> dict[str, Any]:
    preset = model.settings.preset
    settings = replace(preset.amazingfs, losses=replace(preset.amazingfs.losses, **ROWS[row]))
    task = MethodTask(model, METHOD, preset=replace(preset, amazingfs=settings))
    load_checkpoint(model.checkpoint(METHOD), task.generator, prefix="generator.")
    if row == SPECTRAL:
        for layer in list(task.discriminators.modules()):
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.utils.parametrizations.spectral_norm(layer)
    started = time.process_time()
    fit(task, Schedule(steps=steps, rate=RATE), model.checkpoint(METHOD), quiet=True)
    return {"cpu_seconds": time.process_time() - started}


def measured(pair: Path, row: str, steps: int) -> dict[str, Any]:
    source, target = pair.name.split("-")
    model = Model(shutil.copytree(pair, f"{pair}-{row}", dirs_exist_ok=True))
    cost = trained_further(model, row, steps)
    cards = [scored(model, source, METHOD, clip, model.folder / f"{clip.stem}.mp4") for clip in clips(target)[1]]
    return cost | pd.DataFrame(cards).mean().to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--pair", default="grid10:grid01")
    parser.add_argument("--steps", type=int, default=150)
    args = parser.parse_args()
    make_tools_importable()
    pair = args.work / args.pair.replace(":", "-")
    table = {row: kept(Path(f"{pair}-{row}.json"), measured, pair, row, args.steps) for row in ROWS}
    print(pd.DataFrame(table).T.round(3).to_string())


if __name__ == "__main__":
    main()
