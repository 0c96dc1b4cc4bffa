"""Train the shipped base model, then the sample on it:  python scripts/train_base.py ../shared/data WORK STEPS"""

import sys
from pathlib import Path

from split import clip_people, london_people
from torch import nn

from afs.demo import SAMPLE_WEIGHTS, demo_pair
from afs.methods.registry import trained_network
from afs.model.checkpoint import save_checkpoint
from afs.model.folder import INDEX, Model
from afs.training.train import SHIPPED_BASE, create_base, train

SAMPLE_STEPS = 600


def gather(data: Path, folder: Path) -> Path:
    """A folder of people, as `afs train --people` takes it, without those kept for the benchmark."""
    synthetic = {path.stem: [path] for path in sorted((data / "photos" / "sfhq").iterdir())[::2]}
    for name, paths in (london_people(data) | clip_people(data) | synthetic).items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for path in paths:
            (folder / name / path.name).write_bytes(path.read_bytes())
    return folder


def ship(model: Model, steps: int, path: Path) -> None:
    progress = train(model, consent=True, steps=None if model.progress() else steps)
    holder = nn.Module()
    holder.add_module("generator", trained_network(model, "amazingfs"))
    save_checkpoint(path, holder, progress)


def main(data: Path, work: Path, steps: int) -> None:
    folder = work / "base"
    base = (
        Model(folder) if (folder / INDEX).exists() else create_base(gather(data, work / "people"), folder, consent=True)
    )
    ship(base, steps, SHIPPED_BASE)
    ship(demo_pair(work / "sample"), SAMPLE_STEPS, SAMPLE_WEIGHTS)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
