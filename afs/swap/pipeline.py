"""Swap a clip or a photo: track, mask, draw, blend and mark, a few frames at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from afs.consent import require_consent
from afs.errors import AfsError
from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.extract import extract
from afs.faces.faceset import FaceSet
from afs.faces.find import make_finder
from afs.faces.likeness import PersonChooser
from afs.faces.track import steady, track
from afs.media.frame import Frame
from afs.media.reader import Media, open_media
from afs.media.writer import MarkedWriter, check_output
from afs.methods.interface import Drawer
from afs.methods.load import load_drawer
from afs.model.folder import Model
from afs.swap.batches import FrameBatch, align_in_batches, mask
from afs.swap.blend import blend
from afs.swap.threads import ahead

KNOWN_FACES = 32  # of the target, to know them again by


@dataclass(frozen=True)
class Swapped:
    frames: int
    faces: int  # frames in which the target was found


@dataclass(frozen=True)
class SwappedFrame:
    """One frame as it was, and as each method left it. The results have no marks yet."""

    index: int
    original: Frame
    face: AlignedFace | None
    results: dict[str, Frame]


def swap(
    model: Model,
    path: Path,
    out: Path,
    *,
    consent: bool,
    method: str | None = None,
    face: int | None = None,
    overwrite: bool = False,
    quiet: bool = True,
) -> Swapped:
    """Put the model's source in place of its target, or of whoever is the `face`th from the left."""
    require_consent(consent)
    media, outs = open_media(path), {method or model.settings.method: out}
    check_output(Path(out), media, overwrite)  # before `face` is looked for, which reads the whole clip
    with tqdm(None, "swapping", media.frame_count, unit=" frames", disable=quiet or None, delay=0.5) as bar:
        target = target_faces(model, media, face)
        return swap_by_each(model, media, target, outs, lambda _: bar.update(), consent=consent, overwrite=overwrite)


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
    """Write each method's result to its file in `outs`. The clip is read, tracked and masked once for them all."""
    record, chooser = require_consent(consent), target_chooser(model, target)
    drawers = {name: load_drawer(model, name, target) for name in outs}
    frames = faces = 0
    with ExitStack() as stack:
        writers = {n: stack.enter_context(MarkedWriter(o, media, record, overwrite=overwrite)) for n, o in outs.items()}
        tracked = steady(track(media.frames(), make_finder(model.settings.finder), chooser))
        batches = mask(ahead(align_in_batches(tracked)), model.masker())
        for original, face, drawn in stack.enter_context(closing(ahead(_draw(batches, drawers), depth=8))):
            results = {n: original.pasted(face.box, blend(face, drawn[n])) if face else original for n in outs}
            for name, result in results.items():
                writers[name].write(result)
            watch(SwappedFrame(frames, original, face, results))
            frames, faces = frames + 1, faces + bool(face)
        if not faces:
            raise AfsError(f"{media.path}: {chooser.why_nobody()}")
    return Swapped(frames, faces)


def target_faces(model: Model, media: Media, face: int | None = None) -> FaceSet:
    """The trained target's, or else some of whoever is the `face`th from the left in `media`."""
    if face is None:
        return model.target
    finder, recogniser = make_finder(model.settings.finder), model.settings.load_recogniser()
    return extract([media.path], model.masker(), limit=KNOWN_FACES, face=face, finder=finder, recogniser=recogniser)


def target_chooser(model: Model, target: FaceSet) -> PersonChooser:
    chooser, known = PersonChooser(recogniser=model.settings.load_recogniser()), target.spread(KNOWN_FACES)
    for index, points in enumerate(known.points):
        chooser.learn(known.crop(index), points)
    return chooser


def _draw(
    batches: Iterable[FrameBatch], drawers: dict[str, Drawer]
) -> Iterator[tuple[Frame, AlignedFace | None, dict[str, DrawnFace]]]:
    for batch in batches:
        found = [face for _, face in batch if face]
        drawn = {name: iter(draw(found)) for name, draw in drawers.items() if found}
        for frame, face in batch:
            yield frame, face, {name: next(results) for name, results in drawn.items() if face}
