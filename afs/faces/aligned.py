"""What a swapping method takes and returns: the target's aligned face in one frame, and the face drawn over it."""

from dataclasses import dataclass

import cv2
import numpy as np

from afs.faces.align import Similarity, alignment, box_around, crop, resize
from afs.faces.faceset import MASK_SIZE, FaceSet
from afs.faces.mesh import with_ring
from afs.media.frame import Box, Frame


@dataclass
class AlignedFace:
    """The target's face in one frame."""

    box: Box  # the part of the frame that a swap may change
    patch: np.ndarray  # its RGB pixels
    to_crop: Similarity  # from the frame to the aligned crop, whose side is 1
    points: np.ndarray  # (468, 3) in crop units
    small: np.ndarray  # the crop at MASK_SIZE
    visible: np.ndarray  # (MASK_SIZE, MASK_SIZE) in [0, 1]: uncovered face
    frame: Frame | None = None  # if there is more to it than the patch

    @classmethod
    def of(cls, frame: Frame, points: np.ndarray) -> "AlignedFace":
        to_crop = alignment(points)
        box = box_around(frame, with_ring(points))
        small = crop(frame, to_crop, MASK_SIZE)
        return cls(box, frame.rgb(box), to_crop, to_crop(points), small, np.ones(small.shape[:2], np.float32), frame)

    def crop(self, size: int) -> np.ndarray:
        if size <= MASK_SIZE:
            return resize(self.small, size)
        return crop(self.frame or Frame.from_rgb(self.patch), self.to_crop, size)

    def placed(self, image: np.ndarray) -> np.ndarray:
        """A square image that lies over the aligned crop, laid over the patch instead."""
        matrix = self.to_crop.scaled(len(image)).matrix(self.box[:2])
        return cv2.warpAffine(image, matrix, self.patch.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


@dataclass(frozen=True)
class DrawnFace:
    """What a method draws over an aligned face."""

    face: np.ndarray  # (S, S, 3) uint8 over the aligned crop, at any S
    mask: np.ndarray | None = None  # (MASK_SIZE, MASK_SIZE): where it is a face, if not within the target's outline
    origin: np.ndarray | None = None  # (MASK_SIZE, MASK_SIZE, 2): if its shape is new, where each pixel was before


def aligned_faces(faces: FaceSet, size: int = 256) -> list[AlignedFace]:
    """Stored faces in the form that methods take, each in a frame that is just its crop."""
    to_crop = Similarity(1 / size, np.eye(3), np.zeros(3))
    return [
        AlignedFace(
            (0, 0, size, size), crop, to_crop, points, resize(crop, MASK_SIZE), visible.astype(np.float32) / 255
        )
        for crop, points, visible in zip(faces.crops(size), faces.points, faces.visible, strict=True)
    ]
