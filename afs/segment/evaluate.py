"""Segmentation metrics: IoU, boundary F-score, and k-fold cross-validation (section 3.4)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage

from afs.errors import AfsError
from afs.faces.mesh import outline_mask
from afs.segment.examples import Example
from afs.segment.inputs import SIZE
from afs.segment.segmenter import Segmenter

TOLERANCE = 2  # pixels of a 128 px crop by which a boundary may be off
TONES = {"light": 28, "medium": -10, "dark": -90}  # the lowest individual typology angle of each, in degrees
METRICS = ["iou", "boundary_f", "hidden_found", "face_found", "outline_iou", "outline_boundary_f"]


def iou(mask: np.ndarray, truth: np.ndarray) -> float:
    """Intersection over union of two boolean masks. It is 1 if both are empty."""
    union = (mask | truth).sum()
    return float((mask & truth).sum() / union) if union else 1.0


def boundary_f(mask: np.ndarray, truth: np.ndarray, known: np.ndarray | bool = True) -> float:
    """The F-score of the masks' edge pixels, each counted as found if the other has one within TOLERANCE."""
    predicted_edge, true_edge = (area & ~ndimage.binary_erosion(area) for area in (mask, truth))
    if not (predicted_edge & known).any() or not (true_edge & known).any():
        return float((predicted_edge & known).any() == (true_edge & known).any())
    precision, recall = (
        (ndimage.distance_transform_edt(~other)[edge & known] <= TOLERANCE).mean()
        for edge, other in ((predicted_edge, true_edge), (true_edge, predicted_edge))
    )
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def skin_tone(rgb: np.ndarray) -> str:
    """Classify an RGB colour (3,) by its individual typology angle, atan((L* - 50) / b*). Lighting affects it."""
    lightness, _, yellow = cv2.cvtColor(rgb.astype(np.float32)[None, None] / 255, cv2.COLOR_RGB2LAB)[0, 0]
    angle = np.degrees(np.arctan2(lightness - 50, abs(yellow)))
    return next((name for name, minimum in TONES.items() if angle >= minimum), "dark")


def score(segmenter: Segmenter, examples: Sequence[Example]) -> pd.DataFrame:
    """One row of metrics for each face. `outline_*` is the baseline: the filled outline of the landmarks."""
    rows = []
    for face in examples:
        mask = segmenter.visible(face.crop[None], face.points[None])[0] > 0.5
        truth = face.truth > 127
        known = face.known > 127
        outline = outline_mask(face.points, SIZE) > 0.5
        hidden = outline & ~truth & known
        row = {"group": face.group, "tone": skin_tone(face.skin)}
        metrics = {"hidden": hidden.sum(), "hidden_hits": (hidden & ~mask).sum()}
        metrics |= {"face": (truth & known).sum(), "face_hits": (truth & known & mask).sum()}
        for prefix, prediction in (("", mask), ("outline_", outline)):
            metrics[f"{prefix}iou"] = iou(prediction & known, truth & known)
            metrics[f"{prefix}boundary_f"] = boundary_f(prediction, truth, known)
        rows.append(row | metrics)
    return pd.DataFrame(rows)


def summarise(scores: pd.DataFrame, by: Sequence[str] = ("tone",)) -> pd.DataFrame:
    """A row for all faces, then one for each value in the columns `by`.

    IoU and F are means over faces. `hidden_found` and `face_found` are the recall of occluded and of visible pixels.
    """
    parts = {"all": scores} | {f"{key} {value}": part for key in by for value, part in scores.groupby(key)}
    table = pd.DataFrame({name: part.mean(numeric_only=True) for name, part in parts.items()}).T
    table["faces"] = [len(part) for part in parts.values()]
    for kind in ("hidden", "face"):
        table[f"{kind}_found"] = table[f"{kind}_hits"] / table[kind]
    return table[["faces", *METRICS]]


@dataclass(frozen=True)
class Fold:
    training: list[Example]
    held_out: list[Example]


def folds(examples: Sequence[Example], count: int) -> list[Fold]:
    """`count` splits of about equal size. A group is never split, so no person leaks into the test set."""
    sizes = pd.Series([example.group for example in examples]).value_counts()
    if not 2 <= count <= len(sizes):
        raise AfsError(
            f"{count} folds: there must be at minimum 2, and no more than there are groups of images ({len(sizes)}); "
            'names that agree up to their last "_" are one group'
        )
    filled = np.zeros(count)
    fold_of = {}
    for group, size in sizes.items():
        fold_of[group] = int(filled.argmin())
        filled[fold_of[group]] += size
    return [
        Fold([e for e in examples if fold_of[e.group] != number], [e for e in examples if fold_of[e.group] == number])
        for number in range(count)
    ]


def cross_validate(
    examples: Sequence[Example], count: int, train: Callable[[list[Example]], Segmenter]
) -> pd.DataFrame:
    """`score` for every face, each by a segmenter that was trained without its group."""
    splits = enumerate(folds(examples, count), 1)
    return pd.concat([score(train(fold.training), fold.held_out).assign(fold=number) for number, fold in splits])
