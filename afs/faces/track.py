"""Tracks one person through a clip, and smooths their landmarks without lag."""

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

THUMBNAIL = 96  # side of the crop that is compared between frames to detect a jump
JUMP = 12.0  # mean difference of two thumbnails, in levels; a cut gives more, and so may a fast hand
RECHECK = 50  # frames between identity checks
SMALL_SEARCH = 12  # while nobody is found, search for tiny faces once in this many frames, and after a jump
JITTER = 0.008  # relative to the face's size: a smaller deviation is noise, a larger one is motion
WINDOW = (0.55, 0.25)  # smoothing weights of the frames at distances 1 and 2


@dataclass(frozen=True)
class TrackedFrame:
    frame: Frame
    points: np.ndarray | None  # landmarks (468, 3) in pixels, or None where the person is not found
    run: int = 0  # changes each time that tracking restarts


def track(frames: Iterable[Frame], finder: Finder, chooser: PersonChooser) -> Iterator[TrackedFrame]:
    """Yield each frame with the landmarks of the person whom `chooser` picks.

    Each frame's landmarks start from the previous frame's. The detector runs only when tracking may have failed.
    """
    points: np.ndarray | None = None
    before = None
    run = 0
    for index, frame in enumerate(frames):
        last = points
        followed = points = None if last is None else finder.follow(frame, last)
        thumbnail = _thumbnail(frame, followed)
        jumped = before is None or cv2.absdiff(thumbnail, before).mean() > JUMP
        if followed is None or jumped or index % RECHECK == 0:
            if last is not None and before is not None:
                chooser.learn(before, alignment(last)(last))  # the previous frame has a similar occlusion
            if followed is None or not chooser.is_sure(frame, followed):
                faces = finder.find(frame, small=jumped or index % SMALL_SEARCH == 0)
                if followed is not None:
                    faces = [followed, *(face for face in faces if not same_place(face, followed))]
                points = chooser.choose(frame, faces)
        if points is not followed:
            run = run + 1
            thumbnail = _thumbnail(frame, points)
        before = thumbnail
        yield TrackedFrame(frame, points, run)


def _thumbnail(frame: Frame, points: np.ndarray | None) -> np.ndarray:
    """A thumbnail of the face, or without one, of the whole frame."""
    whole = Similarity(1 / max(frame.width, frame.height), np.eye(3), np.zeros(3))
    return crop(frame, whole if points is None else alignment(points), THUMBNAIL)


def smooth_landmarks(sightings: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
    """Smooth the landmarks: move each towards the mean of its positions in the neighbouring frames.

    Constant velocity is unchanged, so there is no lag. Blinks and speech are too large to count as jitter.
    """
    radius = len(WINDOW)
    window: deque[TrackedFrame | None] = deque([None] * radius, maxlen=2 * radius + 1)
    for item in chain(sightings, [None] * radius):
        window.append(item)
        if len(window) == window.maxlen and (now := window[radius]):
            yield now if now.points is None else replace(now, points=_smoothed(now.points, now.run, list(window)))


def _smoothed(points: np.ndarray, run: int, window: list[TrackedFrame | None]) -> np.ndarray:
    near = [s.points if s and s.run == run else None for s in window]
    noise = JITTER * extent(points)[1]
    result = points
    for distance, weight in enumerate(WINDOW, 1):
        before = near[len(WINDOW) - distance]
        after = near[len(WINDOW) + distance]
        if before is not None and after is not None:
            deviation = (before + after) / 2 - points
            result = result + weight * deviation * np.exp(
                -np.square(deviation[:, :2] / noise).sum(1, keepdims=True) / 2
            )
    return result
