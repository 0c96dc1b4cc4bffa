"""How good a segmenter is: IoU, boundary F-score, and k-fold cross-validation (section 3.4)."""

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
TONES = {"light": 28, "medium": -10, "dark": -90}  # the least individual typology angle of each, in degrees
FIGURES = ["iou", "boundary_f", "hidden_found", "face_found", "outline_iou", "outline_boundary_f"]


def iou(mask: np.ndarray, truth: np.ndarray) -> float:
    """Intersection over union of two boolean masks. Two empty masks agree."""
    union = (mask | truth).sum()
    return float((mask & truth).sum() / union) if union else 1.0


def boundary_f(mask: np.ndarray, truth: np.ndarray, known: np.ndarray | bool = True) -> float:
    """The F-score of the masks' edge pixels, each counted as found if the other has one within TOLERANCE."""
    ours, theirs = (area & ~ndimage.binary_erosion(area) for area in (mask, truth))
    if not (ours & known).any() or not (theirs & known).any():
        return float((ours & known).any() == (theirs & known).any())
    precision, recall = (
        (ndimage.distance_transform_edt(~other)[edge & known] <= TOLERANCE).mean()
        for edge, other in ((ours, theirs), (theirs, ours))
    )
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def skin_tone(rgb: np.ndarray) -> str:
    """By the individual typology angle, atan((L* - 50) / b*). It is the tone as lit and filmed."""
    lightness, _, yellow = cv2.cvtColor(rgb.astype(np.float32)[None, None] / 255, cv2.COLOR_RGB2LAB)[0, 0]
    angle = np.degrees(np.arctan2(lightness - 50, abs(yellow)))
    return next((name for name, least in TONES.items() if angle >= least), "dark")


def score(segmenter: Segmenter, examples: Sequence[Example]) -> pd.DataFrame:
    """One row a face. `outline_*` is the baseline: all that the landmarks enclose."""
    rows = []
    for face in examples:
        mask = segmenter.visible(face.crop[None], face.points[None])[0] > 0.5
        truth, known, outline = face.truth > 127, face.known > 127, outline_mask(face.points, SIZE) > 0.5
        hidden, row = outline & ~truth & known, {"group": face.group, "tone": skin_tone(face.skin)}
        figures = {"hidden": hidden.sum(), "hidden_hits": (hidden & ~mask).sum()}
        figures |= {"face": (truth & known).sum(), "face_hits": (truth & known & mask).sum()}
        for prefix, guess in (("", mask), ("outline_", outline)):
            figures[f"{prefix}iou"] = iou(guess & known, truth & known)
            figures[f"{prefix}boundary_f"] = boundary_f(guess, truth, known)
        rows.append(row | figures)
    return pd.DataFrame(rows)


def summarise(scores: pd.DataFrame, by: Sequence[str] = ("tone",)) -> pd.DataFrame:
    """A row for all faces, then one for each value in the columns `by`.

    IoU and F are means over faces. `hidden_found` and `face_found` are the shares of all such pixels got right.
    """
    parts = {"all": scores} | {f"{key} {value}": part for key in by for value, part in scores.groupby(key)}
    table = pd.DataFrame({name: part.mean(numeric_only=True) for name, part in parts.items()}).T
    table["faces"] = [len(part) for part in parts.values()]
    for kind in ("hidden", "face"):
        table[f"{kind}_found"] = table[f"{kind}_hits"] / table[kind]
    return table[["faces", *FIGURES]]


@dataclass(frozen=True)
class Fold:
    training: list[Example]
    held_out: list[Example]


def folds(examples: Sequence[Example], count: int) -> list[Fold]:
    """`count` splits of about equal size. No group is on both sides of one, or its score would flatter."""
    sizes = pd.Series([example.group for example in examples]).value_counts()
    if not 2 <= count <= len(sizes):
        raise AfsError(
            f"{count} folds: there must be at least 2, and no more than there are groups of images ({len(sizes)}); "
            'names that agree up to their last "_" are one group'
        )
    filled, fold_of = np.zeros(count), {}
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
