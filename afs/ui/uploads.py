"""Check uploads, and find the faces that a visitor can pick from."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import afs
from afs.errors import AfsError
from afs.media.reader import Media, open_media
from afs.ui.archives import unpack_model
from afs.ui.content_filter import ContentFilter
from afs.ui.policy import Policy
from afs.ui.project import Face, Footage, discard, new_file

END_SIZE = (480, 240)  # the most pixels of each of the two frames that show a trim


def inspect(path: Path, folder: Path, policy: Policy, content_filter: ContentFilter | None) -> Footage:
    """Check an uploaded clip or photo.

    Args:
        path: Where the upload is stored.
        folder: Where to put the pictures of its faces.
        policy: Gives the size limits.
        content_filter: The filter to apply, if any.

    Raises:
        AfsError: If the file is unreadable, over a limit, refused by the filter, or shows no face.
    """
    media = open_media(path, policy.media)
    if content_filter:
        content_filter.check(media)
    return Footage((path,), _faces(media, folder), duration=media.duration)


def inspect_model(path: Path, folder: Path) -> Footage:
    """Unpack the uploaded archive of a model into `folder`, and delete the archive."""
    unpacked = new_file(folder, path.name)
    try:
        model = unpack_model(path, unpacked)
    except AfsError:
        discard(unpacked)
        raise
    discard(path)
    face = Face(_save(Image.fromarray(model.source.crop(0)), folder, "face.jpg"), 0.0)
    return Footage((unpacked,), (face,), is_model=True)


def trim(footage: Footage, start: float | None, end: float | None, folder: Path) -> Footage:
    """`footage` from `start` to `end` seconds. If that part shows more people or fewer, nobody is picked."""
    if end is not None and (start or 0) >= end:
        raise AfsError("The start must come before the end")
    footage = replace(footage, start=start, end=end)
    media = footage.media()
    faces = _faces(media, folder)
    picked = footage.picked if len(faces) == len(footage.faces) else None
    return replace(footage, faces=faces, picked=picked, ends=_ends(media, folder))


def _faces(media: Media, folder: Path) -> tuple[Face, ...]:
    people = afs.find_people(media)
    return tuple(Face(_save(person.picture, folder, "face.jpg"), person.time, person.is_default) for person in people)


def _ends(media: Media, folder: Path) -> Path:
    *_, last = media.trimmed(max((media.duration or 0) - 2 / float(media.rate), 0)).frames()
    pictures = [Image.fromarray(frame.rgb()) for frame in (next(media.frames()), last)]
    for picture in pictures:
        picture.thumbnail(END_SIZE)
    return _save(Image.fromarray(np.hstack([np.asarray(picture) for picture in pictures])), folder, "trim.jpg")


def _save(picture: Image.Image, folder: Path, name: str) -> Path:
    picture.save(path := new_file(folder, name))
    return path
