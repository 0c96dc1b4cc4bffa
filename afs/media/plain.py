"""Rewrites an original, which nothing has swapped, so that a browser can show it and no metadata goes along."""

import math
from contextlib import closing
from itertools import chain, dropwhile, takewhile
from pathlib import Path

from afs.errors import AfsError
from afs.files import atomic
from afs.media.base import Media
from afs.media.encode import ClipEncoder, check_output, is_clip_name, save_still, writing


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
    with atomic(path) as draft, writing(path):
        if not is_clip_name(path):
            save_still(draft, first.rgb())
            return
        with closing(ClipEncoder(draft, media, start=first.time if start else 0.0)) as encoder:
            for frame in chain([first], frames):
                encoder.write(frame.to_yuv(encoder.colour))
            encoder.finish()
