"""Another tool's result, matched to the original's frames by time and size, or refused with the reason."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from afs.consent import Consent
from afs.errors import AfsError
from afs.media.frame import Frame
from afs.media.reader import Media
from afs.media.writer import MarkedWriter
from afs.metrics.comparison import ORIGINAL

NAME = re.compile(r"[^\W\d_][\w .+()-]{0,39}")  # starts with a letter, so that no spreadsheet takes it for a formula
RESERVED = (ORIGINAL, "source", "no swap", "hidden reference")
SLACK_SECONDS = 0.2  # tools drop or add a frame or two at the end
SAME_SHAPE = 0.02  # difference in aspect ratio that rounding explains
SAME_SCENE = 0.6  # the least mean correlation of thumbnails; a swap of a face that fills the frame stays above it


def file_stem(name: str) -> str:
    """The file name, without its extension, of the added result called `name`."""
    return "added-" + re.sub(r"\W+", "-", name.casefold()).strip("-")


def check_names(added: Mapping[str, Path], methods: Iterable[str]) -> None:
    """Refuse a name in `added` that is malformed, or that clashes with another, a reserved name or one of `methods`."""
    taken = {file_stem(name) for name in (*RESERVED, *methods)}
    for name in added:
        if not NAME.fullmatch(name):
            raise AfsError(f"{name!r}: a name is a letter, then up to 39 letters, digits, spaces or any of . + ( ) - _")
        if file_stem(name) in taken:
            raise AfsError(f"{name}: this name, or one much like it, is taken in this comparison; choose another")
        taken.add(file_stem(name))


def check_fit(other: Media, original: Media) -> str | None:
    """Refuse `other` if it cannot be matched to `original`. Returns a note if only a part of it will be used."""
    if other.is_photo != original.is_photo:
        kinds = ("a clip", "a photo")
        raise AfsError(f"{other.path}: is {kinds[other.is_photo]}, but the original is {kinds[original.is_photo]}")
    if abs(other.width * original.height / (other.height * original.width) - 1) > SAME_SHAPE:
        raise AfsError(
            f"{other.path}: {other.width}×{other.height} is not the shape of the original's "
            f"{original.width}×{original.height}, so it was cropped, padded or turned; export the whole frame"
        )
    other_seconds = other.duration or 0
    seconds = original.duration or 0
    lengths = f"{other.path}: lasts {other_seconds:.2f} s and the original {seconds:.2f} s"
    if abs(other_seconds - seconds) <= max(SLACK_SECONDS, 1 / float(other.rate)):
        return None
    if abs((other.frame_count or 0) - (original.frame_count or 0)) <= 2:
        raise AfsError(
            f"{lengths} with the same frames, so its speed differs; export it at {float(original.rate):g} fps"
        )
    if other_seconds < seconds:
        raise AfsError(f"{lengths}; cut the original to the part that it shows")
    return f"only its first {seconds:.2f} s of {other_seconds:.2f} s are used."


def nearest(frames: Iterable[Frame], times: Sequence[float]) -> Iterator[Frame]:
    """The frame nearest to each of `times`. Both count from their own first frame."""
    stream = iter(frames)
    current = next(stream)
    following = next(stream, None)
    offset = current.time - times[0]
    for time in times:
        while following and (current.time + following.time) / 2 < time + offset:
            current = following
            following = next(stream, None)
        yield current


def write_matched(other: Media, original: Media, times: Sequence[float], out: Path, consent: Consent) -> None:
    """Write `other` with the original's size, frame times and sound, and with our marks."""
    size = (original.width, original.height)
    correlations = []
    interpolation = cv2.INTER_AREA if other.width > original.width else cv2.INTER_CUBIC
    with MarkedWriter(out, original, consent) as writer:
        for other_frame, frame in zip(nearest(other.frames(), times), original.frames(), strict=True):
            picture = cv2.resize(other_frame.rgb(), size, interpolation=interpolation)
            if (correlation := _correlation(picture, frame.rgb())) is not None:
                correlations.append(correlation)
            frame.paste((0, 0, *size), picture)  # the frame keeps its time and its colour tags
            writer.write(frame)
        if correlations and np.mean(correlations) < SAME_SCENE:
            raise AfsError(f"{other.path}: does not show the same scene as {original.path.name} at the same times")


def _correlation(picture: np.ndarray, original: np.ndarray) -> float | None:
    """The correlation of two thumbnails, or None if the original is blank."""
    a, b = (cv2.resize(x, (24, 24), interpolation=cv2.INTER_AREA).mean(2).ravel() for x in (picture, original))
    if b.std() < 2:
        return None
    return float(np.corrcoef(a, b)[0, 1]) if a.std() > 1e-6 else 0.0
