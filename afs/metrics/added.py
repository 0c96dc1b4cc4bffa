"""Another tool's result: its name, and its frames matched to the original's. Or the reason why it is refused."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2

from afs.consent import Consent
from afs.errors import AfsError
from afs.media.frame import Frame
from afs.media.reader import Media, MediaInput, open_media
from afs.media.writer import MarkedWriter
from afs.metrics.comparison import NO_SWAP, ORIGINAL
from afs.metrics.moments import find_moments

LONGEST_NAME = 40
PUNCTUATION = " .'’+()-_&/:#!"  # no separator of a CSV file, and no $ for Matplotlib to read as mathematics
RESERVED = (ORIGINAL, NO_SWAP, "source", "hidden reference", "measure", "unit")
SLACK_SECONDS = 0.2  # tools drop or add a frame or two at the end
SAME_SHAPE = 0.02  # difference in aspect ratio that rounding explains


def file_stem(name: str) -> str:
    """The file name, without its extension, of the added result called `name`."""
    return "added-" + "-".join("".join(c if _is_writing(c) else " " for c in name.casefold()).split())


def _is_writing(character: str) -> bool:
    """Whether it is a letter, an accent or a digit, in any script."""
    return unicodedata.category(character)[0] in "LMN"


def check_names(added: Iterable[str], methods: Iterable[str]) -> None:
    """Refuse a name in `added` that is malformed, or that clashes with another, a reserved name or one of `methods`."""
    taken = {file_stem(name) for name in (*RESERVED, *methods)}
    for name in added:
        if not _is_name(name):
            raise AfsError(
                f"{name!r}: a name starts with a letter or a digit, is not a number, and has up to {LONGEST_NAME} "
                f"letters, digits, spaces or any of {' '.join(PUNCTUATION.strip())}"
            )
        if file_stem(name) in taken:
            raise AfsError(f"{name}: this name, or one much like it, is taken in this comparison; choose another")
        taken.add(file_stem(name))


def _is_name(name: object) -> bool:
    """Whether `name` stays text in a spreadsheet: it is no formula, number or date."""
    return (
        isinstance(name, str)
        and 0 < len(name) <= LONGEST_NAME
        and name[0].isalnum()
        and all(_is_writing(character) or character in PUNCTUATION for character in name)
        and not re.fullmatch(r"[\d\W_]+([eE][+-]?\d+)?", name)
    )


def lasts_as_long(other: Media, original: Media) -> bool:
    """Whether the two have the same length, but for a frame or two."""
    return abs((other.duration or 0) - (original.duration or 0)) <= max(SLACK_SECONDS, 1 / float(other.rate))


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
    if lasts_as_long(other, original):
        return None
    if abs((other.frame_count or 0) - (original.frame_count or 0)) <= 2:
        raise AfsError(
            f"{lengths} with the same frames, so its speed differs; export it at {float(original.rate):g} fps"
        )
    if other_seconds < seconds:
        raise AfsError(f"{lengths}; cut the original to the part that it shows")
    return f"only its first {seconds:.2f} s of {other_seconds:.2f} s are used."


@dataclass(frozen=True)
class Added:
    """Another tool's result for `original`."""

    media: Media
    original: Media
    pairs: dict[int, int]  # a frame of the original -> the frame of the result that shows that moment
    count: int  # of the original's frames
    notes: list[str]

    def frames(self) -> Iterator[Frame]:
        """A frame for each of the original's, at its size. Where the result lacks a moment, the last one is held."""
        size = (self.original.width, self.original.height)
        interpolation = cv2.INTER_AREA if self.media.width > self.original.width else cv2.INTER_CUBIC
        stream = enumerate(self.media.frames())
        wanted = min(self.pairs.values())
        held = -1
        for index in range(self.count):
            wanted = self.pairs.get(index, wanted)
            while held < wanted:
                held, frame = next(stream)
            if (frame.width, frame.height) != size:
                frame = Frame.from_rgb(cv2.resize(frame.rgb(), size, interpolation=interpolation))
            yield frame

    def write(self, out: Path, consent: Consent) -> None:
        """Write it with the original's size, frame times and sound, and with our marks."""
        with MarkedWriter(out, self.original, consent) as writer:
            for theirs, frame in zip(self.frames(), self.original.frames(), strict=True):
                frame.paste((0, 0, frame.width, frame.height), theirs.rgb())  # it keeps its time and its colour tags
                writer.write(frame)


def match_added(file: MediaInput, original: MediaInput) -> Added:
    """Match another tool's result to the original frame by frame, or refuse it if it is not a swap of that footage."""
    other = open_media(file)
    original = open_media(original)
    notes = [note] if (note := check_fit(other, original)) else []
    moments = find_moments(other, original)
    if not moments.is_same_footage or not moments.pairs:
        likely = "photo" if original.is_photo else "take or another part of the clip, or too strongly compressed"
        raise AfsError(
            f"{other.path}: is not a swap of {original.path.name}, since the hair, body and background around the "
            f"face do not match. It may be another {likely}"
        )
    if len(moments.pairs) < moments.frames:
        rates = f" (it has {float(other.rate):.4g} fps, and the original {float(original.rate):.4g})"
        notes.append(
            f"it shows {len(moments.pairs)} of the original's {moments.frames} frames"
            f"{rates if other.rate < original.rate else ''}."
        )
    return Added(other, original, moments.pairs, moments.frames, notes)
