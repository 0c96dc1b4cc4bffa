"""The visible mark: the same few words, in the bottom right corner of every swapped picture."""

from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from afs.media.frame import Frame

TEXT = "AI face swap"
SIZE = 0.03  # of the picture's mean side
SMALLEST = 11  # pixels; smaller letters cannot be read
OPACITY = 180  # of the dark background, out of 255: enough for white letters to stand out over a white scene


def draw(frame: Frame) -> None:
    """Draw the label on `frame`, in place."""
    ink, transparency = _overlay(frame.width, frame.height)
    rows, columns = transparency.shape[:2]
    box = frame.snap(frame.width - columns, frame.height - rows, frame.width, frame.height)
    corner = frame.rgb(box)
    corner[-rows:, -columns:] = corner[-rows:, -columns:] * transparency + ink + 0.5
    frame.paste(box, corner)


@lru_cache(maxsize=8)
def _overlay(width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The label's premultiplied colour and its transparency, for a picture of this size."""
    size = max(SMALLEST, round(SIZE * (width * height) ** 0.5))
    font = ImageFont.load_default(size)
    pad = round(0.4 * size)
    right = round(font.getlength(TEXT)) + 2 * pad
    bottom = size + pad + 1
    plate = Image.new("LA", (right + pad, bottom + pad))
    pen = ImageDraw.Draw(plate)
    pen.rounded_rectangle((0, 0, right - 1, bottom - 1), pad, fill=(0, OPACITY))
    pen.text((right / 2, bottom / 2), TEXT, fill=(255, 255), font=font, anchor="mm")
    plate.thumbnail((width, height))
    grey, alpha = np.split(np.asarray(plate, np.float32), 2, axis=2)
    return grey * alpha / 255, 1 - alpha / 255
