"""Train a method's shipped base model, then the sample on it:  python scripts/train_base.py DATA WORK METHOD STEPS"""

import sys
from pathlib import Path

from split import clip_people, london_people
from torch import nn

from afs.demo import demo_pair, sample_weights
from afs.methods.load import trained_network
from afs.model.checkpoint import save_checkpoint
from afs.model.folder import Model
from afs.model.settings import INDEX
from afs.training.base import shipped_base
from afs.training.train import create_base, train

SAMPLE_STEPS = 600


def gather(data: Path, folder: Path) -> Path:
    """A folder of people, as `afs train --people` takes it, without those kept for the benchmark."""
    synthetic = {path.stem: [path] for path in sorted((data / "photos" / "sfhq").iterdir())[::2]}
    for name, paths in (london_people(data) | clip_people(data) | synthetic).items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for path in paths:
            (folder / name / path.name).write_bytes(path.read_bytes())
    return folder


def ship(model: Model, method: str, steps: int, path: Path) -> None:
    progress = train(model, consent=True, method=method, steps=None if model.progress(method) else steps)
    holder = nn.Module()
    holder.add_module("generator", trained_network(model, method))
    save_checkpoint(path, holder, progress)


def main(data: Path, work: Path, method: str, steps: int) -> None:
    folder = work / "base"
    base = (
        Model(folder) if (folder / INDEX).exists() else create_base(gather(data, work / "people"), folder, consent=True)
    )
    ship(base, method, steps, shipped_base(method))
    ship(demo_pair(work / "sample"), method, SAMPLE_STEPS, sample_weights(method))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
