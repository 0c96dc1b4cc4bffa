"""Each visitor's folder and state. Only their browser's token leads to them, and they never outlast the app."""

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
from afs.service.rules import Rules
from afs.service.turns import Job

if TYPE_CHECKING:
    from afs.annotate.session import AnnotationSession

TOKEN = re.compile(r"[0-9a-f]{32,64}")
MOST_VISITORS = 200
COMMAND_LINE_ADVICE = re.compile(
    r" \((on the command line|--[a-z])[^)]*\)"  # an aside
    r"|[;.] [^;.]* \(?(--[a-z]|`?afs [a-z]).*"  # a last clause that names an option or a command
)


@dataclass
class Upload:
    path: Path
    name: str  # the visitor's own, which is only ever shown
    kind: str = "clip"  # or "photo", or "model"
    faces: list[str] = field(default_factory=list)  # small pictures as data URLs, from left to right
    largest: int = 1
    rate: float = 25.0
    seen_at: float = 0.0  # the time of the frame that they are from


@dataclass
class Work:
    """One pair of people, and all that has been made of them."""

    folder: Path
    consent: bool
    target: Path
    suffix: str  # of results
    uploads: tuple[Upload, ...] = ()
    face: int | None = None  # whom to swap, if the model was trained elsewhere
    rate: float = 25.0  # the target's frames a second
    granted: float = 0.0  # seconds of training asked for so far
    method: str | None = None  # that of the result on show
    training: dict[str, Any] = field(default_factory=dict)
    comparison: dict[str, Any] | None = None
    comparison_folder: Path | None = None
    annotation: "AnnotationSession | None" = None
    shown: dict[str, tuple[Path, str]] = field(default_factory=dict)  # what the visitor may fetch, and its version

    @property
    def model(self) -> Path:
        return self.folder / "model"

    def show(self, **files: Path) -> None:
        self.shown = self.shown | {role: (path, secrets.token_hex(4)) for role, path in files.items()}

    def hide(self, *roles: str) -> None:
        self.shown = {role: file for role, file in self.shown.items() if role not in roles}


@dataclass
class Visitor:
    folder: Path
    rules: Rules
    seen: float = field(default_factory=time.time)
    uploads: dict[str, Upload] = field(default_factory=dict)
    names: dict[Path, str] = field(default_factory=dict)
    work: Work | None = None
    job: Job | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def busy(self) -> bool:
        return self.job is not None and not self.job.ended.is_set()

    def new_path(self) -> Path:
        return self.folder / secrets.token_hex(8)

    def replace(self, uploads: dict[str, Upload], work: Work | None) -> None:
        """Take these in place of the present ones, and delete the files that nothing needs any more."""
        with self.lock:
            before, self.uploads, self.work = self._held(), uploads, work
            for path in before - self._held():
                remove(path)

    def _held(self) -> set[Path]:
        paths = {upload.path for upload in self.uploads.values()}
        return paths | {self.work.folder, *(upload.path for upload in self.work.uploads)} if self.work else paths

    def erase(self) -> None:
        """An empty file takes the folder's name, so that a job or an upload still under way cannot write there."""
        if self.job:
            self.job.cancel()
        for _ in range(100):
            shutil.rmtree(self.folder, ignore_errors=True)
            with suppress(FileExistsError, IsADirectoryError, PermissionError):
                self.folder.write_bytes(b"")
                return
            time.sleep(0.1)  # Windows deletes no file that the job still has open


def plain(message: str, visitor: Visitor | None) -> str:
    """An error as a visitor should read it: with their own names for files, no paths and no command-line advice."""
    names = visitor.names if visitor else {}
    folders = "|".join(re.escape(str(folder)) for folder in (home().absolute(), DATA))
    message = COMMAND_LINE_ADVICE.sub("", message)
    return re.sub(rf"({folders})[^\s:,;)]*", lambda path: names.get(Path(path[0]), Path(path[0]).name), message)


def remove(path: Path) -> None:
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
        for left in parent.glob("*/"):  # by an app that crashed; one that is running holds its lock
            with suppress(Timeout):
                _clear(left, FileLock(left.with_suffix(".lock"), timeout=0).acquire().lock)
        self.root = parent / secrets.token_hex(8)
        self._claim = FileLock(self.root.with_suffix(".lock"), thread_local=False).acquire().lock
        self.root.mkdir()
        self._known: dict[str, Visitor] = {}
        self._lock = threading.Lock()

    def find(self, token: str) -> Visitor | None:
        if visitor := self._known.get(token):
            visitor.seen = time.time()
        return visitor

    def admit(self, token: str, rules: Rules) -> Visitor:
        if not TOKEN.fullmatch(token):
            raise AfsError("The page sent no visitor's token. Reload it")
        with self._lock:
            if not (visitor := self.find(token)):
                if len(self._known) >= MOST_VISITORS:
                    raise AfsError("The app has as many visitors as it can hold. Try again later")
                visitor = Visitor(self.root / secrets.token_hex(8), rules)
                visitor.folder.mkdir()
                self._known[token] = visitor
            visitor.rules = rules
            return visitor

    def erase(self, token: str) -> None:
        if visitor := self._known.pop(token, None):
            visitor.erase()

    def expire(self, now: float) -> None:
        """Erase those who have been away for too long. The wait starts when their job has ended."""
        for token, visitor in self._known.copy().items():
            if visitor.busy:
                visitor.seen = now
            elif now - visitor.seen > visitor.rules.keep_seconds:
                self.erase(token)

    def close(self) -> None:
        visitors = self._known.copy()
        for token in visitors:
            self.erase(token)
        for visitor in visitors.values():
            if visitor.job:
                visitor.job.ended.wait(10)
        _clear(self.root, self._claim)


def _clear(folder: Path, claim: Any) -> None:
    remove(folder)
    claim.release()
    remove(Path(claim.lock_file))
