"""The part of an aligned crop that a network sees and draws."""

from dataclasses import dataclass

import cv2
import numpy as np

from afs.faces.align import resize


@dataclass(frozen=True)
class Framing:
    """A square of `size` pixels: the whole aligned crop or, if `tight`, the middle that holds the face."""

    size: int
    tight: bool = False

    @property
    def whole(self) -> int:
        """The side of the whole aligned crop at the same scale."""
        return self.size * 19 // 16 if self.tight else self.size

    @property
    def corner(self) -> tuple[int, int]:
        """Left and top, in pixels of the whole crop. A tight square lies low, to hold the chin of an open mouth."""
        left = (self.whole - self.size) // 2
        return left, left + self.tight * self.size // 32

    def cut(self, image: np.ndarray) -> np.ndarray:
        """From an image or mask over the whole crop, at any size, to (size, size, ...)."""
        left, top = self.corner
        return resize(image, self.whole)[top : top + self.size, left : left + self.size]

    def pad(self, image: np.ndarray) -> np.ndarray:
        """The reverse of `cut`. The border repeats the nearest pixels."""
        left, top = self.corner
        spare = self.whole - self.size
        return cv2.copyMakeBorder(image, top, spare - top, left, spare - left, cv2.BORDER_REPLICATE)

    def points(self, points: np.ndarray) -> np.ndarray:
        """Landmarks (..., 3) in crop units, in the units of the square."""
        return (points * self.whole - (*self.corner, 0)) / self.size

    def crop_points(self, points: np.ndarray) -> np.ndarray:
        """The reverse of `points`."""
        return (points * self.size + (*self.corner, 0)) / self.whole
