"""The Python half of the editor: a folder of images, the model's proposals, and the saving of each change."""

import hashlib
import json
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from afs.annotate.labelme import MAX_POINTS, MAX_SHAPES, Coordinate, Kind, upright_size
from afs.annotate.labels import Label, Polygon, files_in, label_path, polygons_from_mask
from afs.errors import AfsError
from afs.media.inline import picture_url
from afs.media.reader import PHOTO_SUFFIXES, open_media

Propose = Callable[[np.ndarray], np.ndarray]
FIRST_RANKED = 16  # images that are ranked before the editor opens
RANK_BATCH = 8  # and for each later message: a save waits for no more than these
SHOWN_SIZE = 2560  # larger images are sent smaller; points stay in the image's own pixels


class _EditorPolygon(BaseModel):
    kind: Kind
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=3, max_length=MAX_POINTS)
    original: Annotated[str, Field(max_length=500_000)] = "{}"  # Polygon.original, which the editor returns unchanged


class _Message(BaseModel):
    action: Literal["list", "rank", "open", "propose", "save", "remove"]
    image: str = ""
    revision: str | None = None
    polygons: list[_EditorPolygon] = Field(default=[], max_length=MAX_SHAPES)
    model_labelled: bool = False


def uncertainty(probability: np.ndarray) -> float:
    """The expected error rate of a map of face probabilities, (H, W), from 0 to 1. It is 1 if there is no face."""
    face = np.count_nonzero(probability > 0.5)
    expected_errors = float(np.minimum(probability, 1 - probability).sum())
    return expected_errors / (face + expected_errors) if face else 1.0


class AnnotationSession:
    """Serves a folder of images to the editor.

    The editor knows an image only by an opaque key, so nothing that it sends is ever used as a path.

    Args:
        folder: The images. Each label is saved beside its image.
        propose: A model that maps an RGB uint8 image, (H, W, 3), to face probabilities, (H, W).
    """

    def __init__(self, folder: Path | str, propose: Propose | None = None) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.propose = propose
        self._uncertainty: dict[str, float] = {}
        self._current: str | None = None  # the key of the image that was opened last
        self._lock = threading.Lock()
        self._images()  # a wrong folder is reported now, and not only in the browser

    def handle(self, message: Any) -> dict[str, Any]:
        """Answer one message from the editor. An error is returned as `{"error": line}`."""
        try:
            with self._lock:
                return self._answer(_Message.model_validate(message))
        except ValidationError as error:
            first = error.errors()[0]
            return {"error": f"{'.'.join(map(str, first['loc'])) or 'message'}: {first['msg']}"}
        except AfsError as error:
            return {"error": self._without_folder(error)}

    def _answer(self, message: _Message) -> dict[str, Any]:
        if message.action == "list":
            return self._list()
        if message.action == "rank":
            return self._rank_more(self._images(), RANK_BATCH)
        if (image := self._images().get(message.image)) is None:
            raise AfsError("This image has been changed or removed since it was listed")
        if message.action == "open":
            self._current = message.image
            return self._open(image)
        if message.action == "propose":
            return {"polygons": _for_editor(polygons_from_mask(self._probability(_read(image))))}
        return self._change(image, message)

    def _images(self) -> dict[str, Path]:
        """The images by key. A key hashes the path and mtime, so a late save never applies to a replaced image."""
        paths = files_in(self.folder, PHOTO_SUFFIXES)
        return {_digest(repr((path, path.stat().st_mtime_ns)).encode()): path for path in paths}

    def _list(self) -> dict[str, Any]:
        """Every image, in `order`. The editor has the rest of a large folder ranked while the user works."""
        images = self._images()
        unranked = self._rank_more(images, FIRST_RANKED)["unranked"]
        return {
            "images": sorted((self._entry(*item) for item in images.items()), key=lambda entry: entry["order"]),
            "unranked": unranked,
            "proposes": self.propose is not None,
            "maxPoints": MAX_POINTS,
            "current": self._current,
        }

    def _rank_more(self, images: dict[str, Path], count: int) -> dict[str, Any]:
        """Rank up to `count` further images. Returns their entries, and how many are left."""
        unranked = [key for key in images if key not in self._uncertainty]
        unranked.sort(key=lambda key: label_path(images[key]).exists())
        for key in (batch := unranked[:count]):
            self._uncertainty[key] = self._rank(images[key])
        return {"images": [self._entry(key, images[key]) for key in batch], "unranked": len(unranked) - len(batch)}

    def _entry(self, key: str, image: Path) -> dict[str, Any]:
        """Its `order` puts the least certain first, then those that are done, then those whose label is invalid."""
        is_unread = key not in self._uncertainty and label_path(image).exists()  # checking a label decodes its image
        state = "unread" if is_unread else _state(image)
        order = 3 * _STATES.index(state) - self._uncertainty.get(key, 0)
        return {"key": key, "name": _text(image.name), "state": state, "order": order}

    def _rank(self, image: Path) -> float:
        try:
            return uncertainty(self._probability(_read(image))) if _state(image) == "todo" and self.propose else 0
        except AfsError:
            return -1  # last; opening it gives the cause

    def _probability(self, rgb: np.ndarray) -> np.ndarray:
        if self.propose is None:
            raise AfsError("No model was given to propose outlines")
        probability = np.asarray(self.propose(rgb), np.float32)
        if probability.shape != rgb.shape[:2]:
            raise AfsError(f"The model gave a map of shape {probability.shape} for an image of {rgb.shape[:2]}")
        return probability

    def _open(self, image: Path) -> dict[str, Any]:
        rgb = _read(image)
        height, width, _ = rgb.shape
        reply = {
            "picture": picture_url(rgb, SHOWN_SIZE),
            "width": width,
            "height": height,
            "revision": _revision(image),
        }
        try:
            label = _stored(image)
        except AfsError as error:
            return reply | {"polygons": [], "origin": "faulty", "notice": self._without_folder(error)}
        if label:
            unused = ", ".join(sorted({repr(shape["label"]) for shape in label.other["shapes"]}))
            notice = f"Kept in the file, but no part of the mask: {unused}" if unused else ""
            origin = "model" if label.model_labelled else "user"
            return reply | {"polygons": _for_editor(label.polygons), "origin": origin, "notice": notice}
        try:
            polygons = polygons_from_mask(self._probability(rgb)) if self.propose else []
            notice = ""
        except AfsError as error:
            polygons = []
            notice = self._without_folder(error)
        return reply | {"polygons": _for_editor(polygons), "origin": "model" if polygons else "none", "notice": notice}

    def _change(self, image: Path, message: _Message) -> dict[str, Any]:
        """Save a label, or remove one whose edits have all been undone. An invalid file is left unchanged."""
        label = _stored(image) or Label(image, *upright_size(image))
        if message.revision != _revision(image):
            return {"error": f"{_text(label.path.name)} has been changed elsewhere", "revision": _revision(image)}
        try:
            if message.action == "remove":
                label.path.unlink(missing_ok=True)
            else:
                label.polygons = [Polygon(p.kind, p.points, json.loads(p.original)) for p in message.polygons]
                label.model_labelled = message.model_labelled
                label.save()
        except (OSError, ValueError) as error:
            raise AfsError(f"{label.path}: not changed ({str(error).splitlines()[0]})") from error
        return {"revision": _revision(image)}

    def _without_folder(self, error: AfsError) -> str:
        return _text(str(error).replace(str(self.folder / "x")[:-1], "").replace(str(self.folder), "The folder"))


_STATES = ("todo", "unread", "done", "faulty")


def _state(image: Path) -> str:
    try:
        label = _stored(image)
    except AfsError:
        return "faulty"
    return "done" if label and not label.model_labelled else "todo"


def _stored(image: Path) -> Label | None:
    if not label_path(image).exists():
        return None
    label = Label.load(label_path(image))
    if not label.image.samefile(image):
        raise AfsError(f"{label.path}: imagePath: this label belongs to {label.image.name}; rename {image.name}")
    return label


def _revision(image: Path) -> str | None:
    try:
        return _digest(label_path(image).read_bytes())
    except OSError:
        return None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def _text(name: str) -> str:
    """A file name that JSON can carry, even if its bytes are not UTF-8."""
    return name.encode(errors="replace").decode()


def _read(image: Path) -> np.ndarray:
    return next(open_media(image).frames()).rgb()


def _for_editor(polygons: list[Polygon]) -> list[dict[str, Any]]:
    return [{"kind": p.kind, "points": p.points, "original": json.dumps(p.original)} for p in polygons]
