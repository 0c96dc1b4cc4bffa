"""Where a model, a clip or a comparison is kept until the user saves it."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path

from afs.files import new_folder, writing


class PrivateFolder:
    """A temporary folder that only this user can read. It is removed with this object, or when Python exits."""

    def __init__(self) -> None:
        with writing(Path(tempfile.gettempdir())):
            self.path = Path(tempfile.mkdtemp(prefix="afs-"))
        weakref.finalize(self, _remove, self.path, os.getpid())

    def __deepcopy__(self, memo: object) -> "PrivateFolder":
        return self  # a copy of the owner uses the same files, so it must keep them too


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # not from a forked child
        shutil.rmtree(path, ignore_errors=True)


def copy_folder(folder: Path, out: Path, index: str) -> Path:
    """Copy `folder` to the new or empty folder `out`, completely or not at all. The file `index` goes last."""
    with new_folder(out, index) as draft, writing(out):
        shutil.copytree(folder, draft, ignore=shutil.ignore_patterns(".*", "lock"), dirs_exist_ok=True)
    return out
