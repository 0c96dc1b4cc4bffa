"""Adapts the segmenter to one clip: a short fine-tune on pseudo-labels of its frames, and on any user labels."""

import copy
import logging
from collections.abc import Sequence

import cv2
import numpy as np

from afs.annotate.labels import Label
from afs.errors import AfsError
from afs.faces.faceset import even_indices
from afs.faces.mesh import outline_mask, regions, sample, to_atlas
from afs.presets import Schedule
from afs.segment.examples import Example, labelled_examples, to_bytes
from afs.segment.inputs import SIZE
from afs.segment.occlude import Occluders
from afs.segment.segmenter import Segmenter
from afs.segment.task import SegTask
from afs.training.loop import Watcher, fit

FRAMES = 64  # the most that are used
ATLAS = 48  # side of the textures in which masks are compared
CLEAR = 0.01  # a frame is clear if at most this fraction of the usually visible face is occluded
MARGIN = 8  # pixels around an occluder that are left unlabelled, since they may be a missed part of it
MAX_LOST = 0.02  # the fraction of the detected occluder pixels that fine-tuning may lose
RATE = 1e-4
RATE_WITH_LABELS = 3e-4


def adapt(
    segmenter: Segmenter,
    crops: np.ndarray,
    points: np.ndarray,
    labels: Sequence[Label] = (),
    *,
    seconds: float,
    watch: Watcher | None = None,
) -> Segmenter:
    """Fine-tune a copy of `segmenter` on one person.

    Args:
        segmenter: The starting weights, which are not changed.
        crops: The person's aligned faces, uint8 (N, 128, 128, 3).
        points: Their landmarks, (N, 468, 3) in crop units.
        labels: Annotated frames. They replace the pseudo-labels of occluded frames.
        seconds: How long to train.
        watch: Is told of the training's progress.

    Returns:
        The copy; or `segmenter` itself, if there are no labels and the copy finds less of the clip's real occluders.
    """
    annotated, errors = labelled_examples(labels) if labels else ([], [])
    if errors and not annotated:
        raise AfsError(errors[0])
    for error in errors:
        logging.getLogger(__name__).warning("left out %s", error)
    if not len(crops):
        raise AfsError("the segmenter has no faces to adapt to")
    chosen = even_indices(len(crops), FRAMES)
    crops = crops[chosen]
    points = points[chosen]
    pseudo = pseudo_labelled(crops, points, segmenter.visible(crops, points))
    if annotated:  # on occluded frames, trust the user's labels only
        pseudo = [face for face in pseudo if face.group == "clear"]
        annotated = [Example(f.crop, f.points, f.truth, f.known, f"label {n}") for n, f in enumerate(annotated)]
    task = SegTask(copy.deepcopy(segmenter.network), pseudo + annotated, Occluders.draw(48), tuning=True)
    fit(task, Schedule(seconds=seconds, rate=RATE_WITH_LABELS if annotated else RATE), watch=watch, quiet=True)
    adapted = Segmenter(task.network, segmenter.progress)
    return adapted if annotated or keeps_occluders(adapted, pseudo) else segmenter


def pseudo_labelled(crops: np.ndarray, points: np.ndarray, masks: np.ndarray) -> list[Example]:
    """The frames, labelled where the segmenter's `masks` are confident, in the groups "clear" and "covered".

    Occluders move, so an occluded frame is an outlier once all the masks are unwrapped onto the atlas.
    """
    unwrapped = np.stack([sample(mask, to_atlas(face, ATLAS)) for mask, face in zip(masks, points, strict=True)])
    inner = cv2.erode(regions(ATLAS)[..., 0], np.ones((5, 5))) > 0.5
    occluded = (np.quantile(unwrapped, 0.75, axis=0) - unwrapped > 0.5)[:, inner].mean(1)
    examples = []
    for crop, face, mask, fraction in zip(crops, points, masks, occluded, strict=True):
        hidden = (mask < 0.5) & (outline_mask(face, SIZE) > 0.99)
        kernel = 2 * (1 if fraction <= CLEAR else MARGIN) + 1
        near = cv2.dilate(hidden.astype(np.uint8), np.ones((kernel, kernel))) > 0
        known = hidden & (mask < 0.3) | (mask > 0.7) & ~near
        examples.append(
            Example(crop, face, to_bytes(mask > 0.5), to_bytes(known), "covered" if fraction > CLEAR else "clear")
        )
    return examples


def keeps_occluders(segmenter: Segmenter, examples: Sequence[Example]) -> bool:
    """Whether `segmenter` still finds the occluders of the "covered" examples."""
    covered = [face for face in examples if face.group == "covered"]
    if not covered:
        return True
    masks = segmenter.visible(np.stack([face.crop for face in covered]), np.stack([face.points for face in covered]))
    hidden = np.stack([(face.truth == 0) & (face.known > 0) for face in covered])
    return bool((masks[hidden] > 0.5).sum() <= MAX_LOST * hidden.sum())
