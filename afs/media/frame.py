"""One upright picture of a clip or a photo. A clip's frames stay in YUV; only the boxes asked for become RGB."""

import math
from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

Box = tuple[int, int, int, int]  # left, top, right, bottom

# Code points of ITU-T H.273.
BT709 = 1
UNSPECIFIED = 2
BT601 = 6
# The weights of red and blue in luma, by matrix. Every other matrix is read as BT.601, as FFmpeg reads an untagged one.
LUMA_WEIGHTS = {BT709: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}


@dataclass(frozen=True)
class Colour:
    """How limited-range YUV is to be shown. A clip's tags go to its output unchanged, so that colours do not shift."""

    matrix: int = BT709
    primaries: int = BT709
    transfer: int = BT709

    def stated(self) -> "Colour":
        """These tags with an explicit matrix. Players guess a missing one from the size, so resizing needs it."""
        return replace(self, matrix=BT601) if self.matrix == UNSPECIFIED else self


@cache
def _conversions(matrix: int) -> tuple[np.ndarray, np.ndarray]:
    """The 3×4 affine maps from RGB to limited-range YUV, and back."""
    red, blue = LUMA_WEIGHTS.get(matrix, (0.299, 0.114))
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.eye(4)
    to_yuv[:3, :3] = 219 * luma, 112 * ([0, 0, 1] - luma) / (1 - blue), 112 * ([1, 0, 0] - luma) / (1 - red)
    to_yuv[:3, :3] /= 255
    to_yuv[:3, 3] = 16, 128, 128
    return to_yuv[:3], np.linalg.inv(to_yuv)[:3]


def _shrink(plane: np.ndarray, factor: int) -> np.ndarray:
    return plane if factor == 1 else cv2.resize(plane, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


class Frame(ABC):
    """A picture and its time, in seconds from the clip's start. It owns its pixels, so it can pass between threads."""

    time: float
    width: int
    height: int

    @staticmethod
    def from_rgb(rgb: np.ndarray, time: float = 0.0) -> "Frame":
        """A frame that holds a copy of a uint8 H×W×3 picture."""
        return RgbFrame(rgb, time)

    def pasted(self, box: Box, rgb: np.ndarray) -> "Frame":
        """As `paste`, but on a copy."""
        result = deepcopy(self)
        result.paste(box, rgb)
        return result

    def snap(self, left: float, top: float, right: float, bottom: float) -> Box:
        """Grow a box to even coordinates and clip it to the frame. A box outside the frame comes back empty."""

        def span(low: float, high: float, size: int) -> tuple[int, int]:
            start = min(max(2 * math.floor(low / 2), 0), size)
            return start, min(max(2 * math.ceil(high / 2), start), size)

        x0, x1 = span(left, right, self.width)
        y0, y1 = span(top, bottom, self.height)
        return x0, y0, x1, y1

    @abstractmethod
    def rgb(self, box: Box | None = None) -> np.ndarray:
        """A new uint8 H×W×3 array of the whole frame, or of a snapped box."""

    def reduced(self, box: Box, factor: int) -> np.ndarray:
        """A box whose sides are multiples of `factor`, averaged down by that factor, which is 1 or even."""
        return _shrink(self.rgb(box), factor)

    @abstractmethod
    def paste(self, box: Box, rgb: np.ndarray) -> None:
        """Replace a snapped box. Pixels that equal what `rgb(box)` gave stay as they were."""

    @abstractmethod
    def to_yuv(self, colour: Colour | None = None) -> "YuvFrame":
        """A copy as an encoder takes it: YUV 4:2:0, in `colour` if given, without an odd last row or column."""


class RgbFrame(Frame):
    """A photo's frame, stored as uint8 RGB (H, W, 3)."""

    def __init__(self, rgb: np.ndarray, time: float) -> None:
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
            raise ValueError(f"a picture is a uint8 H×W×3 array, not {rgb.dtype} {rgb.shape}")
        self._pixels = rgb.copy()
        self.time = time
        self.height, self.width = rgb.shape[:2]

    def rgb(self, box: Box | None = None) -> np.ndarray:
        left, top, right, bottom = box or (0, 0, self.width, self.height)
        return self._pixels[top:bottom, left:right].copy()

    def paste(self, box: Box, rgb: np.ndarray) -> None:
        left, top, right, bottom = box
        np.copyto(self._pixels[top:bottom, left:right], rgb)

    def to_yuv(self, colour: Colour | None = None) -> "YuvFrame":
        colour = colour or Colour()
        even = self._pixels[: self.height // 2 * 2, : self.width // 2 * 2]
        y, u, v = cv2.split(cv2.transform(even, _conversions(colour.matrix)[0]))
        return YuvFrame(y, _shrink(u, 2), _shrink(v, 2), colour, self.time)


class YuvFrame(Frame):
    """A clip's frame, stored as limited-range YUV 4:2:0."""

    def __init__(self, y: np.ndarray, u: np.ndarray, v: np.ndarray, colour: Colour, time: float) -> None:
        """Copies the planes: a decoder goes on using its own to predict later frames."""
        self.height, self.width = y.shape
        self.colour = colour
        self.time = time
        self.packed = np.empty((self.height * 3 // 2, self.width), np.uint8)  # the three planes, end to end
        for plane, given in zip(self.planes, (y, u, v), strict=True):
            plane[:] = given

    @property
    def planes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Writable views of Y (H, W), and of U and V (H / 2, W / 2)."""
        u, v = self.packed[self.height :].reshape(2, self.height // 2, self.width // 2)
        return self.packed[: self.height], u, v

    def rgb(self, box: Box | None = None) -> np.ndarray:
        y, u, v = self._views(box or (0, 0, self.width, self.height))
        if not y.size:
            return np.empty((*y.shape, 3), np.uint8)
        # Chroma is repeated, not interpolated, so that a box is exactly that part of the whole frame.
        u, v = (cv2.merge([plane, plane]).reshape(len(plane), -1).repeat(2, axis=0) for plane in (u, v))
        pixels = cv2.merge([y, u, v])
        return cv2.transform(pixels, _conversions(self.colour.matrix)[1], dst=pixels)

    def reduced(self, box: Box, factor: int) -> np.ndarray:
        if factor == 1:
            return self.rgb(box)
        y, u, v = self._views(box)
        planes = [_shrink(y, factor), _shrink(u, factor // 2), _shrink(v, factor // 2)]
        return cv2.transform(cv2.merge(planes), _conversions(self.colour.matrix)[1])

    def paste(self, box: Box, rgb: np.ndarray) -> None:
        y, u, v = self._views(box)
        if not y.size:
            return
        changed = cv2.bitwise_not(cv2.inRange(cv2.absdiff(rgb, self.rgb(box)), np.zeros(3), np.zeros(3)))
        new_y, new_u, new_v = cv2.split(cv2.transform(rgb, _conversions(self.colour.matrix)[0]))
        np.copyto(y, new_y, where=changed > 0)
        blocks = _shrink(changed, 2) > 0
        np.copyto(u, _shrink(new_u, 2), where=blocks)
        np.copyto(v, _shrink(new_v, 2), where=blocks)

    def to_yuv(self, colour: Colour | None = None) -> "YuvFrame":
        if colour and colour.matrix != self.colour.matrix:
            return RgbFrame(self.rgb(), self.time).to_yuv(colour)
        return YuvFrame(*self.planes, self.colour, self.time)

    def resized(self, width: int, height: int) -> "YuvFrame":
        """A copy at a smaller, even size."""
        sizes = (width, height), *[(width // 2, height // 2)] * 2
        y, u, v = (
            cv2.resize(p, size, interpolation=cv2.INTER_AREA) for p, size in zip(self.planes, sizes, strict=True)
        )
        return YuvFrame(y, u, v, self.colour, self.time)

    def put(self, tile: "YuvFrame", left: int, top: int) -> None:
        """Copy a smaller frame with the same colour tags into this one, at even coordinates."""
        views = self._views((left, top, left + tile.width, top + tile.height))
        for view, plane in zip(views, tile.planes, strict=True):
            view[:] = plane

    def _views(self, box: Box) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self.snap(*box) != tuple(box):
            raise ValueError(f"the box {box} is not snapped to the frame")
        left, top, right, bottom = map(int, box)
        y, u, v = self.planes
        half = np.s_[top // 2 : bottom // 2, left // 2 : right // 2]
        return y[top:bottom, left:right], u[half], v[half]
