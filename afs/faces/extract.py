"""From clips and photos of one person to their aligned faces (section 4.1)."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from afs.errors import AfsError
from afs.faces.align import alignment, crop
from afs.faces.faceset import MASK_SIZE, FaceSet, encode
from afs.faces.find import Finder, MeshFinder
from afs.faces.likeness import PersonChooser
from afs.faces.lineup import line_up
from afs.faces.mesh import outline_mask
from afs.faces.recognise import Recogniser
from afs.faces.track import track
from afs.media.reader import Media, media_files, open_media

BATCH = 8
# Aligned crops (B, 128, 128, 3) and their points -> how surely each pixel is uncovered face.
Masker = Callable[[np.ndarray, np.ndarray], np.ndarray]


def outline_masker(crops: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Without AmazingSeg, all that the landmarks enclose counts as face."""
    return np.stack([outline_mask(face, MASK_SIZE) for face in points])


def extract(
    paths: Sequence[Path],
    masker: Masker,
    *,
    limit: int = 240,
    face: int | None = None,
    finder: Finder | None = None,
    recogniser: Recogniser | None = None,
) -> FaceSet:
    """At most `limit` faces, evenly from all the files. `face` counts from 1 at the left; by default, the largest."""
    files = [open_media(path) for path in media_files(paths)]  # every file is checked before any work is done
    total = sum(media.frame_count or limit for media in files)
    finder, chooser = finder or MeshFinder(), PersonChooser(face, recogniser)
    found = []
    for media in files:
        faces = list(_faces(media, math.ceil(total / limit), finder, chooser))
        if not faces and (len(files) == 1 or media.path in paths):  # in a folder, a picture with no face is passed over
            raise AfsError(f"{media.path}: {chooser.why_nobody()}")
        found += faces
    if not found:
        raise AfsError(f"{paths[0]}: no face found")
    jpegs, points = zip(*found, strict=True)
    unmasked = FaceSet(jpegs, np.stack(points), np.zeros(len(found))).spread(limit)
    return with_masks(unmasked, masker)


def with_masks(faces: FaceSet, masker: Masker) -> FaceSet:
    crops = faces.crops(MASK_SIZE)
    masks = [masker(crops[i : i + BATCH], faces.points[i : i + BATCH]) for i in range(0, len(faces), BATCH)]
    return FaceSet(faces.jpegs, faces.points, (np.concatenate(masks) * 255).round().astype(np.uint8))


def _faces(media: Media, step: int, finder: Finder, chooser: PersonChooser) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    chooser.start_file()
    if not (media.is_photo or chooser.knows_them) and (people := line_up(media, finder)):
        chooser.choose(people.frame, people.faces)  # it then knows them when the clip is followed from its start
    for sighting in track(media.frames(step), finder, chooser):
        if sighting.points is not None:
            to_crop = alignment(sighting.points)
            image = crop(sighting.frame, to_crop, 512 if 1 / to_crop.scale > 320 else 256)
            yield encode(image), to_crop(sighting.points).astype(np.float32)
