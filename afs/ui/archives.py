"""ZIP archives of models and labels."""

import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import afs
from afs.errors import AfsError
from afs.files import atomic
from afs.model.settings import INDEX
from afs.ui.guard import require_room

MODEL_FILE = re.compile(rf"{re.escape(INDEX)}|(faces/)?[\w-]+\.safetensors")
MAX_ENTRIES = 1000
# Weights and JPEGs hardly compress, so an honest archive unpacks to far less than this.
GROWTH = 5
EXTRA_BYTES = 50 * 10**6
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, RuntimeError, OSError)


def pack(folder: Path, files: Iterable[Path], out: Path) -> Path:
    """Write `files` to the archive `out`, under their names within `folder`."""
    with atomic(out) as draft, zipfile.ZipFile(draft, "w") as archive:
        for path in sorted(files):
            archive.write(path, path.relative_to(folder))
    return out


def pack_model(folder: Path, out: Path) -> Path:
    """Write the model in `folder` to the archive `out`."""
    files = (path for path in folder.rglob("*") if MODEL_FILE.fullmatch(path.relative_to(folder).as_posix()))
    return pack(folder, files, out)


@contextmanager
def opened(path: Path, holds: str) -> Iterator[zipfile.ZipFile]:
    """Yield an uploaded archive that is safe to unpack. `holds` says in messages what it should hold."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())  # zipfile reads no more than is stated
            if len(archive.infolist()) > MAX_ENTRIES:
                raise AfsError(f"{path}: has more than the limit of {MAX_ENTRIES:,} files")
            if size > GROWTH * path.stat().st_size + EXTRA_BYTES:
                raise AfsError(f"{path}: would unpack to {size / 1e6:,.0f} MB, which is too much for {holds}")
            require_room(path.parent, size)
            yield archive
    except DAMAGE as error:
        raise AfsError(f"{path}: is damaged, or is not {holds}") from error


def extract(archive: zipfile.ZipFile, name: str, out: Path) -> None:
    """Write the entry `name` to the file `out`."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(name) as entry, out.open("wb") as file:
        shutil.copyfileobj(entry, file)


def unpack_model(path: Path, folder: Path) -> "afs.SwapModel":
    """Extract a model's own files into `folder`, and open it. They may be at the archive's top or in one folder."""
    with opened(path, "a model saved by afs") as archive:
        top = min((name for name in archive.namelist() if name.split("/")[-1] == INDEX), key=len).removesuffix(INDEX)
        for name in archive.namelist():
            if name.startswith(top) and MODEL_FILE.fullmatch(inside := name.removeprefix(top)):
                extract(archive, name, folder / inside)
    try:
        model = afs.load(folder)
        if model.settings.is_base or len(model.people) != 2:
            raise AfsError("it does not hold one source and one target")
        model.progress()
    except AfsError as error:
        cause = str(error).rpartition(f"{folder}")[2].lstrip("/\\: ")
        raise AfsError(f"{path}: is not a model that can swap ({cause})") from error
    return model
