"""Tells people apart: by the user's recogniser, by SFace, or by DINOv2-small where SFace cannot be had."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from afs.downloads import fetch, is_fetched
from afs.errors import AfsError
from afs.faces.align import alignment, crop
from afs.faces.faceset import FaceSet
from afs.faces.recognise import ARCFACE, Recogniser
from afs.faces.shape import yaw_pitch
from afs.media.frame import Frame

SFACE = "sface.onnx"
DINO = "dinov2.safetensors"
VIEW_SIZE = 160
REFERENCES = 32  # views by which a person is recognised
POSE_GAP = (10.0, 30.0)  # degrees between two views, over which a match is expected to weaken


@dataclass(frozen=True)
class Thresholds:
    """What a recogniser's cosine between two faces means."""

    stranger: float  # below it, frontal faces are two people's
    doubt: float  # above it, they may be one person's
    same: float  # above it, they are taken for one person's
    sure: float  # above it, even if that person already shows elsewhere in the frame


# SFace's makers give 0.363 for one pair. A clip tries many pairs, so ours is stricter.
PUBLISHED = Thresholds(0.15, 0.3, 0.42, 0.55)
PUBLISHED_FILES = (SFACE, "face_recognition_sface_2021dec.onnx", ARCFACE)
UNKNOWN = Thresholds(0.2, 0.52, 0.68, 0.78)  # any other ONNX file: a small recogniser gives strangers up to 0.6
DINO_THRESHOLDS = Thresholds(0.04, 0.4, 0.56, 0.68)


class Embedder(Protocol):
    def embed(self, crops: Sequence[np.ndarray], points: Sequence[np.ndarray]) -> np.ndarray:
        """As `Recogniser.embed`."""


@dataclass(eq=False)
class View:
    """One picture of a face. The recogniser runs on it only when it is first compared."""

    image: np.ndarray  # an aligned crop, uint8 (S, S, 3)
    points: np.ndarray  # (468, 3) in crop units
    vector: np.ndarray | None = field(default=None, repr=False)

    @classmethod
    def of(cls, frame: Frame, points: np.ndarray) -> "View":
        to_crop = alignment(points)
        return cls(crop(frame, to_crop, VIEW_SIZE), to_crop(points))

    @cached_property
    def pose(self) -> np.ndarray:
        """Yaw and pitch, in degrees."""
        return yaw_pitch(self.points)


class Identifier:
    """Compares views by `recogniser`, or else by the default, which is loaded when it is first needed."""

    def __init__(self, recogniser: Recogniser | None = None) -> None:
        self._recogniser = recogniser

    @cached_property
    def _model(self) -> tuple[Embedder, Thresholds]:
        if self._recogniser is None:
            return default_recogniser()
        return self._recogniser, PUBLISHED if self._recogniser.path.name in PUBLISHED_FILES else UNKNOWN

    @property
    def thresholds(self) -> Thresholds:
        return self._model[1]

    def similarities(self, first: Sequence[View], second: Sequence[View]) -> np.ndarray:
        """The cosine between each of the first views and each of the second, (N, M)."""
        return self._vectors(first) @ self._vectors(second).T

    def similarity(self, first: View, second: View) -> float:
        return self.similarities([first], [second]).item()

    def best_match(self, view: View, references: Sequence[View], enough: float = 1.0) -> float:
        """The highest similarity of `view` to any of `references`, or the first that reaches `enough`.

        Stopping there spares embedding most references. Those that have a vector come first, then the nearest in pose.
        """
        best = -1.0
        for reference in sorted(references, key=lambda one: (one.vector is None, math.dist(one.pose, view.pose))):
            if best >= enough and reference.vector is None:
                break
            best = max(best, self.similarity(view, reference))
        return best

    def needed(self, gap: ArrayLike, in_one_pose: float) -> np.ndarray:
        """The similarity to ask of two views of one person. It falls as their poses differ by `gap` degrees."""
        return np.interp(np.asarray(gap), POSE_GAP, (in_one_pose, self.thresholds.stranger))

    def _vectors(self, views: Sequence[View]) -> np.ndarray:
        for view in views:
            if view.vector is None:
                view.vector = self._model[0].embed([view.image], [view.points])[0]
        return np.array([view.vector for view in views])


@dataclass
class KnownPerson:
    """The views by which one person is recognised."""

    views: list[View]

    @classmethod
    def of(cls, faces: FaceSet) -> "KnownPerson":
        sample = faces.spread(REFERENCES)
        return cls([View(sample.crop(index), points) for index, points in enumerate(sample.points)])

    def learn(self, view: View) -> None:
        """Add a view that is known to be theirs."""
        if len(self.views) >= 2 * REFERENCES:
            del self.views[REFERENCES]  # the first views say who the person is; the last, how they look now
        self.views.append(view)


@cache
def default_recogniser() -> tuple[Embedder, Thresholds]:
    """SFace, or else DINOv2-small. Once either is on the machine, the network is not asked again."""
    log = logging.getLogger(__name__)
    if is_fetched(SFACE) or not is_fetched(DINO):
        try:
            path = fetch(SFACE)
        except AfsError:
            fetch(DINO)
        else:
            log.info("People are told apart by SFace.")
            return Recogniser(path), PUBLISHED
    from afs.faces.dino import DinoRecogniser

    log.warning("People are told apart by DINOv2-small. SFace is better, but is missing: afs download tries for it.")
    return DinoRecogniser(), DINO_THRESHOLDS
