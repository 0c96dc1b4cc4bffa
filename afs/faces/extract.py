"""From clips and photos of one person to their aligned faces (section 4.1)."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from afs.errors import AfsError
from afs.faces.align import alignment, crop
from afs.faces.faceset import MASK_SIZE, FaceSet, encode
from afs.faces.find import Finder, MeshFinder
from afs.faces.footage import Footage
from afs.faces.landmarks import extent
from afs.faces.likeness import PersonChooser
from afs.faces.lineup import numbered_faces
from afs.faces.mesh import outline_mask
from afs.faces.recognise import Recogniser
from afs.faces.track import track
from afs.media.reader import Media, Person, media_files, open_media, person_inputs

BATCH = 8
# Aligned crops (B, 128, 128, 3) and their landmarks (B, 468, 3) -> visible-face probabilities (B, 128, 128).
Masker = Callable[[np.ndarray, np.ndarray], np.ndarray]


def outline_masker(crops: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The masks without AmazingSeg: each face's filled landmark outline."""
    return np.stack([outline_mask(face, MASK_SIZE) for face in points])


def extract(
    paths: Person,
    masker: Masker,
    *,
    limit: int = 240,
    face: int | None = None,
    finder: Finder | None = None,
    recogniser: Recogniser | None = None,
) -> FaceSet:
    """Find, align and mask one person's faces.

    Args:
        paths: Their clips and photos: files, folders, pictures in memory or opened `Media`.
        masker: Computes each face's mask.
        limit: The most faces to keep, spaced evenly over all the inputs.
        face: Which face to take, counted from 1 at the left. By default, the largest.
        finder: The detector and landmark network. By default, FaceMesh.
        recogniser: Tells people apart. Without one, shape and colour are compared.

    Raises:
        AfsError: If an input shows no face. Within a folder, such a file is skipped.
    """
    return collect(paths, masker, limit=limit, face=face, finder=finder, recogniser=recogniser).faces


def collect(
    paths: Person, masker: Masker, *, limit: int, face: int | None, finder: Finder | None, recogniser: Recogniser | None
) -> Footage:
    """As `extract`, but also gives the faces' sizes and the files that were left out."""
    inputs = person_inputs(paths)
    # Every input is checked before any work is done.
    opened = [(number, open_media(item)) for number, given in enumerate(inputs) for item in media_files(given)]
    step = math.ceil(sum(media.frame_count or limit for _, media in opened) / limit)
    finder = finder or MeshFinder()
    chooser = PersonChooser(face, recogniser)
    found = []
    left_out = {}
    for number, media in opened:
        faces = list(_faces(media, step, finder, chooser))
        in_folder = isinstance(given := inputs[number], Path) and given != media.path
        if not faces and (len(opened) == 1 or not in_folder):
            which = f" (item {number + 1} of {len(inputs)})" if media.in_memory and len(inputs) > 1 else ""
            raise AfsError(f"{media.path}{which}: {chooser.why_nobody()}")
        if not faces:
            left_out[media.path] = "no face found"
        found += faces
    if not found:
        raise AfsError(f"{inputs[0]}: no face found")
    jpegs, points, sizes = zip(*found, strict=True)
    unmasked = FaceSet(jpegs, np.stack(points), np.zeros(len(found))).spread(limit)
    return Footage(with_masks(unmasked, masker), np.array(sizes), left_out)


def with_masks(faces: FaceSet, masker: Masker) -> FaceSet:
    """A copy of `faces` with masks computed by `masker`."""
    crops = faces.crops(MASK_SIZE)
    masks = [masker(crops[i : i + BATCH], faces.points[i : i + BATCH]) for i in range(0, len(faces), BATCH)]
    return FaceSet(faces.jpegs, faces.points, (np.concatenate(masks) * 255).round().astype(np.uint8))


def _faces(
    media: Media, step: int, finder: Finder, chooser: PersonChooser
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    chooser.start_file()
    if not (media.is_photo or chooser.knows_them) and (people := numbered_faces(media, finder)):
        chooser.choose(people.frame, people.faces)  # the reference for tracking from the first frame
    for tracked in track(media.frames(step), finder, chooser):
        if tracked.points is not None:
            to_crop = alignment(tracked.points)
            image = crop(tracked.frame, to_crop, 512 if 1 / to_crop.scale > 320 else 256)
            yield encode(image), to_crop(tracked.points).astype(np.float32), extent(tracked.points)[1]
