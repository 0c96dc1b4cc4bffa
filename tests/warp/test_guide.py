import pytest
import torch

from afs.warp.guide import guide_input


def test_the_guide_takes_the_targets_light_and_mouth_but_not_its_features():
    source, target = torch.zeros(1, 3, 64, 64), torch.full((1, 3, 64, 64), -0.5)
    target[..., 20:23, 20:23] = -1  # a mole
    target[..., 44:48, 28:36] = 1  # teeth
    parts = torch.zeros(1, 3, 64, 64)
    parts[:, 0, 4:60, 4:60] = parts[:, 2, 44:48, 28:36] = 1
    inputs = guide_input(source, target, target, parts, torch.ones(1, 1, 64, 64), torch.zeros(1, 2))[0]
    assert inputs[0, 21, 21] == pytest.approx(-0.5, abs=0.02)
    assert inputs[0, 46, 32] == pytest.approx(1)
    assert inputs[3].abs().max() < 0.01  # the mole is usual, so the cue does not show it
