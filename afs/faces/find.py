"""The default front end: BlazeFace finds faces and FaceMesh puts 468 points on each."""

import threading
from collections.abc import Iterator
from typing import Protocol

import cv2
import numpy as np

from afs.downloads import damaged, fetch
from afs.faces.align import crop, upright
from afs.faces.landmarks import extent
from afs.media.frame import Frame

DETECTOR_SIZE, MESH_SIZE = 128, 192
SMALLEST_TILE = 240  # pixels; the detector needs a face to fill a sixth of its tile
MESH_MARGIN = 1.5  # FaceMesh expects this much room around the face
ANCHORS = np.array(
    [((x + 0.5) / n, (y + 0.5) / n) for n, k in ((16, 2), (8, 6)) for y in range(n) for x in range(n) for _ in range(k)]
)
_LOADING = threading.Lock()  # OpenCV fills its table of TFLite operators on first use, and two threads would race


class Finder(Protocol):
    """A detector with its landmark network. One thread uses one finder."""

    def find(self, frame: Frame, small: bool = True) -> list[np.ndarray]:
        """The points of every face, left to right. Without `small`, tiny faces may be passed over."""

    def follow(self, frame: Frame, points: np.ndarray) -> np.ndarray | None:
        """The points of the face that lies about where `points` do, if there is one."""


def same_place(a: np.ndarray, b: np.ndarray) -> bool:
    (centre_a, side_a), (centre_b, side_b) = extent(a), extent(b)
    return bool(np.linalg.norm(centre_a - centre_b) < 0.45 * max(side_a, side_b))


class MeshFinder:
    def __init__(self) -> None:
        self._detector, self._mesh = _load("blazeface.tflite"), _load("facemesh.tflite")

    def find(self, frame: Frame, small: bool = True) -> list[np.ndarray]:
        faces: list[np.ndarray] = []
        for _, centre, eye_line, side in sorted(self._detect(frame.rgb(), small), key=lambda found: -found[0]):
            if any(same_place(face, centre + np.array([[-side], [side]]) / 2) for face in faces):
                continue
            rough, _ = self._landmarks(frame, centre, eye_line, side)
            points, presence = self._refine(frame, rough)
            # On half a face, or on none, FaceMesh wanders off instead of settling.
            settled = np.linalg.norm((points - rough)[:, :2], axis=1).mean() < 0.06 * side
            if presence > 2 and settled and not any(same_place(face, points) for face in faces):
                faces.append(points)
        return sorted(faces, key=lambda face: face[:, 0].mean())

    def follow(self, frame: Frame, points: np.ndarray) -> np.ndarray | None:
        found, presence = self._refine(frame, points)
        (before, side), (after, _) = extent(points), extent(found)
        if presence > 0 and np.linalg.norm(after - before) > 0.06 * side:  # it moved fast: look again, centred
            found, presence = self._refine(frame, found)
        return found if presence > 0 else None

    def _refine(self, frame: Frame, points: np.ndarray) -> tuple[np.ndarray, float]:
        centre, side = extent(points)
        return self._landmarks(frame, centre, points[263] - points[33], side)

    def _landmarks(self, frame: Frame, centre: np.ndarray, eyes: np.ndarray, side: float) -> tuple[np.ndarray, float]:
        """FaceMesh's points in the frame, and its logit that a face is there."""
        to_crop = upright(centre, np.arctan2(eyes[1], eyes[0]), MESH_MARGIN * max(side, 1))
        points, presence = _run(self._mesh, crop(frame, to_crop, MESH_SIZE), 0, 255)
        return to_crop.inverse()(points.reshape(468, 3) / MESH_SIZE), presence.item()

    def _detect(self, image: np.ndarray, small: bool) -> Iterator[tuple[float, np.ndarray, np.ndarray, float]]:
        """Logit, centre, eye line and side of each detection, in tiles that halve in size."""
        height, width = image.shape[:2]
        side = max(height, width)
        sides = [
            side / 2**level for level in range(4 if small else 2) if level == 0 or side / 2**level >= SMALLEST_TILE
        ]
        for tile in sides:
            zoom = DETECTOR_SIZE / tile
            shape = (max(1, round(width * zoom)), max(1, round(height * zoom)))
            scaled = cv2.resize(image, shape, interpolation=cv2.INTER_AREA)
            scaled = np.pad(scaled, [(0, max(0, DETECTOR_SIZE - n)) for n in scaled.shape[:2]] + [(0, 0)])
            for y in _starts(scaled.shape[0]):
                for x in _starts(scaled.shape[1]):
                    view = scaled[y : y + DETECTOR_SIZE, x : x + DETECTOR_SIZE]
                    boxes, logits = _run(self._detector, view, 127.5, 127.5)
                    boxes, logits = boxes.reshape(-1, 16), logits.ravel()
                    for i in np.flatnonzero(logits > 0):
                        centre = (boxes[i, :2] + ANCHORS[i] * DETECTOR_SIZE + (x, y)) / zoom
                        yield logits[i], centre, boxes[i, 6:8] - boxes[i, 4:6], boxes[i, 2] / zoom


def _load(name: str) -> cv2.dnn.Net:
    content = fetch(name).read_bytes()  # on Windows, OpenCV cannot open a path that is not ASCII
    if not content:
        raise damaged(name)
    with _LOADING:
        try:
            return cv2.dnn.readNetFromTFLite(np.frombuffer(content, np.uint8))
        except cv2.error as error:
            raise damaged(name) from error


def _starts(length: int) -> np.ndarray:
    """Where tiles begin along one axis, overlapping by a third or more."""
    spare = length - DETECTOR_SIZE
    return np.linspace(0, spare, 1 + int(np.ceil(1.5 * spare / DETECTOR_SIZE))).astype(int)


def _run(net: cv2.dnn.Net, image: np.ndarray, mean: float, scale: float) -> list[np.ndarray]:
    """The network's outputs, largest first."""
    net.setInput(cv2.dnn.blobFromImage(image, 1 / scale, mean=(mean,) * 3))
    return sorted(net.forward(net.getUnconnectedOutLayersNames()), key=lambda output: -output.size)


def make_finder(name: str = "facemesh") -> Finder:
    """`facemesh`, or `fan` for the paper's S3FD and 2DFAN."""
    if name == "fan":
        from afs.faces.fan import FanFinder

        return FanFinder()
    return MeshFinder()
