"""Pictures of what AmazingSeg sees: the face that is replaced in blue, and whatever covers it in orange."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from afs.faces.mesh import outline_mask
from afs.media.base import Media
from afs.media.frame import Frame
from afs.media.plain import write_unswapped
from afs.swap.pipeline import shots_of, target_chooser
from afs.training.faceset import MASK_SIZE
from afs.training.model import Model

FACE, COVER, STRENGTH = (30, 140, 255), (255, 150, 0), 0.5


def layers(visible: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(MASK_SIZE, MASK_SIZE, 2): how much each pixel is uncovered face, and how much it is covered face."""
    return np.dstack([visible, (outline_mask(points, MASK_SIZE) - visible).clip(0)]).astype(np.float32)


def tinted(rgb: np.ndarray, masks: np.ndarray) -> np.ndarray:
    shares = STRENGTH * masks
    return (rgb * (1 - shares.sum(2, keepdims=True)) + shares @ np.array([FACE, COVER], np.float32)).astype(np.uint8)


def write_overlay(
    model: Model, media: Media, face: int | None, out: Path, progress: Callable[[int, int | None], object]
) -> None:
    """The original with its masks on it. Nothing in it is swapped, so it has no marks."""

    def reported() -> Iterator[Frame]:
        for done, frame in enumerate(_frames(model, media, face), 1):
            yield frame
            progress(done, media.frame_count)

    write_unswapped(reported(), media, out)


def _frames(model: Model, media: Media, face: int | None) -> Iterator[Frame]:
    for batch in shots_of(model, media.frames(), target_chooser(model, face)):
        for frame, shot in batch:
            if shot:
                matrix, size = shot.to_crop.scaled(MASK_SIZE).matrix(shot.box[:2]), shot.patch.shape[1::-1]
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                masks = cv2.warpAffine(layers(shot.visible, shot.points), matrix, size, flags=flags)
                frame.paste(shot.box, tinted(shot.patch, masks))
            yield frame
