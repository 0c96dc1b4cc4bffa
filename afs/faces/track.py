"""Follow one person through a clip, and steady their landmarks without lag."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import cv2
import numpy as np

from afs.faces.align import Similarity, alignment, crop
from afs.faces.find import Finder, same_place
from afs.faces.landmarks import extent
from afs.faces.likeness import PersonChooser
from afs.media.frame import Frame

GLANCE = 96  # side of the thumbnail that tells whether the picture jumped
JUMP = 12.0  # grey levels between two thumbnails; a cut gives more, and so may a fast hand
RECHECK = 50  # frames between looks at whether this is still the right person
SMALL_SEARCH = 12  # while nobody is found, tiny faces are looked for once in this many frames, and after a jump
JITTER = 0.008  # of the face's size: a smaller wobble is noise, a larger one is movement
WINDOW = (0.55, 0.25)  # the pull towards the frames one and two away


@dataclass(frozen=True)
class TrackedFrame:
    frame: Frame
    points: np.ndarray | None  # None where the person is not seen
    run: int = 0  # the same for as long as the face is followed without a break


def track(frames: Iterable[Frame], finder: Finder, chooser: PersonChooser) -> Iterator[TrackedFrame]:
    """The landmarks lead from one frame to the next; the detector runs only when they may have gone astray."""
    points: np.ndarray | None = None
    before, run = None, 0
    for index, frame in enumerate(frames):
        last = points
        followed = points = None if last is None else finder.follow(frame, last)
        glance = _glance(frame, followed)
        jumped = before is None or cv2.absdiff(glance, before).mean() > JUMP
        if followed is None or jumped or index % RECHECK == 0:
            if last is not None and before is not None:
                chooser.learn(before, alignment(last)(last))  # if a hand hides the face, it did a moment ago too
            if followed is None or not chooser.is_sure(frame, followed):
                faces = finder.find(frame, small=jumped or index % SMALL_SEARCH == 0)
                if followed is not None:
                    faces = [followed, *(face for face in faces if not same_place(face, followed))]
                points = chooser.choose(frame, faces)
        if points is not followed:
            run, glance = run + 1, _glance(frame, points)
        before = glance
        yield TrackedFrame(frame, points, run)


def _glance(frame: Frame, points: np.ndarray | None) -> np.ndarray:
    """A thumbnail of the face, or without one, of the whole frame."""
    whole = Similarity(1 / max(frame.width, frame.height), np.eye(3), np.zeros(3))
    return crop(frame, whole if points is None else alignment(points), GLANCE)


def steady(sightings: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
    """Pull each point towards the middle of its place just before and just after.

    Even motion passes unchanged, so nothing lags; a blink or a syllable is too large to count as jitter.
    """
    reach = len(WINDOW)
    window: deque[TrackedFrame | None] = deque([None] * reach, maxlen=2 * reach + 1)
    for sighting in chain(sightings, [None] * reach):
        window.append(sighting)
        if len(window) == window.maxlen and (now := window[reach]):
            yield now if now.points is None else replace(now, points=_steadied(now.points, now.run, list(window)))


def _steadied(points: np.ndarray, run: int, window: list[TrackedFrame | None]) -> np.ndarray:
    near = [s.points if s and s.run == run else None for s in window]
    noise, result = JITTER * extent(points)[1], points
    for distance, pull in enumerate(WINDOW, 1):
        before, after = near[len(WINDOW) - distance], near[len(WINDOW) + distance]
        if before is not None and after is not None:
            wobble = (before + after) / 2 - points
            result = result + pull * wobble * np.exp(-np.square(wobble[:, :2] / noise).sum(1, keepdims=True) / 2)
    return result
