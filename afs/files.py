"""Where the product keeps things, and how it writes a file or a folder without ever leaving half of one."""

import os
import secrets
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from afs.errors import AfsError

DATA = Path(__file__).parent / "data"
DRAFT = ".draft"
ABANDONED = 10.0  # seconds after its last change


def home() -> Path:
    """The folder for everything that the product stores: `AFS_HOME`, or the user's data folder."""
    return Path(os.environ.get("AFS_HOME") or platformdirs.user_data_dir("afs", appauthor=False))


def own_model(name: str) -> Path | None:
    """The file called `name` in the user's `AFS_MODELS` folder, if it is there."""
    folder = os.environ.get("AFS_MODELS")
    return path if folder and (path := Path(folder) / name).is_file() else None


@contextmanager
def writing(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Turn a fault of the disk, or one of `faults`, into an error that names the output."""
    faults += (OSError,)
    try:
        yield
    except faults as error:
        raise AfsError(f"{path}: could not be written ({getattr(error, 'strerror', None) or error})") from error


def check_replaceable(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """The guard on every output file that a user names. `overwrite` lets it replace a file, but never an input."""
    with writing(path):
        if not path.exists():
            return
        if not path.is_file():
            raise AfsError(f"{path}: is {'a folder, ' if path.is_dir() else ''}not a file")
        if any(given.exists() and path.samefile(given) for given in inputs):
            raise AfsError(f"{path}: is the input, which is never overwritten; choose another name")
    if not overwrite:
        raise AfsError(f"{path}: already exists; choose another name, or pass --overwrite (overwrite=True in Python)")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden name to write to. It replaces `path` if the block succeeds, and is removed if not."""
    draft = path.with_name(f"{_draft_prefix(path)}{secrets.token_hex(6)}{path.suffix}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Delete what a process left behind if it was killed while writing `path`."""
    for draft in path.parent.glob(f"{_draft_prefix(path)}*"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > ABANDONED:
                draft.unlink()


def _draft_prefix(path: Path) -> str:
    return f"{DRAFT}-{zlib.crc32(os.fsencode(path.name)):08x}-"


def write_bytes(path: Path, content: bytes) -> None:
    """Create or replace `path` atomically."""
    with atomic(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Create or replace `path` atomically, in UTF-8."""
    write_bytes(path, text.encode())


def copy_file(original: Path, copy: Path) -> None:
    """Create or replace `copy` atomically."""
    with atomic(copy) as draft:
        shutil.copyfile(original, draft)


def is_unused(folder: Path) -> bool:
    """Whether the name is free, or is that of a folder with nothing in it but hidden files."""
    return not folder.exists() or (folder.is_dir() and all(entry.name[0] == "." for entry in folder.iterdir()))


@contextmanager
def new_folder(out: Path, index: str) -> Iterator[Path]:
    """Yield a hidden folder whose files move to `out` if the block succeeds. If not, `out` is left as it was.

    The file called `index` goes last, so a folder that has one is whole. What a killed process left is cleared away.
    """
    draft = out / DRAFT
    lock = FileLock(out / f"{DRAFT}.lock", timeout=0)
    with writing(out):
        if not is_unused(out):
            raise AfsError(f"{out}: already exists and is not an empty folder; name a new one")
        existed = out.exists()
        out.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout as error:
            raise AfsError(f"{out}: another afs command is working in this folder") from error
    try:
        with writing(out):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
        yield draft
        with writing(out):
            for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == index):
                entry.rename(out / entry.name)
    except AfsError as error:  # the user knows the folder only by its own name
        raise AfsError(str(error).replace(str(draft), str(out))) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink(missing_ok=True)
            if not existed:
                out.rmdir()  # which fails unless it is empty
