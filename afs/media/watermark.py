"""The invisible mark: a faint, fixed, tiled pattern in brightness, found again by correlation.

The pattern's scale follows the picture's size, so resizing keeps it. It is the same in every frame, so it cannot
flicker, and averaging frames brings it out. It carries no message: it says only that this program wrote the picture.
"""

import hashlib
from collections.abc import Iterable
from functools import cache, lru_cache

import cv2
import numpy as np

# These four define the mark. If one changes, `score` no longer detects existing files.
SEED = b"afs watermark 1"
CELLS = 128  # across a square of the picture's area
TILE = 128  # cells after which the pattern repeats
BAND = (0.05, 0.18)  # cycles a cell: finer is lost to compression, coarser shows as blotches

# The pattern's root mean square on a plain surface, in levels out of 255.
FAINTEST = 1.1
STRONGEST = 1.9
# Within that range it is one of these divided by the picture's side, because compression harms small pictures more.
FRAME_STRENGTH = 430
STILL_STRENGTH = 620
UNIT = 32  # the int8 value that represents 1.0

THRESHOLD = 5.0  # standard deviations: one chance in three million for a picture that is unrelated to the pattern
ZOOMS = 1.01 ** np.arange(-51, 76)  # the pattern's size against an uncropped picture's: 0.6 to 2.1
SEARCH_COST = 2 * np.log(2 * len(ZOOMS) * TILE**2)  # the maximum of n normal scores is about √(2 ln n)


def embed(pixels: np.ndarray) -> np.ndarray:
    """A watermarked copy of a video frame: a uint8 luma plane (H, W) or RGB picture (H, W, 3)."""
    height, width = pixels.shape[:2]
    strength = min(max(FRAME_STRENGTH / (height * width) ** 0.5, FAINTEST), STRONGEST)
    return _add(pixels, _pattern(height, width), strength)


def embed_still(rgb: np.ndarray) -> np.ndarray:
    """A watermarked copy of a uint8 RGB still. It cannot be averaged, so textured areas are marked more strongly."""
    height, width = rgb.shape[:2]
    # Eroded, so that hair and cloth count as textured but the smooth skin beside an edge does not.
    texture = cv2.erode(cv2.GaussianBlur(np.abs(_high_pass(rgb)), (0, 0), 1), np.ones((5, 5), np.uint8))
    strength = min(STILL_STRENGTH / (height * width) ** 0.5, STRONGEST) * (1 + texture / 2).clip(max=3)
    strength = cv2.resize(cv2.convertScaleAbs(strength.clip(min=FAINTEST), alpha=UNIT), (width, height))
    shaped = cv2.multiply(_pattern(height, width), strength, scale=1 / UNIT / 4, dtype=cv2.CV_8S)
    return _add(rgb, shaped, 4)


def _add(pixels: np.ndarray, pattern: np.ndarray, strength: float) -> np.ndarray:
    pattern = pattern if pixels.ndim == 2 else cv2.merge([pattern] * 3)
    return cv2.addWeighted(pixels, 1, pattern, strength / UNIT, 0, dtype=cv2.CV_8U)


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
def _pattern(height: int, width: int) -> np.ndarray:
    """The pattern for pictures of this size, as int8 with a root mean square of about UNIT."""
    tile = np.fft.irfft2(_spectrum())
    tile = (tile / tile.std()).clip(-2, 2).astype(np.float32) * UNIT
    cell = _cell(height, width)
    scale = np.array([[cell, 0, (cell - 1) / 2], [0, cell, (cell - 1) / 2]])  # pixel centres, as resizing keeps them
    pattern = cv2.warpAffine(tile, scale, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
    return np.rint(pattern, out=pattern).astype(np.int8)


def _high_pass(rgb: np.ndarray) -> np.ndarray:
    """High-pass filtered brightness, at one sample for each cell."""
    height, width = rgb.shape[:2]
    cell = _cell(height, width)
    size = max(round(width / cell), 2), max(round(height / cell), 2)
    grey: np.ndarray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA if cell > 1 else cv2.INTER_CUBIC)
    return grey - cv2.GaussianBlur(grey, (0, 0), 1.2)


def _detail(rgb: np.ndarray) -> np.ndarray:
    """`_high_pass` divided by its local variance, so that edges do not dominate the pattern."""
    detail = _high_pass(rgb)
    return detail / (cv2.GaussianBlur(detail**2, (0, 0), 1.2) + 1)


def _correlation(detail: np.ndarray, zoom: float) -> np.ndarray:
    """The match at every shift, by phase correlation. For an unmarked picture, each is about N(0, 1)."""
    size = max(round(detail.shape[1] / zoom), 1), max(round(detail.shape[0] / zoom), 1)
    cells = cv2.resize(detail, size, interpolation=cv2.INTER_CUBIC)
    cells = np.pad(cells, [(0, -side % TILE) for side in cells.shape])
    folded = np.fft.rfft2(cells.reshape(-1, TILE, cells.shape[1] // TILE, TILE).sum((0, 2)))
    match = np.fft.irfft2(folded / (np.abs(folded) + 1e-6) * _spectrum().conj())
    return match / (match.std() + 1e-12)
