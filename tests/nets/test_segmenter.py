import math

import pytest
import torch

from afs.nets.segmenter import AmazingSeg, SegmenterConfig, boundary_loss, cross_entropy_loss, dice_loss, joint_loss
from afs.segment.network import SIZES

TRUTH = torch.tensor([[[[1.0, 0.0], [1.0, 0.0]]]])
GUESS = torch.tensor([[[[0.8, 0.4], [0.5, 0.1]]]])
ALL = torch.ones_like(TRUTH)


@pytest.mark.parametrize("config", [SegmenterConfig(), *SIZES.values()])
def test_one_logit_a_pixel(config):
    assert AmazingSeg(config).eval()(torch.zeros(1, config.inputs, 32, 64)).shape == (1, 1, 32, 64)


def test_equations_14_to_17_by_hand():
    entropy = -math.log(0.8 * 0.6 * 0.5 * 0.9) / 4
    dice = 1 - 2 * 1.3 / (1.8 + 2)
    boundary = (0.3 + 0.3 + 0.6 + 0.6) / 4
    assert cross_entropy_loss(GUESS.logit(), TRUTH, ALL) == pytest.approx(entropy)
    assert dice_loss(GUESS, TRUTH, ALL) == pytest.approx(dice)
    assert boundary_loss(GUESS, TRUTH, ALL) == pytest.approx(boundary)
    assert joint_loss(GUESS.logit(), TRUTH, ALL)["total"] == pytest.approx(0.5 * entropy + 0.5 * dice + 0.1 * boundary)


def test_a_pixel_without_a_label_has_no_gradient():
    logits = GUESS.logit().requires_grad_()
    known = torch.tensor([[[[0.0, 1.0], [1.0, 1.0]]]])
    joint_loss(logits, TRUTH, known)["total"].backward()
    assert torch.equal(logits.grad != 0, known.bool())
    assert joint_loss(logits, TRUTH, 0 * known)["total"].isfinite()
