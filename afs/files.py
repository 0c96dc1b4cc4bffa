"""Where the product keeps things, and how it writes a file without ever leaving half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from afs.errors import AfsError

DATA = Path(__file__).parent / "data"


def home() -> Path:
    """The folder for everything that the product stores: `AFS_HOME`, or the user's data folder."""
    return Path(os.environ.get("AFS_HOME") or platformdirs.user_data_dir("afs", appauthor=False))


def own_model(name: str) -> Path | None:
    """The file called `name` in the user's `AFS_MODELS` folder, if it is there."""
    folder = os.environ.get("AFS_MODELS")
    return path if folder and (path := Path(folder) / name).is_file() else None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden name to write to. It replaces `path` if the block succeeds, and is removed if not."""
    draft = path.with_name(f".draft-{secrets.token_hex(6)}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise AfsError(f"{path}: could not be written ({error.strerror or error})") from error


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")
