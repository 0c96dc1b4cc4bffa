"""Train afs/data/segmenter.safetensors:  python scripts/train_segmenter.py ../shared/data [CHECKPOINT]"""

import sys
from pathlib import Path

from segmenter_data import training_set

from afs.files import DATA
from afs.training.seg.segmenter import FILE
from afs.training.seg.train import RECIPES, train


def main(data: Path, checkpoint: Path | None = None) -> None:
    resume = bool(checkpoint and checkpoint.exists())
    train(*training_set(data), RECIPES["small"], consent=True, checkpoint=checkpoint, resume=resume).save(DATA / FILE)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
