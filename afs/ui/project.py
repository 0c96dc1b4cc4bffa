"""What the app holds for one visitor: their footage, their model, and what has been made with it."""

import math
import secrets
import shutil
import statistics
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from afs.files import writing
from afs.media.reader import Media, open_media

if TYPE_CHECKING:
    from afs.annotate.session import AnnotationSession
    from afs.metrics.comparison import Comparison


def new_path(parent: Path) -> Path:
    """An unused name in `parent` that nobody can guess."""
    return parent / secrets.token_hex(16)


def new_file(parent: Path, name: str) -> Path:
    """A path for a file called `name`, alone in a new folder. So a link to it leads to no other file."""
    path = new_path(parent) / name
    with writing(path):
        path.parent.mkdir(parents=True)
    return path


def remove(path: Path) -> None:
    """Delete a file or a folder, ignoring errors."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


def discard(*files: Path | None) -> None:
    """Delete files that `new_file` named, with their folders."""
    for file in filter(None, files):
        remove(file.parent)


@dataclass(frozen=True)
class Face:
    """One of the people whom a visitor can pick."""

    picture: Path
    time: float  # the second at which they first show
    is_default: bool = True


@dataclass(frozen=True)
class Footage:
    """The checked uploads for one role. The faces and the times are those of the first file."""

    files: tuple[Path, ...]  # under the visitor's own names
    faces: tuple[Face, ...]
    picked: int | None = None  # the number of the face that the visitor picked, from 1
    duration: float | None = None  # None for a photo
    start: float | None = None
    end: float | None = None
    ends: Path | None = None  # a picture of the first and the last frame from `start` to `end`
    is_model: bool = False  # if so, the one file is a model's folder

    @property
    def number(self) -> int:
        """The number of the face that will be used."""
        return self.picked or 1 + [face.is_default for face in self.faces].index(True)

    def media(self) -> Media:
        """The first file, trimmed."""
        return open_media(self.files[0]).trimmed(self.start, self.end)

    def paths(self) -> set[Path]:
        """Every file that it needs."""
        return {*self.files, *(face.picture for face in self.faces), *filter(None, [self.ends])}


@dataclass(frozen=True)
class Swap:
    """A result, and the original in a form that browsers can show."""

    before: Path
    after: Path
    method: str
    version: int  # of the model that made it
    notes: tuple[str, ...] = ()  # where the target's own face may show
    excerpt: tuple[float, float] | None = None  # the seconds of the target that it covers, if not all
    is_first_look: bool = False
    mask: Path | None = None  # the original with the mask drawn on it, once the visitor has asked for that


@dataclass(frozen=True)
class Training:
    """How far the model's own method has come."""

    left: float = 0.0  # seconds
    step: int = 0
    history: tuple[dict[str, float], ...] = ()
    previews: tuple[Path, ...] = ()  # the newest last
    is_active: bool = False


@dataclass
class Compared:
    """A comparison, and the part of it that the page shows."""

    folder: Path  # holds `results` and every file that is shown
    results: Path  # as `afs compare` writes them
    details: "Comparison"
    version: int  # of the model that it measured
    files: dict[str, Path]  # a copy of each result that can be linked to, by its name
    sides: tuple[str, str]  # the names on the left and the right of the slider
    widths: list[int]  # of each clip
    statement: str  # of consent or of licences, as in its files
    clip: int = 0
    time: float = 0.0
    is_enlarged: bool = True
    stills: tuple[Path, ...] = ()  # the two sides at `time`

    @property
    def shown(self) -> dict[str, Path]:
        """The original and each result of the chosen clip, by name."""
        clip = self.details.clips[self.clip]
        names = clip.closeups if self.is_enlarged and clip.closeups else clip.files
        return {name: self.files[file] for name, file in names.items()}

    @property
    def last_time(self) -> float:
        """The time of the chosen clip's last frame, rounded down to a hundredth of a second. It is 0 for a photo."""
        times = self.details.clips[self.clip].times
        return math.floor(100 * (times[-1] - times[0])) / 100

    @property
    def face_position(self) -> float:
        """Where the face usually is in what is shown, as a percentage of the width."""
        clip = self.details.clips[self.clip]
        if self.is_enlarged and clip.closeups:
            return 50
        return 100 * statistics.median(view[0] for view in clip.views) / self.widths[self.clip]

    def downloads(self) -> list[str]:
        """The report, the tables, and every result."""
        tables = [name for name in self.files if name.endswith((".html", ".csv"))]
        results = [file for clip in self.details.clips for file in clip.results.values()]
        return [str(self.files[name]) for name in (*tables, *results)]


@dataclass
class Project:
    """One source and target, with their model and results."""

    folder: Path
    consent: bool
    method: str
    source: Footage | None = None  # None for the sample
    target: Footage | None = None
    budget: float = 0.0  # seconds of training requested so far
    version: int = 0  # rises whenever the model's own network or its segmenter changes
    notes: tuple[str, ...] = ()  # on the footage
    training: Training = field(default_factory=Training)
    swap: Swap | None = None
    shows_mask: bool = False
    archive: Path | None = None  # the model as a ZIP file, unless it is being trained
    ticked: list[str] | None = None  # the methods that were last chosen on Compare
    compared: Compared | None = None
    annotation: "AnnotationSession | None" = None
    tuning: tuple[Path, ...] = ()  # the masks before and after the last fine-tune
    exports: tuple[Path, ...] = ()  # of the labels
    model: Path = field(init=False)

    def __post_init__(self) -> None:
        self.model = new_path(self.folder)

    @property
    def is_sample(self) -> bool:
        return self.source is None

    @property
    def is_ready(self) -> bool:
        """Whether it has a result and a model. A first look comes before the model."""
        return bool(self.swap) and self.model.exists()

    @property
    def is_swapped(self) -> bool:
        """Whether the result is of the whole target, by the model as it is now."""
        return bool(self.swap and not self.swap.is_first_look and self.swap.version == self.version)

    def media(self) -> Media:
        """The clip or photo to swap."""
        assert self.target, "the sample's job sets it first"
        return self.target.media()
