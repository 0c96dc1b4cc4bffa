"""Picks one person among faces: by a recogniser if there is one, otherwise by shape, texture and colour."""

import cv2
import numpy as np

from afs.faces.align import alignment, crop, resize
from afs.faces.landmarks import extent, mean_face
from afs.faces.mesh import regions, sample, to_atlas
from afs.faces.recognise import Recogniser
from afs.faces.shape import expression, frontal
from afs.media.frame import Frame

# Distances between descriptions. One person in another clip is nearly always within 0.75, and nine strangers in ten
# are beyond 1. We err towards swapping, since a clip seldom shows a stranger alone.
SURELY = 0.55
POSSIBLY = 0.95
MEMORY = 128  # descriptions kept of one person
PATTERN = 48  # side of the unwrapped face that is compared


def describe(image: np.ndarray, points: np.ndarray, recogniser: Recogniser | None = None) -> np.ndarray:
    """A vector for an aligned crop, scaled so that the distances above hold."""
    if recogniser:
        return 0.87 * recogniser.embed([image], [points])[0]  # POSSIBLY is a cosine of 0.4
    texture = np.log(sample(resize(image, 64), to_atlas(points, PATTERN)) + np.float32(8))
    face = resize(regions(), PATTERN)[..., 0] > 0.99
    grey = texture.mean(2)
    pattern = (grey - cv2.GaussianBlur(grey, (0, 0), 3))[face]
    colour = texture[face].mean(0)
    shape = frontal(points)
    neutral = shape - np.tensordot(expression(shape).clip(0), mean_face().expressions, 1)
    pattern /= np.linalg.norm(pattern) + 1e-6
    return np.r_[pattern, 2.3 * neutral[:, :2].ravel(), 2.4 * (colour - colour.mean()), 0.7 * colour.mean()]


class PersonChooser:
    """Picks one person out of the faces in a frame, and collects descriptors of them.

    Until it knows them, it takes the `number`th face from the left, or else the largest.
    """

    def __init__(self, number: int | None = None, recogniser: Recogniser | None = None) -> None:
        self.number = number
        self.recogniser = recogniser
        self.most_faces = 0
        self._known: list[np.ndarray] = []
        self._accept_best = False

    def learn(self, image: np.ndarray, points: np.ndarray) -> None:
        if len(self._known) == MEMORY:
            del self._known[-8]  # the first ones say who the person is; the last, how they look now
        self._known.append(describe(image, points, self.recogniser))

    def remember(self, frame: Frame, points: np.ndarray) -> None:
        self.learn(*_aligned(frame, points))

    def start_file(self) -> None:
        """The user says that the next file shows the person, so its best face is taken however unlike it is."""
        self._accept_best = True
        self.most_faces = 0

    @property
    def knows_them(self) -> bool:
        return bool(self._known)

    def is_sure(self, frame: Frame, points: np.ndarray) -> bool:
        return self._distance(frame, points) < SURELY

    def choose(self, frame: Frame, faces: list[np.ndarray]) -> np.ndarray | None:
        """The person's points among `faces`, which run from left to right."""
        self.most_faces = max(self.most_faces, len(faces))
        if not faces or (not self._known and len(faces) < (self.number or 1)):
            return None
        if self._known:
            distances = [self._distance(frame, points) for points in faces]
            if min(distances) > POSSIBLY and not self._accept_best:
                return None
            chosen = faces[int(np.argmin(distances))]
        else:
            chosen = faces[self.number - 1] if self.number else max(faces, key=lambda points: extent(points)[1])
        if self._accept_best or not self._known:
            self.remember(frame, chosen)
        self._accept_best = False
        return chosen

    def why_nobody(self) -> str:
        if not self.most_faces:
            return "no face found"
        if not self._known:
            return f"face {self.number} was asked for, but no frame shows more than {self.most_faces}"
        return "no face in it looks like the trained target; to swap a face anyway, give its number (--face 1)"

    def _distance(self, frame: Frame, points: np.ndarray) -> float:
        described = describe(*_aligned(frame, points), self.recogniser)
        return float(np.linalg.norm(np.array(self._known) - described, axis=1).min())


def _aligned(frame: Frame, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    to_crop = alignment(points)
    return crop(frame, to_crop, 128), to_crop(points)
