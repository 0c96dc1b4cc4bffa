"""From clips and photos of one person to their aligned faces (section 4.1)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from afs.errors import AfsError
from afs.faces.align import alignment, crop
from afs.faces.faceset import MASK_SIZE, FaceSet, encode, even_indices, stored_size
from afs.faces.find import Finder, MeshFinder
from afs.faces.follow import following_step
from afs.faces.footage import Footage
from afs.faces.identity import REFERENCES, Identifier, KnownPerson, View
from afs.faces.landmarks import extent
from afs.faces.lineup import everybody, numbered_faces
from afs.faces.majority import person_in_each
from afs.faces.mesh import outline_mask
from afs.faces.overlap import hidden_share
from afs.faces.recognise import Recogniser
from afs.faces.track import FRONTAL, track
from afs.media.frame import Frame
from afs.media.reader import Media, Person, media_files, open_media, person_inputs

NO_FACE = "no face found"
SOMEBODY_ELSE = "it seems to show somebody else"
FOLLOWED = 8  # the most frames that are followed for each face that is kept
TURNED = "the face is turned too far to recognise"
MOST_HIDDEN = 0.25  # of a face by another person's head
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
        face: The person's number in the first file, from 1. By default, the person whom most files show, and among
            those the largest face.
        finder: The detector and landmark network. By default, FaceMesh.
        recogniser: Tells people apart. By default, SFace or DINOv2-small.

    Raises:
        AfsError: If an input shows no face. Within a folder, such a file is skipped. So is any file that shows only
            other people.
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
    identifier = Identifier(recogniser)
    files = []
    for number, media in opened:
        files.append(_File(media, finder))
        in_folder = isinstance(given := inputs[number], Path) and given != media.path
        if not files[-1].views and (len(opened) == 1 or not in_folder):
            which = f" (item {number + 1} of {len(inputs)})" if media.in_memory and len(inputs) > 1 else ""
            raise AfsError(f"{media.path}{which}: {NO_FACE}")
    if not any(file.views for file in files):
        raise AfsError(f"{inputs[0]}: {NO_FACE}")

    chosen = _numbered(files, face, finder, identifier) if face else None
    theirs = person_in_each([file.largest_first() for file in files], identifier, chosen)
    known = [view for view in theirs if view]
    known = [known[index] for index in even_indices(len(known), REFERENCES)]
    found = []
    left_out = {}
    for file, view in zip(files, theirs, strict=True):
        if file.media.is_photo:
            faces = [file.stills[view]] if view else []
        else:
            person = KnownPerson([view, *known] if view else [*known])
            faces = list(_tracked_faces(file.media, step, finder, person, identifier))
            faces = faces or ([file.stills[view]] if view in file.stills else [])  # a glimpse between two steps
        if not faces:
            left_out[file.media.path] = file.why_left_out()
        found += faces
    if not found:
        raise AfsError(f"{inputs[0]}: face {face} shows too briefly; give more footage of them")
    unmasked = FaceSet([one.jpeg for one in found], np.stack([one.points for one in found]), np.zeros(len(found)))
    return Footage(with_masks(unmasked.spread(limit), masker), np.array([one.size for one in found]), left_out)


def with_masks(faces: FaceSet, masker: Masker) -> FaceSet:
    """A copy of `faces` with masks computed by `masker`."""
    crops = faces.crops(MASK_SIZE)
    masks = [masker(crops[i : i + BATCH], faces.points[i : i + BATCH]) for i in range(0, len(faces), BATCH)]
    return FaceSet(faces.jpegs, faces.points, (np.concatenate(masks) * 255).round().astype(np.uint8))


@dataclass(frozen=True)
class _Face:
    jpeg: np.ndarray
    points: np.ndarray  # in crop units
    size: float  # in pixels of the footage

    @classmethod
    def of(cls, frame: Frame, points: np.ndarray) -> "_Face":
        to_crop = alignment(points)
        image = crop(frame, to_crop, stored_size(1 / to_crop.scale))
        return cls(encode(image), to_crop(points).astype(np.float32), extent(points)[1])


class _File:
    """A clip or a photo, with the faces that it opens on, in the order of their numbers."""

    def __init__(self, media: Media, finder: Finder) -> None:
        self.media = media
        self.stills: dict[View, _Face] = {}
        if opening := numbered_faces(media, finder):
            self.stills = {View.of(opening.frame, face): _Face.of(opening.frame, face) for face in opening.faces}
        self.views = list(self.stills)

    def why_left_out(self) -> str:
        if not self.views:
            return NO_FACE
        return TURNED if all(abs(view.pose[0]) > FRONTAL for view in self.views) else SOMEBODY_ELSE

    def largest_first(self) -> list[View]:
        return sorted(self.views, key=lambda view: -self.stills[view].size if view in self.stills else 0)


def _numbered(files: list[_File], number: int, finder: Finder, identifier: Identifier) -> View:
    """The face with this number in the first file that has so many people."""
    for file in files:
        if 0 < len(file.views) < number:
            later = everybody(file.media, finder, identifier)[len(file.views) :]
            file.views += [person.views[0] for person in later]
        if len(file.views) >= number:
            return file.views[number - 1]
    most = max(files, key=lambda file: len(file.views))
    people = "1 person" if len(most.views) == 1 else f"{len(most.views)} people"
    raise AfsError(f"{most.media.path}: face {number} was asked for, but it shows only {people}")


def _tracked_faces(
    media: Media, step: int, finder: Finder, person: KnownPerson, identifier: Identifier
) -> Iterator[_Face]:
    """The person's face in every `step`th frame, unless it is mixed with another's. It learns them as it goes."""
    # Frames in between are followed too: that keeps a face which the recogniser alone would lose.
    fine = min(step, following_step(media, FOLLOWED * (media.frame_count or 1) // step or 1))
    for index, tracked in enumerate(track(media.frames(fine), finder, [person], identifier)):
        for sighting in (face.sighting for face in tracked.faces[0][:1]):
            if not sighting.dissolving and hidden_share(sighting.points, sighting.fronts) < MOST_HIDDEN:
                if sighting.is_key and not sighting.fronts:
                    person.learn(sighting.view)
                if index * fine % step < fine:
                    yield _Face.of(tracked.frame, sighting.points)
