"""The exercises of notebook 2."""

import torch
import torch.nn.functional as F
from torch import Tensor

from afs.course.exercise import Case, Exercise, Match, rewritten, variable
from afs.nets.blocks import CSPBlock, ResidualBlock


def _squares_first(x: Tensor) -> Tensor:
    return F.pixel_shuffle(x.unflatten(1, (4, -1)).transpose(1, 2).flatten(1, 2), 2)


def _halves_exchanged(block: CSPBlock, x: Tensor) -> Tensor:
    return CSPBlock.forward(block, x.roll(x.shape[1] // 2, 1))


def _maps() -> list[tuple[Tensor]]:
    return [(variable(3, 8, 5, 6),), (variable(2, 12, 4, 3),)]


EXERCISES = {
    "receptive_field": Exercise(
        "how far apart, in input pixels, are two neighbouring cells of the map that each layer reads?",
        Case(
            ([3, 3, 3], [2, 2, 2]),
            15,
            {
                "Strides matter: a later kernel's taps lie further apart.": 7,
                "Strides accumulate over all the earlier layers.": 11,
                "A layer's own stride moves its window, and does not widen it.": 29,
                "Neighbouring windows overlap, so the kernels' sizes do not multiply.": 27,
            },
        ),
        Case(([7, 3, 1, 5], [1, 3, 2, 1]), 33),
        Case(([5], [4]), 5),
    ),
    "shuffle_pixels": Match(
        "name the six axes that the input has once its channels are split. In which order does the output have them?",
        lambda x: F.pixel_shuffle(x, 2),
        _maps,
        mistakes={
            "A `reshape` alone leaves each channel's pixels together.": lambda x: x.reshape(
                len(x), -1, 2 * x.shape[2], 2 * x.shape[3]
            ),
            "The top right and the bottom left of each square have changed places.": lambda x: (
                F.pixel_shuffle(x.mT, 2).mT
            ),
            "The four channels of one square are neighbours, and not C apart.": _squares_first,
        },
    ),
    "ResidualBlock": Match(
        "if the second convolution's weights were all zero, what should the block return?",
        ResidualBlock,
        _maps,
        built_with=[(8,), (12,)],
        mistakes={
            "The skip connection is missing.": rewritten(ResidualBlock, lambda b, x: b.second(b.first(x))),
            "The slope of the activation is 0.1.": rewritten(
                ResidualBlock, lambda b, x: x + b.second(b.first[0](x).relu())
            ),
            "No activation follows the sum.": rewritten(
                ResidualBlock, lambda b, x: F.leaky_relu(x + b.second(b.first(x)), 0.1)
            ),
        },
    ),
    "CSPBlock": Match(
        "follow each half of the channels from the input to the 1×1 convolution. Which of them is changed on the way?",
        CSPBlock,
        _maps,
        built_with=[(8,), (12,)],
        mistakes={
            "It is the second half that goes through the convolution.": rewritten(CSPBlock, _halves_exchanged),
            "Join the halves in their original order.": rewritten(
                CSPBlock, lambda b, x: b.join(torch.cat([b.inner(x.chunk(2, 1)[1]), x.chunk(2, 1)[0]], 1))
            ),
        },
    ),
}
