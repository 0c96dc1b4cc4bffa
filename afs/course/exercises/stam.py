"""The exercises of notebook 3. Every gate is standardised, as in the lesson generator."""

from functools import partial

import torch
from torch import Tensor

from afs.course.exercise import Case, Exercise, Match, rewritten, variable
from afs.nets.config import STAMConfig
from afs.nets.stam import STAM, ChannelAttention, SpatialAttention

_Channel = partial(ChannelAttention, normalise=True)
_Spatial = partial(SpatialAttention, normalise=True)
_STAM = partial(STAM, config=STAMConfig(normalise=True))
_PLAIN_SIGMOID = "Use the notebook's `gate`, and not a plain sigmoid."


def _maps() -> list[tuple[Tensor]]:
    return [(variable(3, 6, 9, 8),), (variable(2, 10, 5, 7),)]


def _one_perceptron_call(block: ChannelAttention, f: Tensor) -> Tensor:
    return block.gate(block.mlp(f.mean((2, 3)) + f.amax((2, 3))))[..., None, None]


def _average_only(block: ChannelAttention, f: Tensor) -> Tensor:
    return block.gate(block.mlp(f.mean((2, 3))))[..., None, None]


def _no_relu(block: ChannelAttention, f: Tensor) -> Tensor:
    return block.gate(block.mlp[2](block.mlp[0](f.mean((2, 3)) + f.amax((2, 3)))))[..., None, None]


def _maximum_first(block: SpatialAttention, f: Tensor) -> Tensor:
    return block.gate(block.conv(torch.stack([f.amax(1), f.mean(1)], 1)))


EXERCISES = {
    "saturated_share": Exercise(
        "at which two logits is the sigmoid 0.05 and 0.95? `scipy.stats.norm` has the normal distribution.",
        Case((3.0,), 0.326356, {"A gate can saturate at both ends.": 0.163178, "That is the other share.": 0.673644}),
        Case((1.0,), 0.00323541),
        Case((10.0,), 0.768419),
    ),
    "ChannelAttention": Match(
        "write the shape of each term of Eq. 2 beside it. How many perceptrons are there, and how many calls of one?",
        _Channel,
        _maps,
        built_with=[(6, 4), (10, 0.5)],
        mistakes={
            "Add the perceptron's two outputs, and not its inputs.": rewritten(_Channel, _one_perceptron_call),
            "The maximum is missing.": rewritten(_Channel, _average_only),
            "The ReLU is missing.": rewritten(_Channel, _no_relu),
            "Return the gates, and not the gated map.": rewritten(
                _Channel, lambda block, f: ChannelAttention.forward(block, f) * f
            ),
            _PLAIN_SIGMOID: ChannelAttention,
        },
    ),
    "SpatialAttention": Match(
        "which axis do the two poolings remove here? The result has one gate for each position of the input.",
        _Spatial,
        _maps,
        built_with=[(), ()],
        mistakes={
            "Eq. 3 puts the average first, and the maximum second.": rewritten(_Spatial, _maximum_first),
            "Return the gates, and not the gated map.": rewritten(
                _Spatial, lambda block, f: SpatialAttention.forward(block, f) * f
            ),
            _PLAIN_SIGMOID: SpatialAttention,
        },
    ),
    "STAM": Match(
        "count the times that F appears in Eq. 1, and find each of them in your code.",
        _STAM,
        _maps,
        built_with=[(6,), (10,)],
        mistakes={
            "That is CBAM's cascade. Both attentions must see the same map.": partial(
                STAM, config=STAMConfig(parallel=False, normalise=True)
            ),
            "The recalibration must scale the original F.": rewritten(
                _STAM, lambda b, f: b.w(both := (b.channel(f) + b.spatial(f)) * f) * both
            ),
            "Those are the recalibration's gates. Apply them.": rewritten(
                _STAM, lambda b, f: b.w((b.channel(f) + b.spatial(f)) * f)
            ),
            "⊕ is a sum.": rewritten(_STAM, lambda b, f: b.w(b.channel(f) * b.spatial(f) * f) * f),
            "The recalibration must end in `gate`.": rewritten(
                _STAM, lambda b, f: b.w[0]((b.channel(f) + b.spatial(f)) * f).sigmoid() * f
            ),
        },
    ),
}
