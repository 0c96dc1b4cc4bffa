"""The exercises of notebook 2."""

from typing import Any

import torch

from afs.course.exercise import Case, Exercise


def _maps(values: Any) -> torch.Tensor:
    """(C, H, W) as a batch of one."""
    return torch.tensor([values], dtype=torch.float32)


EXERCISES = {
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
}
