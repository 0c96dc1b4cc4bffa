"""One person's aligned faces, as they are kept in a model folder."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from safetensors import SafetensorError
from safetensors.numpy import load, save

from afs.errors import AfsError
from afs.faces.align import resize
from afs.files import write_bytes

MASK_SIZE = 128
LARGEST_CROP = 2048  # pixels a side
FURTHEST = 10  # crop units; a landmark is nearly always within 0 to 1
JPEG = [cv2.IMWRITE_JPEG_QUALITY, 96, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]


def even_indices(count: int, most: int) -> list[int]:
    """Up to `most` evenly spaced indices below `count`, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int)).tolist()


def stored_size(side: float) -> int:
    """The size at which to keep a crop that is `side` pixels wide in its frame."""
    return 256 if side <= 320 else 512 if side <= 600 else 768


def encode(rgb: np.ndarray) -> np.ndarray:
    """The JPEG bytes of a uint8 RGB crop."""
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), JPEG)[1]


@dataclass(frozen=True)
class FaceSet:
    jpegs: Sequence[np.ndarray]  # square crops, at about the footage's resolution
    points: np.ndarray  # landmarks, (N, 468, 3) in crop units
    visible: np.ndarray  # (N, MASK_SIZE, MASK_SIZE) uint8: 255 where the face is not occluded

    def __len__(self) -> int:
        return len(self.jpegs)

    def __getitem__(self, indices: Sequence[int] | np.ndarray) -> "FaceSet":
        return FaceSet([self.jpegs[i] for i in indices], self.points[indices], self.visible[indices])

    def crop(self, index: int) -> np.ndarray:
        """One face as uint8 RGB, at its stored size."""
        image = cv2.imdecode(self.jpegs[index], cv2.IMREAD_COLOR_RGB)
        if image is None:
            raise AfsError("the model's training faces are damaged")
        return image

    def crops(self, size: int) -> np.ndarray:
        """Every face as uint8 RGB, (N, size, size, 3)."""
        return np.stack([resize(self.crop(i), size) for i in range(len(self))])

    def spread(self, count: int) -> "FaceSet":
        """At most `count` faces, evenly from first to last."""
        return self[even_indices(len(self), count)]

    def save(self, path: Path) -> None:
        ends = np.cumsum([len(jpeg) for jpeg in self.jpegs])
        arrays = {"jpegs": np.concatenate(self.jpegs), "ends": ends, "points": self.points, "visible": self.visible}
        write_bytes(path, save(arrays))

    @classmethod
    def load(cls, path: Path) -> "FaceSet":
        try:
            arrays = load(path.read_bytes())
            faces = cls(np.split(arrays["jpegs"], arrays["ends"][:-1]), arrays["points"], arrays["visible"])
            faces._check()
        except (OSError, SafetensorError, LookupError, TypeError, ValueError, Image.DecompressionBombError) as error:
            raise AfsError(f"{path}: the training faces are missing or damaged") from error
        return faces

    def _check(self) -> None:
        """Raise a ValueError unless the arrays are as `save` writes them. A model folder may come from anyone."""
        if self.points.shape != (len(self), 468, 3) or self.points.dtype.kind != "f":
            raise ValueError("points")
        if not (np.abs(self.points) < FURTHEST).all():
            raise ValueError("points")
        if self.visible.shape != (len(self), MASK_SIZE, MASK_SIZE) or self.visible.dtype != np.uint8:
            raise ValueError("visible")
        for jpeg in self.jpegs:
            width, height = Image.open(io.BytesIO(jpeg.tobytes()), formats=["JPEG"]).size
            if jpeg.dtype != np.uint8 or jpeg.ndim != 1 or not width == height <= LARGEST_CROP:
                raise ValueError("jpegs")
