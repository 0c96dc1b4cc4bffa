"""Train the sample's shipped weights from the base model:  python scripts/train_sample.py WORK METHOD"""

import sys
from pathlib import Path

from train_base import ship

from afs.demo import demo_pair, sample_weights
from afs.methods.load import trained_network
from afs.training.train import train

STEPS = 600


def main(work: Path, method: str) -> None:
    model = demo_pair(work)
    progress = train(model, consent=True, method=method, steps=None if model.progress(method) else STEPS)
    ship(trained_network(model, method), progress, sample_weights(method))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
