"""Swap a clip or a photo: track, mask, draw, blend and mark, a few frames at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from afs.consent import require_consent
from afs.errors import AfsError
from afs.faces.find import make_finder
from afs.faces.likeness import PersonChooser
from afs.faces.track import steady, track
from afs.media.frame import Frame
from afs.media.reader import open_media
from afs.media.writer import MarkedWriter
from afs.swap.blend import Drawn, blend
from afs.swap.methods import METHODS, Method, trained_network
from afs.swap.shots import Batch, Shot, mask, shoot
from afs.swap.threads import ahead
from afs.training.extract import extract
from afs.training.model import Model
from afs.training.train import recogniser_for

KNOWN_FACES = 32  # of the trained target, to know them again by


@dataclass(frozen=True)
class Swapped:
    frames: int
    faces: int  # frames in which the target was found


def target_chooser(model: Model, face: int | None = None) -> PersonChooser:
    """Picks the trained target, or else whoever is the `face`th from the left."""
    chooser, known = PersonChooser(face, recogniser_for(model.settings)), model.target.spread(KNOWN_FACES)
    if face is None:
        for index, points in enumerate(known.points):
            chooser.learn(known.crop(index), points)
    return chooser


def shots_of(model: Model, frames: Iterable[Frame], chooser: PersonChooser) -> Iterator[Batch]:
    """The frames in batches, each with the chosen person's masked face where it shows."""
    return mask(ahead(shoot(steady(track(frames, make_finder(model.settings.finder), chooser)))), model.masker())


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
    progress: Callable[[int, int | None], object] | None = None,
) -> Swapped:
    """Put the model's source in place of its target. `progress` is told the frames done, and about how many in all."""
    record = require_consent(consent)
    media, name = open_media(path), method or model.settings.method
    network, chooser = trained_network(model, name), target_chooser(model, face)
    frames = faces = 0
    with MarkedWriter(out, media, record, overwrite=overwrite) as writer:
        target = model.target if face is None else extract([path], model.masker(), limit=KNOWN_FACES, face=face)
        stream = _draw(shots_of(model, media.frames(), chooser), METHODS[name](model, network, target))
        with closing(ahead(stream, depth=8)) as results:
            for frame, result in tqdm(results, "swapping", media.frame_count, unit=" frames", disable=quiet or None):
                if result:
                    frame.paste(result[0].box, blend(*result))
                writer.write(frame)
                frames, faces = frames + 1, faces + bool(result)
                if progress:
                    progress(frames, media.frame_count)
        if not faces:
            raise AfsError(f"{path}: {chooser.why_nobody()}")
    return Swapped(frames, faces)


def _draw(batches: Iterable[Batch], method: Method) -> Iterator[tuple[Frame, tuple[Shot, Drawn] | None]]:
    for batch in batches:
        shots = [shot for _, shot in batch if shot]
        drawn = iter(method(shots) if shots else [])
        for frame, shot in batch:
            yield frame, (shot, next(drawn)) if shot else None
