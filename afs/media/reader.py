"""Opens clips, photos and pictures in memory. A file's kind is detected from its contents, not from its name."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import overload

import numpy as np
from PIL import Image

from afs.errors import AfsError
from afs.media.base import Limits, Media
from afs.media.clip import Clip
from afs.media.photo import PhotoInMemory, open_photo

__all__ = [
    "CLIP_SUFFIXES",
    "PHOTO_SUFFIXES",
    "Limits",
    "Media",
    "MediaInput",
    "Person",
    "files_by_person",
    "media_files",
    "open_media",
    "person_inputs",
]

PHOTO_SUFFIXES = (".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
CLIP_SUFFIXES = (
    *(".3gp", ".avi", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
)
DEFAULT_LIMITS = Limits()

type MediaInput = str | Path | Image.Image | np.ndarray | Media  # an array is uint8 RGB, (H, W, 3)
type Person = MediaInput | Sequence[MediaInput]  # here a path may also be a folder


def open_media(path: MediaInput, limits: Limits = DEFAULT_LIMITS) -> Media:
    """Check a clip or a photo and describe it.

    Args:
        path: A file, a PIL image, or a uint8 RGB array (H, W, 3). A `Media` is already checked, and is returned as is.
        limits: The largest input that is accepted.

    Raises:
        AfsError: With one line that names the input and the cause.
    """
    given = _checked(path)
    if isinstance(given, Path):
        return _open_file(given, limits)
    return given if isinstance(given, Media) else PhotoInMemory(given, limits)


def person_inputs(person: Person) -> list[MediaInput]:
    """One person's inputs as a list that is never empty. Each `str` becomes a `Path`; a folder stays one item."""
    inputs = _listed(person)
    if not inputs:
        raise AfsError("the list of clips and photos is empty; give at least one")
    return inputs


def _listed(person: Person) -> list[MediaInput]:
    return [_checked(item) for item in (person if isinstance(person, list | tuple) else [person])]


def _checked(given: object) -> Path | Image.Image | np.ndarray | Media:
    if isinstance(given, Image.Image | np.ndarray | Media):
        return given
    if not isinstance(given, str | os.PathLike):
        raise AfsError(f"a clip or photo must be a path, a PIL image or a uint8 RGB array, not {type(given).__name__}")
    if given == "" or "\0" in str(given):  # Path("") would mean the current folder
        raise AfsError(f"{given!r}: is not a file name")
    return Path(given)


def _open_file(path: Path, limits: Limits) -> Media:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise AfsError(f"{path}: is {'a folder, ' if path.is_dir() else ''}not a file")
        if status.st_size == 0:
            raise AfsError(f"{path}: the file is empty")
        if status.st_size > limits.file_bytes:
            size = status.st_size / 1e6
            limit = limits.file_bytes / 1e6
            raise AfsError(f"{path}: {size:,.1f} MB is over the limit of {limit:,g} MB")
        return open_photo(path, limits) or Clip(path, limits)
    except OSError as error:
        raise AfsError(f"{path}: could not be read ({error.strerror or error})") from error


@overload
def media_files(paths: Sequence[Path]) -> list[Path]: ...
@overload
def media_files(paths: Person) -> Sequence[MediaInput]: ...
def media_files(paths: Person) -> Sequence[MediaInput]:
    """The given inputs, with each folder replaced by the clips and photos at any depth in it, in order of name."""
    files: list[MediaInput] = []
    for path in _listed(paths):
        # Path.is_dir raises on some bad names, which `open_media` reports better.
        if not isinstance(path, Path) or not os.path.isdir(path):  # noqa: PTH112
            files.append(path)
            continue
        found = sorted(
            file
            for file in path.rglob("*")
            if file.suffix.lower() in PHOTO_SUFFIXES + CLIP_SUFFIXES
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
            and file.is_file()
        )
        if not found:
            raise AfsError(f"{path}: the folder holds no clips or photos")
        files += found
    return files


def files_by_person(folder: Path) -> list[Path]:
    """A folder of people: each subfolder with clips or photos in it is one person, and so is each loose file."""
    if not folder.is_dir():
        raise AfsError(f"{folder}: must be a folder, with a file or a subfolder for each person")
    return list(dict.fromkeys(folder / path.relative_to(folder).parts[0] for path in media_files([folder])))
