"""From a clip's frames to the target's aligned, masked face in each: what every method starts from."""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from afs.faces.aligned import AlignedFace
from afs.faces.extract import BATCH, Masker
from afs.faces.track import TrackedFrame
from afs.media.frame import Frame

STILL = 8.0  # grey levels; where a pixel changed by less, its mask leans on the frame before


FrameBatch = list[tuple[Frame, AlignedFace | None]]


def align_in_batches(tracked: Iterable[TrackedFrame]) -> Iterator[FrameBatch]:
    """The frames in batches, each with the target's aligned face if it is seen."""
    pairs = ((s.frame, None if s.points is None else AlignedFace.of(s.frame, s.points)) for s in tracked)
    while batch := list(islice(pairs, BATCH)):
        yield batch


def mask(batches: Iterable[FrameBatch], masker: Masker) -> Iterator[FrameBatch]:
    """Fill in each face's `visible`, held steady wherever the picture is."""
    before = None
    for batch in batches:
        if faces := [face for _, face in batch if face]:
            masks = masker(np.stack([face.small for face in faces]), np.stack([face.points for face in faces]))
            for face, visible in zip(faces, masks, strict=True):
                face.visible = visible
                if before:
                    change = cv2.cvtColor(cv2.absdiff(face.small, before.small), cv2.COLOR_RGB2GRAY)
                    stillness = (1 - cv2.blur(change.astype(np.float32), (7, 7)) / STILL).clip(0)
                    face.visible = visible + 0.8 * stillness * (before.visible - visible)
                before = face
        yield batch
