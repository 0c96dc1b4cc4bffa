"""Each visitor's folder and state. They are reached only by the browser's token, and deleted when the app stops.

The folders lie in Gradio's file cache. So Gradio serves each file where it is, and makes no copy that could outlast it.
"""

import os
import re
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from afs.errors import AfsError
from afs.files import home, writing
from afs.ui.jobs import Job
from afs.ui.policy import LOCAL, Policy
from afs.ui.project import Footage, Project, discard, new_file, new_path, remove

TOKEN = re.compile(r"[0-9a-f]{32,64}")
MAX_VISITORS = 400
LOOSE_SECONDS = 600  # how long a file stays in the cache if no visitor has taken it


@dataclass(eq=False)
class Visitor:
    """One browser's files, current project and latest job."""

    folder: Path
    policy: Policy = LOCAL
    address: str = ""
    last_seen: float = field(default_factory=time.time)
    calls: int = 0  # that are being answered
    checking: set[Path] = field(default_factory=set)  # uploads that have not yet passed or failed
    footage: dict[str, Footage] = field(default_factory=dict)  # by role
    project: Project | None = None
    job: Job | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def busy(self) -> bool:
        """Whether a job is waiting or running."""
        return self.job is not None and not self.job.ended.is_set()

    @property
    def is_empty(self) -> bool:
        return not (self.footage or self.project)

    def require_footage(self, role: str) -> Footage:
        """The footage for `role`. Raises an `AfsError` if there is none."""
        if role not in self.footage:
            raise AfsError(f"Add a clip or photo as the {role} first")
        return self.footage[role]

    def swapped_project(self) -> Project:
        """The project. Raises an `AfsError` until it has a result and a model."""
        if not self.project or not self.project.is_ready:
            raise AfsError("Make a swap first, or take the sample")
        return self.project

    def replace(self, footage: dict[str, Footage], project: Project | None) -> None:
        """Set the footage and the project, and delete the files that neither needs any more."""
        with self.lock:
            before = self._needed_folders()
            self.footage = footage
            self.project = project
            for folder in before - self._needed_folders():
                remove(folder)

    def set_footage(self, role: str, footage: Footage | None) -> None:
        """Set or remove the footage for one role."""
        with self.lock:
            self.replace({key: each for key, each in (self.footage | {role: footage}).items() if each}, self.project)

    def _needed_folders(self) -> set[Path]:
        project = self.project
        used = [*self.footage.values(), *filter(None, [project.source, project.target] if project else [])]
        folders = {path.parent for footage in used for path in footage.paths()}
        return folders | {project.folder} if project else folders

    def erase(self) -> None:
        """Cancel the job and delete the folder. An empty file takes its name, so late writes there fail."""
        if self.job:
            self.job.cancel()
        self.footage = {}
        self.project = None
        for _ in range(100):
            shutil.rmtree(self.folder, ignore_errors=True)
            with suppress(FileExistsError, IsADirectoryError, PermissionError):
                self.folder.write_bytes(b"")
                return
            time.sleep(0.1)  # Windows cannot delete a file that the job still has open


class Visitors:
    """All of one running app's visitors, under a folder that only this account can open.

    Make it before any of the app's components, because it moves Gradio's cache to that folder.
    """

    def __init__(self) -> None:
        parent = home().resolve() / "visitors"
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for stale in parent.glob("*/"):  # left by an app that crashed; a running app holds its lock
            with suppress(Timeout):
                _clear(stale, FileLock(stale.with_suffix(".lock"), timeout=0).acquire().lock)
        self.root = new_path(parent)
        self._root_lock = FileLock(self.root.with_suffix(".lock"), thread_local=False).acquire().lock
        self.root.mkdir()
        os.environ["GRADIO_TEMP_DIR"] = str(self.root)
        self.lasting: set[Path] = set()  # the app's own folders in the cache, such as those of its examples
        self._known: dict[str, Visitor] = {}
        self._lock = threading.Lock()

    def find(self, token: str) -> Visitor | None:
        """The visitor with this token, or None. Finding one restarts their expiry time."""
        if visitor := self._known.get(token):
            visitor.last_seen = time.time()
        return visitor

    def at(self, address: str) -> list[Visitor]:
        """The visitors who came from one network address."""
        return [visitor for visitor in self._known.copy().values() if visitor.address == address]

    @contextmanager
    def visit(self, token: str, policy: Policy, address: str = "") -> Iterator[Visitor]:
        """Yield the visitor with this token. One who has no files afterwards, as after a refusal, keeps no place."""
        if not TOKEN.fullmatch(token):
            raise AfsError("The page sent no visitor's token. Reload it")
        with self._lock:
            if not (visitor := self.find(token)):
                if len(self._known) >= MAX_VISITORS:
                    raise AfsError("The app has as many visitors as it can hold. Try again later")
                if len(self.at(address)) >= policy.visitors:
                    raise AfsError("The app has as many visitors from your network as it can hold. Try again later")
                visitor = self._known[token] = Visitor(new_path(self.root), address=address)
            visitor.policy = policy
            visitor.calls += 1
        try:
            yield visitor
        finally:
            with self._lock:
                visitor.calls -= 1
                if visitor.is_empty and not visitor.calls and self._known.get(token) is visitor:
                    del self._known[token]
                    remove(visitor.folder)

    def take(self, visitor: Visitor, upload: str | Path) -> Path:
        """Move a file that Gradio received into the visitor's folder. An example or a result is copied instead."""
        upload = Path(upload)
        path = new_file(visitor.folder, upload.name)
        with writing(path):
            shutil.move(upload, path) if self._is_loose(upload.parent) else shutil.copyfile(upload, path)
        self.drop(upload)
        return path

    def drop(self, *uploads: str | Path) -> None:
        """Delete files that Gradio received and that nobody has taken."""
        discard(*(path for path in map(Path, uploads) if self._is_loose(path.parent)))

    def erase(self, token: str) -> None:
        """Forget the visitor with this token, and delete their files."""
        if visitor := self._known.pop(token, None):
            visitor.erase()

    def expire(self, now: float) -> None:
        """Erase the visitors who have been inactive too long at time `now`, and the files that nobody has taken."""
        for token, visitor in self._known.copy().items():
            if visitor.busy:
                visitor.last_seen = now
            elif now - visitor.last_seen > visitor.policy.keep_seconds:
                self.erase(token)
        for entry in self.root.glob("*"):
            with suppress(OSError):
                if self._is_loose(entry) and now - entry.stat().st_mtime > LOOSE_SECONDS:
                    remove(entry)

    def close(self) -> None:
        """Erase every visitor, wait briefly for their jobs, and delete the root folder."""
        visitors = self._known.copy()
        for token in visitors:
            self.erase(token)
        for visitor in visitors.values():
            if visitor.job:
                visitor.job.ended.wait(10)
        _clear(self.root, self._root_lock)

    def _is_loose(self, entry: Path) -> bool:
        owned = {visitor.folder for visitor in self._known.copy().values()}
        return entry.parent == self.root and entry not in owned | self.lasting


def _clear(folder: Path, lock: Any) -> None:
    remove(folder)
    lock.release()
    remove(Path(lock.lock_file))
