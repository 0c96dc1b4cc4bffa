"""Detects cuts and dissolves, across which the face in one place may become another person's."""

from collections import deque

import cv2
import numpy as np

from afs.faces.align import Similarity, crop
from afs.media.frame import Frame

SIZE = 64  # side of the thumbnail of a whole frame
CHANGED = 24  # levels by which a pixel must differ to count as changed
NEW = 16  # levels by which it must differ from all its neighbours
CUT = 0.15  # share of the pixels that a cut changes
DISSOLVE = 0.04  # share that a dissolve changes by more than a small motion would
MIXED = 0.62  # share of those that are half-way in its middle
HALF_SPANS = (3, 6, 12, 24)  # frames; a longer dissolve is found in parts


class _Thumbnail:
    """A small copy of a frame, with the range of the colours near each pixel."""

    def __init__(self, pixels: np.ndarray) -> None:
        near = np.ones((5, 5), np.uint8)
        margin = np.full_like(pixels, NEW)
        self.pixels = pixels
        self._low = cv2.subtract(cv2.erode(pixels, near), margin)
        self._high = cv2.add(cv2.dilate(pixels, near), margin)

    def lacks(self, other: "_Thumbnail") -> np.ndarray:
        """Where the colours of `other` lie outside this one's range."""
        return cv2.inRange(other.pixels, self._low, self._high) == 0


class Shots:
    """Watches the frames of a clip, in order."""

    def __init__(self) -> None:
        self._recent: deque[_Thumbnail] = deque(maxlen=2 * max(HALF_SPANS) + 1)

    def add(self, frame: Frame) -> None:
        side = max(frame.width, frame.height)
        thumbnail = crop(frame, Similarity(1 / side, np.eye(3), np.zeros(3)), SIZE)
        rows = max(1, SIZE * frame.height // side)
        columns = max(1, SIZE * frame.width // side)
        self._recent.append(_Thumbnail(np.ascontiguousarray(thumbnail[:rows, :columns])))

    def is_cut(self) -> bool:
        """Whether the latest frame starts a shot."""
        if len(self._recent) == 1:
            return True
        change = cv2.absdiff(self._recent[-2].pixels, self._recent[-1].pixels)
        return bool(np.mean(change.max(2) > CHANGED) > CUT)

    def dissolving(self) -> set[int]:
        """The recent frames that mix two pictures, each counted back from the latest, which is 0.

        In the middle of a dissolve, a pixel is half-way between its first and last colour. Under motion it is not.
        """
        mixed = set()
        for half in (half for half in HALF_SPANS if 2 * half < len(self._recent)):
            first = self._recent[-1 - 2 * half]
            changed = first.lacks(self._recent[-1]) | self._recent[-1].lacks(first)
            if changed.mean() < DISSOLVE:
                continue
            change = self._change(0, first, changed)
            off_centre = np.linalg.norm(self._change(half, first, changed) - change / 2, axis=1)
            if np.mean(off_centre < 0.25 * np.linalg.norm(change, axis=1)) > MIXED:
                for back in range(2 * half):
                    progress = (self._change(back, first, changed) * change).sum() / np.square(change).sum()
                    if 0.15 < progress < 0.85:
                        mixed.add(back)
        return mixed

    def _change(self, back: int, since: _Thumbnail, where: np.ndarray) -> np.ndarray:
        """How the pixels in the mask `where` changed up to the frame `back` before the latest: (N, 3)."""
        return self._recent[-1 - back].pixels[where].astype(np.float32) - since.pixels[where]
