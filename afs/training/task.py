"""Join a method's training step to the batches that it asks for, as a task for the loop."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from afs.errors import AfsError
from afs.faces.faceset import FaceSet
from afs.methods.interface import ExampleKind
from afs.methods.registry import find_method
from afs.model.folder import Model
from afs.parts import BUILT_IN, Parts
from afs.presets import Preset
from afs.training.examples import Examples, HalvedExamples
from afs.training.guide_examples import GuideExamples
from afs.training.loop import Task
from afs.training.optimiser import Optimiser, hidden_matrices
from afs.training.swap_examples import SwapExamples

EXAMPLES: dict[ExampleKind, type[Examples]] = {"swaps": SwapExamples, "guides": GuideExamples, "halves": HalvedExamples}


class MethodTask(Task):
    """A method's networks, with random weights from the preset's seed, and its training data.

    Args:
        model: Gives the recogniser for Eq. 12, and the defaults of `people` and `preset`.
        method: The name of a method that learns.
        people: The faces to train on.
        preset: The networks' sizes, the losses and the batches.
        parts: Custom blocks and losses.
        examples: Those of an earlier task with the same people and batch settings, to spare making them again.
    """

    def __init__(
        self,
        model: Model,
        method: str,
        people: Sequence[FaceSet] | None = None,
        preset: Preset | None = None,
        parts: Parts = BUILT_IN,
        examples: Examples | None = None,
    ) -> None:
        super().__init__()
        if not (training := find_method(method).training):
            raise AfsError(f"{method}: has no network to train")
        preset = preset or model.settings.preset
        torch.manual_seed(preset.schedule.seed)
        self.step = training.step(training.network(preset, parts), preset, parts, model)
        self.generator = self.step.generator
        self.discriminators = self.step.discriminators
        self.examples = examples or EXAMPLES[self.step.examples](people or model.people, self.step.settings)

    def optimiser(self, parameters: Sequence[Tensor], betas: tuple[float, float]) -> Optimiser:
        muon = self.step.settings.muon
        return Optimiser(parameters, betas, hidden_matrices(self.generator) if muon else (), muon)

    def forward(self, rng: np.random.Generator, fraction: float) -> dict[str, Tensor]:
        return self.step(self.examples(rng), fraction)
