"""Writes an original in a form that a browser can show, without its metadata."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from av import FFmpegError

from afs.files import atomic, writing
from afs.media import manifest
from afs.media.base import Media
from afs.media.clip import Clip
from afs.media.container import open_container, picture_stream
from afs.media.encode import ClipEncoder, check_output, is_clip_name, write_still
from afs.media.frame import Frame
from afs.media.writer import MarkedWriter


def write_plain(
    media: Media, path: Path, start: float | None = None, end: float | None = None, *, overwrite: bool = False
) -> None:
    """Write the frames from `start` up to `end` seconds as an .mp4 with sound, or the first as a .png or .jpg."""
    path = Path(path)
    check_output(path, media, overwrite)
    if end is not None and end >= (media.duration or 0):
        end = None  # here, an `end` beyond the clip means its end
    part = media.trimmed(start, end)
    with unmarked_writer(path, part) as write:
        for frame in islice(part.frames(), None if is_clip_name(path) else 1):
            write(frame)


def plays_as_it_is(media: Media) -> bool:
    """Whether every browser can play the file of `media` itself, in step with its swap: a whole, ordinary H.264 MP4."""
    if not isinstance(media, Clip) or not is_clip_name(media.path) or media.start or media.end < math.inf:
        return False
    with open_container(media.path, media.limits) as container:
        picture = picture_stream(media.path, container).codec_context
        sounds = {sound.codec_context and sound.codec_context.name for sound in container.streams.audio}
        is_plain = (picture.name, picture.pix_fmt) == ("h264", "yuv420p") and sounds <= {"aac"}
        return is_plain and "mp4" in container.format.name and media.seekable and not (media.origin or media.left_out)


@contextmanager
def unmarked_writer(path: Path, like: Media) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that writes one frame. Only for originals: a swap goes through `MarkedWriter`.

    So does an original that is itself a swap, with the consent in its manifest.
    """
    if not like.in_memory and (consent := manifest.read(like.path).consent):
        with MarkedWriter(path, like, consent, overwrite=True) as writer:
            yield writer.write
        return
    if not is_clip_name(path):
        yield lambda frame: write_still(path, frame.rgb())
        return
    with (
        atomic(path) as draft,
        writing(path, FFmpegError),
        draft.open("w+b") as file,
        closing(ClipEncoder(file, like)) as encoder,
    ):
        yield lambda frame: encoder.write(frame.to_yuv(encoder.colour))
        encoder.finish()
