"""The exercises of notebook 3."""

from typing import Any

import torch

from afs.course.exercise import Case, Exercise


def _maps(values: Any) -> torch.Tensor:
    """(C, H, W) as a batch of one."""
    return torch.tensor([values], dtype=torch.float32)


EXERCISES = {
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
}
