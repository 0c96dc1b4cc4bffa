"""Who is replaced: each model's target, found and tracked so that no face belongs to two models."""

from collections.abc import Iterator, Sequence
from itertools import tee

import numpy as np

from afs.faces.extract import extract
from afs.faces.faceset import FaceSet
from afs.faces.find import Finder, make_finder, same_place
from afs.faces.likeness import PersonChooser
from afs.faces.recognise import Recogniser
from afs.faces.track import smooth_landmarks, track
from afs.media.frame import Frame
from afs.media.reader import Media
from afs.model.folder import Model

KNOWN_FACES = 32  # reference faces by which a target is recognised

# A frame, and for each target their landmarks (468, 3) in pixels, or None where they are not found.
TrackedTargets = tuple[Frame, list[np.ndarray | None]]


def target_faces(model: Model, media: Media, face: int | None = None) -> FaceSet:
    """The faces of the person to replace: the model's trained target, or the `face`th from the left in `media`."""
    if face is None:
        return model.target
    finder = make_finder(model.settings.finder)
    recogniser = model.settings.load_recogniser()
    return extract(media, model.masker(), limit=KNOWN_FACES, face=face, finder=finder, recogniser=recogniser)


class TargetChooser(PersonChooser):
    """Picks the person in `target`, but never a face that is more like another member of `group`, which it joins."""

    def __init__(self, target: FaceSet, recogniser: Recogniser | None, group: "list[TargetChooser] | None" = None):
        super().__init__(recogniser=recogniser)
        self._group = [] if group is None else group
        self._group.append(self)
        known = target.spread(KNOWN_FACES)
        for index, points in enumerate(known.points):
            self.learn(known.crop(index), points)

    def is_sure(self, frame: Frame, points: np.ndarray) -> bool:
        return super().is_sure(frame, points) and self.is_nearest(frame, points)

    def choose(self, frame: Frame, faces: list[np.ndarray]) -> np.ndarray | None:
        self.most_faces = max(self.most_faces, len(faces))
        return super().choose(frame, [points for points in faces if self.is_nearest(frame, points)])

    def is_nearest(self, frame: Frame, points: np.ndarray) -> bool:
        """Whether the face at `points` is most like this member of the group. The first member wins a tie."""
        return len(self._group) == 1 or self is min(self._group, key=lambda member: member._distance(frame, points))


def track_targets(
    media: Media, finders: Sequence[Finder], choosers: Sequence[TargetChooser]
) -> Iterator[TrackedTargets]:
    """Read `media` once, and yield each frame with every chooser's smoothed landmarks. No face appears twice."""
    streams = _copies(media.frames(), len(choosers))
    tracks = [smooth_landmarks(track(*arguments)) for arguments in zip(streams, finders, choosers, strict=True)]
    for tracked in zip(*tracks, strict=True):
        frame = tracked[0].frame
        yield frame, _without_duplicates(frame, [target.points for target in tracked], choosers)


def _copies(frames: Iterator[Frame], count: int) -> list[Iterator[Frame]]:
    """`tee` keeps up to 57 items that were already read, so it is given boxes that their last reader empties."""
    boxes = ([frame] * count for frame in frames)
    return [(box.pop() for box in stream) for stream in tee(boxes, count)]


def _without_duplicates(
    frame: Frame, found: list[np.ndarray | None], choosers: Sequence[TargetChooser]
) -> list[np.ndarray | None]:
    """Two trackers can drift onto one face when people cross. The target that the face is most like keeps it."""
    for later, points in enumerate(found):
        for earlier, other in enumerate(found[:later]):
            if points is not None and other is not None and same_place(points, other):
                if not choosers[later].is_nearest(frame, points):
                    found[later] = None
                    break
                found[earlier] = None
    return found
