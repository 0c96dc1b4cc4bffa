"""Labels for other tools: one COCO file, or a PNG mask for each image."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin

from afs.annotate.geometry import fill
from afs.annotate.labelme import UNREADABLE_IMAGE
from afs.annotate.labels import Label, labelled_files
from afs.errors import AfsError
from afs.files import atomic, check_replaceable, write_text, writing

SOFTWARE = "afs mask 1"  # in each PNG, so that an export replaces earlier masks and never a photo
DESCRIPTION = "AST labels: the visible face and its occluders"  # at the start of each COCO file


def export_coco(labels: Sequence[Label], path: Path | str, *, overwrite: bool = False) -> Path:
    """Write `labels` to one COCO JSON file at `path`, and return the path.

    Each image gets a `face` annotation for the visible face, and an `occluder` annotation for each occluder.
    Segmentations are run-length encoded, because COCO's polygons cannot have holes.
    An existing file is replaced only with `overwrite`, and a label or an image beside the labels never is.
    """
    path = Path(path)
    _require_distinct_names(labels)
    beside = labelled_files({label.image.parent for label in labels})
    check_replaceable(path, overwrite, [] if _is_coco(path) else beside)
    if any(path.resolve() == label.path.resolve() for label in labels):  # one that is not saved yet
        raise AfsError(f"{path}: this is one of the labelled files; choose another name")
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, label in enumerate(labels, 1):
        size = {"width": label.width, "height": label.height}
        images.append({"id": number, "file_name": label.image.name, **size, "model_labelled": label.model_labelled})
        occluders = ((2, fill(polygon.points, **size)) for polygon in label.polygons if polygon.kind == "occluder")
        for category, mask in chain([(1, label.mask())], occluders):
            if mask.any():
                ids = {"id": len(annotations) + 1, "image_id": number, "category_id": category}
                annotations.append(ids | _coco_region(mask))
    content = {
        "info": {"description": DESCRIPTION, "version": "1"},
        "licenses": [],
        "categories": [{"id": 1, "name": "face"}, {"id": 2, "name": "occluder"}],
        "images": images,
        "annotations": annotations,
    }
    write_text(path, json.dumps(content) + "\n")
    return path


def _is_coco(path: Path) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on some bad names
        return False
    with writing(path), path.open("rb") as file:
        return DESCRIPTION.encode() in file.read(100)


def _coco_region(mask: np.ndarray) -> dict[str, Any]:
    changes = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
    rows, columns = (np.flatnonzero(mask.any(axis)) for axis in (1, 0))
    return {
        "segmentation": {"size": list(mask.shape), "counts": np.diff([0, *changes, mask.size]).tolist()},
        "bbox": [int(columns.min()), int(rows.min()), int(np.ptp(columns)) + 1, int(np.ptp(rows)) + 1],
        "area": int(np.count_nonzero(mask)),
        "iscrowd": 0,
    }


def export_masks(labels: Sequence[Label], folder: Path | str) -> list[Path]:
    """Write NAME.png in `folder` for each label, 255 on the visible face and 0 elsewhere. Return the paths."""
    _require_distinct_names(labels)
    paths = [Path(folder) / f"{label.image.stem}.png" for label in labels]
    for label, path in zip(labels, paths, strict=True):
        if path.parent.resolve() == label.image.parent.resolve():
            raise AfsError(f"{folder}: this folder holds the images; give the masks a folder of their own")
        if path.exists() and not _is_mask(path):
            raise AfsError(f"{path}: already exists and is not an exported mask; choose another folder")
    info = PngImagePlugin.PngInfo()
    info.add_text("Software", SOFTWARE)
    for label, path in zip(labels, paths, strict=True):
        with atomic(path) as draft:
            Image.fromarray(label.mask().astype(np.uint8) * 255).save(draft, pnginfo=info)
    return paths


def _is_mask(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return image.info.get("Software") == SOFTWARE
    except UNREADABLE_IMAGE:
        return False


def _require_distinct_names(labels: Sequence[Label]) -> None:
    for name, count in Counter(label.image.stem for label in labels).items():
        if count > 1:
            raise AfsError(f"{name}: {count} labelled images have this name; export their folders separately")
