"""From a clip's frames to the target's aligned, masked face in each: what every method starts from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from afs.faces.align import Similarity, alignment, box_around, crop, resize
from afs.faces.mesh import with_ring
from afs.faces.track import Sighting
from afs.media.frame import Box, Frame
from afs.training.extract import BATCH, Masker
from afs.training.faceset import MASK_SIZE

STILL = 8.0  # grey levels; where a pixel changed by less, its mask leans on the frame before


@dataclass
class Shot:
    """The target's face in one frame."""

    box: Box  # the part of the frame that a swap may change
    patch: np.ndarray  # its RGB pixels
    to_crop: Similarity  # from the frame to the aligned crop, whose side is 1
    points: np.ndarray  # (468, 3) in crop units
    small: np.ndarray  # the crop at MASK_SIZE
    visible: np.ndarray  # (MASK_SIZE, MASK_SIZE) in [0, 1]: uncovered face
    frame: Frame | None = None  # if there is more to it than the patch

    @classmethod
    def of(cls, frame: Frame, points: np.ndarray) -> "Shot":
        to_crop = alignment(points)
        box, small = box_around(frame, with_ring(points)), crop(frame, to_crop, MASK_SIZE)
        return cls(box, frame.rgb(box), to_crop, to_crop(points), small, np.ones(small.shape[:2], np.float32), frame)

    def crop(self, size: int) -> np.ndarray:
        if size <= MASK_SIZE:
            return resize(self.small, size)
        return crop(self.frame or Frame.from_rgb(self.patch), self.to_crop, size)

    def placed(self, image: np.ndarray) -> np.ndarray:
        """A square image that lies over the aligned crop, laid over the patch instead."""
        matrix = self.to_crop.scaled(len(image)).matrix(self.box[:2])
        return cv2.warpAffine(image, matrix, self.patch.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


Batch = list[tuple[Frame, Shot | None]]


def shoot(sightings: Iterable[Sighting]) -> Iterator[Batch]:
    """The frames in batches, each with its shot where the target is seen."""
    pairs = ((s.frame, None if s.points is None else Shot.of(s.frame, s.points)) for s in sightings)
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
