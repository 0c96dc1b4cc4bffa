"""The exercises of notebook 6."""

import numpy as np
import torch
from torch import Tensor

from afs.course.exercise import Case, Exercise, Match
from afs.nets.segmenter import boundary_loss, dice_loss


def _masks(batch: int, height: int, width: int) -> tuple[Tensor, Tensor]:
    """A prediction, and a truth that fills another share of each example."""
    shares = torch.linspace(0.1, 0.8, batch)[:, None, None, None]
    shape = (batch, 1, height, width)
    return torch.rand(shape, requires_grad=True), (torch.rand(shape) < shares).float()


def _weighted_masks() -> list[tuple[Tensor, ...]]:
    empty = torch.zeros(1, 1, 4, 4)
    return [
        (*_masks(3, 8, 9), torch.ones(3, 1, 8, 9)),
        (*_masks(2, 6, 5), 2 * torch.rand(2, 1, 6, 5)),
        (empty, empty, empty + 1),
    ]


def _boundary(prediction: Tensor, truth: Tensor) -> Tensor:
    return boundary_loss(prediction, truth, torch.ones_like(truth))


def _polygons(*rows: str) -> np.ndarray:
    """Filled polygons in a picture of 2×3 pixels, each written as its six digits."""
    return np.array([list(map(int, row)) for row in rows], bool).reshape(-1, 2, 3)


EXERCISES = {
    "dice_gradient": Exercise(
        "p_i is in the numerator and in the denominator. Give the two sums names before you differentiate.",
        Case(
            (np.array([0.9, 0.6, 0.5]), np.array([1.0, 1, 0])),
            [-0.3125, -0.3125, 0.1875],
            {
                "The denominator depends on p too.": [-0.5, -0.5, 0],
                "That is the gradient of the Dice score, and not of the loss.": [0.3125, 0.3125, -0.1875],
            },
        ),
        Case((np.array([[0.2, 0.1], [0.7, 0.5]]), np.array([[0.0, 0], [0, 1]])), [[0.16, 0.16], [0.16, -0.64]]),
    ),
    "dice_loss": Match(
        "a perfect prediction must give 0, whatever the weights. What do you divide by if both masks are empty?",
        dice_loss,
        _weighted_masks,
        mistakes={
            "That is the Dice score. The loss is 0 for a perfect match.": lambda *masks: 1 - dice_loss(*masks),
            "The factor 2 is missing.": lambda *masks: (1 + dice_loss(*masks)) / 2,
            "The sums run over the whole batch.": lambda p, m, w: sum(map(dice_loss, p, m, w)) / len(p),
            "The weight is not used.": lambda p, m, weight: dice_loss(p, m, torch.ones_like(weight)),
        },
    ),
    "boundary_loss": Match(
        "adding a constant to a mask moves no edge. A picture has fewer differences than pixels: which is N?",
        _boundary,
        lambda: [_masks(3, 6, 7), _masks(2, 5, 4)],
        mistakes={
            "Divide by the number of pixels, and not by that of the differences.": lambda p, m: sum(
                (p - m).diff(dim=axis).abs().mean() for axis in (2, 3)
            ),
            "Subtract the two gradients before you take the absolute value.": lambda p, m: (
                sum((p.diff(dim=axis).abs() - m.diff(dim=axis).abs()).abs().sum() for axis in (2, 3)) / p.numel()
            ),
        },
    ),
    "ast_mask": Exercise(
        "polygons may overlap, an occluder may reach beyond the face, and there may be no occluder.",
        Case(
            (_polygons("110000", "011010"), _polygons("100100", "010000")),
            [[0, 0, 1], [0, 1, 0]],
            {
                "An occluder beside the face must not become face.": [[0, 0, 1], [1, 1, 0]],
                "Every occluder counts, even where two faces overlap.": [[0, 1, 1], [0, 1, 0]],
            },
        ),
        Case((_polygons("111110"), _polygons("110000", "010100")), [[0, 0, 1], [0, 1, 0]]),
        Case((_polygons("100000", "000011"), _polygons()), [[1, 0, 0], [0, 1, 1]]),
    ),
}
