"""Score results against one original. The slow measures use a sample of its frames."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from afs.faces.extract import Masker
from afs.faces.faceset import FaceSet, even_indices
from afs.faces.find import MeshFinder
from afs.faces.recognise import Recogniser
from afs.media.frame import Frame
from afs.metrics import readings
from afs.metrics.judge import KNOWN_FACES, Judge, person, stored_person
from afs.metrics.perceptual import feature_distance, lpips_features
from afs.metrics.readings import MeasuredFace

RUNS = 10  # a clip with over RUNS × RUN_FRAMES faces is measured in runs of consecutive frames
RUN_FRAMES = 50
ID_FRAMES = 32
LPIPS_FRAMES = 12
MASK_FRAMES = 64


@dataclass(frozen=True)
class Track:
    """Where the target is in the original, by the number of the frame."""

    times: list[float]  # of every frame
    places: dict[int, np.ndarray]  # landmarks (468, 3), for the frames that show the target
    skipped: frozenset[int] = frozenset()  # frames that some result lacks; they are passed over in every clip

    def measured(self) -> set[int]:
        """The numbers of the frames to measure."""
        seen = [index for index in self.places if index not in self.skipped]
        starts = even_indices(max(1, len(seen) - RUN_FRAMES + 1), RUNS)
        return {index for start in starts for index in seen[start : start + RUN_FRAMES]}


class FaceReader:
    """Collects the face in each measured frame of the original, or of a result with the same frames."""

    def __init__(self, track: Track) -> None:
        self.faces: list[MeasuredFace] = []
        self._track = track
        self._measured = track.measured()
        self._finder = MeshFinder()
        self._recent: deque[tuple[int, Frame]] = deque(maxlen=3)

    def add(self, index: int, frame: Frame) -> None:
        """Take the next frame, whose number is `index`."""
        if index in self._track.skipped:
            return
        self._recent.append((index, frame))
        if index in self._measured:
            self.faces.append(MeasuredFace.at(frame, self._track.places[index], self._finder))
        numbers, frames = zip(*self._recent, strict=True)
        if len(self._measured.intersection(numbers)) == 3:
            self.faces[-2].jolt = readings.jolt(list(frames), self._track.places[numbers[1]])


class Scorer:
    """Measures results against one original. `summarise` turns its tables of readings into measures.

    Args:
        original: The original's faces, from a `FaceReader`.
        masker: Finds the occluders. Without it, `occluder_kept` is left out.
        lpips: Measure LPIPS.
    """

    def __init__(self, original: Sequence[MeasuredFace], masker: Masker | None = None, lpips: bool = False) -> None:
        self.original = original
        self.judge: Judge | None = None
        self._points = {i: face.points for i, face in enumerate(original) if face.points is not None}
        self._outlines = {i: readings.inside(points) for i, points in self._points.items()}
        self._id_frames = self._sample(ID_FRAMES)
        self._features = {i: lpips_features(original[i].crop) for i in self._sample(LPIPS_FRAMES * lpips)}
        self._hidden: dict[int, np.ndarray] = {}
        if masker and (masked := self._sample(MASK_FRAMES)):
            crops, points = self._faces(masked)
            self._hidden = dict(zip(masked, masker(np.stack(crops), np.stack(points)) < 0.5, strict=True))

    def judge_by(self, recogniser: Recogniser, source: FaceSet, gallery: np.ndarray | None = None) -> None:
        """Add the ID measures. The target is whoever the original shows."""
        if known := self._sample(KNOWN_FACES):
            target = person(recogniser, *self._faces(known))
            self.judge = Judge(recogniser, stored_person(recogniser, source), target, gallery)

    def __call__(self, result: Sequence[MeasuredFace]) -> pd.DataFrame:
        """The readings of a result's faces, which match the original's one for one: a row for each frame."""
        pairs = enumerate(zip(result, self.original, strict=True))
        return pd.DataFrame([{"time": before.time, **self._read(i, after, before)} for i, (after, before) in pairs])

    def _read(self, index: int, after: MeasuredFace, before: MeasuredFace) -> dict[str, float]:
        if before.points is None:
            return {}
        face = self._outlines[index]
        row = {"ssim": readings.ssim(after.crop, before.crop, face), "face_found": 100.0 * (after.points is not None)}
        row |= {"jolt": after.jolt, "jolt_before": before.jolt}
        row |= {f"{name}_before": value for name, value in readings.openings(before.points).items()}
        if after.points is not None:
            row |= readings.geometry(after.points, before.points) | readings.openings(after.points)
        if self.judge and index in self._id_frames:  # without landmarks of its own, a face uses the original's
            row |= self.judge(after.crop, before.points if after.points is None else after.points)
        if features := self._features.get(index):
            row["lpips"] = 0.0 if after is before else feature_distance(lpips_features(after.crop), features)
        if index in self._hidden:
            row |= readings.occluder(after.crop, before.crop, face, self._hidden[index])
        return row

    def _sample(self, most: int) -> list[int]:
        seen = list(self._points)
        return [seen[i] for i in even_indices(len(seen), most)]

    def _faces(self, indices: list[int]) -> tuple[list[np.ndarray], list[np.ndarray]]:
        return [self.original[i].crop for i in indices], [self._points[i] for i in indices]
