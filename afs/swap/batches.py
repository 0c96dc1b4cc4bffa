"""From tracked frames to each target's aligned, masked faces: the input of every method."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

from afs.faces.aligned import AlignedFace
from afs.faces.extract import BATCH, Masker, outline_masker
from afs.faces.faceset import MASK_SIZE
from afs.faces.overlap import hidden_mask
from afs.faces.track import TrackedFrame
from afs.segment.beard import BeardKeeper

STILL = 8.0  # grey levels; where a pixel changed by less, its mask is averaged with the previous frame's


@dataclass(frozen=True)
class AlignedFrame:
    tracked: TrackedFrame
    faces: list[list[AlignedFace]]  # one for each of `tracked.faces`


FrameBatch = list[AlignedFrame]


def align_in_batches(frames: Iterable[TrackedFrame]) -> Iterator[FrameBatch]:
    """Align every target's faces, and group the frames into batches."""
    aligned = (
        AlignedFrame(one, [[AlignedFace.of(one.frame, face.smoothed) for face in faces] for faces in one.faces])
        for one in frames
    )
    while batch := list(islice(aligned, BATCH)):
        yield batch


def faces_of(batch: FrameBatch, target: int) -> list[AlignedFace]:
    """The faces of target number `target` (from 0) in all the frames."""
    return [face for frame in batch for face in frame.faces[target]]


def mask(batches: Iterable[FrameBatch], masker: Masker, target: int) -> Iterator[FrameBatch]:
    """Set the `visible` mask of one target's faces, smoothed over time where the picture does not change.

    A full beard is taken out of the mask, unless the model has no segmenter.
    """
    beard = None if masker is outline_masker else BeardKeeper()
    previous: dict[int, AlignedFace] = {}  # by track
    for batch in batches:
        if faces := faces_of(batch, target):
            masks = iter(masker(np.stack([face.small for face in faces]), np.stack([face.points for face in faces])))
            for frame in batch:
                current = {}
                for tracked, face in zip(frame.tracked.faces[target], frame.faces[target], strict=True):
                    visible = beard.without(next(masks), face.small, face.points) if beard else next(masks)
                    face.visible = _steadied(visible, face, previous.get(tracked.sighting.track))
                    current[tracked.sighting.track] = replace(face)
                    if fronts := tracked.sighting.fronts:  # to the segmenter, another person's face is face too
                        face.visible = face.visible * (1 - hidden_mask(tracked.smoothed, fronts, MASK_SIZE))
                previous = current
        yield batch


def _steadied(visible: np.ndarray, face: AlignedFace, previous: AlignedFace | None) -> np.ndarray:
    if previous is None:
        return visible
    change = cv2.cvtColor(cv2.absdiff(face.small, previous.small), cv2.COLOR_RGB2GRAY)
    stillness = (1 - cv2.blur(change.astype(np.float32), (7, 7)) / STILL).clip(0)
    return visible + 0.8 * stillness * (previous.visible - visible)
