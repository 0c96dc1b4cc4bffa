"""The faces that an ablation is scored on: the end of the target's footage, as it is and with something in front."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from afs.faces.aligned import AlignedFace, aligned_faces
from afs.faces.extract import BATCH, outline_masker, with_masks
from afs.faces.faceset import FaceSet, encode, even_indices
from afs.faces.find import MeshFinder
from afs.media.frame import Frame
from afs.methods.interface import Drawer
from afs.metrics import readings
from afs.metrics.measures import summarise
from afs.metrics.readings import SIZE, MeasuredFace
from afs.metrics.score import Scorer
from afs.segment.examples import Example
from afs.segment.occlude import Occluders, Scene
from afs.segment.segmenter import Segmenter
from afs.swap.blend import blend

HELD_OUT = 0.2  # of the target's faces: the last ones, since a frame's neighbours are nearly copies of it
SCORED = 48  # faces, at most
COVERED = 16
SHOWN = (6, 2)  # in a strip: uncovered faces, and covered ones


def split(target: FaceSet) -> tuple[FaceSet, FaceSet]:
    """The faces to train on, and those to score on."""
    cut = round(len(target) * (1 - HELD_OUT))
    return target[np.arange(cut)], target[np.arange(cut, len(target))].spread(SCORED)


def cover(faces: FaceSet, cutouts: Sequence[np.ndarray] = ()) -> tuple[FaceSet, list[np.ndarray]]:
    """The faces behind the cut-outs, or else behind drawn hands and things, and the true mask of what is hidden."""
    rng = np.random.default_rng(0)
    bank = Occluders(things=list(cutouts)) if cutouts else Occluders.draw(8)
    scenes = []
    for i, (crop, points, visible) in enumerate(zip(faces.crops(SIZE), faces.points, faces.visible, strict=True)):
        scenes.append(scene := Scene(Example(crop, points, visible, visible), rng))
        (scene.drawn_hand if bank.hands and i % 2 else scene.thing)(bank)
    return FaceSet([encode(s.image) for s in scenes], faces.points, faces.visible), [s.hidden > 250 for s in scenes]


class HeldOut:
    def __init__(self, faces: FaceSet, cutouts: Sequence[np.ndarray] = ()) -> None:
        covered, self._hidden = cover(faces.spread(COVERED), cutouts)
        self._faces = {
            segmenter: [aligned_faces(with_masks(part, masker), SIZE) for part in (faces, covered)]
            for segmenter, masker in ((True, Segmenter().visible), (False, outline_masker))
        }
        self._finder = MeshFinder()
        self._points = faces.points
        self.scorer = Scorer(self._measured(list(faces.crops(SIZE))))

    def score(self, draw: Drawer, segmenter: bool) -> dict[str, float]:
        """Occluder kept is measured on the covered faces, and all else on the others."""
        plain, covered = self._faces[segmenter]
        behind = [
            {"time": 0, **readings.occluder(result, face.patch, readings.inside(face.points), hidden)}
            for result, face, hidden in zip(_swapped(draw, covered), covered, self._hidden, strict=True)
        ]
        table = pd.concat([self.scorer(self._measured(_swapped(draw, plain))), pd.DataFrame(behind)])
        return {name: round(value.mean, 4) for name, value in summarise(table).items()}

    def strip(self, draw: Drawer, segmenter: bool) -> np.ndarray:
        """Some of the faces above their swaps, as one RGB image. It must be marked before it is shown."""
        groups = zip(self._faces[segmenter], SHOWN, strict=True)
        faces = [group[i] for group, count in groups for i in even_indices(len(group), count)]
        return np.vstack([np.hstack([face.patch for face in faces]), np.hstack(_swapped(draw, faces))])

    def _measured(self, crops: list[np.ndarray]) -> list[MeasuredFace]:
        pairs = zip(map(Frame.from_rgb, crops), SIZE * self._points, strict=True)
        # One pass of the landmarks is quicker, and is the same for all rows.
        return [MeasuredFace.at(frame, place, self._finder, passes=1) for frame, place in pairs]


def _swapped(draw: Drawer, faces: list[AlignedFace]) -> list[np.ndarray]:
    drawn = [face for start in range(0, len(faces), BATCH) for face in draw(faces[start : start + BATCH])]
    return list(map(blend, faces, drawn))
