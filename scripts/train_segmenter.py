"""Train afs/data/segmenter.safetensors:  python scripts/train_segmenter.py ../shared/data [CHECKPOINT]"""

import sys
from pathlib import Path

from segmenter_data import training_set

from afs.files import DATA
from afs.segment.segmenter import FILE
from afs.segment.train import SEGMENTER_PRESETS, train


def main(data: Path, checkpoint: Path | None = None) -> None:
    resume = bool(checkpoint and checkpoint.exists())
    examples, occluders = training_set(data)
    preset = SEGMENTER_PRESETS["small"]
    train(examples, occluders, preset, consent=True, checkpoint=checkpoint, resume=resume).save(DATA / FILE)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
