from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from afs.errors import AfsError
from afs.segment import adapt as module
from afs.segment.adapt import adapt, pseudo_labelled
from afs.segment.evaluate import score
from afs.training.loop import Schedule


@pytest.fixture
def clip(examples, monkeypatch):
    """Crops and points, half of them with no hand. Tuning ends by steps, so the machine's speed is irrelevant."""
    monkeypatch.setattr(module, "Schedule", partial(Schedule, steps=12))
    faces = [examples[n] for n in (0, 12, 13, 4, 5, 9)]
    return np.stack([face.crop for face in faces]), np.stack([face.points for face in faces])


def test_frames_with_a_hand_stand_out(segmenter, clip):
    groups = [face.group for face in pseudo_labelled(*clip, segmenter.visible(*clip))]
    assert groups[3:] == ["covered"] * 3 and "clear" in groups[:3]


def test_it_learns_from_labels_and_leaves_the_original_alone(segmenter, clip, labels, examples):
    before = score(segmenter, examples[1:4]).iou.mean()
    adapted = adapt(segmenter, *clip, labels[1:4], seconds=600)
    assert score(adapted, examples[1:4]).iou.mean() > before == score(segmenter, examples[1:4]).iou.mean()


def test_a_tuning_that_loses_the_hand_is_dropped(segmenter, clip, monkeypatch):
    monkeypatch.setattr(module, "fit", lambda *args, **options: None)
    assert adapt(segmenter, *clip, seconds=1) is not segmenter
    monkeypatch.setattr(
        module, "fit", lambda task, *args, **options: torch.nn.init.constant_(task.network.head[0].bias, 9)
    )
    assert adapt(segmenter, *clip, seconds=1) is segmenter


def test_labels_that_cannot_be_used_are_named(segmenter, clip, labels):
    with pytest.raises(AfsError, match=r"demo_020\.json: it has no polygons"):
        adapt(segmenter, *clip, [replace(labels[0], polygons=[])], seconds=1)
