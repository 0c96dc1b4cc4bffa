"""Umeyama alignment (section 4.1): from a frame to an upright crop of the face, and back."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from afs.faces.landmarks import RIGID, mean_face
from afs.media.frame import Box, Frame

CORNERS = np.array([[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 0]])
CENTRE = np.array([0.5, 0.5, 0.0])  # of the crop, and of the mean face


@dataclass(frozen=True)
class Similarity:
    """x -> scale * rotation @ x + shift, in two or three dimensions."""

    scale: float
    rotation: np.ndarray
    shift: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.scale * points @ self.rotation.T + self.shift

    def inverse(self) -> "Similarity":
        return Similarity(1 / self.scale, self.rotation.T, -self.shift @ self.rotation / self.scale)

    def scaled(self, factor: float) -> "Similarity":
        return Similarity(self.scale * factor, self.rotation, self.shift * factor)

    def matrix(self, origin: tuple[int, int] = (0, 0)) -> np.ndarray:
        """OpenCV's 2x3 form, for an input image whose corner is at `origin`.

        Our coordinates start at a pixel's corner and OpenCV's at its centre, hence the halves.
        """
        linear = self.scale * self.rotation[:2, :2]
        return np.c_[linear, self.shift[:2] + linear @ (np.array(origin) + 0.5) - 0.5]


def umeyama(source: np.ndarray, target: np.ndarray) -> Similarity:
    """The least-squares similarity from `source` to `target`, each (N, D) (Umeyama 1991, Eq. 40-42)."""
    a = source - source.mean(0)
    b = target - target.mean(0)
    u, singular, vt = np.linalg.svd(b.T @ a)
    signs = np.ones(len(singular))
    signs[-1] = np.sign(np.linalg.det(u @ vt))  # a rotation, never a mirror
    rotation = u * signs @ vt
    scale = float(singular @ signs / (a**2).sum())
    return Similarity(scale, rotation, target.mean(0) - scale * rotation @ source.mean(0))


def head_pose(points: np.ndarray) -> Similarity:
    """The 3D similarity from the mean face to the landmarks `points` (468, 3)."""
    return _fit_rigid(points[RIGID].astype(np.float64).tobytes())


@lru_cache(maxsize=256)  # several stages of a swap need the pose of the same face
def _fit_rigid(rigid: bytes) -> Similarity:
    return umeyama(mean_face().points[RIGID], np.frombuffer(rigid).reshape(-1, 3))


def upright(centre: np.ndarray, roll: float, side: float) -> Similarity:
    """The transform from the frame to a unit square that has this centre, roll (radians) and side in the frame."""
    cos = np.cos(roll)
    sin = np.sin(roll)
    rotation = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    return Similarity(1 / side, rotation, CENTRE - rotation @ np.r_[centre[:2], 0] / side)


def alignment(points: np.ndarray) -> Similarity:
    """The transform from the frame to the face's crop, whose side is 1, for landmarks (468, 3) in pixels.

    It is fitted in 3D, so the head keeps its size when it turns.
    """
    pose = head_pose(points)
    r = pose.rotation
    return upright(pose(CENTRE), np.arctan2(r[1, 0] - r[0, 1], r[0, 0] + r[1, 1]), pose.scale)


def box_around(frame: Frame, points: np.ndarray, unit: int = 2) -> Box:
    """The bounding box of `points` within the frame, in multiples of `unit` pixels. It is never empty."""
    last = np.array([frame.width, frame.height]) // unit
    low = np.floor(points[:, :2].min(0) / unit).clip(0, last - 1)
    high = np.ceil(points[:, :2].max(0) / unit)
    return frame.snap(*unit * low, *unit * high.clip(low + 1, last))


def crop_image(image: np.ndarray, to_crop: Similarity, size: int, origin: tuple[int, int] = (0, 0)) -> np.ndarray:
    """Cut an aligned crop from an image. A large face is supersampled, so that it does not alias.

    Args:
        image: (H, W) or (H, W, C).
        to_crop: From frame pixels to crop units, as `alignment` gives.
        size: The crop's side in pixels.
        origin: Where the image's top left corner lies in the frame.
    """
    factor = int(np.clip(1 / (to_crop.scale * size) + 0.3, 1, 4))
    matrix = to_crop.scaled(size * factor).matrix(origin)
    side = size * factor
    fine = cv2.warpAffine(image, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return resize(fine, size)


def crop(frame: Frame, to_crop: Similarity, size: int) -> np.ndarray:
    """An aligned crop of a frame, uint8 (size, size, 3). Only the face's region is converted to RGB."""
    factor = 2 ** int(np.log2(np.clip(1.2 / (to_crop.scale * size), 1, min(frame.width, frame.height) / 2)))
    box = box_around(frame, to_crop.inverse()(CORNERS), max(2, factor))
    from_reduced = Similarity(to_crop.scale * factor, to_crop.rotation, to_crop.shift)
    return crop_image(frame.reduced(box, factor), from_reduced, size, (box[0] // factor, box[1] // factor))


def resize(image: np.ndarray, size: int) -> np.ndarray:
    """A square image at another size."""
    if len(image) == size:
        return image
    return cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA if len(image) > size else cv2.INTER_LINEAR)
