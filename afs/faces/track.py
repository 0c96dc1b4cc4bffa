"""Decides whose each followed face is.

A face is a person's if the recogniser says so. So is the rest of its track, before and after, as far as nothing
suggests a change of person. That keeps a face which turns away or is covered. In doubt, a face is left alone.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

import numpy as np

from afs.faces.find import Finder
from afs.faces.follow import Sighting, follow_faces
from afs.faces.identity import Identifier, KnownPerson, View
from afs.faces.smooth import WINDOW, smoothed
from afs.media.frame import Frame

FRONTAL = 25.0  # degrees; a face that is turned further is never ruled out by the recogniser


@dataclass(frozen=True)
class TrackedFace:
    sighting: Sighting
    smoothed: np.ndarray  # its landmarks without their jitter


@dataclass(frozen=True)
class TrackedFrame:
    frame: Frame
    faces: list[list[TrackedFace]]  # for each person, their faces, the surest first; a mirror shows a second one
    doubts: list[bool]  # for each person, whether a face that may be theirs was left alone
    cut: bool  # whether the frame starts a shot, or lies between two
    face_count: int  # of anybody


def track(
    frames: Iterable[Frame], finder: Finder, people: Sequence[KnownPerson], identifier: Identifier
) -> Iterator[TrackedFrame]:
    """Yield each frame with the faces of each of `people`. A face goes only to the person whom it is most like."""
    verdicts: dict[int, _Verdict] = {}
    for followed in follow_faces(frames, finder):
        verdicts = {
            sighting.track: verdicts.get(sighting.track) or _Verdict(people, identifier, sighting)
            for sighting in followed.sightings
        }
        for sighting in followed.sightings:
            verdicts[sighting.track].advance(sighting)
        faces = []
        doubts = []
        for number in range(len(people)):
            theirs = sorted((one for one in verdicts.values() if one.person == number), key=lambda one: -one.best)
            taken = theirs[:1] + [one for one in theirs[1:] if one.mirrors(theirs[0])]
            faces.append([one.face() for one in taken])
            suspected = not theirs and any(one.suspect == number for one in verdicts.values())
            doubts.append(suspected or len(taken) < len(theirs))
        yield TrackedFrame(followed.frame, faces, doubts, followed.cut or followed.dissolving, len(verdicts))


def may_be_another(sighting: Sighting, identifier: Identifier) -> bool:
    """Whether a cut or a dissolve may have put another person in the place of the previous frame's face."""
    if sighting.dissolving or not sighting.jumped_from:
        return sighting.dissolving
    similarity = identifier.similarity(sighting.jumped_from, sighting.view)
    if sighting.after_cut:
        return similarity < identifier.thresholds.same
    turn = np.linalg.norm(sighting.view.pose - sighting.jumped_from.pose)  # a hand or a fast turn also makes a jump
    return bool(similarity < identifier.needed(turn, identifier.thresholds.doubt))


@dataclass
class _Verdict:
    """Whose one track is, at its current sighting."""

    people: Sequence[KnownPerson]
    identifier: Identifier
    sighting: Sighting
    person: int | None = None
    best: float = 0.0  # the highest similarity that this rests on
    suspect: int | None = None  # whose it may be, while it is nobody's
    _owner: int | None = None  # whose it last was, unless it may have changed hands since
    _earlier: list[np.ndarray] = field(default_factory=list)  # the landmarks of the last frames, the nearest first

    def __post_init__(self) -> None:
        self._key = self.sighting.view

    def advance(self, sighting: Sighting) -> None:
        follows_on = sighting is not self.sighting and not sighting.jumped_from
        self._earlier = [self.sighting.points, *self._earlier][: len(WINDOW)] if follows_on else []
        self.sighting = sighting
        if sighting.is_key:
            self._key = sighting.view
        if sighting.is_key or self.person is None:
            self._decide()

    def face(self) -> TrackedFace:
        later = takewhile(lambda one: not one.jumped_from, islice(self.sighting.onwards(), 1, 1 + len(WINDOW)))
        return TrackedFace(self.sighting, smoothed(self.sighting.points, self._earlier, [one.points for one in later]))

    def mirrors(self, first: "_Verdict") -> bool:
        """Whether this face is the person's although `first` is theirs too. That takes more evidence."""
        return max(self.best, self.identifier.similarity(self._key, first._key)) >= self.identifier.thresholds.sure

    def _decide(self) -> None:
        thresholds = self.identifier.thresholds
        nearest, similarity = self._nearest(self._key)
        if may_be_another(self.sighting, self.identifier):
            self.person = self._owner = None
            self.best = 0.0
        if similarity >= thresholds.same:
            self._give(nearest, similarity)
        elif self.person is None or self._rules_out(self._key):
            self.person = None
            self._look_ahead()
        self.suspect = None
        if self.person is None:  # a false alarm costs little, so the bar is low, and lower in a pose that is new
            gap = min(np.linalg.norm(view.pose - self._key.pose) for view in self.people[nearest].views)
            needed = self.identifier.needed(gap, (thresholds.stranger + thresholds.doubt) / 2)
            self.suspect = nearest if similarity >= needed else self._owner

    def _look_ahead(self) -> None:
        """Take the verdict of the next sighting that is recognised. Past an unlike one, only if it confirms ours."""
        if self.sighting.dissolving:
            return
        ruled_out = self._rules_out(self._key)
        for later in (one for one in islice(self.sighting.onwards(), 1, None) if one.is_key):
            if may_be_another(later, self.identifier):
                return
            nearest, similarity = self._nearest(later.view)
            if similarity >= self.identifier.thresholds.same:
                if nearest == self._owner or not ruled_out:
                    self._give(nearest, similarity)
                return
            ruled_out |= self._rules_out(later.view)

    def _give(self, person: int, similarity: float) -> None:
        self.best = max(self.best, similarity) if person == self._owner else similarity
        self.person = self._owner = person

    def _nearest(self, view: View) -> tuple[int, float]:
        """The person whom a view is most like, and how like. The first person wins a tie."""
        enough = self.identifier.thresholds.sure if len(self.people) == 1 else 1.0
        similarities = [self.identifier.best_match(view, person.views, enough) for person in self.people]
        return int(np.argmax(similarities)), float(max(similarities))

    def _rules_out(self, view: View) -> bool:
        return np.abs(view.pose).max() < FRONTAL and self._nearest(view)[1] < self.identifier.thresholds.stranger


def why_nobody(face_count: int) -> str:
    """The message for a target who was not found in a file that shows up to `face_count` faces at once."""
    if not face_count:
        return "no face found"
    return "no face in it looks like the trained target; to swap a face anyway, give its number (--face 1)"
