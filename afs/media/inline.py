"""Files and pictures as data URLs, for pages that must hold them rather than link to them."""

import base64
import io
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def data_url(content: bytes, mime_type: str) -> str:
    """`content` as a base64 data URL."""
    return f"data:{mime_type};base64,{base64.b64encode(content).decode()}"


def picture_url(rgb: np.ndarray, longest: int | None = None) -> str:
    """A picture as a JPEG, shrunk if a side is longer than `longest`."""
    picture = Image.fromarray(rgb)
    jpeg = io.BytesIO()
    if longest:
        picture.thumbnail((longest, longest))
    picture.save(jpeg, "JPEG", quality=92)
    return data_url(jpeg.getvalue(), "image/jpeg")


def figure_url(figure: "Figure", dpi: int) -> str:
    """A Matplotlib figure as the data URL of a PNG."""
    figure.savefig(png := io.BytesIO(), format="png", dpi=dpi)
    return data_url(png.getvalue(), "image/png")
