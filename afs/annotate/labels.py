"""AST labels (section 4.1): solid polygons around the face, dashed ones around its occluders."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from afs.annotate import labelme
from afs.annotate.geometry import Point, paint, rows_crossed, trace
from afs.annotate.labelme import Kind
from afs.errors import AfsError, excerpt
from afs.files import write_text
from afs.media.reader import PHOTO_SUFFIXES

Warn = Callable[[str], None]  # called with one line for each file or shape that is skipped


@dataclass
class Polygon:
    """`points` are (x, y) in pixels. `original` is the LabelMe shape that this came from, whose other fields stay."""

    kind: Kind
    points: list[Point]
    original: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        self.points = [(float(x), float(y)) for x, y in self.points]

    def shape(self) -> dict[str, Any]:
        """As a LabelMe shape. A rectangle or a circle stays one until its points move."""
        shape: dict[str, Any] = {"label": self.kind, "points": self.points, "shape_type": "polygon"}
        shape |= {"group_id": None, "flags": {}}
        if not self.original:
            return shape
        before = labelme.Shape.model_validate(self.original)
        shape |= self.original | {"label": before.label if before.kind == self.kind else self.kind}
        if before.outlines() != [self.points]:
            shape |= {"points": self.points, "shape_type": "polygon", "mask": None}
        return shape


@dataclass
class Label:
    """The polygons of one image. `other` holds the file's fields and shapes that afs does not use."""

    image: Path
    width: int
    height: int
    polygons: list[Polygon] = field(default_factory=list)
    model_labelled: bool = False
    other: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def path(self) -> Path:
        return label_path(self.image)

    def mask(self) -> np.ndarray:
        """The visible face, (height, width) bool: inside a face polygon and inside no occluder."""
        return self.area("face") & ~self.area("occluder")

    def area(self, kind: Kind) -> np.ndarray:
        """The pixels inside any polygon of one kind, (height, width) bool."""
        area = np.zeros((self.height, self.width), bool)
        for polygon in self.polygons:
            if polygon.kind == kind:
                paint(area, polygon.points)
        return area

    def save(self) -> Path:
        """Write LabelMe JSON beside the image and return its path. Refuse a label that could not be loaded again."""
        content = {"version": "5.5.0"} | self.other  # LabelMe's own version, which it expects to find
        content |= {
            "afs_version": labelme.FORMAT_VERSION,
            "afs_no_face": not _has_face(self.polygons),
            "flags": (self.other.get("flags") or {}) | {"model_labelled": self.model_labelled},
            "shapes": [polygon.shape() for polygon in self.polygons] + self.other.get("shapes", []),
            "imagePath": Path(self.image).name,
            "imageData": None,
            "imageHeight": int(self.height),
            "imageWidth": int(self.width),
        }
        _split_shapes(content, labelme.check(content, self.path), self.path)
        self._check_cost()
        write_text(self.path, json.dumps(content) + "\n")
        return self.path

    @classmethod
    def load(cls, path: Path | str) -> "Label":
        """Read a LabelMe file. An AfsError names the file and the invalid field."""
        path = Path(path)
        content = labelme.read(path)
        document = labelme.check(content, path)
        polygons, unused = _split_shapes(content, document, path)
        if unused and not _has_face(polygons) and not content.get("afs_no_face"):  # most likely a misspelling
            found = f"{excerpt(unused[0].get('shape_type') or 'polygon')} labelled '{excerpt(unused[0]['label'])}'"
            raise AfsError(f"{path}: shapes: no area is labelled 'face', but there is a {found}")
        image, width, height = labelme.find_image(document, path)
        model_labelled = (document.flags or {}).get("model_labelled") is True
        label = cls(image, width, height, polygons, model_labelled, content | {"shapes": unused, "imageData": None})
        label._check_cost()
        return label

    def unknown_names(self) -> list[str]:
        """The names of the areas that are neither face nor occluder, and so are no part of the mask."""
        shapes = map(labelme.Shape.model_validate, self.other.get("shapes", []))
        return sorted({shape.label for shape in shapes if shape.has_area})

    def _check_cost(self) -> None:
        if sum(rows_crossed(polygon.points, self.height) for polygon in self.polygons) > labelme.MAX_ROWS_CROSSED:
            limit = f"{labelme.MAX_ROWS_CROSSED:,} pixels up and down"
            raise AfsError(f"{self.path}: shapes: too intricate; the outlines run more than the limit of {limit}")


def _has_face(polygons: list[Polygon]) -> bool:
    return any(polygon.kind == "face" for polygon in polygons)


def _split_shapes(content: Any, document: labelme.Document, path: Path) -> tuple[list[Polygon], list[Any]]:
    """A file's polygons, and its shapes that the mask ignores."""
    polygons: list[Polygon] = []
    unused = []
    pixels = 0
    traced = 0
    for index, (shape, original) in enumerate(zip(document.shapes, content["shapes"], strict=True)):
        if shape.kind is None:
            unused.append(original)
            continue
        try:
            outlines = shape.outlines()
            if any(np.abs(points).max() > labelme.MAX_COORDINATE for points in outlines):  # a circle's or a mask's
                raise ValueError(f"points: the shape reaches beyond {labelme.MAX_COORDINATE:,.0f} pixels")
            if shape.shape_type == "mask":
                pixels += shape.mask_pixels()
                traced += sum(map(len, outlines))
            if pixels > 4 * labelme.MAX_MASK_PIXELS or traced > labelme.MAX_TRACED_POINTS:
                raise ValueError("mask: together, the file's masks are too large or too intricate")
            if len(polygons) + len(outlines) > labelme.MAX_SHAPES:
                raise ValueError(f"mask: with each part of a mask, the file has over {labelme.MAX_SHAPES} outlines")
            polygons += [Polygon(shape.kind, points, original) for points in outlines]
        except ValueError as error:
            raise AfsError(f"{path}: shapes[{index}].{error}") from error
    return polygons, unused


def label_path(image: Path) -> Path:
    """The path of an image's label file: NAME.json in the same folder."""
    return Path(image).with_suffix(".json")


def files_in(folder: Path | str, suffixes: Collection[str]) -> list[Path]:
    """The folder's files with these suffixes, by name, without hidden ones."""
    try:
        paths = sorted(Path(folder).iterdir())
    except OSError as error:
        raise AfsError(f"{folder}: not a folder that can be read ({error.strerror})") from error
    return [path for path in paths if path.suffix.lower() in suffixes and path.name[0] != "." and path.is_file()]


def labelled_files(folders: Iterable[Path]) -> Iterator[Path]:
    """The images and labels in these folders, whether or not they load."""
    for folder in folders:
        yield from files_in(folder, {".json", *PHOTO_SUFFIXES})


def load_labels(folder: Path | str) -> tuple[list[Label], list[str]]:
    """Return the folder's valid labels, and one message for each invalid one and each with areas of unknown name."""
    labels = []
    errors = []
    for path in files_in(folder, {".json"}):
        try:
            labels.append(Label.load(path))
        except AfsError as error:
            errors.append(str(error))
            continue
        if names := ", ".join(map(repr, labels[-1].unknown_names())):
            errors.append(
                f"{path}: the shapes labelled {excerpt(names, 200)}; only a 'face' or an 'occluder' is part of the mask"
            )
    return labels, errors


def read_labels(folders: Sequence[Path], warn: Warn) -> list[Label]:
    """The valid labels of several folders, each of which must have one. `warn` gets `load_labels`' messages."""
    labels = []
    for folder in folders:
        good, errors = load_labels(folder)
        for error in errors:
            warn(error)
        if not good:
            raise AfsError(f"{folder}: it holds no labels that can be used")
        labels += good
    return labels


def polygons_from_mask(mask: np.ndarray, tolerance: float | None = None) -> list[Polygon]:
    """Convert a mask to editable polygons. Very small regions are dropped.

    Args:
        mask: Booleans or face probabilities, (H, W).
        tolerance: The largest error of an outline, in pixels. The default is 0.5% of the face's size, which leaves
            few enough points to edit.

    Returns:
        A face polygon for each connected component, then an occluder for each hole.
    """
    visible = np.asarray(mask) > 0.5
    if tolerance is None:
        tolerance = max(0.5, 0.005 * math.sqrt(visible.sum()))
    filled = ndimage.binary_fill_holes(visible)
    min_area = (4 * tolerance) ** 2
    faces = [Polygon("face", points) for points in trace(filled, tolerance, min_area)]
    return faces + [Polygon("occluder", points) for points in trace(filled & ~visible, tolerance, min_area)]
