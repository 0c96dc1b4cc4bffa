"""Follows every face through a clip, whoever it is. `track.py` then decides whose each face is.

Frames leave this stage late. So a face that the detector finds can be followed back to where it entered, and each
sighting is linked to those after it.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, islice

import cv2
import numpy as np

from afs.faces.align import resize
from afs.faces.find import Finder, same_place
from afs.faces.identity import View
from afs.faces.landmarks import extent
from afs.faces.overlap import REACH, change_under, hidden_share, isolated, shifted, uncovered
from afs.faces.shots import Shots
from afs.media.base import Media
from afs.media.frame import Frame

DELAY = (12, 75)  # the fewest and the most frames that are held back
DELAY_PIXELS = 160_000_000  # in all the frames that are held back
FOLLOWED_A_SECOND = 12  # frames that are enough to follow a face that is not being swapped
SEARCH = 12  # frames between runs of the detector
THOROUGH = 6  # one run in this many also looks for tiny and for upturned faces
# Correlations of a face's pattern. Between two people it is at most 0.75.
JUMP = 0.78  # with the previous frame's: below it, the face may be another person's
DRIFT = 0.88  # with the last key sighting's: below it, the recogniser should look again
KEY_GAP = (4, 24)  # frames between key sightings that are due to drift: at first, and as the track goes on
# Shares of a face that another face overlaps.
TOUCHING = 0.03
SETTLED = 0.25  # from here, the two keep their order
HIDDEN = 0.7  # from here, the face behind is taken to stand still
EVIDENCE = 3.0  # levels by which a face must have changed more than another, to be put behind it


@dataclass(eq=False)
class Sighting:
    """One face in one frame."""

    track: int  # the same for as long as the landmarks follow on from each other
    points: np.ndarray  # (468, 3) in pixels
    view: View
    is_key: bool  # whether it looks different enough to be worth recognising
    jumped_from: View | None  # the previous frame's view, if this one is unlike it
    after_cut: bool
    fronts: list[np.ndarray]  # the landmarks of the faces in front of it
    dissolving: bool
    next: "Sighting | None" = field(default=None, repr=False)

    def onwards(self) -> Iterator["Sighting"]:
        """This sighting, and the later ones of its track that are known so far."""
        sighting: Sighting | None = self
        while sighting:
            yield sighting
            sighting = sighting.next


@dataclass
class FollowedFrame:
    frame: Frame
    cut: bool  # whether it starts a shot
    sightings: list[Sighting] = field(default_factory=list)
    dissolving: bool = False


def following_step(media: Media, most: int) -> int:
    """The step between frames at which faces can still be followed, unless that gives over `most` frames."""
    return max(1, round(media.rate / FOLLOWED_A_SECOND), math.ceil((media.frame_count or 1) / most))


def follow_faces(frames: Iterable[Frame], finder: Finder, search: int = SEARCH) -> Iterator[FollowedFrame]:
    """Yield each frame with all its faces. The detector runs once in `search` frames, and when something changes."""
    follower = _Follower(finder, search)
    for frame in frames:
        follower.add(frame)
        if len(follower.held) > np.clip(DELAY_PIXELS // (frame.width * frame.height), *DELAY):
            yield follower.held.popleft()
    follower.finish()
    while follower.held:
        yield follower.held.popleft()


class _Track:
    """One face that is being followed."""

    def __init__(self, number: int, points: np.ndarray) -> None:
        self.number = number
        self.points = points
        self.fronts: list[_Track] = []
        self.clear: View | None = None  # the last view that no other face touched, or else the first
        self.last: Sighting | None = None
        self._pattern = self._key_pattern = np.zeros(0)
        self._since_key = 0
        self._key_gap = KEY_GAP[0]

    def followed(self, frame: Frame, finder: Finder, others: list[np.ndarray]) -> np.ndarray | None:
        """The landmarks in the next frame, kept apart from the faces at `others`; or None if the face is lost."""
        if self.last and hidden_share(self.points, others, REACH):
            if hidden_share(self.points, [front.points for front in self.fronts]) < SETTLED:
                self.points = shifted(frame, self.points, self.last.view)
            frame = isolated(frame, self.points, others)
        return finder.follow(self._without_fronts(frame), self.points)

    def rewind(self, sighting: Sighting) -> None:
        """Go back to one of the track's sightings, and forget those after it."""
        sighting.next = None
        self.last = sighting
        self.points = sighting.points
        self.fronts = []
        self.clear = self.clear if sighting.fronts else sighting.view
        self._pattern = _pattern(sighting.view)

    def change_under(self, frame: Frame, other: "_Track") -> float:
        return change_under(frame, self.points, other.points, self.clear) if self.clear else 0.0

    def _without_fronts(self, frame: Frame) -> Frame:
        if not (self.fronts and self.clear):
            return frame
        return uncovered(frame, self.points, [front.points for front in self.fronts], self.clear)

    def record(self, followed: FollowedFrame, others: list[np.ndarray]) -> None:
        """Add the face at `self.points` to a frame, in which the other faces are at `others`."""
        view = View.of(self._without_fronts(followed.frame), self.points)
        pattern = _pattern(view)
        least = DRIFT if followed.cut else JUMP
        jumped_from = self.last.view if self.last and pattern @ self._pattern < least else None
        self._since_key += 1
        drifted = self.last and self._since_key >= self._key_gap and pattern @ self._key_pattern < DRIFT
        is_key = bool(not self.last or jumped_from or followed.cut or followed.dissolving or drifted)
        if is_key:
            self._key_pattern = pattern
            self._key_gap = min(2 * self._key_gap, KEY_GAP[1]) if drifted else KEY_GAP[0]
            self._since_key = 0
        self._pattern = pattern
        fronts = [front.points for front in self.fronts]
        sighting = Sighting(
            self.number, self.points, view, is_key, jumped_from, followed.cut, fronts, followed.dissolving
        )
        if self.last:
            self.last.next = sighting
        self.last = sighting
        if not (self.clear and hidden_share(self.points, others)):
            self.clear = view
        followed.sightings.append(sighting)


class _Follower:
    """The tracks, and the frames that are held back."""

    def __init__(self, finder: Finder, search: int) -> None:
        self.held: deque[FollowedFrame] = deque()
        self._finder = finder
        self._search = search
        self._shots = Shots()
        self._tracks: list[_Track] = []
        self._started = 0
        self._since_search = 0
        self._since_thorough = THOROUGH * search

    def add(self, frame: Frame) -> None:
        self._shots.add(frame)
        now = FollowedFrame(frame, self._shots.is_cut())
        self.held.append(now)
        before = len(self._tracks)
        self._advance(now)
        self._since_search += 1
        self._since_thorough += 1
        jumped = any(sighting.jumped_from for sighting in now.sightings)
        is_due = self._since_search >= (self._search / 3 if jumped else self._search)
        if is_due or now.cut or len(self._tracks) < max(before, 1):
            # With nobody in view, or after a cut, a thorough search comes sooner.
            gap = self._search * (THOROUGH if self._tracks and not now.cut else 1)
            self._detect(thorough=self._since_thorough >= gap)
            if len(self._tracks) < before and self._since_thorough:
                self._detect(thorough=True)
        for followed in (self.held[-1 - back] for back in self._shots.dissolving() if back < len(self.held)):
            followed.dissolving = True
            for sighting in followed.sightings:
                sighting.dissolving = sighting.is_key = True

    def finish(self) -> None:
        """Look for faces that have entered since the last search."""
        if self.held and self._since_search:
            self._detect(thorough=False)

    def _others(self, track: _Track) -> list[np.ndarray]:
        return [other.points for other in self._tracks if other is not track]

    def _advance(self, now: FollowedFrame) -> None:
        self._move(now)
        self._order(now.frame)
        for track in self._tracks:
            track.record(now, self._others(track))

    def _move(self, now: FollowedFrame) -> None:
        """Move each track's landmarks into the new frame, from front to back, and end the tracks that are lost."""
        kept: list[_Track] = []
        for track in sorted(self._tracks, key=lambda track: len(track.fronts)):
            track.fronts = [front for front in track.fronts if front in kept and not now.cut]
            if hidden_share(track.points, [front.points for front in track.fronts]) < HIDDEN:
                points = track.followed(now.frame, self._finder, [] if now.cut else self._others(track))
                if points is None or any(_coincide(points, other.points) for other in kept):
                    continue
                track.points = points
            kept.append(track)
        self._tracks = kept

    def _order(self, frame: Frame) -> None:
        """Decide which of each two overlapping faces is in front."""
        for pair in combinations(self._tracks, 2):
            share = max(hidden_share(one.points, [other.points], 1) for one, other in (pair, pair[::-1]))
            by_size = sorted(pair, key=lambda track: extent(track.points)[1])
            behind, front = by_size[::-1] if by_size[0] in by_size[1].fronts else by_size  # as before, or else by size
            if share > SETTLED and front in behind.fronts:
                continue
            behind.fronts = [track for track in behind.fronts if track is not front]
            if share > TOUCHING:
                if front.change_under(frame, behind) > behind.change_under(frame, front) + EVIDENCE:
                    behind, front = front, behind
                behind.fronts.append(front)

    def _detect(self, thorough: bool) -> None:
        """Start a track for each face in the latest frame that has none."""
        self._since_search = 0
        if thorough:
            self._since_thorough = 0
        now = self.held[-1]
        known = [] if now.cut else [track.points for track in self._tracks]
        for points in self._finder.find(now.frame, thorough, known):
            there = [track for track in self._tracks if same_place(points, track.points)]
            if now.cut and there and not _coincide(points, there[0].points):
                self._tracks.remove(wrong := there.pop(0))  # it started from the previous shot's landmarks
                now.sightings = [sighting for sighting in now.sightings if sighting.track != wrong.number]
            if not there:
                self._start(points)

    def _start(self, points: np.ndarray) -> None:
        """Follow a new face back through the held frames, and record it from where it first shows."""
        path = [(self.held[-1], points)]
        for earlier in islice(reversed(self.held), 1, None):
            found = None if path[-1][0].cut else self._finder.follow(earlier.frame, path[-1][1])
            if found is None or any(same_place(found, sighting.points) for sighting in earlier.sightings):
                break
            path.append((earlier, found))
        self._started += 1
        track = _Track(self._started, points)
        for followed, track.points in reversed(path):
            track.record(followed, [sighting.points for sighting in followed.sightings])
        self._tracks.append(track)
        if hidden_share(points, self._others(track), REACH):
            self._repeat([followed for followed, _ in path[:SEARCH]][::-1])

    def _repeat(self, frames: list[FollowedFrame]) -> None:
        """Follow the faces through the latest frames again. They drew each other's landmarks while one was unknown."""
        starts = {sighting.track: sighting for sighting in frames[0].sightings}
        later = [track for track in self._tracks if track.number not in starts]
        self._tracks = [track for track in self._tracks if track.number in starts]
        repeated = {track.number for track in self._tracks}
        for track in self._tracks:
            track.rewind(starts[track.number])
        self._order(frames[0].frame)
        for track in self._tracks:
            starts[track.number].fronts = [front.points for front in track.fronts]
        for followed in frames[1:]:
            followed.sightings = [sighting for sighting in followed.sightings if sighting.track not in repeated]
            self._advance(followed)
        self._tracks += later


def _coincide(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two sets of landmarks lie on the same features."""
    return bool(np.linalg.norm((a - b)[:, :2], axis=1).mean() < 0.12 * extent(a)[1])


def _pattern(view: View) -> np.ndarray:
    """A unit vector of the face's coarse features, without its light."""
    grey = resize(cv2.cvtColor(view.image, cv2.COLOR_RGB2GRAY), 32).astype(np.float32)
    features = (grey - cv2.GaussianBlur(grey, (0, 0), 3))[4:30, 6:26].ravel()
    return features / (np.linalg.norm(features) + 1e-3)
