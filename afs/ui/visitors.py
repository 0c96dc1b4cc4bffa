"""Each visitor's folder and state. They are reached only by the browser's token, and deleted when the app stops."""

import re
import secrets
import shutil
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from afs.errors import AfsError
from afs.files import DATA, home
from afs.ui.jobs import Job
from afs.ui.policy import Policy

if TYPE_CHECKING:
    from afs.annotate.session import AnnotationSession

TOKEN = re.compile(r"[0-9a-f]{32,64}")
MAX_VISITORS = 200
COMMAND_LINE_ADVICE = re.compile(
    r" \((on the command line|--[a-z])[^)]*\)"  # a parenthesis that names an option
    r"|[;.] [^;.]* \(?(--[a-z]|`?afs [a-z]).*"  # a last clause that names an option or a command
)


@dataclass
class Upload:
    """A file that a visitor uploaded and that passed the checks."""

    path: Path
    name: str  # the visitor's file name: displayed, never used as a path
    kind: str = "clip"  # or "photo", or "model"
    faces: list[str] = field(default_factory=list)  # thumbnails as data URLs, from left to right
    largest: int = 1  # the number of the largest face, from 1
    rate: float = 25.0
    faces_time: float = 0.0  # seconds: the frame that the thumbnails come from


@dataclass
class Project:
    """One source and target, with their model and results."""

    folder: Path
    consent: bool
    target: Path
    suffix: str  # of the result files
    uploads: tuple[Upload, ...] = ()
    face: int | None = None  # the number of the face to swap, for an uploaded model
    rate: float = 25.0  # the target's frame rate
    budget: float = 0.0  # seconds of training requested so far
    method: str | None = None  # the method that made the current result
    training: dict[str, Any] = field(default_factory=dict)
    comparison: dict[str, Any] | None = None
    comparison_folder: Path | None = None
    annotation: "AnnotationSession | None" = None
    shown: dict[str, tuple[Path, str]] = field(default_factory=dict)  # role -> (downloadable file, its version)

    @property
    def model(self) -> Path:
        """The model folder."""
        return self.folder / "model"

    def show(self, **files: Path) -> None:
        """Let the visitor fetch these files, each under its keyword as the role."""
        self.shown = self.shown | {role: (path, secrets.token_hex(4)) for role, path in files.items()}

    def hide(self, *roles: str) -> None:
        """Stop serving the files with these roles."""
        self.shown = {role: file for role, file in self.shown.items() if role not in roles}


@dataclass
class Visitor:
    """One browser's files, current project and latest job."""

    folder: Path
    policy: Policy
    last_seen: float = field(default_factory=time.time)
    uploads: dict[str, Upload] = field(default_factory=dict)
    names: dict[Path, str] = field(default_factory=dict)
    project: Project | None = None
    job: Job | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def busy(self) -> bool:
        """Whether a job is waiting or running."""
        return self.job is not None and not self.job.ended.is_set()

    def new_path(self) -> Path:
        """An unused path in the visitor's folder."""
        return self.folder / secrets.token_hex(8)

    def replace(self, uploads: dict[str, Upload], project: Project | None) -> None:
        """Set the uploads and the project, and delete the files that neither needs any more."""
        with self.lock:
            before = self._needed_paths()
            self.uploads = uploads
            self.project = project
            for path in before - self._needed_paths():
                remove(path)

    def _needed_paths(self) -> set[Path]:
        paths = {upload.path for upload in self.uploads.values()}
        return (
            paths | {self.project.folder, *(upload.path for upload in self.project.uploads)} if self.project else paths
        )

    def erase(self) -> None:
        """Cancel the job and delete the folder. An empty file takes its name, so late writes there fail."""
        if self.job:
            self.job.cancel()
        for _ in range(100):
            shutil.rmtree(self.folder, ignore_errors=True)
            with suppress(FileExistsError, IsADirectoryError, PermissionError):
                self.folder.write_bytes(b"")
                return
            time.sleep(0.1)  # Windows cannot delete a file that the job still has open


def for_visitor(message: str, visitor: Visitor | None) -> str:
    """An error message without server paths or command-line advice, and with the visitor's own file names."""
    names = visitor.names if visitor else {}
    folders = "|".join(re.escape(str(folder)) for folder in (home().absolute(), DATA))
    message = COMMAND_LINE_ADVICE.sub("", message)
    return re.sub(rf"({folders})[^\s:,;)]*", lambda path: names.get(Path(path[0]), Path(path[0]).name), message)


def remove(path: Path) -> None:
    """Delete a file or a folder, ignoring errors."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


class Visitors:
    """All of one running app's visitors, under a folder that only this account can open."""

    def __init__(self) -> None:
        parent = home().absolute() / "visitors"
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for stale in parent.glob("*/"):  # left by an app that crashed; a running app holds its lock
            with suppress(Timeout):
                _clear(stale, FileLock(stale.with_suffix(".lock"), timeout=0).acquire().lock)
        self.root = parent / secrets.token_hex(8)
        self._root_lock = FileLock(self.root.with_suffix(".lock"), thread_local=False).acquire().lock
        self.root.mkdir()
        self._known: dict[str, Visitor] = {}
        self._lock = threading.Lock()

    def find(self, token: str) -> Visitor | None:
        """The visitor with this token, or None. Finding one restarts their expiry time."""
        if visitor := self._known.get(token):
            visitor.last_seen = time.time()
        return visitor

    def admit(self, token: str, policy: Policy) -> Visitor:
        """The visitor with this token, created if new, and now under `policy`."""
        if not TOKEN.fullmatch(token):
            raise AfsError("The page sent no visitor's token. Reload it")
        with self._lock:
            if not (visitor := self.find(token)):
                if len(self._known) >= MAX_VISITORS:
                    raise AfsError("The app has as many visitors as it can hold. Try again later")
                visitor = Visitor(self.root / secrets.token_hex(8), policy)
                visitor.folder.mkdir()
                self._known[token] = visitor
            visitor.policy = policy
            return visitor

    def erase(self, token: str) -> None:
        """Forget the visitor with this token, and delete their files."""
        if visitor := self._known.pop(token, None):
            visitor.erase()

    def expire(self, now: float) -> None:
        """Erase the visitors who have been inactive too long at time `now`. A running job counts as activity."""
        for token, visitor in self._known.copy().items():
            if visitor.busy:
                visitor.last_seen = now
            elif now - visitor.last_seen > visitor.policy.keep_seconds:
                self.erase(token)

    def close(self) -> None:
        """Erase every visitor, wait briefly for their jobs, and delete the root folder."""
        visitors = self._known.copy()
        for token in visitors:
            self.erase(token)
        for visitor in visitors.values():
            if visitor.job:
                visitor.job.ended.wait(10)
        _clear(self.root, self._root_lock)


def _clear(folder: Path, lock: Any) -> None:
    remove(folder)
    lock.release()
    remove(Path(lock.lock_file))
