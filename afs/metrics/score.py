"""Score results against one original. The original is tracked once; the costly measures see a sample of its frames."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from afs.errors import AfsError
from afs.faces.extract import Masker
from afs.faces.faceset import FaceSet, evenly
from afs.faces.find import MeshFinder
from afs.faces.likeness import PersonChooser
from afs.faces.recognise import Recogniser
from afs.faces.track import track
from afs.media.frame import Frame
from afs.media.reader import Media
from afs.metrics import readings
from afs.metrics.judge import KNOWN_FACES, Judge, person, stored_person
from afs.metrics.perceptual import lpips_distance
from afs.metrics.readings import MeasuredFace

RUNS, RUN_FRAMES = 10, 50  # a clip with more faces than these is measured in runs of consecutive frames
ID_FRAMES, LPIPS_FRAMES, MASK_FRAMES = 32, 12, 64


@dataclass(frozen=True)
class Track:
    """Where the target is in the original, by the number of the frame."""

    times: list[float]  # of every frame
    places: dict[int, np.ndarray]  # the points, where the target is seen

    @classmethod
    def of(cls, media: Media, chooser: PersonChooser) -> "Track":
        found = cls([], {})
        for index, sighting in enumerate(track(media.frames(), MeshFinder(), chooser)):
            found.times.append(sighting.frame.time)
            if sighting.points is not None:
                found.places[index] = sighting.points.astype(np.float32)
        if not found.places:
            raise AfsError(f"{media.path}: {chooser.why_nobody()}")
        return found

    def measured(self) -> set[int]:
        seen = list(self.places)
        starts = evenly(max(1, len(seen) - RUN_FRAMES + 1), RUNS)
        return {index for start in starts for index in seen[start : start + RUN_FRAMES]}

    def faces_in(self, frames: Iterable[Frame]) -> list[MeasuredFace]:
        """The face in each measured frame of the original, or of a result with the same frames."""
        finder, measured, faces = MeshFinder(), self.measured(), {}
        recent: deque[Frame] = deque(maxlen=3)
        for index, frame in enumerate(frames):
            recent.append(frame)
            if index in measured:
                faces[index] = MeasuredFace.at(frame, self.places[index], finder)
            if {index - 2, index - 1, index} <= measured:
                faces[index - 1].jolt = readings.jolt(list(recent), self.places[index - 1])
        return list(faces.values())


class Scorer:
    """Call it with a result's faces for a table of readings, one frame a row. `summarise` makes measures of those."""

    def __init__(self, original: Sequence[MeasuredFace], masker: Masker | None = None, lpips: bool = False) -> None:
        self.original = original
        self.judge: Judge | None = None
        self._points = {i: look.points for i, look in enumerate(original) if look.points is not None}
        self._judged, self._perceived = self._sample(ID_FRAMES), self._sample(LPIPS_FRAMES * lpips)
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
        pairs = enumerate(zip(result, self.original, strict=True))
        return pd.DataFrame([{"time": before.time, **self._read(i, after, before)} for i, (after, before) in pairs])

    def _read(self, index: int, after: MeasuredFace, before: MeasuredFace) -> dict[str, float]:
        if before.points is None:
            return {}
        face = readings.inside(before.points)
        row = {"ssim": readings.ssim(after.crop, before.crop, face), "face_found": 100.0 * (after.points is not None)}
        row |= {"jolt": after.jolt, "jolt_before": before.jolt}
        row |= {f"{name}_before": value for name, value in readings.openings(before.points).items()}
        if after.points is not None:
            row |= readings.geometry(after.points, before.points) | readings.openings(after.points)
        if self.judge and index in self._judged:  # a face too spoilt to landmark is judged where it should be
            row |= self.judge(after.crop, before.points if after.points is None else after.points)
        if index in self._perceived:
            row["lpips"] = lpips_distance(after.crop, before.crop)
        if index in self._hidden:
            row |= readings.occluder(after.crop, before.crop, face, self._hidden[index])
        return row

    def _sample(self, most: int) -> list[int]:
        seen = list(self._points)
        return [seen[i] for i in evenly(len(seen), most)]

    def _faces(self, indices: list[int]) -> tuple[list[np.ndarray], list[np.ndarray]]:
        return [self.original[i].crop for i in indices], [self._points[i] for i in indices]
