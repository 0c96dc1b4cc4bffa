"""Swap a clip or a photo. Every result leaves this module marked; `_frames.py` joins the stages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from afs.consent import require_consent
from afs.faces.aligned import AlignedFace
from afs.faces.faceset import FaceSet
from afs.media.frame import Frame
from afs.media.reader import Media, MediaInput, open_media
from afs.media.writer import MarkedPicture, check_output
from afs.model.folder import Model
from afs.swap._frames import Plan, UnmarkedFrame, unmarked_frames, write_frames
from afs.swap.exposure import Exposure, describe
from afs.swap.targets import target_faces

OUTPUT = "result"  # the name of a pass's only output


@dataclass(frozen=True)
class Replacement:
    """One face to replace."""

    model: Model
    method: str | None = None  # by default, the model's own
    face: int | None = None  # the number from the left, counting from 1; by default, the trained target


@dataclass(frozen=True)
class Swapped:
    """How much of the input one model swapped."""

    frames: int
    faces: int  # frames in which the target was fully swapped
    exposures: tuple[Exposure, ...] = ()  # where they were seen, but not fully swapped
    file_notes: tuple[str, ...] = ()  # the input's `notes`, on its parts that the result lacks

    @property
    def notes(self) -> list[str]:
        """The exposures for the user to read: one line for each cause, with its times. Then the `file_notes`."""
        return [*describe(self.exposures), *self.file_notes]


@dataclass(frozen=True)
class SwappedFrame:
    """A frame that has just been swapped and written. It holds only the original's pixels."""

    index: int
    original: Frame
    faces: list[AlignedFace]  # the target's, with their masks; a mirror shows a second one

    @property
    def face(self) -> AlignedFace | None:
        """The largest of `faces`, if there is any."""
        return min(self.faces, key=lambda face: face.to_crop.scale, default=None)


def swap(
    model: Model,
    path: MediaInput,
    out: Path,
    *,
    consent: bool,
    method: str | None = None,
    face: int | None = None,
    overwrite: bool = False,
    quiet: bool = True,
) -> Swapped:
    """`swap_to_file` for one model. `path` is the clip or photo; `method` and `face` are as in `Replacement`."""
    require_consent(consent)
    replacement = Replacement(model, method, face)
    return swap_to_file([replacement], open_media(path), out, consent=consent, overwrite=overwrite, quiet=quiet)[0]


def swap_to_file(
    replacements: Sequence[Replacement],
    media: Media,
    out: Path,
    *,
    consent: bool,
    overwrite: bool = False,
    quiet: bool = True,
) -> list[Swapped]:
    """Replace one or more faces in one pass, and write a marked file.

    Args:
        replacements: One for each face.
        media: The clip or photo.
        out: An .mp4, or for a photo a .png or .jpg.
        consent: States that everyone shown is an adult who agreed.
        overwrite: Replace `out` if it exists.
        quiet: Show no progress bar.

    Returns:
        The counts of frames, for each replacement.

    Raises:
        AfsError: If one of the targets is changed in no frame. Nothing is written then.
    """
    record = require_consent(consent)
    check_output(Path(out), media, overwrite)  # first, because finding a numbered face reads the whole clip
    with tqdm(None, "swapping", media.frame_count, unit=" frames", disable=quiet or None, delay=0.5) as bar:
        last = write_frames(
            _plans(replacements, media), media, {OUTPUT: out}, lambda _: bar.update(), record, overwrite
        )
    return _counts(last)


def swap_photo(
    replacements: Sequence[Replacement], photo: Media, *, consent: bool
) -> tuple[MarkedPicture, list[Swapped]]:
    """As `swap_to_file` for a photo, but the marked result stays in memory."""
    record = require_consent(consent)
    (frame,) = unmarked_frames(_plans(replacements, photo), photo)
    return MarkedPicture(frame.results[OUTPUT].rgb(), record), _counts(frame)


def swap_by_each(
    model: Model,
    media: Media,
    target: FaceSet,
    outs: Mapping[str, Path],
    watch: Callable[[SwappedFrame], object],
    *,
    consent: bool,
    overwrite: bool = False,
) -> Swapped:
    """Swap one face by several methods. The clip is read, tracked and masked once for them all.

    Args:
        model: Supplies the source and the networks.
        media: The clip or photo.
        target: The person to replace, from `target_faces`.
        outs: The marked file to write for each method, by the method's name.
        watch: Called after each frame is written. To stop the swap, it may raise.
        consent: States that everyone shown is an adult who agreed.
        overwrite: Replace outputs that exist.

    Returns:
        The counts of frames.
    """
    record = require_consent(consent)
    plan = Plan(model, target, {method: method for method in outs})

    def report(frame: UnmarkedFrame) -> None:
        watch(SwappedFrame(frame.index, frame.original, frame.faces[0]))

    (swapped,) = _counts(write_frames([plan], media, outs, report, record, overwrite))
    return replace(swapped, file_notes=tuple(media.notes))


def _plans(replacements: Sequence[Replacement], media: Media) -> list[Plan]:
    return [
        Plan(one.model, target_faces(one.model, media, one.face), {OUTPUT: one.method or one.model.settings.method})
        for one in replacements
    ]


def _counts(last: UnmarkedFrame) -> list[Swapped]:
    return [Swapped(log.frames, log.swapped, tuple(log.exposures)) for log in last.logs]
