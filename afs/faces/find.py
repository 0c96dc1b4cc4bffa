"""The default face finder: BlazeFace detects faces, and FaceMesh places 468 landmarks on each."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Protocol

import cv2
import numpy as np

from afs.faces.align import crop, upright
from afs.faces.landmarks import extent, is_upturned
from afs.faces.tflite import TFLiteModel
from afs.media.frame import Frame

DETECTOR_SIZE = 128
MESH_SIZE = 192
SMALLEST_TILE = 240  # pixels; the detector needs a face to fill a sixth of its tile
MESH_MARGIN = 1.5  # side of FaceMesh's crop, relative to the face's
TURNED_PENALTY = 0.4  # subtracted from the logit of a face that is not upright
PRESENT = 2.0  # FaceMesh's logit that confirms a detection
SURELY_PRESENT = 7.0  # and one that is not upright: a poor fit upside down on a difficult face reaches 5
ANCHORS = np.array(
    [((x + 0.5) / n, (y + 0.5) / n) for n, k in ((16, 2), (8, 6)) for y in range(n) for x in range(n) for _ in range(k)]
)

Detection = tuple[float, np.ndarray, np.ndarray, float]  # logit, centre, eye line and side


class Finder(Protocol):
    """A detector with its landmark network. One thread uses one finder."""

    def find(self, frame: Frame, small: bool = True, known: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
        """Detect every face in a frame.

        Args:
            frame: The image to search.
            small: Whether to search for very small faces too, and for those that are not upright, which is slower.
            known: The landmarks of faces that need not be found again. Leaving them out saves time.

        Returns:
            Each face's landmarks, (468, 3) in pixels, from left to right.
        """

    def follow(self, frame: Frame, points: np.ndarray) -> np.ndarray | None:
        """Track one face into a new frame.

        Args:
            frame: The new frame.
            points: The face's landmarks in the previous frame, (468, 3) in pixels.

        Returns:
            Its landmarks in `frame`, with the same shape, or None if no face is near `points`.
        """


def same_place(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two sets of landmarks, each (N, 2 or 3) in pixels, are close enough to be the same face."""
    centre_a, side_a = extent(a)
    centre_b, side_b = extent(b)
    return bool(np.linalg.norm(centre_a - centre_b) < 0.45 * max(side_a, side_b))


class MeshFinder:
    """A `Finder` that runs BlazeFace and FaceMesh."""

    def __init__(self) -> None:
        self._detector = TFLiteModel("blazeface.tflite", low=-1)
        self._mesh = TFLiteModel("facemesh.tflite")

    def find(self, frame: Frame, small: bool = True, known: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
        faces: list[np.ndarray] = []
        for _, centre, eye_line, side in sorted(self._detect(frame, small), key=lambda found: -found[0]):
            if any(same_place(face, centre + np.array([[-side], [side]]) / 2) for face in [*known, *faces]):
                continue
            rough, _ = self._landmarks(frame, centre, eye_line, side)
            points, presence = self._refine(frame, rough)
            # On a partial face or a false detection, a second pass of FaceMesh moves the landmarks far.
            converged = np.linalg.norm((points - rough)[:, :2], axis=1).mean() < 0.06 * side
            is_present = presence > (SURELY_PRESENT if is_upturned(points) else PRESENT)
            if is_present and converged and not any(same_place(face, points) for face in faces):
                faces.append(points)
        return sorted(faces, key=lambda face: face[:, 0].mean())

    def follow(self, frame: Frame, points: np.ndarray) -> np.ndarray | None:
        found, presence = self._refine(frame, points)
        before, side = extent(points)
        after, _ = extent(found)
        if presence > 0 and np.linalg.norm(after - before) > 0.06 * side:  # fast motion: run again on a centred crop
            found, presence = self._refine(frame, found)
        return found if presence > 0 else None

    def _refine(self, frame: Frame, points: np.ndarray) -> tuple[np.ndarray, float]:
        centre, side = extent(points)
        return self._landmarks(frame, centre, points[263] - points[33], side)

    def _landmarks(self, frame: Frame, centre: np.ndarray, eyes: np.ndarray, side: float) -> tuple[np.ndarray, float]:
        """FaceMesh's landmarks in pixels of the frame, (468, 3), and its logit that a face is present."""
        to_crop = upright(centre, np.arctan2(eyes[1], eyes[0]), MESH_MARGIN * max(side, 1))
        points, presence = self._mesh(crop(frame, to_crop, MESH_SIZE))
        return to_crop.inverse()(points.reshape(468, 3) / MESH_SIZE), presence.item()

    def _detect(self, frame: Frame, small: bool) -> Iterator[Detection]:
        """The detections in tiles that halve in size."""
        side = max(frame.width, frame.height)
        sides = [
            side / 2**level for level in range(4 if small else 2) if level == 0 or side / 2**level >= SMALLEST_TILE
        ]
        factor = 2 if sides[-1] >= 2 * DETECTOR_SIZE and min(frame.width, frame.height) > 1 else 1
        width = frame.width // factor * factor
        height = frame.height // factor * factor
        image = frame.reduced((0, 0, width, height), factor)
        for level, tile in enumerate(sides):
            turns = range(4 if small and level < 2 else 1)
            zoom = DETECTOR_SIZE / tile
            shape = (max(1, round(width * zoom)), max(1, round(height * zoom)))
            scaled = cv2.resize(image, shape, interpolation=cv2.INTER_AREA)
            scaled = np.pad(scaled, [(0, max(0, DETECTOR_SIZE - n)) for n in scaled.shape[:2]] + [(0, 0)])
            for y in _tile_offsets(scaled.shape[0]):
                for x in _tile_offsets(scaled.shape[1]):
                    view = scaled[y : y + DETECTOR_SIZE, x : x + DETECTOR_SIZE]
                    for logit, centre, eye_line, size in chain(*(self._detect_in(view, turn) for turn in turns)):
                        yield logit, np.add(centre, (x, y)) / zoom, eye_line, size / zoom

    def _detect_in(self, tile: np.ndarray, turns: int) -> Iterator[Detection]:
        """The detections in one tile after so many quarter turns. BlazeFace finds faces within 45° of upright."""
        boxes, logits = self._detector(np.rot90(tile, turns))
        boxes = boxes.reshape(-1, 16)
        logits = logits.ravel() - TURNED_PENALTY * bool(turns)
        back = np.linalg.matrix_power(np.array([[0, 1], [-1, 0]]), turns)
        for i in np.flatnonzero(logits > 0):
            centre = (boxes[i, :2] + (ANCHORS[i] - 0.5) * DETECTOR_SIZE) @ back + DETECTOR_SIZE / 2
            yield logits[i], centre, (boxes[i, 6:8] - boxes[i, 4:6]) @ back, boxes[i, 2]


def _tile_offsets(length: int) -> np.ndarray:
    """The offsets of the tiles along one axis. Tiles overlap by a third or more."""
    last_offset = length - DETECTOR_SIZE
    return np.linspace(0, last_offset, 1 + int(np.ceil(1.5 * last_offset / DETECTOR_SIZE))).astype(int)


def make_finder(name: str = "facemesh") -> Finder:
    """A new finder. `name` is `facemesh`, or `fan` for the paper's S3FD and 2DFAN, which need the `paper` extra."""
    if name == "fan":
        from afs.faces.fan import FanFinder

        return FanFinder()
    return MeshFinder()
