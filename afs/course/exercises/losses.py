"""The exercises of notebook 5."""

import torch
import torch.nn.functional as F
from torch import Tensor

from afs.course.exercise import Case, Exercise, Match, variable
from afs.nets import losses
from afs.nets.config import LossWeights

_OVERFLOW = "`F.logsigmoid` stays finite where the logarithm of a sigmoid does not."


def _extreme_logits() -> Tensor:
    return torch.tensor([[-200.0], [0.5], [200]], requires_grad=True)


def _features() -> list[tuple[list[Tensor], list[Tensor]]]:
    """Layers of different shapes, with a mean that is not zero, as after a ReLU."""
    networks = [[(3, 4, 8, 6), (3, 7, 4, 3)], [(2, 3, 5, 5), (2, 5, 3, 3), (2, 6, 2, 2)]]
    return [([variable(*shape) for shape in shapes], [torch.rand(shape) for shape in shapes]) for shapes in networks]


def _terms(*names: str) -> dict[str, Tensor]:
    return {name: variable() for name in names}


EXERCISES = {
    "ideal_discriminator": Exercise(
        "D is free at each picture, so this is the maximum of a function of one number.",
        Case((0.3, 0.1), 0.75, {"That is the chance of a fake.": 0.25, "That is the odds, and not the chance.": 3}),
        Case((0.2, 0.2), 0.5),
        Case((0.01, 0.09), 0.1),
    ),
    "reconstruction_loss": Match(
        "with a weight of 2 everywhere, the loss must be twice that with a weight of 1.",
        losses.reconstruction_loss,
        lambda: [
            (variable(3, 3, 5, 6), torch.randn(3, 3, 5, 6), 3 * torch.rand(3, 1, 5, 6)),
            (variable(2, 3, 4, 4), torch.randn(2, 3, 4, 4), torch.ones(2, 1, 4, 4)),
        ],
        mistakes={
            "The weight is not used.": lambda result, target, _: F.l1_loss(result, target),
            "We read the norm as an absolute difference, and not a squared one.": lambda result, target, weight: (
                (result - target).square() * weight
            ).mean(),
            "Take the mean, so that the loss does not grow with the picture.": lambda result, target, weight: (
                (result - target).abs() * weight
            ).sum(),
        },
    ),
    "adversarial_loss": Match(
        f"it should be near 0 when D is fooled, and large when it is not. {_OVERFLOW}",
        losses.adversarial_loss,
        lambda: [(variable(5, 1),), (_extreme_logits(),)],
        mistakes={
            "That is log(1 - D), which is flat where the generator is worst.": lambda x: F.logsigmoid(-x).mean(),
            "The sign is wrong.": lambda x: F.logsigmoid(x).mean(),
            "Average the logarithms, and not the probabilities.": lambda x: -x.sigmoid().mean().log(),
        },
    ),
    "discriminator_loss": Match(
        f"write 1 - sigmoid(t) as a sigmoid. {_OVERFLOW}",
        losses.discriminator_loss,
        lambda: [(variable(5, 1), variable(3, 1)), (_extreme_logits(), _extreme_logits())],
        mistakes={
            "Real and fake have changed places.": lambda real, fake: losses.discriminator_loss(fake, real),
            "The two expectations are added, and not averaged.": lambda a, b: losses.discriminator_loss(a, b) / 2,
        },
    ),
    "perceptual_loss": Match(
        "the layers differ in size. Reduce each to one number before you combine them.",
        losses.perceptual_loss,
        _features,
        mistakes={
            "Eq. 10 sums over the layers.": lambda a, b: losses.perceptual_loss(a, b) / len(a),
            "The norm is the mean absolute difference.": lambda a, b: sum(map(F.mse_loss, a, b)),
        },
    ),
    "style_loss": Match(
        "each example has its own Gram matrix, with a row and a column for each channel.",
        losses.style_loss,
        _features,
        mistakes={
            "Divide the Gram matrix by the positions alone, and not by the channels too.": lambda a, b: sum(
                losses.style_loss([x], [y]) / x.shape[1] for x, y in zip(a, b, strict=True)
            ),
            "The Gram matrix holds means over the positions, and not sums.": lambda a, b: sum(
                losses.style_loss([x], [y]) * x[0, 0].numel() for x, y in zip(a, b, strict=True)
            ),
        },
    ),
    "identity_loss": Match(
        "a vector and any positive multiple of it must give 0.",
        losses.identity_loss,
        lambda: [(variable(4, 7), 3 * torch.randn(4, 7)), (variable(2, 5), torch.randn(2, 5))],
        mistakes={
            "That is the similarity. A loss must fall as the likeness grows.": lambda a, b: (
                1 - losses.identity_loss(a, b)
            ),
            "The vectors do not have length 1.": lambda a, b: 1 - (a * b).sum(1).mean(),
            "Each example has its own cosine.": lambda a, b: 1 - F.cosine_similarity(a.flatten(), b.flatten(), 0),
        },
    ),
    "total_loss": Match(
        "`terms` may hold any of the five, in any order, and `weights` need not be the paper's.",
        losses.total_loss,
        lambda: [
            (_terms("reconstruction", "adversarial", "perceptual", "style", "identity"), LossWeights()),
            (_terms("identity", "style", "reconstruction"), LossWeights(2, 3, 5, 7, 11)),
        ],
        mistakes={"The weights are not used.": lambda terms, _: sum(terms.values())},
    ),
}
