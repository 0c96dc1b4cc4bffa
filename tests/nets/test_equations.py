"""Each equation against a small case worked out by hand or in plain NumPy."""

import math

import numpy as np
import pytest
import torch

from afs.methods.losses import gradient_loss, structure_loss
from afs.nets import losses
from afs.nets.adain import AdaINPlus, adain, multi_adain
from afs.nets.config import AdaINConfig, STAMConfig
from afs.nets.stam import STAM, ChannelAttention, SpatialAttention

F = np.random.default_rng(0).normal(size=(3, 4, 4))  # (C, H, W)


def batch(array):
    return torch.tensor(np.array(array), dtype=torch.float32)[None]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def weight(layer):
    return layer.weight.detach().numpy()


def channel_attention(module, f):
    def mlp(v):
        return weight(module.mlp[2]) @ np.maximum(weight(module.mlp[0]) @ v, 0)

    return sigmoid(mlp(f.mean((1, 2))) + mlp(f.max((1, 2))))[:, None, None]


def spatial_attention(module, f):
    padded = np.pad([f.mean(0), f.max(0)], [(0, 0), (3, 3), (3, 3)])
    sums = [[(padded[:, y : y + 7, x : x + 7] * weight(module.conv)[0]).sum() for x in range(4)] for y in range(4)]
    return sigmoid(np.array(sums))[None]


def plain_adain(x, y):
    return y.std() * (x - x.mean()) / x.std() + y.mean()


def close(tensor, expected):
    np.testing.assert_allclose(tensor.detach().numpy().squeeze(), np.squeeze(expected), atol=2e-3)


def test_eq_1_stam_in_parallel_with_recalibration():
    stam = STAM(3)
    attended = channel_attention(stam.channel, F) * F + spatial_attention(stam.spatial, F) * F
    w = (
        np.einsum("oc,chw->ohw", weight(stam.w[0])[..., 0, 0], attended)
        + stam.w[0].bias.detach().numpy()[:, None, None]
    )
    close(stam(batch(F)), sigmoid(w) * F)


def test_table_4_cascade_feeds_one_attention_to_the_other():
    stam = STAM(3, STAMConfig(parallel=False, recalibrate=False))
    first = channel_attention(stam.channel, F) * F
    close(stam(batch(F)), spatial_attention(stam.spatial, first) * first)


@pytest.mark.parametrize(("channels", "expansion", "hidden"), [(3, 4, 12), (32, 1 / 16, 2)])
def test_eq_2_channel_attention(channels, expansion, hidden):
    module, f = ChannelAttention(channels, expansion), np.random.default_rng(1).normal(size=(channels, 4, 4))
    assert module.mlp[0].out_features == hidden
    close(module(batch(f)), channel_attention(module, f))


def test_eq_3_spatial_attention():
    module = SpatialAttention()
    close(module(batch(F)), spatial_attention(module, F))


def test_eq_4_adain():
    # x has mean 2 and deviation 1; y has mean 20 and deviation 10.
    close(adain(batch([[[1, 3], [3, 1]]]), batch([[[10, 10], [30, 30]]])), [[10, 30], [30, 10]])


def test_eq_5_takes_the_statistics_of_f_of_y():
    module = AdaINPlus(1, AdaINConfig(multi_scale=False))
    for conv, (gain, bias) in zip(module.f[::2], [(2, 0), (1, 5)], strict=True):
        conv.weight.data.fill_(gain), conv.bias.data.fill_(bias)
    close(module(batch([[[1, 3], [3, 1]]]), batch([[[10, 10], [30, 30]]])), [[25, 65], [65, 25]])  # f(y) = 2y + 5


def test_eq_6_sums_adain_over_scales():
    x, y = F[0], F[1]
    halved = [a.reshape(2, 2, 2, 2).mean((1, 3)) for a in (x, y)]
    up = np.array([[1, 0], [0.75, 0.25], [0.25, 0.75], [0, 1]])  # bilinear, from 2 to 4
    expected = 0.7 * plain_adain(x, y) + 2 * up @ plain_adain(*halved) @ up.T
    close(multi_adain(batch([x]), batch([y]), torch.tensor([0.7, 2.0])), expected)


def test_eq_7_weights_sum_to_one_and_pay_for_being_uneven():
    module, free = AdaINPlus(1), AdaINPlus(1, AdaINConfig(regularised=False))
    close(module.penalty(), 0)
    module.omega.data = free.omega.data = torch.tensor([4.0, 2, 1, 1]).log()
    close(module.weights(), [1 / 2, 1 / 4, 1 / 8, 1 / 8])
    close(module.penalty(), (2 - 1.75) * math.log(2))  # two bits at most, 1.75 here
    close(free.weights(), np.log([4, 2, 1, 1]))
    assert free.penalty() == 0


def test_eq_8_reconstruction():
    close(losses.reconstruction_loss(batch([[[1, -1], [0, 0]]]), batch([[[0, 1], [0, 1]]])), (1 + 2 + 0 + 1) / 4)


def test_eq_9_adversarial():
    logits = torch.tensor([0.0, math.log(3)])  # D = 1/2 and 3/4
    close(losses.adversarial_loss(logits), -(math.log(0.5) + math.log(0.75)) / 2)
    close(losses.discriminator_loss(logits[1:], logits[1:]), -math.log(0.75) - math.log(0.25))


def test_eq_10_perceptual_sums_over_layers():
    close(losses.perceptual_loss([batch([1, 2]), batch([5])], [batch([2, 4]), batch([1])]), 1.5 + 4)


def test_eq_11_style_compares_gram_matrices_and_ignores_position():
    features = batch([[[1, 2]], [[3, 4]]])
    close(losses.gram(features), [[2.5, 5.5], [5.5, 12.5]])
    close(losses.style_loss([features], [0 * features]), (2.5 + 5.5 + 5.5 + 12.5) / 4)
    close(losses.style_loss([features], [features.flip(3)]), 0)


def test_eq_12_identity():
    close(losses.identity_loss(batch([3, 4]), batch([10, 0])), 1 - 3 / 5)


def test_eq_13_total_has_the_papers_weights():
    terms = {"reconstruction": 1, "adversarial": 20, "perceptual": 300, "style": 4000, "identity": 5}
    close(losses.total_loss({name: torch.tensor(value) for name, value in terms.items()}), 1 + 2 + 3 + 40 + 5)


def test_our_losses_see_blur_but_not_a_change_of_level():
    stripes, ones = (torch.arange(16.0) % 2).expand(1, 3, 16, 16), torch.ones(1, 1, 16, 16)
    for loss in (gradient_loss, structure_loss):
        close(loss(stripes + 0.3, stripes, ones), 0)
        assert loss(0 * stripes + 0.5, stripes, ones) > 0.9
