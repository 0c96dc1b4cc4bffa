"""From tracked frames to each target's aligned, masked face: the input of every method."""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from afs.faces.aligned import AlignedFace
from afs.faces.extract import BATCH, Masker, outline_masker
from afs.media.frame import Frame
from afs.segment.beard import BeardKeeper
from afs.swap.targets import TrackedTargets

STILL = 8.0  # grey levels; where a pixel changed by less, its mask is averaged with the previous frame's

# Frames, each with one entry for each target: their aligned face, or None where they are not found.
FrameBatch = list[tuple[Frame, list[AlignedFace | None]]]


def align_in_batches(tracked: Iterable[TrackedTargets]) -> Iterator[FrameBatch]:
    """Align every face that was found, and group the frames into batches."""
    aligned = (
        (frame, [None if points is None else AlignedFace.of(frame, points) for points in targets])
        for frame, targets in tracked
    )
    while batch := list(islice(aligned, BATCH)):
        yield batch


def faces_of(batch: FrameBatch, target: int) -> list[AlignedFace]:
    """The faces of target number `target` (from 0), in the frames where they are found."""
    return [face for _, faces in batch if (face := faces[target])]


def mask(batches: Iterable[FrameBatch], masker: Masker, target: int) -> Iterator[FrameBatch]:
    """Set the `visible` mask of one target's faces, smoothed over time where the picture does not change.

    A full beard is taken out of the mask, unless the model has no segmenter.
    """
    previous = None
    beard = None if masker is outline_masker else BeardKeeper()
    for batch in batches:
        if faces := faces_of(batch, target):
            masks = masker(np.stack([face.small for face in faces]), np.stack([face.points for face in faces]))
            for face, visible in zip(faces, masks, strict=True):
                face.visible = beard.without(visible, face.small, face.points) if beard else visible
                if previous:
                    change = cv2.cvtColor(cv2.absdiff(face.small, previous.small), cv2.COLOR_RGB2GRAY)
                    stillness = (1 - cv2.blur(change.astype(np.float32), (7, 7)) / STILL).clip(0)
                    face.visible = face.visible + 0.8 * stillness * (previous.visible - face.visible)
                previous = face
        yield batch
