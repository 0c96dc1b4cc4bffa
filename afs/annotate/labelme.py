"""LabelMe's file format: what a file must hold, and the outline of each kind of shape."""

import base64
import functools
import io
import json
import math
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from afs.annotate.geometry import Point, trace
from afs.errors import AfsError
from afs.files import atomic
from afs.media.reader import PHOTO_SUFFIXES, open_media

FORMAT_VERSION = 1
MAX_POINTS = 5000  # in one polygon
MAX_SHAPES = 500  # in one file
MAX_BYTES = 200 * 10**6  # LabelMe embeds the image

Kind = Literal["face", "occluder"]
KINDS: dict[str, Kind] = {
    "face": "face",
    "occluder": "occluder",
    "occlusion": "occluder",
    "hand": "occluder",
    "hair": "occluder",
    "glasses": "occluder",
    "microphone": "occluder",
}
Coordinate = Annotated[float, Field(allow_inf_nan=False, ge=-1e6, le=1e6)]
UNREADABLE_IMAGE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


class Shape(BaseModel):
    """One entry of a LabelMe file's `shapes`."""

    label: str
    points: list[tuple[Coordinate, Coordinate]] = Field(max_length=MAX_POINTS)
    shape_type: str | None = None
    mask: str | None = None

    @property
    def kind(self) -> Kind | None:
        """Face or occluder. None for a shape that the mask ignores: one with another name, or with no area."""
        if self.shape_type in {"point", "points", "line", "linestrip"}:
            return None
        return KINDS.get(self.label.strip().lower())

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
                try:
                    with Image.open(io.BytesIO(base64.b64decode(self.mask or ""))) as image:
                        pixels = np.asarray(image.convert("L")) > 0
                except UNREADABLE_IMAGE as error:
                    raise ValueError("mask: not an image in base64") from error
                return [[(x + int(left), y + int(top)) for x, y in ring] for ring in trace(pixels, tolerance=0.3)]
            case ("polygon" | "oriented_rectangle" | "rectangle" | "circle" | "mask") as name, _:
                raise ValueError(f"points: a {name} cannot have {len(self.points)} points")
        raise ValueError(f"shape_type: {self.shape_type!r} is not a shape that afs can fill")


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
    except (ValueError, RecursionError) as error:
        raise AfsError(f"{path}: not valid JSON ({error})") from error


def find_image(document: Document, path: Path) -> tuple[Path, int, int]:
    """The image of the label at `path`, and its upright width and height.

    Only the file name in imagePath counts, so a label cannot point outside its folder. An image that exists only
    inside the label is unpacked beside it, since labels are saved without their image.
    """
    name = PureWindowsPath(document.imagePath)
    if name.suffix.lower() not in PHOTO_SUFFIXES:
        raise AfsError(f"{path}: imagePath: {name.name!r} is not the name of an image")
    if name.stem != path.stem:
        raise AfsError(f"{path}: imagePath: it names {name.name!r}, but a label and its image must share their name")
    image = path.with_suffix(name.suffix)
    if not image.is_file() and not document.imageData:
        raise AfsError(f"{path}: imagePath: {name.name!r} is not in the same folder")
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
