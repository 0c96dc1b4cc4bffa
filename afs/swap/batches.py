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


Batch = list[tuple[Frame, AlignedFace | None]]


def shoot(sightings: Iterable[TrackedFrame]) -> Iterator[Batch]:
    """The frames in batches, each with its shot where the target is seen."""
    pairs = ((s.frame, None if s.points is None else AlignedFace.of(s.frame, s.points)) for s in sightings)
    while batch := list(islice(pairs, BATCH)):
        yield batch


def mask(batches: Iterable[Batch], masker: Masker) -> Iterator[Batch]:
    """Fill in each shot's `visible`, held steady wherever the picture is."""
    before = None
    for batch in batches:
        if shots := [shot for _, shot in batch if shot]:
            masks = masker(np.stack([shot.small for shot in shots]), np.stack([shot.points for shot in shots]))
            for shot, visible in zip(shots, masks, strict=True):
                shot.visible = visible
                if before:
                    change = cv2.cvtColor(cv2.absdiff(shot.small, before.small), cv2.COLOR_RGB2GRAY)
                    stillness = (1 - cv2.blur(change.astype(np.float32), (7, 7)) / STILL).clip(0)
                    shot.visible = visible + 0.8 * stillness * (before.visible - visible)
                before = shot
        yield batch
