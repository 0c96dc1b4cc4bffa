"""The result of a swap: marked pixels that show themselves in a notebook and can be saved."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from afs.api.checks import PathLike, as_path
from afs.api.folders import PrivateFolder
from afs.errors import AfsError
from afs.files import copy_file, remove_drafts
from afs.media.encode import check_output, is_clip_name
from afs.media.inline import data_url
from afs.media.reader import Media, open_media
from afs.media.writer import MarkedPicture
from afs.swap.exposure import describe
from afs.swap.pipeline import Swapped

if TYPE_CHECKING:
    from afs.api.model import SwapModel

INLINE_BYTES = 30 * 10**6  # a larger clip is not embedded in a notebook


def output_path(path: PathLike, original: Media, overwrite: bool) -> Path:
    """`path` as a Path, if the swap of `original` may be written there."""
    out = as_path("the output", path)
    check_output(out, original, overwrite)
    if is_clip_name(out) == original.is_photo:
        wanted = "a photo, so name it .png or .jpg" if original.is_photo else "a clip, so name it .mp4"
        raise AfsError(f"{out}: the result is {wanted}")
    return out


class Result(ABC):
    """A swapped clip or photo. Everything that it shows or returns has the label and the watermark.

    Attributes:
        models: The models that made it.
        is_photo: False for a clip.
        frame_count: The number of frames; 1 for a photo.
        swapped_counts: For each model, the number of frames in which its target was fully swapped.
        exposures: Where a target was seen but not fully swapped, so that their own face may show; in order of time.
        notes: The same for the user to read: one line for each cause, with its times. A last line names any parts
            of the file that were left out, such as subtitles.
    """

    def __init__(self, models: "Sequence[SwapModel]", original: Media, counts: Sequence[Swapped]) -> None:
        self.models = tuple(models)
        self.is_photo = original.is_photo
        self.frame_count = counts[0].frames
        self.swapped_counts = tuple(count.faces for count in counts)
        exposures = (exposure for count in counts for exposure in count.exposures)
        self.exposures = tuple(sorted(exposures, key=lambda exposure: exposure.start))
        self.notes = [*describe(self.exposures), *original.notes]
        self._original = original

    @property
    def model(self) -> "SwapModel":
        """The model that made it; the first, if there were several."""
        return self.models[0]

    @abstractmethod
    def frames(self) -> Iterator[np.ndarray]:
        """Yield each frame as a new uint8 RGB array (H, W, 3)."""

    @property
    def image(self) -> Image.Image:
        """The photo, or the clip's first frame, as a PIL image. Only `save` adds the manifest to a file."""
        return Image.fromarray(next(self.frames()))

    def save(self, path: PathLike, *, overwrite: bool = False) -> Path:
        """Write a file with the label, the watermark and the manifest.

        Args:
            path: An .mp4 for a clip; a .png or .jpg for a photo.
            overwrite: Replace the file if it exists. The swap's input is never replaced.

        Returns:
            The file's path.
        """
        out = output_path(path, self._original, overwrite)
        self._write(out, overwrite)
        return out

    @abstractmethod
    def _write(self, out: Path, overwrite: bool) -> None: ...

    def __str__(self) -> str:
        subject = "the face was" if len(self.models) == 1 else "the faces were"
        counts = " and ".join(map(str, self.swapped_counts))
        return f"{subject} {'fully ' if self.exposures else ''}swapped in {counts} of {self.frame_count} frames"

    def __repr__(self) -> str:
        return f"<afs.Result: {self}>"


class PhotoResult(Result):
    """A swapped photo, held in memory."""

    def __init__(
        self, models: "Sequence[SwapModel]", original: Media, picture: MarkedPicture, counts: Sequence[Swapped]
    ) -> None:
        super().__init__(models, original, counts)
        self._picture = picture

    def frames(self) -> Iterator[np.ndarray]:
        yield self._picture.rgb()

    def _write(self, out: Path, overwrite: bool) -> None:
        self._picture.save(out, overwrite)

    def _repr_png_(self) -> bytes:
        return self._picture.encoded(".png")


class ClipResult(Result):
    """A swapped clip, held in the marked `file`. If that is in a private `folder`, it is removed with the result."""

    def __init__(
        self,
        models: "Sequence[SwapModel]",
        original: Media,
        counts: Sequence[Swapped],
        file: Path,
        folder: PrivateFolder | None,
    ) -> None:
        super().__init__(models, original, counts)
        self._file = file.absolute()
        self._folder = folder
        self._version = self._file_version()

    def frames(self) -> Iterator[np.ndarray]:
        for frame in open_media(self._unchanged_file()).frames():
            yield frame.rgb()

    def _write(self, out: Path, overwrite: bool) -> None:
        file = self._unchanged_file()
        if not (out.exists() and out.samefile(file)):
            remove_drafts(out)
            copy_file(file, out)

    def _repr_html_(self) -> str:
        file = self._unchanged_file()
        if (size := file.stat().st_size) > INLINE_BYTES:
            return f"<p>The clip is too large to show here ({size / 1e6:.0f} MB): {self}. Save it to watch it.</p>"
        source = data_url(file.read_bytes(), "video/mp4")
        return f'<video controls playsinline style="max-width: 100%" src="{source}"></video><p>In this clip {self}.</p>'

    def _file_version(self) -> tuple[int, int]:
        status = self._file.stat()
        return status.st_size, status.st_mtime_ns

    def _unchanged_file(self) -> Path:
        if not self._file.is_file() or self._file_version() != self._version:
            raise AfsError(f"{self._file}: has been moved or changed since the swap wrote it")
        return self._file
