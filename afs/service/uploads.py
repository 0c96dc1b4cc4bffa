"""Checks an upload, and finds the faces that its visitor can choose from."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np

from afs.errors import AfsError
from afs.faces.align import alignment, crop, resize
from afs.faces.find import MeshFinder
from afs.faces.landmarks import extent
from afs.faces.lineup import line_up
from afs.media.inline import picture_url
from afs.media.reader import open_media
from afs.model.folder import Model
from afs.model.settings import INDEX
from afs.service.rules import Rules
from afs.service.screen import Screen
from afs.service.visitors import Upload

THUMBNAIL = 160
MODEL_FILE = re.compile(rf"{re.escape(INDEX)}|(faces/)?[\w-]+\.safetensors")


def inspect(path: Path, name: str, rules: Rules, screen: Screen | None) -> Upload:
    media = open_media(path, rules.media)
    if screen:
        screen.check(media)
    if not (people := line_up(media, MeshFinder())):
        raise AfsError(f"{path}: no face found. It should be well lit, and turned to the camera")
    pictures = [picture_url(crop(people.frame, alignment(points), THUMBNAIL)) for points in people.faces]
    largest = int(np.argmax([extent(points)[1] for points in people.faces])) + 1
    kind = "photo" if media.is_photo else "clip"
    return Upload(path, name, kind, pictures, largest, float(media.rate), people.frame.time)


def pack_model(folder: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in sorted(folder.rglob("*")):
            if MODEL_FILE.fullmatch(name := path.relative_to(folder).as_posix()):
                archive.write(path, name)
    return content.getvalue()


def unpack_model(path: Path, name: str, folder: Path) -> Upload:
    """Takes a model's own files from a ZIP, whether they are at its top or in a folder, and nothing else."""
    try:
        with zipfile.ZipFile(path) as archive:
            top = min((entry for entry in archive.namelist() if entry.split("/")[-1] == INDEX), key=len)[: -len(INDEX)]
            for entry in archive.infolist():
                if entry.filename.startswith(top) and MODEL_FILE.fullmatch(inside := entry.filename[len(top) :]):
                    entry.filename = inside
                    archive.extract(entry, folder)
    except (zipfile.BadZipFile, ValueError, RuntimeError, OSError) as error:
        raise AfsError(f"{path}: is damaged, or is not a model saved by afs") from error
    model = Model(folder)
    source, _ = model.source, model.target  # both must be readable
    return Upload(folder, name, "model", [picture_url(resize(source.crop(0), THUMBNAIL))])
