"""Numbers the people in a clip or a photo, for `--face N` and for the app."""

import math
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from afs.faces.find import Finder, same_place
from afs.faces.follow import Sighting, follow_faces, following_step
from afs.faces.identity import Identifier, View
from afs.faces.landmarks import extent, is_upturned
from afs.faces.track import FRONTAL, may_be_another
from afs.media.base import Media
from afs.media.frame import Frame

FOLLOWED = 240  # frames of one clip in which its people are grouped
SEARCH = 4  # the detector runs once in so many of those
MAX_FRAMES = 60  # searched for the first face
FRAMES_A_SECOND = 3
EXTRA_FRAMES = 2  # searched after the first face: in a fade-in or a blur, one person is found before the other


@dataclass(frozen=True)
class NumberedFaces:
    frame: Frame
    faces: list[np.ndarray]  # the landmarks of each, in the order of their numbers


@dataclass
class Appearances:
    """Where one person shows in the searched frames."""

    views: list[View]  # the first is their picture
    times: list[float]
    opening_size: float = 0.0  # of their face in pixels, if it is among `numbered_faces`


def numbered_faces(media: Media, finder: Finder) -> NumberedFaces | None:
    """The first frame that shows a face, or one just after it that shows more.

    Its faces run from left to right, the upright ones first.
    """
    step = max(math.ceil((media.frame_count or 1) / MAX_FRAMES), round(media.rate / FRAMES_A_SECOND))
    candidates = (NumberedFaces(frame, sorted(finder.find(frame), key=is_upturned)) for frame in media.frames(step))
    if first := next((candidate for candidate in candidates if candidate.faces), None):
        return max(chain([first], islice(candidates, EXTRA_FRAMES)), key=lambda candidate: len(candidate.faces))
    return None


def everybody(media: Media, finder: Finder, identifier: Identifier) -> list[Appearances]:
    """The people of `numbered_faces`, and then those who enter later, in that order."""
    if not (opening := numbered_faces(media, finder)):
        return []
    frame = opening.frame
    people = [Appearances([View.of(frame, points)], [frame.time], extent(points)[1]) for points in opening.faces]
    if media.is_photo:
        return people
    strangers = []
    step = following_step(media, FOLLOWED)
    for times, sightings in _stretches(media, step, finder, identifier):
        seen = Appearances([sightings[0].view, *(one.view for one in sightings[1:] if one.is_key)], times)
        delays = np.abs(np.subtract(times, frame.time))
        there = sightings[delays.argmin()].points
        numbers = [number for number, points in enumerate(opening.faces) if same_place(points, there)]
        if numbers and delays.min() <= 0.51 * step / media.rate:
            _join(people[numbers[0]], seen)
        else:
            strangers.append(seen)
    for seen in strangers:
        if known := _match(seen, people, identifier):
            _join(known, seen)
        else:
            seen.views.sort(key=lambda view: np.abs(view.pose).max())
            people.append(seen)
    return people


def _stretches(
    media: Media, step: int, finder: Finder, identifier: Identifier
) -> list[tuple[list[float], list[Sighting]]]:
    """The times and sightings of each part of a track that surely shows one person, in the order of their starts."""
    stretches = []
    current: dict[int, tuple[list[float], list[Sighting]]] = {}
    for followed in follow_faces(media.frames(step), finder, SEARCH):
        for sighting in sorted(followed.sightings, key=lambda sighting: sighting.points[:, 0].mean()):
            if sighting.dissolving:
                current.pop(sighting.track, None)
                continue
            if sighting.track not in current or may_be_another(sighting, identifier):
                current[sighting.track] = [], []
                stretches.append(current[sighting.track])
            current[sighting.track][0].append(followed.frame.time)
            current[sighting.track][1].append(sighting)
    return stretches


def _match(seen: Appearances, people: list[Appearances], identifier: Identifier) -> Appearances | None:
    """The one of `people` who is `seen`, if any."""
    thresholds = identifier.thresholds
    is_turned = min(np.abs(view.pose).max() for view in seen.views) > FRONTAL
    margins = []
    for person in people:
        needed = thresholds.doubt if is_turned else thresholds.same
        if set(person.times) & set(seen.times):  # both show at once
            needed = thresholds.sure
        margins.append(identifier.similarities(seen.views, person.views).max() - needed)
    return people[int(np.argmax(margins))] if max(margins) >= 0 else None


def _join(person: Appearances, seen: Appearances) -> None:
    person.views += seen.views
    person.times += seen.times
