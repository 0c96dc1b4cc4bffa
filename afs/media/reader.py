"""Opens the clips and photos that people bring. A file's kind is told from its contents, not from its name."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from afs.errors import AfsError
from afs.media.base import Limits, Media
from afs.media.clip import Clip
from afs.media.photo import open_photo

__all__ = ["CLIP_SUFFIXES", "PHOTO_SUFFIXES", "Limits", "Media", "files_by_person", "media_files", "open_media"]

PHOTO_SUFFIXES = (".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
CLIP_SUFFIXES = (
    *(".3gp", ".avi", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
)
DEFAULT_LIMITS = Limits()


def open_media(path: Path, limits: Limits = DEFAULT_LIMITS) -> Media:
    """Check a clip or a photo and describe it, or raise an error that names the file and the cause."""
    path = Path(path)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise AfsError(f"{path}: is {'a folder, ' if path.is_dir() else ''}not a file")
        if status.st_size == 0:
            raise AfsError(f"{path}: the file is empty")
        if status.st_size > limits.file_bytes:
            size, limit = status.st_size / 1e6, limits.file_bytes / 1e6
            raise AfsError(f"{path}: {size:,.1f} MB is over the limit of {limit:,g} MB")
        return open_photo(path, limits) or Clip(path, limits)
    except OSError as error:
        raise AfsError(f"{path}: could not be read ({error.strerror or error})") from error


def media_files(paths: Sequence[Path]) -> list[Path]:
    """The given files, with each folder replaced by the clips and photos at any depth in it, in order of name."""
    files = []
    for path in map(Path, paths):
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on some names; open_media says why)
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
