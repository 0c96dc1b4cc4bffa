"""Rewrites an original, which nothing has swapped, so that a browser can show it and no metadata goes along."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, dropwhile, takewhile
from pathlib import Path

from av import FFmpegError

from afs.errors import AfsError
from afs.files import atomic, writing
from afs.media.base import Media
from afs.media.encode import ClipEncoder, check_output, is_clip_name, write_still
from afs.media.frame import Frame


def write_plain(
    media: Media, path: Path, start: float | None = None, end: float | None = None, *, overwrite: bool = False
) -> None:
    """Write the frames from `start` up to `end` seconds as an .mp4 with sound, or the first as a .png or .jpg."""
    path, low, high = Path(path), start or 0.0, math.inf if end is None else end
    check_output(path, media, overwrite)
    frames = takewhile(lambda frame: frame.time < high, dropwhile(lambda frame: frame.time < low, media.frames()))
    first = next(frames, None)
    if first is None:
        raise AfsError(f"{media.path}: has no frames from {low:g} s to {'its end' if end is None else f'{end:g} s'}")
    with unmarked_writer(path, media, first.time if start else 0.0) as write:
        for frame in chain([first], frames if is_clip_name(path) else []):
            write(frame)


@contextmanager
def unmarked_writer(path: Path, like: Media, start: float = 0.0) -> Iterator[Callable[[Frame], None]]:
    """Yields the function that takes each frame. Whatever shows a swap goes through `MarkedWriter` instead."""
    if not is_clip_name(path):
        yield lambda frame: write_still(path, frame.rgb())
        return
    with (
        atomic(path) as draft,
        writing(path, FFmpegError),
        draft.open("w+b") as file,
        closing(ClipEncoder(file, like, start=start)) as encoder,
    ):
        yield lambda frame: encoder.write(frame.to_yuv(encoder.colour))
        encoder.finish()
