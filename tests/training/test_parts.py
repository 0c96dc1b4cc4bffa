"""A student's own blocks and losses."""

from dataclasses import replace
from functools import partial

import pytest
import torch
from torch import nn

from afs.demo import PORTRAITS
from afs.errors import AfsError
from afs.methods.load import load_drawer, trained_network
from afs.model.folder import Model
from afs.nets.adain import adain
from afs.nets.generator import Generator
from afs.parts import Parts
from afs.presets import PRESETS
from afs.swap.pipeline import swap
from afs.training.base import shipped_base, starting_weights
from afs.training.train import create_pair, train
from tests.training.tiny import SMALL, TINY, fresh


class Gate(nn.Module):
    def __init__(self, channels, gain=2):
        super().__init__()
        self.gain = gain
        self.conv = nn.Conv2d(channels, channels, 1)
        nn.init.zeros_(self.conv.weight)

    def forward(self, x):
        return self.gain * x * self.conv(x).sigmoid()


class OtherGate(Gate):
    """The same weights, so only the recorded name tells it apart."""


class PlainAdaIN(nn.Module):
    def __init__(self, channels):
        super().__init__()

    def forward(self, x, y):
        return adain(x, y)


def offset(result, truth, weight):
    return 100 + (result - truth).square().mean()


MINE = Parts(Gate, PlainAdaIN, {"offset": offset})


@pytest.mark.parametrize("method", ["amazingfs", "guided"])
def test_they_are_trained_and_needed_again_to_swap(method, tmp_path):
    folder = tmp_path / "model"
    model = create_pair(PORTRAITS[:1], PORTRAITS[1:], folder, consent=True, preset=TINY, method=method, parts=MINE)
    [losses] = train(model, consent=True, steps=1).history
    assert losses["total"] > losses["offset"] > 100
    reopened = Model(folder, replace(MINE, losses={}))  # swapping needs no losses
    assert all(stage.stam.conv.weight.any() for stage in trained_network(reopened, method).stages)
    assert swap(reopened, PORTRAITS[1], tmp_path / "out.png", consent=True).faces == 1

    for wrong in (Parts(), replace(MINE, attention=OtherGate), replace(MINE, attention=partial(Gate, gain=3))):
        with pytest.raises(AfsError, match="was made with attention Gate; normalisation PlainAdaIN"):
            trained_network(Model(folder, wrong), method)
        with pytest.raises(AfsError, match="was made with"):
            train(Model(folder), consent=True, parts=wrong, steps=1)
    with pytest.raises(AfsError, match="losses offset"):
        train(reopened, consent=True, steps=1)
    assert load_drawer(Model(folder), "warp")
    assert train(Model(folder), consent=True, parts=MINE, steps=1).step == 2


def test_train_takes_them_only_for_a_model_without_weights(pair, tmp_path):
    untrained, trained = (fresh(pair, tmp_path / name) for name in "ab")
    train(untrained, consent=True, parts=MINE, steps=1)
    assert Model(untrained.folder).settings.parts == MINE.names()
    train(trained, consent=True, steps=1)
    with pytest.raises(AfsError, match="was made with the built-in parts"):
        train(trained, consent=True, parts=MINE, steps=1)
    assert train(trained, consent=True, steps=1).step == 2
    with pytest.raises(AfsError, match="takes no custom parts"):
        train(trained, consent=True, method="liae-style", parts=MINE, steps=1)


def test_the_shipped_base_serves_own_losses_but_not_own_blocks(pair, tmp_path):
    for parts, start in ((Parts(losses=MINE.losses), shipped_base("guided")), (Parts(Gate), None)):
        assert starting_weights(fresh(pair, tmp_path, PRESETS["quick"], parts=parts.names()), "guided") == start


def test_a_block_keeps_its_initialisation():
    assert all(not torch.any(stage.stam.conv.weight) for stage in Generator(SMALL.generator, Gate).stages)


def test_parts_that_could_not_be_told_apart_are_refused():
    with pytest.raises(AfsError, match="needs a name"):
        Parts(attention=lambda channels: Gate(channels))
    with pytest.raises(AfsError, match="a built-in loss has this name"):
        Parts(losses={"total": offset})
