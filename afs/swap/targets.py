"""Who is replaced: each model's target, found and tracked so that no face belongs to two models."""

from collections.abc import Iterator, Sequence

from afs.faces.extract import extract
from afs.faces.faceset import FaceSet
from afs.faces.find import make_finder
from afs.faces.identity import REFERENCES, Identifier, KnownPerson
from afs.faces.track import TrackedFrame, track
from afs.media.reader import Media
from afs.model.folder import Model


def target_faces(model: Model, media: Media, face: int | None = None) -> FaceSet:
    """The faces of the person to replace: the model's trained target, or the person with that number in `media`."""
    if face is None:
        return model.target
    finder = make_finder(model.settings.finder)
    recogniser = model.settings.load_recogniser()
    return extract(media, model.masker(), limit=REFERENCES, face=face, finder=finder, recogniser=recogniser)


def track_targets(media: Media, model: Model, targets: Sequence[FaceSet]) -> Iterator[TrackedFrame]:
    """Yield each frame of `media` with the faces of each of `targets`, by the finder and recogniser of `model`."""
    people = [KnownPerson.of(target) for target in targets]
    identifier = Identifier(model.settings.load_recogniser())
    return track(media.frames(), make_finder(model.settings.finder), people, identifier)
