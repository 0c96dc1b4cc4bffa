"""One person's masks through a clip. The segmenter runs only on key frames, in which the aligned face has changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from afs.faces.align import resize
from afs.faces.aligned import AlignedFace
from afs.faces.extract import Masker, outline_masker
from afs.faces.faceset import MASK_SIZE
from afs.faces.mesh import outline_mask
from afs.segment.beard import BeardKeeper
from afs.segment.extend import extended

CELLS = 32  # side at which faces are compared, so that grain averages out
LONGEST = 6  # the most frames that one key frame serves
# Changes of the picture, as shares of the face's mean level.
CHANGED = 0.15  # in any cell, this makes a key frame
STILL = 0.06  # below this, a pixel's mask is averaged with the previous key frame's


@dataclass
class _KeyFrame:
    """A face that the segmenter sees."""

    face: AlignedFace
    outline: np.ndarray
    cells: np.ndarray  # its crop at CELLS
    hidden: np.ndarray  # the probability of an occluder, once it is segmented
    uses: int = 0

    @cached_property
    def level(self) -> float:
        """The face's mean level, from 1 to 256."""
        return float(np.mean(cv2.mean(self.face.small, (self.outline > 0.5).astype(np.uint8))[:3])) + 1

    def serves(self, cells: np.ndarray, outline: np.ndarray) -> bool:
        """Whether a later face, with these `cells` and this `outline`, is alike enough to share the occluders."""
        inside = (resize(outline, CELLS) > 0.5).astype(np.uint8)
        return self.uses < LONGEST and cv2.norm(cells, self.cells, cv2.NORM_INF, inside) < CHANGED * self.level

    def steady(self, previous: "_KeyFrame") -> None:
        """Average the occluders with the `previous` key frame's, where the picture is the same."""
        change = cv2.cvtColor(cv2.absdiff(self.face.small, previous.face.small), cv2.COLOR_RGB2GRAY)
        stillness = (1 - cv2.blur(change.astype(np.float32), (7, 7)) / (STILL * self.level)).clip(0)
        self.hidden += 0.8 * stillness * (previous.hidden - self.hidden)


class ClipMasker:
    """Masks one person's faces in the clip's order. With a segmenter, a full beard is taken out of the mask too."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._beard = None if masker is outline_masker else BeardKeeper()
        self._keys: dict[int, _KeyFrame] = {}  # the latest of each track

    def __call__(self, faces: Sequence[AlignedFace], tracks: Sequence[int]) -> list[np.ndarray]:
        """The `visible` masks of the next faces, given the number of each one's track."""
        self._keys = {track: key for track, key in self._keys.items() if track in tracks}
        outlines = [outline_mask(face.points, MASK_SIZE) for face in faces]
        keys = []
        new = []
        for face, track, outline in zip(faces, tracks, outlines, strict=True):
            cells = resize(face.small, CELLS)
            previous = self._keys.get(track)
            if previous is None or not previous.serves(cells, outline):
                self._keys[track] = _KeyFrame(face, outline, cells, np.zeros_like(outline))
                new.append((self._keys[track], previous))
            self._keys[track].uses += 1
            keys.append(self._keys[track])
        if new:
            self._segment(new)
        masks = [(outline - key.hidden).clip(0) for outline, key in zip(outlines, keys, strict=True)]
        if self._beard is None:
            return masks
        return [self._beard.without(mask, face.small, face.points) for mask, face in zip(masks, faces, strict=True)]

    def _segment(self, new: list[tuple[_KeyFrame, _KeyFrame | None]]) -> None:
        """Find the occluders of new key frames in one batch. Each comes with the previous one of its track."""
        faces = [key.face for key, _ in new]
        masks = self._masker(np.stack([face.small for face in faces]), np.stack([face.points for face in faces]))
        for (key, previous), visible in zip(new, masks, strict=True):
            key.hidden = extended(key.outline - visible, key.outline, key.face.small, key.face.points)
            if previous is not None:
                key.steady(previous)
