"""Join a method's training step to the batches that it asks for, as a task for the loop."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from afs.errors import AfsError
from afs.faces.faceset import FaceSet
from afs.methods.registry import find_method
from afs.model.folder import Model
from afs.parts import BUILT_IN, Parts
from afs.presets import Preset
from afs.training.examples import EXAMPLES
from afs.training.loop import Task


class MethodTask(Task):
    """A method's networks, with random weights from the preset's seed, and its training data.

    Args:
        model: Gives the recogniser for Eq. 12, and the defaults of `people` and `preset`.
        method: The name of a method that learns.
        people: The faces to train on.
        preset: The networks' sizes, the losses and the batches.
        parts: Custom blocks and losses.
    """

    def __init__(
        self,
        model: Model,
        method: str,
        people: Sequence[FaceSet] | None = None,
        preset: Preset | None = None,
        parts: Parts = BUILT_IN,
    ) -> None:
        super().__init__()
        if not (training := find_method(method).training):
            raise AfsError(f"{method}: has no network to train")
        preset = preset or model.settings.preset
        torch.manual_seed(preset.schedule.seed)
        self.step = training.step(training.network(preset, parts), preset, parts, model)
        self.generator = self.step.generator
        self.discriminators = self.step.discriminators
        self.examples = EXAMPLES[self.step.examples](people or model.people, self.step.settings)

    def forward(self, rng: np.random.Generator, fraction: float) -> dict[str, Tensor]:
        return self.step(self.examples(rng), fraction)
