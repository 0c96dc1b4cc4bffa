"""Draw the faces that the notebooks show under Tables 3-6:  python scripts/draw_ablations.py

Each row is trained once on the sample pair, with the budget of `afs ablate`. The faces shown are not trained on.
"""

from functools import cache

import numpy as np

from afs.course import practice, samples
from afs.course.pictures import row
from afs.course.tables import faces_path
from afs.faces.aligned import aligned_faces
from afs.faces.extract import outline_masker, with_masks
from afs.faces.faceset import FaceSet
from afs.media.writer import write_marked_picture
from afs.methods.registry import find_method
from afs.metrics.rows import CLASSROOM, TABLES, Variant
from afs.swap.blend import blend
from afs.training.loop import fit
from afs.training.swap_examples import SwapExamples
from afs.training.task import MethodTask

MOMENTS = ("laughing", "hand")
SIZE = 128
FOOTER = 48  # pixels under the faces, for the label


def masked(faces: FaceSet, segmenter: bool) -> FaceSet:
    return faces if segmenter else with_masks(faces, outline_masker)


@cache
def examples(segmenter: bool) -> SwapExamples:
    people = (samples.sample().source, practice.split()[0])
    return SwapExamples([masked(faces, segmenter) for faces in people], CLASSROOM.amazingfs)


@cache
def swaps(variant: Variant) -> list[np.ndarray]:
    """The target's faces at MOMENTS, swapped by a generator that is trained as `variant`."""
    preset = variant.preset(CLASSROOM)
    task = MethodTask(samples.sample(), preset.method, preset=preset, examples=examples(preset.segmenter))
    fit(task, preset.schedule, quiet=True)
    faces = masked(samples.target(*MOMENTS), preset.segmenter)
    aligned = aligned_faces(faces, SIZE)
    draw = find_method(preset.method).drawer(samples.sample(), task.generator, faces)
    return list(map(blend, aligned, draw(aligned)))


def main() -> None:
    for number in "3456":
        columns = {"target": list(samples.target(*MOMENTS).crops(SIZE))}
        columns |= {f"group {each.group}": swaps(each.variant) for each in TABLES[number].rows}
        sheet = row({title: np.vstack(faces) for title, faces in columns.items()}, len(MOMENTS) * SIZE)
        picture = np.pad(sheet.rgb, [(0, FOOTER), (0, 0), (0, 0)], constant_values=255)
        write_marked_picture(faces_path(number), picture, samples.sample().settings.consent, overwrite=True)


if __name__ == "__main__":
    main()
