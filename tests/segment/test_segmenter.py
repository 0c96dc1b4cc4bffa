import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from afs.errors import AfsError
from afs.model.checkpoint import Progress, save_checkpoint
from afs.nets.segmenter import AmazingSeg
from afs.segment.evaluate import iou, score, summarise
from afs.segment.network import SIZES
from afs.segment.segmenter import Segmenter


def masks_of(segmenter, examples):
    return segmenter.visible(np.stack([e.crop for e in examples]), np.stack([e.points for e in examples]))


def test_a_real_hand_is_found(segmenter, examples):
    row = summarise(score(segmenter, examples)).loc["all"]
    assert row.iou > 0.92 and row.outline_iou < 0.82 and row.hidden_found > 0.93


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rgb: cv2.transform(rgb, np.full((3, 3), 1 / 3)),
        lambda rgb: cv2.transform(rgb, np.outer([1.1, 0.85, 0.55], np.full(3, 1 / 3))),
        lambda rgb: rgb // 4,
        lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 1.2),
    ],
    ids=["grey", "sepia", "dim", "blurred"],
)
def test_poor_footage(segmenter, examples, spoil):
    assert score(segmenter, [replace(e, crop=spoil(e.crop)) for e in examples[::3]]).iou.mean() > 0.9


def test_masks_are_probabilities_inside_the_outline(segmenter, examples):
    masks = masks_of(segmenter, examples)
    assert masks.dtype == np.float32 and masks.min() == 0 and 0.99 < masks.max() <= 1
    assert not masks[np.stack([e.cues[..., 0] for e in examples]) == 0].any()


def test_blank_crops_and_no_crops(segmenter, examples):
    assert np.isfinite(masks_of(segmenter, [replace(examples[0], crop=examples[0].crop * 0)])).all()
    assert segmenter.visible(np.zeros((0, 128, 128, 3), np.uint8), np.zeros((0, 468, 3))).shape == (0, 128, 128)


def test_threads_and_batches_do_not_change_a_mask(segmenter, examples):
    with ThreadPoolExecutor(3) as pool:
        singly = np.concatenate(list(pool.map(lambda e: masks_of(segmenter, [e]), examples)))
    assert np.abs(singly - masks_of(segmenter, examples)).max() < 0.1  # bfloat16 sums differ with their order


def test_a_proposal_lies_on_the_whole_picture(segmenter, labels):
    label = labels[5]
    proposal = segmenter.propose(np.asarray(Image.open(label.image))) > 0.5
    assert iou(proposal, label.mask()) > 0.75  # the label goes on up to the hair
    assert proposal[label.area("occluder")].mean() < 0.05
    assert not segmenter.propose(np.zeros((90, 120, 3), np.uint8)).any()


def test_saved_weights_give_the_same_masks(segmenter, examples, tmp_path):
    segmenter.save(tmp_path / "s.safetensors")
    assert np.array_equal(masks_of(Segmenter(tmp_path / "s.safetensors"), examples), masks_of(segmenter, examples))


def test_the_users_weights_replace_the_shipped_ones(tmp_path, monkeypatch):
    Segmenter(AmazingSeg(SIZES["paper"]), Progress(step=7)).save(tmp_path / "segmenter.safetensors")
    monkeypatch.setenv("AFS_MODELS", str(tmp_path))
    assert Segmenter().progress.step == 7


def test_other_files_are_named(tmp_path):
    save_checkpoint(tmp_path / "other.safetensors", torch.nn.Linear(1, 1), Progress())
    with pytest.raises(AfsError, match=r"other\.safetensors: these are not a segmenter's"):
        Segmenter(tmp_path / "other.safetensors")
    with pytest.raises(AfsError, match=r"gone\.safetensors: .* missing"):
        Segmenter(tmp_path / "gone.safetensors")


def test_inference_imports_no_training_code():
    program = "import sys, afs.segment.segmenter; print([m for m in sys.modules if m.startswith('afs.training')])"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"
