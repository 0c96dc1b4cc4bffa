from dataclasses import replace

import pytest
import torch

from afs.methods.guided import GuidedGenerator
from afs.nets.config import AdaINConfig, GeneratorConfig, STAMConfig
from afs.nets.discriminator import Discriminators
from afs.nets.generator import Generator
from afs.presets import PRESETS

SMALL = GeneratorConfig(size=32, dim=4, latent=8)
SWITCHES = [
    {},
    {"stam": None},
    {"stam": STAMConfig(expansion=1 / 16, spatial=False, recalibrate=False)},
    {"stam": STAMConfig(channel=False, parallel=False)},
    {"adain": None},
    {"adain": AdaINConfig(False, False, False)},
    {"multi_scale": False},
    {"fold": 2, "size": 64},
]


@pytest.mark.parametrize("kind", [Generator, GuidedGenerator])
@pytest.mark.parametrize("switches", SWITCHES, ids=str)
def test_every_switch_draws_each_scale_and_listens_to_the_identity(kind, switches):
    torch.manual_seed(0)
    config = replace(SMALL, **switches)
    generator, size = kind(config), config.size
    x = torch.randn(2, kind.input_channels, size, size)
    one, other = (generator(x, generator.identity(gain * torch.randn(1, 3, size, size))) for gain in (0.1, 1))
    assert [image.shape for image in one] == [(2, 3, side, side) for side in config.sizes]
    assert not torch.allclose(one[-1], other[-1], atol=1e-5)
    sum(image.square().sum() for image in one).backward()
    assert all(parameter.grad is not None for parameter in generator.parameters())
    assert [logits.shape for logits in Discriminators(config.sizes, 4)(one)] == [(2, 1)] * len(config.sizes)


def test_a_growing_generator_draws_the_same_small_scales():
    generator, x = Generator(SMALL), torch.randn(1, 3, 32, 32)
    young, grown = (generator(x, generator.identity(x), scales) for scales in (2, 4))
    assert len(young) == 2
    assert all(map(torch.equal, young, grown))


def test_presets_have_the_promised_sizes():
    assert 1e6 < sum(p.numel() for p in GuidedGenerator(PRESETS["quick"].guided.generator).parameters()) < 3e6
    paper = PRESETS["paper"]
    assert (paper.amazingfs.generator.sizes, paper.amazingfs.batch, paper.method) == (
        [32, 64, 128, 256],
        4,
        "amazingfs",
    )
    assert (paper.schedule.steps, paper.schedule.betas) == (500_000, (0.5, 0.999))
    rates = [paper.schedule.learning_rate(step, 0) for step in (0, 99_999, 100_000, 200_000)]
    assert rates == pytest.approx([2e-4, 2e-4, 2e-4 * 0.97, 2e-4 * 0.97**2])
