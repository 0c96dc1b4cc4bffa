import pytest
import torch

from afs.warp.guide import guide_input


def test_the_guide_takes_the_targets_light_and_mouth_but_not_its_features():
    source, target = torch.zeros(1, 3, 64, 64), torch.full((1, 3, 64, 64), -0.5)
    target[..., 20:23, 20:23] = -1  # a mole
    target[..., 44:48, 28:36] = 1  # teeth
    parts = torch.zeros(1, 3, 64, 64)
    parts[:, 0, 4:60, 4:60] = parts[:, 2, 44:48, 28:36] = 1
    priors = torch.tensor([1, 1, 1e4, 1e4, 1e4]).view(1, 5, 1, 1).expand(1, 5, 32, 32)
    visible = torch.ones(1, 1, 64, 64)
    visible[..., 44:48, 28:32] = 0  # a finger's margin must not leave the source's stretched lips there
    [inputs], _ = guide_input(source, target, target, parts, visible, torch.zeros(1, 2), priors)
    assert inputs[0, 21, 21] == pytest.approx(-0.5, abs=0.02)
    assert inputs[0, 46, [29, 34]] == pytest.approx([1, 1])
    assert inputs[3].abs().max() < 0.01  # the mole is usual, so the cue does not show it
