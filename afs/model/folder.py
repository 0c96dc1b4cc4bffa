"""The model folder: JSON and safetensors, never a pickle or code.

model.json                format, method, settings, consent
faces/N.safetensors       each person's aligned faces; in a pair, 0 is the source and 1 the target
METHOD.safetensors        a checkpoint for each method that has been trained
base-METHOD.safetensors   the user's own base model for that method, if one was given
segmenter.safetensors     AmazingSeg, if it was adapted to this pair
lock                      held by the one process that may write
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from afs.errors import AfsError, excerpt
from afs.faces.extract import Masker, outline_masker
from afs.faces.faceset import FaceSet
from afs.files import writing
from afs.model import migrate
from afs.model.checkpoint import Progress, read_checkpoint
from afs.model.settings import Settings, read_settings
from afs.parts import BUILT_IN, Parts
from afs.segment.segmenter import Segmenter


class Model:
    """An opened model folder. Opening it changes nothing on disk.

    Args:
        folder: A folder made by `afs train` or `create_pair`, in any format.
        parts: The custom blocks and losses that it was trained with, if any. The folder holds only their names.

    Attributes:
        notes: What is wrong with the footage, in a line each. Only a model that has just been made has any.
        left_out: Likewise, the files that gave it no face. The folder holds no file names.
    """

    def __init__(self, folder: Path, parts: Parts = BUILT_IN) -> None:
        self.folder = Path(folder)
        self.parts = parts
        self.notes: list[str] = []
        self.left_out: list[Path] = []
        self.settings, self._format = read_settings(self.folder)

    @staticmethod
    def write(folder: Path, settings: Settings, people: Sequence[FaceSet], parts: Parts = BUILT_IN) -> "Model":
        """Save faces and settings, and open the result. The index goes last, so a folder that has one is whole."""
        for number, faces in enumerate(people):
            faces.save(folder / "faces" / f"{number}.safetensors")
        settings.save(folder)
        return Model(folder, parts)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the folder's only writer, or fail at once. A folder in an earlier format is upgraded first."""
        lock = FileLock(self.folder / "lock", timeout=0)
        with writing(self.folder):
            try:
                lock.acquire()
            except Timeout as error:
                raise AfsError(f"{self.folder}: another afs command is training in this folder") from error
        try:
            self.settings, self._format = read_settings(self.folder)  # the last writer may have changed them
            if self._format == 1:
                with writing(self.folder):
                    migrate.rename_files(self.folder, self.settings.preset.method)
                self.settings.save(self.folder)
                self._format = self.settings.format
            yield
        finally:
            lock.release()

    @cached_property
    def people(self) -> list[FaceSet]:
        return [FaceSet.load(self.folder / "faces" / f"{n}.safetensors") for n in range(self.settings.people)]

    @property
    def source(self) -> FaceSet:
        return self.people[0]

    @property
    def target(self) -> FaceSet:
        if self.settings.is_base:
            raise AfsError(f"{self.folder}: a base model swaps nobody; train a pair from it with --base")
        return self.people[1]

    def checkpoint(self, name: str) -> Path:
        """The path of the checkpoint of the method `name`, whether or not it exists."""
        file = f"{name}.safetensors"
        if self._format == 1 and read_settings(self.folder)[1] == 1:  # another process may have upgraded the folder
            return migrate.locate(self.folder, file, self.settings.preset.method)
        return self.folder / file

    def base_checkpoint(self, method: str) -> Path:
        """The path of the user's own base weights for `method`, whether or not it exists."""
        return self.checkpoint(f"base-{method}")

    def progress(self, method: str | None = None) -> Progress | None:
        """How far `method`, or else the model's own, has been trained. None if it has no checkpoint."""
        path = self.checkpoint(method or self.settings.method)
        return read_checkpoint(path, None)[1] if path.exists() else None

    def parts_for(self, method: str, training: bool = False) -> Parts:
        """The parts to build `method` from, checked against the recorded names. Only `training` needs the losses."""
        if method not in self.settings.preset.generators:
            return BUILT_IN
        self.check_parts(self.parts, losses=training)
        return self.parts

    def check_parts(self, parts: Parts, losses: bool) -> None:
        """Raise an `AfsError` unless the blocks of `parts`, and with `losses` its losses, have the recorded names."""
        recorded = self.settings.parts if losses else self.settings.parts.blocks
        given = parts.names() if losses else parts.names().blocks
        if given != recorded:
            raise AfsError(
                f"{self.folder}: was made with {excerpt(str(recorded), 300)}, but is opened with {given}. "
                "Open it from Python with the same parts: afs.load(folder, parts=afs.Parts(...))"
            )

    def segmenter(self) -> Segmenter:
        """AmazingSeg, with this pair's adapted weights if there are any."""
        own = self.checkpoint("segmenter")
        return Segmenter(own if own.exists() else None)

    def masker(self) -> Masker:
        """The function that masks faces as the model's training faces were masked."""
        return self.segmenter().visible if self.settings.preset.segmenter else outline_masker
