"""The exercises of notebook 4."""

import torch
import torch.nn.functional as F
from torch import Tensor

from afs.course.exercise import Match, rewritten, variable
from afs.nets.adain import SCALES, AdaINPlus, adain, multi_adain, pyramid, statistics


def _pairs() -> list[tuple[Tensor, Tensor]]:
    return [(variable(3, 6, 16, 16), variable(3, 6, 8, 8)), (variable(2, 5, 4, 4), variable(1, 5, 4, 4))]


def _with_a_constant_map() -> list[tuple[Tensor, Tensor]]:
    return [*_pairs(), (torch.zeros(1, 2, 4, 4, requires_grad=True), variable(1, 2, 4, 4))]


def _unbiased(x: Tensor, y: Tensor) -> Tensor:
    ratio = y.std((2, 3), keepdim=True) / x.std((2, 3), keepdim=True)
    return (x - statistics(x)[0]) * ratio + statistics(y)[0]


def _variances(x: Tensor, y: Tensor) -> Tensor:
    mean_x, std_x = statistics(x)
    mean_y, std_y = statistics(y)
    return (x - mean_x) * (std_y / std_x) ** 2 + mean_y


def _enlarged_at_once(block: AdaINPlus, x: Tensor, y: Tensor) -> Tensor:
    levels = map(adain, pyramid(x, SCALES), pyramid(block.f(y), SCALES))
    enlarged = torch.stack([F.interpolate(level, x.shape[2:], mode="bilinear") for level in levels], -1)
    return enlarged @ block.weights()


def _penalty_gradient(omega: Tensor) -> Tensor:
    block = AdaINPlus(1)
    block.omega = torch.nn.Parameter(omega)
    return torch.autograd.grad(torch.as_tensor(block.penalty()), block.omega)[0]


def _masked_mean(x: Tensor, mask: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(x * mask, 1) / F.adaptive_avg_pool2d(mask, 1)


def _masked_maps() -> list[tuple[Tensor, Tensor]]:
    """Each example has another share of its mask set. The first masks are 0 or 1, and the second lie between."""
    shares = torch.tensor([0.3, 0.6, 0.9])[:, None, None, None]
    return [
        (variable(3, 4, 5, 6), (torch.rand(3, 1, 5, 6) < shares).float()),
        (variable(3, 2, 4, 3), (shares + torch.randn(3, 1, 4, 3) / 2).clamp(0, 1)),
        (torch.randn(2, 3, 4, 4).relu(), torch.ones(2, 1, 4, 4)),
    ]


EXERCISES = {
    "adain": Match(
        "measure the mean and the deviation of your result, channel by channel. Whose should they be?",
        adain,
        _with_a_constant_map,
        mistakes={
            "`std` and `var` divide by N - 1 unless they are told otherwise. σ divides by N.": _unbiased,
            "σ is the deviation, and not the variance.": _variances,
            "x and y have changed places.": lambda x, y: adain(y, x),
        },
    ),
    "penalty_gradient": Match(
        "every α depends on every ω. Find ∂α_i/∂ω_j first, and test that your gradient sums to zero.",
        _penalty_gradient,
        lambda: [(torch.randn(SCALES),), (3 * torch.randn(SCALES),), (torch.tensor([1.0, 1, 0, 0]),)],
        mistakes={
            "That is the gradient with respect to α.": lambda omega: (SCALES * omega.softmax(0)).log() + 1,
            "The sign is wrong: the penalty is log n minus the entropy.": lambda omega: -_penalty_gradient(omega),
        },
    ),
    "AdaINPlus": Match(
        "try it with one scale's weight at 1 and the others at 0. Each scale has its own statistics.",
        AdaINPlus,
        _pairs,
        built_with=[(6,), (5,)],
        mistakes={
            "Those are Eq. 6's free weights. Eq. 7 needs α.": rewritten(
                AdaINPlus, lambda block, x, y: multi_adain(x, block.f(y), block.omega)
            ),
            "f is never applied to y.": rewritten(AdaINPlus, lambda block, x, y: multi_adain(x, y, block.weights())),
            "The first weight belongs to the finest scale.": rewritten(
                AdaINPlus, lambda block, x, y: multi_adain(x, block.f(y), block.weights().flip(0))
            ),
            "Enlarge the sum by one scale at a time, from the coarsest.": rewritten(AdaINPlus, _enlarged_at_once),
        },
    ),
    "masked_mean": Match(
        "the mean of a constant map is that constant, whatever the mask. Test that on a batch of different masks.",
        _masked_mean,
        _masked_maps,
        mistakes={
            "You divided by all the positions, the hidden ones too.": lambda x, mask: statistics(x * mask)[0],
            "Each example must be divided by its own mask's sum.": lambda x, mask: (
                (x * mask).sum((2, 3), keepdim=True) / mask.sum()
            ),
            "A mask can lie between 0 and 1. Use it as a weight.": lambda x, mask: _masked_mean(x, (mask > 0).float()),
        },
    ),
}
