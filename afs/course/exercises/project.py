"""The exercises of notebook 11."""

import numpy as np
import torch

from afs.course.exercise import Answer, Case, Exercise


class AttentionContract(Exercise):
    """Any module that can stand where STAM stands. Its design is free, so there is nothing to compare it with."""

    def fault(self, answer: Answer) -> str | None:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(0)
            return self._fault_at(answer, 64, 2) or self._fault_at(answer, 32, 16)

    def _fault_at(self, answer: Answer, channels: int, side: int) -> str | None:
        block = answer(channels)
        x = torch.randn(3, channels, side, side).contiguous(memory_format=torch.channels_last).requires_grad_()
        if block is None or (result := block(x.clone())) is None:
            raise NotImplementedError
        if result.shape != x.shape:
            return f"It turns the shape {tuple(x.shape)} into {tuple(result.shape)}, and must keep it."
        if not result.isfinite().all() or not block(torch.zeros_like(x)).isfinite().all():
            return "Its result is not finite, on random features or on constant ones."
        if not (weights := dict(block.named_parameters())):
            return "It has no weights for the optimiser. Make each layer in `__init__`, and assign it to `self`."
        slopes = torch.autograd.grad(result.square().sum(), [x, *weights.values()], allow_unused=True)
        for name, slope in zip(["its input", *weights], slopes, strict=True):
            if slope is None:
                return f"No gradient reaches {name}."
        block.eval()
        if not torch.allclose(block(x.clone())[:1], block(x[:1].clone()), atol=1e-4):
            return "An example's result depends on the rest of its batch, or on chance. A swap would flicker."
        return None


EXERCISES = {
    "MyAttention": AttentionContract("it is built once for each decoder stage, and the maps differ in C, H and W."),
    "seeds_needed": Exercise(
        "how far above the threshold must the true difference lie, for the estimate to pass four times in five?",
        Case(
            (0.02, 0.01),
            63,
            {
                "Round up to a whole number of seeds.": 62.72,
                "Both models' means are noisy.": 32,
                "With so many, the estimate passes the threshold only half of the time.": 31,
            },
        ),
        Case((0.5, 0.6), 11),
        Case((1.0, 1.5), 7),
        Case((1.0, 2.2), 4, {"Round up, not to the nearest.": 3}),
    ),
    "permutation_p": Exercise(
        "`itertools.combinations` lists the ways to choose which runs are called the first model's.",
        Case(
            (np.array([4.0, 5, 6]), np.array([1.0, 2, 3])),
            0.1,
            {"A difference as large in the other direction counts too.": 0.05, "The observed split counts too.": 0},
        ),
        Case((np.array([1.0, 4]), np.array([2.0, 8, 16, 32])), 4 / 15),
        Case((np.array([1.0, 3]), np.array([2.0, 2])), 1),
    ),
}
