"""Adapting the segmenter to one clip: a short fine-tune on its own frames and on any that the user annotated."""

import copy
import logging
from collections.abc import Sequence

import cv2
import numpy as np

from afs.annotate.labels import Label
from afs.errors import AfsError
from afs.faces.faceset import evenly
from afs.faces.mesh import outline_mask, regions, sample, to_atlas
from afs.presets import Schedule
from afs.segment.examples import Example, labelled_examples, to_bytes
from afs.segment.inputs import SIZE
from afs.segment.occlude import Occluders
from afs.segment.segmenter import Segmenter
from afs.segment.task import SegTask
from afs.training.loop import Watcher, fit

FRAMES = 64
ATLAS = 48  # pixels: enough to compare masks
CLEAR = 0.01  # a frame is clear if at most this share of the face is hidden in it that is usually seen
MARGIN = 8  # pixels beside an occluder that may be a part of it which was missed
MOST_LOST = 0.02  # of the pixels found hidden before, the share that adapting may give up
RATE, RATE_WITH_LABELS = 1e-4, 3e-4


def adapt(
    segmenter: Segmenter,
    crops: np.ndarray,
    points: np.ndarray,
    labels: Sequence[Label] = (),
    *,
    seconds: float,
    watch: Watcher | None = None,
) -> Segmenter:
    """A copy of `segmenter`, tuned for `seconds` on one person's `crops` and `points` (as `visible` takes them).

    Without labels it can only confirm itself, so if it would then find less of the clip's real occluders, the
    `segmenter` given is returned. Labels overrule it, in either direction.
    """
    annotated, errors = labelled_examples(labels) if labels else ([], [])
    if errors and not annotated:
        raise AfsError(errors[0])
    for error in errors:
        logging.getLogger(__name__).warning("left out %s", error)
    if not len(crops):
        raise AfsError("the segmenter has no faces to adapt to")
    chosen = evenly(len(crops), FRAMES)
    crops, points = crops[chosen], points[chosen]
    own = own_examples(crops, points, segmenter.visible(crops, points))
    if annotated:  # where something covers the face, the user's word replaces the segmenter's
        own = [face for face in own if face.group == "clear"]
        annotated = [Example(f.crop, f.points, f.truth, f.known, f"label {n}") for n, f in enumerate(annotated)]
    task = SegTask(copy.deepcopy(segmenter.network), own + annotated, Occluders.draw(48), tuning=True)
    fit(task, Schedule(seconds=seconds, rate=RATE_WITH_LABELS if annotated else RATE), watch=watch, quiet=True)
    adapted = Segmenter(task.network, segmenter.progress)
    return adapted if annotated or keeps_occluders(adapted, own) else segmenter


def own_examples(crops: np.ndarray, points: np.ndarray, masks: np.ndarray) -> list[Example]:
    """The frames, labelled where the segmenter's `masks` are sure, in the groups "clear" and "covered".

    A hand comes and goes, so a covered frame stands out once all masks are unwrapped onto one layout.
    """
    unwrapped = np.stack([sample(mask, to_atlas(face, ATLAS)) for mask, face in zip(masks, points, strict=True)])
    inner = cv2.erode(regions(ATLAS)[..., 0], np.ones((5, 5))) > 0.5
    passing = (np.quantile(unwrapped, 0.75, axis=0) - unwrapped > 0.5)[:, inner].mean(1)
    examples = []
    for crop, face, mask, share in zip(crops, points, masks, passing, strict=True):
        hidden = (mask < 0.5) & (outline_mask(face, SIZE) > 0.99)
        reach = 2 * (1 if share <= CLEAR else MARGIN) + 1
        near = cv2.dilate(hidden.astype(np.uint8), np.ones((reach, reach))) > 0
        known = hidden & (mask < 0.3) | (mask > 0.7) & ~near
        examples.append(
            Example(crop, face, to_bytes(mask > 0.5), to_bytes(known), "covered" if share > CLEAR else "clear")
        )
    return examples


def keeps_occluders(segmenter: Segmenter, examples: Sequence[Example]) -> bool:
    """Whether it still finds what was found in the covered frames."""
    covered = [face for face in examples if face.group == "covered"]
    if not covered:
        return True
    masks = segmenter.visible(np.stack([face.crop for face in covered]), np.stack([face.points for face in covered]))
    hidden = np.stack([(face.truth == 0) & (face.known > 0) for face in covered])
    return bool((masks[hidden] > 0.5).sum() <= MOST_LOST * hidden.sum())
