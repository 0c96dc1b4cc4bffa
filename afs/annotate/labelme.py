"""LabelMe's file format: what a file must hold, and the outline of each kind of shape."""

import base64
import functools
import io
import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from afs.annotate.geometry import Point, trace
from afs.errors import AfsError, excerpt
from afs.files import atomic
from afs.media.photo import FORMATS
from afs.media.reader import PHOTO_SUFFIXES, open_media

FORMAT_VERSION = 1
MAX_POINTS = 5000  # in one polygon
MAX_COORDINATE = 1e6
MAX_SHAPES = 500  # in one file
MAX_BYTES = 200 * 10**6  # LabelMe embeds the image
MAX_MASK_PIXELS = 25 * 10**6  # in one shape of the type `mask`; all of a file's may have four times as many
MAX_MASK_EDGE = 100_000  # pixels along the edges of one mask
MAX_TRACED_POINTS = 200_000  # in the outlines of all of a file's masks
MAX_ROWS_CROSSED = 2_000_000  # by all of a file's outlines

Kind = Literal["face", "occluder"]
KINDS: dict[str, Kind] = {
    "face": "face",
    "occluder": "occluder",
    "occlusion": "occluder",
    "hand": "occluder",
    "hair": "occluder",
    "glasses": "occluder",
    "eyeglasses": "occluder",
    "sunglasses": "occluder",
    "finger": "occluder",
    "microphone": "occluder",
}
QUALIFIERS = {"left", "right"}  # words that a name may have besides its kind, as it may have digits and a plural
Coordinate = Annotated[float, Field(allow_inf_nan=False, ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
UNREADABLE_IMAGE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


class Shape(BaseModel):
    """One entry of a LabelMe file's `shapes`."""

    label: str
    points: list[tuple[Coordinate, Coordinate]] = Field(max_length=MAX_POINTS)
    shape_type: str | None = None
    mask: str | None = None

    @property
    def has_area(self) -> bool:
        return self.shape_type not in {"point", "points", "line", "linestrip"}

    @property
    def kind(self) -> Kind | None:
        """Face or occluder. None for a shape that the mask ignores: one with another name, or with no area."""
        name = " ".join(word for word in re.findall(r"[^\W\d_]+", self.label.lower()) if word not in QUALIFIERS)
        return KINDS.get(name) or KINDS.get(name.removesuffix("s")) if self.has_area else None

    def mask_pixels(self) -> int:
        """The size of a `mask` shape's picture, from its header; 0 for other shapes."""
        if self.shape_type != "mask":
            return 0
        with _opened(self.mask or "") as image:
            return image.width * image.height

    def outlines(self) -> list[list[Point]]:
        """The shape as polygons. The text of a ValueError starts with the invalid field."""
        match self.shape_type or "polygon", self.points:
            case "polygon" | "oriented_rectangle" | "rectangle", [_, _, _, *_]:
                return [self.points]
            case "rectangle", [(x0, y0), (x1, y1)]:
                return [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)]]
            case "circle", [(x, y), rim]:
                r = math.dist((x, y), rim)
                angles = (math.tau * i / 48 for i in range(48))
                return [[(x + r * math.cos(angle), y + r * math.sin(angle)) for angle in angles]]
            case "mask", [(left, top), _]:
                if self.mask_pixels() > MAX_MASK_PIXELS:
                    raise ValueError(f"mask: over the limit of {MAX_MASK_PIXELS / 1e6:g} megapixels")
                return [[(x + int(left), y + int(top)) for x, y in ring] for ring in _traced(self.mask or "")]
            case ("polygon" | "oriented_rectangle" | "rectangle" | "circle" | "mask") as name, _:
                raise ValueError(f"points: a {name} cannot have {len(self.points)} points")
        raise ValueError(f"shape_type: '{excerpt(self.shape_type or '')}' is not a shape that afs can fill")


@contextmanager
def _opened(mask: str) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(base64.b64decode(mask)), formats=FORMATS) as image:
            yield image
    except Image.DecompressionBombError as error:
        raise ValueError(f"mask: over the limit of {MAX_MASK_PIXELS / 1e6:g} megapixels") from error
    except UNREADABLE_IMAGE as error:
        raise ValueError("mask: not an image in base64") from error


@functools.lru_cache(maxsize=4)
def _traced(mask: str) -> list[list[Point]]:
    """Cached, because saving asks once for each of the mask's parts."""
    with _opened(mask) as image:
        pixels = np.asarray(image.convert("L")) > 0
    if sum(np.count_nonzero(np.diff(pixels, axis=axis)) for axis in (0, 1)) + sum(pixels.shape) > MAX_MASK_EDGE:
        raise ValueError(f"mask: too intricate; its edges are longer than the limit of {MAX_MASK_EDGE:,} pixels")
    return trace(pixels, tolerance=0.3)


class Document(BaseModel):
    """The fields of a LabelMe file that afs reads."""

    afs_version: int | None = None
    shapes: list[Shape] = Field(max_length=MAX_SHAPES)
    imagePath: str
    imageData: str | None = None
    imageWidth: int | None = None
    imageHeight: int | None = None
    flags: dict[str, Any] | None = None


def check(content: Any, path: Path) -> Document:
    """Validate the content of a label file, parsed from JSON. `path` is used only in error messages."""
    if not isinstance(content, dict):
        raise AfsError(f"{path}: not a LabelMe file, which is one JSON object with shapes and imagePath")
    if isinstance(version := content.get("afs_version"), int) and version > FORMAT_VERSION:
        raise AfsError(f"{path}: afs_version: format {version} needs a newer release of afs")
    try:
        return Document.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        reason = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        raise AfsError(f"{path}: {field[1:]}: {reason}") from error


def read(path: Path) -> Any:
    """Parse the JSON file at `path`. Raise an AfsError if it is too large, unreadable or invalid."""
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise AfsError(f"{path}: {size / 1e6:,.0f} MB is over the limit of {MAX_BYTES / 1e6:g} MB")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise AfsError(f"{path}: could not be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise AfsError(
            f"{path}: its text is not UTF-8. LabelMe on Windows may have saved it in GBK or another local encoding; "
            "open it in a text editor and save it as UTF-8"
        ) from error
    except (ValueError, RecursionError) as error:
        raise AfsError(f"{path}: not valid JSON ({error})") from error


def find_image(document: Document, path: Path) -> tuple[Path, int, int]:
    """The image of the label at `path`, and its upright width and height.

    Only the file name in imagePath counts, so a label cannot point outside its folder. An image that exists only
    inside the label is unpacked beside it, since labels are saved without their image.
    """
    name = PureWindowsPath(document.imagePath)
    if name.suffix.lower() not in PHOTO_SUFFIXES:
        raise AfsError(f"{path}: imagePath: '{excerpt(name.name, 260)}' is not the name of an image")
    if name.stem != path.stem:
        raise AfsError(
            f"{path}: imagePath: it names '{excerpt(name.name, 260)}', but a label and its image must share their name"
        )
    image = path.with_suffix(name.suffix)
    if not image.is_file() and not document.imageData:
        raise AfsError(f"{path}: imagePath: '{excerpt(name.name, 260)}' is not in the same folder")
    field = "imagePath" if image.is_file() else "imageData"
    try:
        if field == "imageData":
            with atomic(image) as draft:
                draft.write_bytes(base64.b64decode(document.imageData or ""))
                open_media(draft)
        width, height = upright_size(image)
    except (AfsError, ValueError) as error:
        raise AfsError(f"{path}: {field}: {str(error).rpartition(': ')[2]}") from error
    for field, stated, real in (
        ("imageWidth", document.imageWidth, width),
        ("imageHeight", document.imageHeight, height),
    ):
        if stated not in (None, real):
            raise AfsError(f"{path}: {field}: it says {stated}, but {image.name} is {width}×{height}")
    return image, width, height


def upright_size(image: Path) -> tuple[int, int]:
    """An image's width and height after its EXIF rotation, which is how LabelMe and afs both show it."""
    status = image.stat()
    return _size(image, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=65536)
def _size(image: Path, *_version: int) -> tuple[int, int]:
    """Cached, because it decodes the image, and the editor loads a label at every change."""
    media = open_media(image)
    return media.width, media.height
