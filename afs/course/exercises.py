"""The exercises' cases, small enough to work out on paper, with the results of common mistakes. No solutions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch


@dataclass(frozen=True)
class Case:
    arguments: tuple[Any, ...]
    expected: Any
    mistakes: dict[str, Any] = field(default_factory=dict)  # feedback -> the wrong result that prompts it


class Exercise:
    def __init__(self, hint: str, *cases: Case) -> None:
        self.hint = hint
        self.cases = cases


def _bytes(values: Any) -> np.ndarray:
    return np.array(values, np.uint8)


def _maps(values: Any) -> torch.Tensor:
    """(C, H, W) as a batch of one."""
    return torch.tensor([values], dtype=torch.float32)


_CROSS = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
_QUARTER_TURN = np.array([[0.0, -1], [1, 0]])
_TRIANGLE = np.array([[1.0, 1], [5, 1], [1, 3]])

EXERCISES = {
    # Notebook 0
    "to_network": Exercise(
        "scale first, then move the channels to the front with `permute`, then add a batch axis with `[None]`.",
        Case(
            (_bytes([[[0, 51, 255], [255, 204, 0]]]),),
            [[[[-1, 1]], [[-0.6, 0.6]], [[1, -1]]]],
            {
                "Your values run from 0 to 1, and should run from -1.": [[[[0, 1]], [[0.2, 0.8]], [[1, 0]]]],
                "`reshape` keeps the numbers' order, so it mixes the colours.": [[[[-1, -0.6]], [[1, 1]], [[0.6, -1]]]],
            },
        ),
    ),
    "changed_share": Exercise(
        "convert from `uint8` before you subtract, and take the largest change among a pixel's three channels.",
        Case(
            (_bytes([[[100] * 3] * 4]), _bytes([[[100] * 3, [99] * 3, [101] * 3, [100, 150, 100]]]), 10),
            0.25,
            {"In `uint8`, 99 - 100 is 255.": 0.5, "You counted channels, not pixels.": 1 / 12},
        ),
        Case((_bytes([[[100] * 3] * 2]), _bytes([[[40] * 3, [110] * 3]]), 10), 0.5, {"Darker is a change too.": 0}),
    ),
    # Notebook 1
    "undo": Exercise(
        "undo the last step first. The inverse of a rotation is its transpose, and the points are rows.",
        Case(
            (np.array([[1.0, 3], [-3, 1]]), 2.0, _QUARTER_TURN, np.array([1.0, 1])),
            [[1, 0], [0, 2]],
            {"You rotated the points further, instead of back.": [[-1, 0], [0, -2]]},
        ),
    ),
    "best_angle": Exercise(
        "A cos θ + B sin θ is largest at θ = `np.arctan2(B, A)`. A sums dot products and B cross products.",
        Case(
            (_CROSS, 2 * _CROSS @ _QUARTER_TURN.T),
            np.pi / 2,
            {"That rotates b onto a.": -np.pi / 2, "Use radians.": 90},
        ),
        Case((_CROSS, _CROSS @ [[-1, 1], [-1, -1]]), 3 * np.pi / 4, {"`arctan` loses the quadrant.": -np.pi / 4}),
    ),
    # Notebook 2
    "shuffle_pixels": Exercise(
        "`reshape` the channels into (C, 2, 2), then `permute` so that one 2 follows H and the other follows W.",
        Case(
            (_maps([[[0, 1]], [[2, 3]], [[4, 5]], [[6, 7]]]),),
            [[[[0, 2, 1, 3], [4, 6, 5, 7]]]],
            {
                "A `reshape` alone leaves each channel's pixels together.": [[[[0, 1, 2, 3], [4, 5, 6, 7]]]],
                "The two 2s have changed places.": [[[[0, 4, 1, 5], [2, 6, 3, 7]]]],
            },
        ),
        Case((torch.arange(8.0).reshape(1, 8, 1, 1),), [[[[0, 1], [2, 3]], [[4, 5], [6, 7]]]]),
    ),
    "inter_weights": Exercise(
        "a layer from m numbers to n has m × n weights. Four halvings leave a side of `size // 16`.",
        Case((64, 64, 16), 20480, {"That is the first layer alone.": 16384, "The second map is smaller.": 32768}),
        Case((256, 512, 256), 41_943_040),
    ),
    # Notebook 3
    "perceptron_weights": Exercise(
        "there are two matrices, and the hidden layer has rC units.",
        Case((64, 4), 32768, {"That is one matrix of two.": 16384, "Both poolings share one perceptron.": 65536}),
        Case((512, 1 / 16), 32768),
    ),
    "cascade": Exercise(
        "the spatial attention must see, and then scale, what the channel attention has already scaled.",
        Case(
            (_maps([[[1, 3]], [[2, 6]]]), lambda f: f.mean((2, 3), keepdim=True), lambda f: f.mean(1, keepdim=True)),
            [[[[10, 90]], [[40, 360]]]],
            {
                "Your spatial attention looks at the original map.": [[[[3, 27]], [[12, 108]]]],
                "That is the parallel form.": [[[[3.5, 19.5]], [[11, 51]]]],
            },
        ),
    ),
    # Notebook 4
    "masked_mean": Exercise(
        "sum over the last two axes with `keepdim=True`, and divide by the sum of the mask.",
        Case(
            (_maps([[[2, 4], [9, 9]], [[1, 1], [7, 7]]]), _maps([[[1, 1], [0, 0]]])),
            [[[[3]], [[1]]]],
            {"You divided by all the pixels, hidden ones too.": [[[[1.5]], [[0.5]]]]},
        ),
    ),
    "scales_in_use": Exercise(
        "α is `omega.softmax(0)`, and its entropy is -Σ α log α.",
        Case((torch.zeros(4),), 4, {"That is the entropy: now take exp.": np.log(4), "A minus is missing.": 0.25}),
        Case((torch.tensor([5.0, 5, -20, -20]),), 2),
    ),
    # Notebook 5
    "l1_gradient": Exercise(
        "the slope of |d| is the sign of d, and Eq. 8 is a mean.",
        Case(
            (torch.tensor([0.9, 0.1, -0.5, 0.2]), torch.tensor([0.0, 0, 0, 0.3])),
            [0.25, 0.25, -0.25, -0.25],
            {
                "A mean also divides.": [1, 1, -1, -1],
                "That is the descent direction: the gradient has the opposite sign.": [-0.25, -0.25, 0.25, 0.25],
            },
        ),
    ),
    "ideal_discriminator": Exercise(
        "set the derivative of p log D + q log(1 - D) to zero, and solve for D.",
        Case((0.3, 0.1), 0.75, {"That is the chance of a fake.": 0.25, "That is the odds, not the chance.": 3}),
        Case((0.2, 0.2), 0.5),
    ),
    # Notebook 6
    "ast_mask": Exercise(
        "`any(0)` joins a stack of masks into one, and `~` inverts a mask.",
        Case(
            (np.array([[[1, 1, 0, 0]], [[0, 1, 1, 0]]], bool), np.array([[[1, 0, 0, 1]], [[0, 0, 0, 0]]], bool)),
            [[0, 1, 1, 0]],
            {"An occluder beside the face must not become face.": [[0, 1, 1, 1]]},
        ),
    ),
    "iou_from_dice": Exercise(
        "with overlap O and S = Σp + Σy, the Dice score is 2O / S and IoU is O / (S - O). The loss is 1 - score.",
        Case((0.2,), 2 / 3, {"You were given the loss, not the score.": 1 / 9, "That is the Dice score.": 0.8}),
        Case((0.5,), 1 / 3),
    ),
    # Notebook 7
    "barycentric": Exercise(
        "x, y and the sum of the weights give three equations in three unknowns, for `np.linalg.solve`.",
        Case((np.array([2.0, 1.25]), _TRIANGLE), [0.625, 0.25, 0.125]),
        Case((np.array([4.0, 3]), _TRIANGLE), [-0.75, 0.75, 1]),
    ),
    "paper_rate": Exercise(
        "count the whole periods of 100,000 steps with `//`.",
        Case((250_000,), 1.8818e-4, {"We read the decay as a staircase, not a smooth curve.": 1.85336e-4}),
        Case((99_999,), 2e-4),
    ),
    # Notebook 8
    "retrieval": Exercise(
        "`results @ gallery.T` holds every cosine. Take each row's `argmax`.",
        Case(
            (np.array([[1, 0], [0.8, 0.6], [0.96, 0.28], [0, 1]]), np.array([[0.0, 1], [1, 0], [-1, 0]]), 1),
            75,
            {"Give a percentage.": 0.75, "That is the mean similarity.": 69},
        ),
    ),
    "raters_needed": Exercise(
        "solve half_width = 1.96 × spread / √n for n.",
        Case((0.8, 0.1), 246, {"Round up to a whole number of raters.": 245.8624, "The square is missing.": 16}),
        Case((1.0, 0.5), 16, {"Round up, not to the nearest.": 15}),
    ),
    # Notebook 9
    "any_false_alarm": Exercise(
        "`norm.cdf(threshold)` is the chance that one picture stays below the threshold. All of them must.",
        Case((3.0, 1000), 0.74097, {"Chances do not add up: that is the expected count.": 1.3499}),
        Case((5.0, 1_000_000), 0.24923),
    ),
    "swap_despite_no_mark": Exercise(
        "a file without a mark is either genuine, or a swap that shows none. Divide the second kind by both.",
        Case((0.5, 0.2), 4 / 9, {"Divide by the share of files that have no mark.": 0.4}),
        Case((0.1, 0.0), 0.1),
    ),
}
