"""The exercises of notebook 4."""

from typing import Any

import numpy as np
import torch

from afs.course.exercise import Case, Exercise


def _maps(values: Any) -> torch.Tensor:
    """(C, H, W) as a batch of one."""
    return torch.tensor([values], dtype=torch.float32)


EXERCISES = {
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
}
