"""What is wrong with two people's footage, in a line each, for the user to read before the training."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from afs.faces.faceset import MASK_SIZE, FaceSet, even_indices
from afs.faces.shape import yaw_pitch

TINY = 64  # pixels from forehead to chin
ENLARGED = 3.0  # how many times larger than the source's face the target's may be before the new face looks soft
BLURRED = 0.21  # of `sharpness`: a sharp face has about 0.34, and a blur of 1.5% of its height leaves 0.2
TURN_MARGIN = 25.0  # degrees of yaw by which the target may turn further than the source
SAMPLE = 16  # faces whose sharpness is measured


@dataclass(frozen=True)
class Footage:
    """What was collected from one person's clips and photos."""

    faces: FaceSet
    sizes: np.ndarray  # the height of each face that was found, in pixels of the footage
    left_out: dict[Path, str]  # the files that gave no face, each with the reason


def sharpness(faces: FaceSet, index: int) -> float:
    """The ratio of fine to coarse detail in the middle of a face, which does not depend on its contrast."""
    grey = cv2.cvtColor(faces[[index]].crops(2 * MASK_SIZE)[0], cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma)[80:190, 80:176] for sigma in (1, 2, 6))
    return float((fine - middle).std() / ((middle - coarse).std() + 1e-3))


def left_out_notes(people: Sequence[Footage], role: str) -> list[str]:
    """One line for each reason why files were left out. `role` is what the line calls the people."""
    names: dict[str, list[str]] = {}
    for footage in people:
        for path, reason in footage.left_out.items():
            names.setdefault(reason, []).append(path.name)
    return [f"Left out of {role} ({reason}): {', '.join(files)}." for reason, files in names.items()]


def pair_notes(source: Footage, target: Footage) -> list[str]:
    """Everything that the user should know about a pair's footage. Good footage gives an empty list."""
    notes = left_out_notes([source], "the source") + left_out_notes([target], "the target")
    # The source's best faces supply the new face, but all of the target's are swapped.
    notes += _quality_notes("source", source, 90) + _quality_notes("target", target, 50)
    source_size = np.percentile(source.sizes, 90)
    target_size = np.median(target.sizes)
    if source_size >= TINY and target_size > ENLARGED * source_size:
        notes.append(
            f"The source's face is {source_size:.0f} px high and the target's {target_size:.0f}, "
            "so the new face will look soft. Use a closer picture of the source."
        )
    return notes + _turn_notes(source.faces, target.faces)


def _quality_notes(role: str, footage: Footage, percentile: int) -> list[str]:
    if (size := np.percentile(footage.sizes, percentile)) < TINY:
        return [f"The {role}'s face is tiny: {size:.0f} px high. Film from closer, so that it has {2 * TINY} or more."]
    sample = even_indices(len(footage.faces), SAMPLE)
    if np.percentile([sharpness(footage.faces, index) for index in sample], percentile) < BLURRED:
        return [f"The {role}'s face is blurred. Use footage that is in focus, in more light."]
    return []


def _turn_notes(source: FaceSet, target: FaceSet) -> list[str]:
    source_yaws, target_yaws = (np.array([yaw_pitch(face)[0] for face in one.points]) for one in (source, target))
    turns = []
    for side, sign in (("left", 1), ("right", -1)):
        furthest = np.percentile(sign * target_yaws, 97)
        if furthest > max(0, (sign * source_yaws).max()) + TURN_MARGIN:
            turns.append(f"{furthest:.0f}° to the picture's {side}")
    if not turns:
        return []
    return [f"The target turns {' and '.join(turns)}, where the source never does. Add such views of the source."]
