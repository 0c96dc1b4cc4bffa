"""Examples in hard light and at an angle, for the segmenter's second stage.

No masks come with them. The first stage finds real hair and glasses well, but takes shadows for occluders too. So its
masks are trusted only where portrait_labels.py says that something is in front.
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from portrait_labels import CLEAR_LENSES, DARK_LENSES, HAIR_OR_HAT, UNTRACED, UNUSABLE
from segmenter_data import ROWS, dilate, hull
from split import london_people

from afs.faces.align import alignment, crop
from afs.faces.find import MeshFinder
from afs.faces.landmarks import AROUND_EYES
from afs.faces.mesh import fill, outline_mask
from afs.media.reader import open_media
from afs.segment.examples import Example, to_bytes
from afs.segment.inputs import SIZE
from afs.segment.rims import EYE_CORNERS, ridges, trace_rim
from afs.segment.segmenter import Segmenter

FEATURES = [52, 282, 263, 346, 411, 365, 152, 136, 187, 117, 33]  # from the brows to the chin, inside the cheeks


def glasses(image: np.ndarray, points: np.ndarray, hidden: np.ndarray, dark: bool) -> tuple[np.ndarray, np.ndarray]:
    """The pixels that are surely glasses, and those that are surely the face around them or behind clear lenses."""
    edges = cv2.morphologyEx(hidden, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    evidence = ridges(image) + (edges + hidden / 2 if dark else hidden)
    lenses = np.maximum(*(fill(trace_rim(evidence, points[eye, :2], 96), SIZE) for eye in EYE_CORNERS))
    inside = lenses > 0.5
    rims = cv2.morphologyEx(lenses, cv2.MORPH_GRADIENT, np.ones((2, 2)))
    rims = cv2.blur(rims, (2, 2), anchor=(0, 0)) > 0.55
    level = hull(points, [139, 368, 264, 197, 34])  # where the bridge and the arms are
    thin = hidden - cv2.morphologyEx(hidden, cv2.MORPH_OPEN, np.ones((7, 7))) > 0.6
    frames = rims | (hidden > 0.8) & dilate(rims, 2) | thin & dilate(level, 2) & ~inside
    skin = inside & (not dark) | (hidden < 0.3) & ~dilate(level, 3) & ~dilate(inside, 3 * dark)
    return frames | inside & dark, skin & ~dilate(frames, 2) & (outline_mask(points, SIZE) > 0.99)


def weakly_labelled(image: np.ndarray, points: np.ndarray, name: str, first_stage: Segmenter) -> Example:
    """An example whose doubtful pixels are left out of the loss."""
    outline = outline_mask(points, SIZE)
    inside = outline > 0.5
    hidden = (outline - first_stage.visible(image[None], points[None])[0]).clip(0)
    features = hull(points, FEATURES)
    suspect = dilate(hidden > 0.3, 1) & ~features
    uncertain = dilate(inside, 3) & (outline < 0.99)
    front = np.zeros_like(inside)
    if name in HAIR_OR_HAT:
        front = (hidden > 0.8) & ~dilate(features, 1) & (points[13, 1] > ROWS)
        uncertain |= suspect | dilate(front, 3) & (hidden > 0.1)
    else:
        uncertain |= suspect & dilate(~inside, 5)
    if name in CLEAR_LENSES | DARK_LENSES:
        band = dilate(hull(points, AROUND_EYES), 2)
        uncertain |= band
        front &= ~band
        if name not in UNTRACED:
            frames, behind = glasses(image, points, hidden, name in DARK_LENSES)
            front |= frames
            uncertain &= ~behind
    front &= name not in UNTRACED
    return Example(image, points, to_bytes(outline * ~front), to_bytes(~uncertain | front), name)


def photographed(paths: list[Path]) -> Iterator[tuple[np.ndarray, np.ndarray, str]]:
    """The crop, landmarks and name of the face in each photo."""
    finder = MeshFinder()
    for path in paths:
        frame = next(open_media(path).frames())
        for points in finder.find(frame, small=False)[:1]:
            to_crop = alignment(points)
            yield crop(frame, to_crop, SIZE), to_crop(points), path.stem.split("_")[0]


def london_views(data: Path, reserved: bool = False) -> list[Path]:
    folder = data / "photos/london_views"
    return [path for name in london_people(data, reserved) for path in sorted(folder.glob(f"{name}_*3quarter.jpg"))]


def wild_faces(data: Path) -> Iterator[tuple[np.ndarray, np.ndarray, str]]:
    return photographed(sorted((data / "photos/sfhq_t2i").glob("*.jpg")) + london_views(data))


def wild_examples(data: Path, first_stage: Segmenter) -> list[Example]:
    return [weakly_labelled(*face, first_stage) for face in wild_faces(data) if face[2] not in UNUSABLE]
