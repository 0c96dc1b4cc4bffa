"""Take, check and trim a visitor's clips and photos."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import afs
from afs.errors import AfsError
from afs.ui.backend import Backend, Uploads
from afs.ui.project import Footage, discard
from afs.ui.visitors import Visitor

if TYPE_CHECKING:
    from afs.media.verify import Marks

END_SECONDS = 0.051  # a trim this near the end keeps the end: the page rounds a length to a tenth of a second


def receive(backend: Backend, visitor: Visitor, role: str, uploads: Uploads) -> None:
    """Check uploads and add them to the footage for `role`. A file that is refused does not hold back the others.

    Args:
        role: "source" or "target"; for Compare, "clips" for more of the target, or "added" for a tool's results.
            A new target replaces the old one.
    """
    paths = [backend.visitors.take(visitor, upload) for upload in uploads]
    refusals = []
    visitor.checking.update(paths)
    try:
        for path in paths:
            try:
                _add(backend, visitor, role, path)
            except AfsError as error:
                refusals.append(error)
    finally:
        visitor.checking.difference_update(paths)
    if refusals:
        more = f" ({len(refusals) - 1} more of the files were refused too)" if refusals[1:] else ""
        raise AfsError(f"{refusals[0]}{more}")


@contextmanager
def lent(backend: Backend, visitor: Visitor, **uploads: Uploads) -> Iterator[None]:
    """Make uploads the visitor's footage, by role, for the block alone. A project that it starts keeps them."""
    try:
        for role, files in uploads.items():
            receive(backend, visitor, role, files)
        yield
    finally:
        for role in uploads:
            visitor.set_footage(role, None)


def pick(visitor: Visitor, role: str, number: int) -> None:
    """Pick the face with this number, from 1, in the footage for `role`."""
    with visitor.lock:
        footage = visitor.require_footage(role)
        if not 1 <= number <= len(footage.faces):
            raise AfsError(f"{footage.files[0]}: face {number} was asked for, but it shows {len(footage.faces)}")
        visitor.set_footage(role, replace(footage, picked=number))


def trim(backend: Backend, visitor: Visitor, start: float | None, end: float | None) -> bool:
    """Use only the target's seconds from `start` to `end`. Returns whether that is a change."""
    footage = visitor.require_footage("target")
    start = start or None
    if end is not None and end >= (footage.duration or 0) - END_SECONDS:
        end = None
    if (start, end) == (footage.start, footage.end):
        return False
    from afs.ui import uploads

    with backend.checks:
        trimmed = uploads.trim(footage, start, end, visitor.folder)
    with visitor.lock:
        if visitor.require_footage("target").files == footage.files:  # and not replaced meanwhile
            visitor.set_footage("target", trimmed)
    return True


def marks(backend: Backend, visitor: Visitor, upload: str | Path) -> "Marks":
    """The marks found in an upload, which is then deleted."""
    with backend.borrowed(visitor, [upload]) as (path,):
        return afs.verify(path, visitor.policy.media)


def _add(backend: Backend, visitor: Visitor, role: str, path: Path) -> None:
    with ExitStack() as unless_kept:
        unless_kept.callback(discard, path)
        if role != "target" and role in visitor.footage and not visitor.footage[role].is_model:
            _check_total((*visitor.footage[role].files, path), visitor)
        new = _inspect(backend, visitor, role, path)
        unless_kept.callback(discard, *new.paths())
        with visitor.lock:
            old = visitor.footage.get(role)
            if old and role != "target" and not (old.is_model or new.is_model):
                discard(*(face.picture for face in new.faces))
                new = replace(old, files=old.files + new.files)
            visitor.set_footage(role, new)
        unless_kept.pop_all()


def _inspect(backend: Backend, visitor: Visitor, role: str, path: Path) -> Footage:
    backend.load()
    from afs.ui import uploads

    with backend.checks:
        if role != "source" or path.suffix.lower() != ".zip":
            return uploads.inspect(path, visitor.folder, visitor.policy, backend.content_filter)
        if visitor.policy.is_public:
            raise AfsError(f"{path}: an app that is open to others takes no uploaded models")
        return uploads.inspect_model(path, visitor.folder)


def _check_total(files: Sequence[Path], visitor: Visitor) -> None:
    policy = visitor.policy
    if len(files) > policy.files or sum(file.stat().st_size for file in files) > policy.media.file_bytes:
        limit = f"{policy.files} files and {policy.media.file_bytes / 1e6:,g} MB"
        raise AfsError(f"{files[-1]}: together with the others, it is over the limit of {limit}")
