"""From tracked frames to each target's aligned, masked faces: the input of every method."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from afs.faces.aligned import AlignedFace
from afs.faces.extract import BATCH, Masker
from afs.faces.faceset import MASK_SIZE
from afs.faces.overlap import hidden_mask
from afs.faces.track import TrackedFrame
from afs.segment.clip import ClipMasker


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
    """Set the `visible` mask of one target's faces."""
    clip_masker = ClipMasker(masker)
    for batch in batches:
        faces = faces_of(batch, target)
        tracked = [face for frame in batch for face in frame.tracked.faces[target]]
        masks = clip_masker(faces, [one.sighting.track for one in tracked])
        for face, one, visible in zip(faces, tracked, masks, strict=True):
            face.visible = visible
            if fronts := one.sighting.fronts:  # to the segmenter, another person's face is face too
                face.visible *= 1 - hidden_mask(one.smoothed, fronts, MASK_SIZE)
        yield batch
