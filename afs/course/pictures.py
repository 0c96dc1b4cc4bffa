"""Sheets of titled pictures, and charts. Each shows itself in a notebook as one small JPEG."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from matplotlib import colormaps, font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from afs.media.writer import marked
from afs.tensors import to_images

GAP = 4
TITLE = 20  # pixels between tiles, and above them
GREEN = (60, 230, 150)
ORANGE = (255, 140, 40)

# uint8 RGB (H, W, 3), a network's (1, 3, H, W) in [-1, 1], or a mask (H, W) in [0, 1].
Pixels = np.ndarray | Tensor


@dataclass(frozen=True)
class Swap:
    """A picture or a batch that a model generated. It is shown with the label and the watermark."""

    pixels: Any


@dataclass(frozen=True, repr=False)
class Sheet:
    """An RGB image, (H, W, 3) uint8, that a notebook can display."""

    rgb: np.ndarray

    def _repr_jpeg_(self) -> bytes:
        file = io.BytesIO()
        Image.fromarray(self.rgb).save(file, "JPEG", quality=80, optimize=True)
        return file.getvalue()

    def __repr__(self) -> str:
        return "<picture>"


class Chart(Figure):
    """A Matplotlib figure with `panels` side by side, which are its `axes`."""

    def __init__(self, panels: int = 1, width: float = 7.0, height: float = 2.6) -> None:
        super().__init__((width, height), layout="constrained")
        for panel in self.subplots(1, panels, squeeze=False)[0]:
            panel.spines[["top", "right"]].set_visible(False)

    @property
    def rgb(self) -> np.ndarray:
        return rendered(self)

    def _repr_jpeg_(self) -> bytes:
        return Sheet(self.rgb)._repr_jpeg_()


def rendered(figure: Figure) -> np.ndarray:
    """A Matplotlib figure as RGB, (H, W, 3) uint8."""
    figure.set_dpi(90)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def as_rgb(pixels: Pixels) -> np.ndarray:
    """Any kind of `Pixels` as RGB, (H, W, 3) uint8."""
    if isinstance(pixels, Tensor):
        pixels = pixels.detach().squeeze()
        pixels = to_images(pixels[None])[0] if pixels.ndim == 3 else pixels.numpy()
    return pixels if pixels.ndim == 3 else np.dstack([(pixels.clip(0, 1) * 255).astype(np.uint8)] * 3)


def _sized(rgb: np.ndarray, height: int, blocky: bool = False) -> np.ndarray:
    larger = cv2.INTER_NEAREST_EXACT if blocky else cv2.INTER_CUBIC
    shape = round(rgb.shape[1] * height / len(rgb)), height
    return cv2.resize(rgb, shape, interpolation=cv2.INTER_AREA if len(rgb) > height else larger)


def _tile(picture: Pixels | Swap, height: int) -> np.ndarray:
    """A swap is marked after resizing, so that its label is legible. Small feature maps are not interpolated."""
    rgb = as_rgb(picture.pixels if isinstance(picture, Swap) else picture)
    tile = _sized(rgb, height, blocky=len(rgb) <= 32)
    return marked(tile) if isinstance(picture, Swap) else tile


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 12)


def _titled(title: str, rgb: np.ndarray) -> np.ndarray:
    strip = Image.new("RGB", (rgb.shape[1], TITLE), "white")
    ImageDraw.Draw(strip).text((1, 3), title, "black", _font())
    return np.vstack([np.asarray(strip), rgb])


def _joined(parts: Sequence[np.ndarray], axis: int) -> np.ndarray:
    across = max(part.shape[1 - axis] for part in parts)
    margins = [[(0, GAP), (0, across - part.shape[1 - axis])] for part in parts]
    padded = [
        np.pad(p, [*(m[::-1] if axis else m), (0, 0)], constant_values=255) for p, m in zip(parts, margins, strict=True)
    ]
    return np.concatenate(padded, axis)


def row(pictures: Mapping[str, Pixels | Swap], height: int = 150) -> Sheet:
    """Pictures side by side, each under its title and scaled to `height` pixels."""
    return Sheet(_joined([_titled(title, _tile(picture, height)) for title, picture in pictures.items()], 1))


def grid(rows: Mapping[str, Any], height: int = 116) -> Sheet:
    """One titled row for each batch or list of pictures, with each picture scaled to `height` pixels."""
    lines = []
    for title, batch in rows.items():
        pictures = map(Swap, batch.pixels) if isinstance(batch, Swap) else batch
        lines.append(_titled(title, _joined([_tile(picture, height) for picture in pictures], 1)))
    return Sheet(_joined(lines, 0))


def stack(*parts: Sheet | Chart) -> Sheet:
    """Sheets and charts, one above the other."""
    return Sheet(_joined([part.rgb for part in parts], 0))


def heat(values: Pixels, low: float | None = None, high: float | None = None) -> np.ndarray:
    """Colour a map from black to yellow.

    Args:
        values: (H, W), with any further axes of length 1.
        low: The value shown as black. The default is the minimum.
        high: The value shown as yellow. The default is the 99.5th percentile.

    Returns:
        RGB, (H, W, 3) uint8.
    """
    flat = np.asarray(values.detach() if isinstance(values, Tensor) else values, np.float32).squeeze()
    low = float(flat.min()) if low is None else float(low)
    high = float(np.quantile(flat, 0.995)) if high is None else float(high)
    return colormaps["inferno"]((flat - low) / max(high - low, 1e-12), bytes=True)[..., :3]


def dots(
    picture: np.ndarray, points: np.ndarray, colour: tuple[int, int, int] = GREEN, radius: float = 1
) -> np.ndarray:
    """A copy of the RGB `picture` (H, W, 3) with a dot at each of `points`, (N, 2 or 3) in pixels."""
    canvas = picture.copy()
    for x, y in ((points[:, :2] - 0.5) * 16).round().astype(int).tolist():
        cv2.circle(canvas, (x, y), round(16 * radius), colour, -1, cv2.LINE_AA, 4)
    return canvas


def shaded(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A copy of the RGB `picture` (H, W, 3), tinted green by `mask`, which is in [0, 1] and of any size."""
    share = 0.45 * cv2.resize(mask.astype(np.float32), picture.shape[1::-1])[..., None]
    return (picture * (1 - share) + share * GREEN).astype(np.uint8)
