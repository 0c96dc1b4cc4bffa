"""Train afs/data/segmenter.safetensors:  python scripts/train_segmenter.py ../shared/data FOLDER

FOLDER gets a checkpoint of each stage, from which a second run continues.
"""

import sys
from pathlib import Path

from portrait_labels import CLEAR_LENSES, UNTRACED
from segmenter_data import training_set
from segmenter_wild import wild_examples

from afs.files import DATA
from afs.presets import Schedule
from afs.segment.examples import Example
from afs.segment.occlude import Occluders
from afs.segment.segmenter import FILE, Segmenter
from afs.segment.task import SegTask
from afs.segment.train import SEGMENTER_PRESETS, train
from afs.training.loop import fit

SECOND_STAGE = Schedule(steps=19_200, rate=4e-3, seed=1)


def second_stage(
    data: Path, first: Segmenter, studio: list[Example], occluders: Occluders, checkpoint: Path
) -> Segmenter:
    """Go on training `first`, also on the faces that it helps to label."""
    wild = wild_examples(data, first)
    spectacled = [face for face in wild if face.group in CLEAR_LENSES - UNTRACED]
    task = SegTask(first.network, studio + wild + 5 * spectacled, occluders, SEGMENTER_PRESETS["small"].batch)
    return Segmenter(task.network, fit(task, SECOND_STAGE, checkpoint, resume=checkpoint.exists()))


def main(data: Path, folder: Path) -> None:
    studio, occluders = training_set(data)
    checkpoint = folder / "first.safetensors"
    preset = SEGMENTER_PRESETS["small"]
    first = train(studio, occluders, preset, consent=True, checkpoint=checkpoint, resume=checkpoint.exists())
    second_stage(data, first, studio, occluders, folder / "second.safetensors").save(DATA / FILE)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
