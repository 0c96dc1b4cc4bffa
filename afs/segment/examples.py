"""The segmenter's training and test examples: aligned faces with ground-truth masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from afs.annotate.labels import Label
from afs.errors import AfsError
from afs.faces.align import alignment, crop, crop_image
from afs.faces.find import Finder, MeshFinder
from afs.faces.mesh import outline_mask
from afs.media.frame import Frame
from afs.media.reader import open_media
from afs.segment.inputs import SIZE, landmark_channels

CHEEKS_AND_NOSE = [50, 101, 118, 205, 280, 330, 347, 425, 5, 195, 197, 9]


@dataclass(frozen=True, eq=False)
class Example:
    crop: np.ndarray  # uint8 (SIZE, SIZE, 3)
    points: np.ndarray  # (468, 3) in crop units
    truth: np.ndarray  # uint8 (SIZE, SIZE): 255 on visible face
    known: np.ndarray  # uint8 (SIZE, SIZE): 0 where the label is uncertain; the loss and metrics ignore those pixels
    group: str = ""  # cross-validation never splits a group

    @cached_property
    def cues(self) -> np.ndarray:
        return landmark_channels(self.points)

    @cached_property
    def skin(self) -> np.ndarray:
        """The skin's median RGB, at the visible landmarks of the cheeks and nose."""
        x, y = (self.points[CHEEKS_AND_NOSE, :2] * SIZE).clip(0, SIZE - 1).astype(int).T
        colours = cv2.blur(self.crop, (5, 5))[y, x]
        clear = self.truth[y, x] > 127
        return np.median(colours[clear] if clear.any() else colours, axis=0)


def to_bytes(mask: np.ndarray) -> np.ndarray:
    """A mask of booleans or probabilities as uint8, 0 to 255."""
    return mask * np.uint8(255) if mask.dtype == bool else (mask * 255.0 + 0.5).astype(np.uint8)


def labelled_examples(labels: Sequence[Label]) -> tuple[list[Example], list[str]]:
    """An example for each labelled face, and an error message for each label that gave none.

    A label with only occluders means the landmarks' outline minus those. Images are grouped by their names up to the
    last "_", so that `anna_001.png` and `anna_002.png` count as one person.
    """
    finder = MeshFinder()
    examples = []
    errors = []
    for label in labels:
        try:
            examples += _faces_of(label, finder)
        except AfsError as error:
            errors.append(str(error))
    return examples, errors


def _faces_of(label: Label, finder: Finder) -> list[Example]:
    frame = next(open_media(label.image).frames())
    if (frame.width, frame.height) != (label.width, label.height):
        raise AfsError(f"{label.path}: it was drawn on an image of another size")
    if not label.polygons:
        raise AfsError(f"{label.path}: it has no polygons")
    face = to_bytes(label.area("face"))
    occluder = to_bytes(label.area("occluder"))

    def labelled(faces: list[np.ndarray]) -> list[Example]:
        return [example for points in faces if (example := _example(label, frame, points, face, occluder))]

    examples = labelled(finder.find(frame, small=False))
    if not examples or len(examples) != sum(polygon.kind == "face" for polygon in label.polygons):
        examples = labelled(finder.find(frame))  # the slow search for tiny faces
    if not examples and face.any():  # the landmark network tolerates more occlusion than the detector
        left, top, width, height = cv2.boundingRect(face)
        box = np.tile([[left, top, 0.0], [left + width, top + height, 0.0]], (234, 1))
        box[[33, 263], 1] = top  # level eyes
        examples = labelled([points] if (points := finder.follow(frame, box)) is not None else [])
    if not examples:
        raise AfsError(f"{label.image}: no face was found under its polygons")
    return examples


def _example(label: Label, frame: Frame, points: np.ndarray, face: np.ndarray, occluder: np.ndarray) -> Example | None:
    """The example at `points`, or None if the label's masks do not overlap that face."""
    to_crop = alignment(points)
    outline = to_bytes(outline_mask(to_crop(points), SIZE))
    area = crop_image(face, to_crop, SIZE) if face.any() else outline
    hidden = crop_image(occluder, to_crop, SIZE)
    if np.minimum(area if face.any() else hidden, outline).sum() <= 0.02 * outline.sum():
        return None
    truth = cv2.subtract(np.minimum(area, outline), hidden)
    known = np.full_like(area, 255)
    return Example(crop(frame, to_crop, SIZE), to_crop(points), truth, known, _group(label.image))


def _group(image: Path) -> str:
    return image.stem.rpartition("_")[0] or image.stem
