"""Check uploads, find the faces that a visitor can choose from, and pack and unpack models."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np

import afs
from afs.errors import AfsError
from afs.faces.align import alignment, crop, resize
from afs.faces.find import MeshFinder
from afs.faces.landmarks import extent
from afs.faces.lineup import numbered_faces
from afs.media.inline import picture_url
from afs.media.reader import open_media
from afs.model.settings import INDEX
from afs.ui.content_filter import ContentFilter
from afs.ui.policy import Policy
from afs.ui.visitors import Upload

THUMBNAIL = 160
MODEL_FILE = re.compile(rf"{re.escape(INDEX)}|(faces/)?[\w-]+\.safetensors")


def inspect(path: Path, name: str, policy: Policy, content_filter: ContentFilter | None) -> Upload:
    """Check an uploaded clip or photo, and make thumbnails of its faces.

    Args:
        path: Where the upload is stored.
        name: The visitor's name for the file.
        policy: Gives the size limits.
        content_filter: The filter to apply, if any.

    Raises:
        AfsError: If the file is unreadable, over a limit, refused by the filter, or shows no face.
    """
    media = open_media(path, policy.media)
    if content_filter:
        content_filter.check(media)
    if not (people := numbered_faces(media, MeshFinder())):
        raise AfsError(f"{path}: no face found. It should be well lit, and turned to the camera")
    pictures = [picture_url(crop(people.frame, alignment(points), THUMBNAIL)) for points in people.faces]
    largest = int(np.argmax([extent(points)[1] for points in people.faces])) + 1
    kind = "photo" if media.is_photo else "clip"
    return Upload(path, name, kind, pictures, largest, float(media.rate), people.frame.time)


def pack_model(folder: Path) -> bytes:
    """The model in `folder`, as the bytes of a ZIP archive."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in sorted(folder.rglob("*")):
            if MODEL_FILE.fullmatch(name := path.relative_to(folder).as_posix()):
                archive.write(path, name)
    return content.getvalue()


def unpack_model(path: Path, name: str, folder: Path) -> Upload:
    """Extract a model from the ZIP archive at `path` into `folder`, and return it as an upload called `name`.

    Only a model's own files are extracted. They may be at the archive's top level or in one folder.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            top = min((entry for entry in archive.namelist() if entry.split("/")[-1] == INDEX), key=len)[: -len(INDEX)]
            for entry in archive.infolist():
                if entry.filename.startswith(top) and MODEL_FILE.fullmatch(inside := entry.filename[len(top) :]):
                    entry.filename = inside
                    archive.extract(entry, folder)
    except (zipfile.BadZipFile, ValueError, RuntimeError, OSError) as error:
        raise AfsError(f"{path}: is damaged, or is not a model saved by afs") from error
    model = afs.load(folder)
    source = model.source
    _ = model.target  # fails now if it is unreadable
    return Upload(folder, name, "model", [picture_url(resize(source.crop(0), THUMBNAIL))])
