"""The exercises of notebook 5."""

import torch

from afs.course.exercise import Case, Exercise

EXERCISES = {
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
}
