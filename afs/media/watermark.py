"""The invisible mark: a faint, fixed, tiled pattern in brightness, found again by correlation.

The pattern's scale follows the picture's size, so resizing keeps it. It is the same in every frame, so averaging
frames brings it out. Only its strength varies: texture hides it, and a plain surface gets next to none.
It carries no message: it says only that this program wrote the picture.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np

from afs.arrays import ramp

# These four define the mark. If one changes, `score` no longer detects existing files.
SEED = b"afs watermark 1"
CELLS = 128  # across a square of the picture's area
TILE = 128  # cells after which the pattern repeats
BAND = (0.05, 0.18)  # cycles a cell: finer is lost to compression, coarser shows as blotches


@dataclass(frozen=True)
class Strength:
    """The pattern's root mean square, in levels out of 255. Compression harms small pictures more, so they get more."""

    plain: tuple[float, float]  # on a plain surface, in a small picture and in a large one
    textured: float  # in texture: this divided by the picture's side, ...
    most: float  # ... and more where it is heavy, up to this; a face counts as texture, and more would blotch it


STILL = Strength(plain=(1.1, 0.375), textured=700, most=4.0)  # 0.375 moves one pixel in six, by one level
FRAME = Strength(plain=(0.7, 0.45), textured=550, most=1.9)  # it is compressed at once, but can be averaged
SIDES = (380, 640)  # pixels: a small picture's mean side, and a large one's
LIGHT = (1.1, 1.9)  # the range of strengths in light texture
SMOOTH = (0.2, 0.5)  # the texture, in levels, over which a surface stops being plain
REFRESH = 12  # frames between measurements of a clip's texture
UNIT = 32  # the 8-bit value that represents 1.0

NEIGHBOURS = [(0, 1), (1, 0), (1, 1), (1, -1)]  # rows down and columns across
THRESHOLD = 5.0  # standard deviations: one chance in three million for a picture that is unrelated to the pattern
ZOOMS = 1.01 ** np.arange(-51, 76)  # the pattern's size against an uncropped picture's: 0.6 to 2.1
SEARCH_COST = 2 * np.log(2 * len(ZOOMS) * TILE**2)  # the maximum of n normal scores is about √(2 ln n)


def embed(rgb: np.ndarray) -> np.ndarray:
    """A copy of a uint8 RGB picture (H, W, 3), watermarked as lightly as a video frame."""
    return _added(rgb, _shaped(rgb, FRAME))


def embed_still(rgb: np.ndarray) -> np.ndarray:
    """A watermarked copy of a uint8 RGB still."""
    return _added(rgb, _shaped(rgb, STILL))


class ClipMarker:
    """Watermarks the frames of one clip, in order."""

    def __init__(self) -> None:
        self._count = 0
        self._up = self._down = np.zeros((0, 0), np.uint8)  # what is added and subtracted

    def embed(self, luma: np.ndarray) -> None:
        """Watermark a uint8 luma plane (H, W), in place."""
        if self._count % REFRESH == 0 or luma.shape != self._up.shape:
            change = _shaped(luma, FRAME)
            # OpenCV adds arrays of one type several times as fast.
            self._up = cv2.max(change, 0).view(np.uint8)
            self._down = self._up - change.view(np.uint8)
        self._count += 1
        cv2.subtract(cv2.add(luma, self._up, dst=luma), self._down, dst=luma)


def _added(rgb: np.ndarray, change: np.ndarray) -> np.ndarray:
    return cv2.add(rgb, cv2.merge([change] * 3), dtype=cv2.CV_8U)


def _shaped(pixels: np.ndarray, strength: Strength) -> np.ndarray:
    """What to add to each pixel, as int8 (H, W): the pattern, as strong as the texture there can hide."""
    height, width = pixels.shape[:2]
    cells = _cells(pixels)
    texture = _texture(cells)
    side = (height * width) ** 0.5
    plain = float(np.interp(side, SIDES, strength.plain))
    textured = (min(strength.textured / side, LIGHT[1]) * (1 + texture / 2)).clip(max=strength.most)
    levels = plain + (textured.clip(min=LIGHT[0]) - plain) * ramp(texture, *SMOOTH)
    pattern, pattern_cells = _pattern(height, width)
    levels *= 1 - _marked_already(cells, pattern_cells * levels)  # a swap of a swap needs it only on the new face
    scale = cv2.resize(cv2.convertScaleAbs(levels, alpha=UNIT), (width, height))
    return cv2.multiply(pattern, scale, scale=1 / UNIT**2, dtype=cv2.CV_8S)


def _texture(cells: np.ndarray) -> np.ndarray:
    """The detail around each cell, in levels. Eroded, so that hair and cloth count but not the wall beside them."""
    square = np.ones((3, 3), np.uint8)
    detail = cv2.erode(_blur(np.abs(cells - _blur(cells, 1.2)), 1), square, iterations=2)
    nearby = cv2.erode(cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, square), square)
    return detail * ramp(nearby, 1, 3)  # a strong edge spreads further in `detail` than it is eroded


def _marked_already(cells: np.ndarray, mark: np.ndarray) -> np.ndarray:
    """For each cell, from 0 to 1, how surely the picture around it holds `mark`. By weighted least squares."""
    found = np.zeros_like(cells)
    whole = np.full_like(cells, 1e-6)
    for kernel in _kernels()[:2]:
        slopes = cv2.filter2D(cells, -1, kernel)
        wanted = cv2.filter2D(mark, -1, kernel)
        weighted = wanted / _busyness(slopes)
        found += weighted * slopes
        whole += weighted * wanted
    # The share of the mark that is found: about 0.7 just after marking. By chance, up to 0.1, or 0.4 in a small area.
    overall = found.sum() / whole.sum()
    nearby = cv2.blur(found, (25, 25)) / cv2.blur(whole, (25, 25))
    return ramp(overall, 0.1, 0.2) * ramp(nearby, 0.1, 0.4)


def score(pictures: Iterable[np.ndarray]) -> float:
    """How far the pattern stands out in RGB pictures of one size, in standard deviations.

    It is tested in its original position, and at every scale and shift in case of a crop, a border or a mirror.
    """
    detail = np.mean([_detail(picture) for picture in pictures], axis=0)
    searched = max(_correlation(view, zoom).max() for view in (detail, cv2.flip(detail, 1)) for zoom in ZOOMS)
    return float(max(_correlation(detail, 1)[0, 0], max(searched**2 - SEARCH_COST, 0) ** 0.5))


@cache
def _spectrum() -> np.ndarray:
    """The tile's Fourier transform: equal strength across the band, with phases from a fixed hash."""
    noise = np.frombuffer(hashlib.shake_256(SEED).digest(TILE * TILE), np.uint8).reshape(TILE, TILE)
    frequency = np.hypot(np.fft.fftfreq(TILE)[:, None], np.fft.rfftfreq(TILE))
    return np.exp(1j * np.angle(np.fft.rfft2(noise))) * ((BAND[0] <= frequency) & (frequency <= BAND[1]))


def _cell(height: int, width: int) -> float:
    """A cell's side in pixels."""
    return (height * width) ** 0.5 / CELLS


@lru_cache(maxsize=2)
def _pattern(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The pattern for pictures of this size: as int8 pixels with a root mean square of about UNIT, and as cells."""
    tile = np.fft.irfft2(_spectrum())
    tile = (tile / tile.std()).clip(-2, 2).astype(np.float32) * UNIT
    cell = _cell(height, width)
    scale = np.array([[cell, 0, (cell - 1) / 2], [0, cell, (cell - 1) / 2]])  # pixel centres, as resizing keeps them
    pattern = cv2.warpAffine(tile, scale, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
    return np.rint(pattern, out=pattern).astype(np.int8), _cells(pattern) / UNIT


def _cells(pixels: np.ndarray) -> np.ndarray:
    """The brightness of a plane or an RGB picture, as float32 with one sample for each cell."""
    height, width = pixels.shape[:2]
    cell = _cell(height, width)
    size = max(round(width / cell), 2), max(round(height / cell), 2)
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    while grey.shape[1] >= 4 * size[0] and grey.shape[0] >= 4 * size[1]:  # halving is much faster than other factors
        grey = cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
    return cv2.resize(grey.astype(np.float32), size, interpolation=cv2.INTER_AREA if cell > 1 else cv2.INTER_CUBIC)


def _blur(cells: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(cells, (0, 0), sigma)


@cache
def _kernels() -> list[np.ndarray]:
    """A 3×3 filter for the slope towards each of `NEIGHBOURS`."""
    kernels = np.zeros((len(NEIGHBOURS), 3, 3), np.float32)
    for kernel, (down, across) in zip(kernels, NEIGHBOURS, strict=True):
        kernel[1 + down, 1 + across] = 1 / np.hypot(down, across)
        kernel[1, 1] = -kernel.sum()
    return list(kernels)


def _busyness(slopes: np.ndarray) -> np.ndarray:
    """The local variance of the slopes, with a floor for a plain surface."""
    return _blur(slopes**2, 1.5) + 1


def _detail(rgb: np.ndarray) -> np.ndarray:
    """The picture's fine detail, with each direction turned down where it is busy. Along an edge, the pattern shows."""
    cells = _cells(rgb)
    detail = np.zeros_like(cells)
    for kernel in _kernels():
        slopes = cv2.filter2D(cells, -1, kernel)
        detail += cv2.filter2D(slopes / _busyness(slopes) ** 0.75, -1, cv2.flip(kernel, -1))
    return detail


def _correlation(detail: np.ndarray, zoom: float) -> np.ndarray:
    """The match at every shift, by phase correlation. For an unmarked picture, each is about N(0, 1)."""
    size = max(round(detail.shape[1] / zoom), 1), max(round(detail.shape[0] / zoom), 1)
    cells = cv2.resize(detail, size, interpolation=cv2.INTER_CUBIC)
    cells = np.pad(cells, [(0, -side % TILE) for side in cells.shape])
    folded = np.fft.rfft2(cells.reshape(-1, TILE, cells.shape[1] // TILE, TILE).sum((0, 2)))
    match = np.fft.irfft2(folded / (np.abs(folded) + 1e-6) * _spectrum().conj())
    return match / (match.std() + 1e-12)
