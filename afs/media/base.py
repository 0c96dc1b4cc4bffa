"""What clips and photos have in common, and the limits on both."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from afs.errors import AfsError
from afs.media.frame import Frame

DEFAULT_RATE = Fraction(25)
FRAME_SIZES = {2560 * 1440: "2560×1440", 8192 * 4320: "8192×4320"}  # limits on a clip, as people know them
IN_MEMORY = Path("the picture in memory")  # what messages call a picture that has no file


@dataclass(frozen=True)
class Limits:
    """The largest input that is accepted. The defaults are generous; a public app passes tighter ones."""

    file_bytes: int = 50 * 10**9
    photo_pixels: int = 110_000_000  # a 108-megapixel phone
    clip_pixels: int = 8192 * 4320  # 8K
    seconds: float = 4 * 3600
    frames: int = 1_000_000


def check_pixels(path: Path, width: int, height: int, limit: int) -> None:
    """Refuse a picture that has more than `limit` pixels, or a side under 2."""
    if width * height > limit:
        size = FRAME_SIZES.get(limit, f"{limit / 1e6:.3g} megapixels")
        raise AfsError(f"{path}: {width}×{height} is over the limit of {size}")
    if min(width, height) < 2:
        raise AfsError(f"{path}: {width}×{height} is too small to be a picture")


class Media(ABC):
    """A clip or a photo that has been checked. It holds no open file. Sizes are those of its upright frames."""

    path: Path  # its file, and its name in messages; only a name if `in_memory`
    in_memory = False
    is_photo: bool
    width: int
    height: int
    rate: Fraction = DEFAULT_RATE
    duration: float | None = None  # seconds; None for a photo
    frame_count: int | None = 1
    left_out: tuple[str, ...] = ()  # the file's parts that a result lacks, such as "2 subtitle tracks"

    @property
    def notes(self) -> list[str]:
        """What to tell the user about a result's missing parts: one line, or none."""
        return [f"Left out of the result: {', '.join(self.left_out)}."] if self.left_out else []

    @abstractmethod
    def frames(self, step: int = 1) -> Iterator[Frame]:
        """Stream every `step`-th frame, from the first. Each call starts again."""

    @abstractmethod
    def trimmed(self, start: float | None = None, end: float | None = None) -> "Media":
        """The part of a clip whose frames have `start <= time < end`, with its sound.

        A frame that is held long past `start`, as in a screen recording, also belongs to the part.

        Args:
            start: Seconds, or None for the beginning. Above 0, the first frame kept gets time 0.
            end: Seconds, or None for the end.

        Raises:
            AfsError: If the times select no part of the clip, or a time is given for a photo.
        """
