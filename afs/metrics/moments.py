"""Which frame of the original each frame of another tool's result shows, judged from what a swap leaves alone.

Timestamps do not tell: a conversion from 30 to 25 fps keeps five frames in six, and gives them new times.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from afs.faces.find import MeshFinder
from afs.faces.landmarks import extent
from afs.media.frame import Frame
from afs.media.reader import Media

SIDE = 320  # pixels; frames are matched at this longer side
REACH = 0.5  # seconds by which a result may run early or late
SEARCH_EVERY = 0.5  # seconds between searches for faces
FACE_MARGIN = 1.25  # a swap may change the face's outline, enlarged by this much
SURROUNDINGS = 3.0  # side of the square around a face that is matched, relative to the face's
EDGE = 1.5  # grey levels of detail, or of its change, above what encoding explains
OVERLAY = 6.0  # grey levels; a pixel this far from every frame of the original is a logo or a caption
STEP = 0.1  # mean squared difference below which two frames of the original cannot be told apart
BLENDED = 0.15  # share of a neighbouring frame above which a frame is a mixture of two moments
MOVEMENT_SECONDS = 0.3  # movement is the change over this long
LEAST_EDGES = 0.002  # of the pixels; fewer tell nothing
SAME_DETAIL = 0.5  # the least share of the original's edges that a result repeats
SAME_MOVEMENT = 0.45  # the least correlation of their changes


@dataclass(frozen=True)
class Moments:
    """How a result's frames lie against the original's."""

    pairs: dict[int, int]  # a frame of the original -> the frame of the result that shows it, both by number
    frames: int  # in the original
    detail: float  # share of the edges around the faces that the result repeats; NaN if there are none
    movement: float  # correlation of their changes; NaN if nothing moves there

    @property
    def is_same_footage(self) -> bool:
        """Whether what surrounds the faces looks the same and moves the same way."""
        return not (self.detail < SAME_DETAIL or self.movement < SAME_MOVEMENT)


@dataclass(frozen=True)
class _Sketch:
    """A frame as it is matched."""

    index: int
    time: float  # from the clip's first frame
    detail: np.ndarray  # float32 (h, w): band-passed brightness, which grading and resizing hardly change
    around: np.ndarray  # uint8 (h, w): the mask of the pixels near a face but outside it


@dataclass(frozen=True)
class _Fit:
    """One frame of the result against each frame of the original within `REACH` of it."""

    time: float
    first: int  # the number of the first of those frames
    errors: np.ndarray  # (N,): its mean squared difference from each
    steps: np.ndarray  # (N,): that of the best fitting one from each

    @classmethod
    def of(cls, time: float, picture: np.ndarray, window: list[_Sketch], around: np.ndarray) -> "_Fit":
        unexplained = reduce(cv2.min, (cv2.absdiff(picture, sketch.detail) for sketch in window)) > OVERLAY
        mask = around * (cv2.dilate(unexplained.astype(np.uint8), np.ones((7, 7))) == 0)
        pixels = max(1, cv2.countNonZero(mask))

        def differences(other: np.ndarray) -> np.ndarray:
            return np.array([cv2.norm(other, sketch.detail, cv2.NORM_L2SQR, mask) / pixels for sketch in window])

        errors = differences(picture)
        return cls(time, window[0].index, errors, differences(window[errors.argmin()].detail))

    @property
    def best(self) -> int:
        return int(self.errors.argmin())

    def towards(self, other: int) -> float:
        """How far it lies from its best fit (0) towards the frame at `other` (1), by the law of cosines.

        Noise and a change of colour are across that line, and so do not count. 0.5 means that it cannot be told.
        """
        step = self.steps[other]
        return float((self.errors.min() + step - self.errors[other]) / (2 * step)) if step > STEP else 0.5

    def is_blend(self) -> bool:
        """Whether it leans towards one neighbour, as after a conversion that mixes frames. A blur leans to both."""
        neighbours = [i for i in (self.best - 1, self.best + 1) if 0 <= i < len(self.errors)]
        shares = [self.towards(i) for i in neighbours if self.steps[i] > 3 * STEP]
        return len(shares) == 2 and max(shares) - max(0, min(shares)) > BLENDED


def find_moments(result: Media, original: Media) -> Moments:
    """Pair the frames of `result` with those of `original` that show the same moment. Each is read once."""
    zoom = min(1, SIDE / max(original.width, original.height))
    size = (max(1, round(original.width * zoom)), max(1, round(original.height * zoom)))
    times: list[float] = []
    fits = []
    detail = _Agreement()
    movement = _Agreement()
    recent: deque[tuple[float, np.ndarray, _Sketch]] = deque()
    for time, picture, window in _windows(result, _sketches(original, size, times), size):
        around = min(window, key=lambda sketch: abs(sketch.time - time)).around
        fits.append(_Fit.of(time, picture, window, around))
        best = window[fits[-1].best]
        detail.add(picture, best.detail, around)
        recent.append((time, picture, best))
        while len(recent) > 2 and time - recent[1][0] >= MOVEMENT_SECONDS:
            recent.popleft()
        _, picture_before, before = recent[0]
        movement.add(picture - picture_before, best.detail - before.detail, around & before.around)
    return Moments(_pairs(fits, np.array(times)), len(times), detail.share, movement.correlation)


def _detail(frame: Frame, size: tuple[int, int]) -> np.ndarray:
    grey = cv2.resize(cv2.cvtColor(frame.rgb(), cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    fine, coarse = (cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma) for sigma in (1, 3))
    return fine - coarse


def _sketches(original: Media, size: tuple[int, int], times: list[float]) -> Iterator[_Sketch]:
    """Each frame of the original. Its time is also appended to `times`."""
    finder = MeshFinder()
    faces: list[np.ndarray] = []
    searched = -np.inf
    for index, frame in enumerate(original.frames()):
        if not index:
            start = frame.time
        if frame.time - searched >= SEARCH_EVERY:
            searched = frame.time
            faces = finder.find(frame) or faces  # a face that is covered for a moment is probably still there
        else:
            faces = [points if (moved := finder.follow(frame, points)) is None else moved for points in faces]
        times.append(frame.time - start)
        outlines = [points[:, :2] * size[0] / frame.width for points in faces]
        yield _Sketch(index, times[-1], _detail(frame, size), _around(outlines, size))


def _around(faces: list[np.ndarray], size: tuple[int, int]) -> np.ndarray:
    """The mask of the pixels near `faces` but in none of them, since a tool may have swapped them all."""
    mask = np.full(size[::-1], not faces, np.uint8)
    for points in faces:
        centre, side = extent(points)
        corners = (centre + SURROUNDINGS * side * np.array([[-0.5], [0.5]])).astype(int).tolist()
        cv2.rectangle(mask, corners[0], corners[1], 1, cv2.FILLED)
    for points in faces:
        centre, _ = extent(points)
        cv2.fillConvexPoly(mask, cv2.convexHull((centre + FACE_MARGIN * (points - centre)).astype(np.int32)), 0)
    return mask


def _windows(
    result: Media, sketches: Iterator[_Sketch], size: tuple[int, int]
) -> Iterator[tuple[float, np.ndarray, list[_Sketch]]]:
    """The time and detail of each frame of `result`, with the original's frames within `REACH`, until those end."""
    window = deque([next(sketches)])
    for index, frame in enumerate(result.frames()):
        if not index:
            start = frame.time
        time = frame.time - start
        while window[-1].time < time + REACH and (sketch := next(sketches, None)):
            window.append(sketch)
        if window[-1].time < time - REACH:
            break
        while len(window) > 1 and window[1].time <= time - REACH:
            window.popleft()
        yield time, _detail(frame, size), list(window)
    deque(sketches, maxlen=0)  # the rest of the original, for its times


def _pairs(fits: list[_Fit], times: np.ndarray) -> dict[int, int]:
    """Where little moves, one frame cannot tell its moment. So the whole clip first votes on one delay."""
    if len(times) == 1:
        return {0: 0}
    interval = np.median(np.diff(times))
    count = round(8 * REACH / interval)
    delays = np.array(sorted(range(-count, count + 1), key=abs)) * interval / 8  # the smallest wins a tie
    borders = (times[:-1] + times[1:]) / 2

    def nearest(fit: _Fit, delay: np.ndarray) -> np.ndarray:
        return (np.searchsorted(borders, fit.time + delay) - fit.first).clip(0, len(fit.errors) - 1)

    errors = np.sum([fit.errors[nearest(fit, delays)] for fit in fits], 0)
    steps = np.sum([fit.steps[nearest(fit, delays)] for fit in fits], 0)
    best = errors.argmin()
    distance = steps[0] - steps[best]
    if distance < STEP * len(fits) or errors[0] - errors[best] < distance / 2:  # too unclear to shift by whole frames
        best = errors[abs(delays) < interval / 2].argmin()
    candidates = []
    for number, fit in enumerate(fits):
        place = int(nearest(fit, delays[best]))
        if fit.towards(place) < 0.25:
            place = fit.best
        if not fit.is_blend():
            candidates.append((abs(times[fit.first + place] - fit.time - delays[best]), fit.first + place, number))
    timely = {frame: number for _, frame, number in sorted(candidates, reverse=True)}  # of repeats, the nearest in time
    pairs = {}
    last = -1
    for frame in sorted(timely):
        if timely[frame] > last:
            pairs[frame] = last = timely[frame]
    return pairs


class _Agreement:
    """A result against the original, at the original's edges in many masked frames."""

    def __init__(self) -> None:
        self._pixels = 0
        self._edges = 0
        self._repeated = 0
        self._products = np.zeros((2, 2))

    def add(self, result: np.ndarray, original: np.ndarray, mask: np.ndarray) -> None:
        edges = (mask > 0) & (abs(original) > EDGE)
        both = np.array([result[edges], original[edges]])
        self._pixels += cv2.countNonZero(mask)
        self._edges += both.shape[1]
        self._repeated += int(np.sum(abs(both[0] / both[1] - 1) < 0.5))
        self._products += both @ both.T

    @property
    def share(self) -> float:
        """The share of the edges that the result repeats to within a half. Unlike a correlation, it allows a logo."""
        return self._repeated / self._edges if self._has_edges else np.nan

    @property
    def correlation(self) -> float:
        (result, both), (_, original) = self._products
        return float(both / np.sqrt(result * original + 1e-9)) if self._has_edges else np.nan

    @property
    def _has_edges(self) -> bool:
        return self._edges > LEAST_EDGES * self._pixels
