"""Short trainings of the lesson generator on the sample pair, for the experiments of notebooks 2 to 5."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from afs.course import samples
from afs.course.lesson import CONFIG
from afs.faces.faceset import FaceSet
from afs.methods.amazingfs import AmazingFSStep
from afs.methods.interface import Batch
from afs.nets.generator import Generator
from afs.nets.losses import reconstruction_loss
from afs.parts import BUILT_IN
from afs.presets import PRESETS, Schedule
from afs.tensors import mixed_precision
from afs.training.optimiser import Optimiser, hidden_matrices
from afs.training.swap_examples import REAL, SwapExamples

SETTINGS = replace(PRESETS["quick"].amazingfs, generator=CONFIG, background=0.05, muon=0.4)
CPU = torch.device("cpu")
TAUGHT = 1  # the version of a frame in which the teacher drew the other person

Loss = Callable[[Tensor, Batch], Tensor]  # from the generator's largest images and their batch to a scalar


class BothPeople(SwapExamples):
    """The target's frames, each to be drawn as either person. So only `y` can say who is wanted.

    The even examples of a batch ask for the source, and the odd ones for the target.
    """

    def __init__(self, target: FaceSet) -> None:
        super().__init__([samples.sample().source, target], SETTINGS)
        uncovered = target.visible.mean((1, 2)) >= np.median(target.visible.mean((1, 2)))
        self.portrait_choices = [self.own[0], self.own[1][uncovered]]

    def choose_versions(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count = self.settings.batch
        shown = rng.choice([REAL, TAUGHT], count, p=[0.85, 0.15])
        return self.choose(rng, count, person=1), shown, np.resize([TAUGHT, REAL], count)


def split() -> tuple[FaceSet, FaceSet]:
    """The target's faces to train on, and the rest: every fourth face, and those at `samples.MOMENTS`."""
    faces = samples.sample().target
    held_out = np.arange(len(faces)) % 4 == 0
    held_out[[round(share * (len(faces) - 1)) for share in samples.MOMENTS.values()]] = True
    return faces[np.flatnonzero(~held_out)], faces[np.flatnonzero(held_out)]


@cache
def examples() -> BothPeople:
    """Call the result with a NumPy random generator, for a `Batch` of the training faces."""
    return BothPeople(split()[0])


def train(generator: Generator, steps: int, loss: Loss | None = None, rate: float = 2e-3, seed: int = 0) -> Generator:
    """Train a copy of `generator` on the CPU, and return it frozen. The same `seed` gives the same batches.

    Args:
        generator: The weights to start from.
        steps: Batches of eight.
        loss: By default, the losses of the `quick` preset.
        rate: The peak of the learning rate's cosine schedule.
        seed: Of the batches.
    """
    generator = copy.deepcopy(generator).train().requires_grad_(True)
    generator.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    schedule = Schedule(rate=rate)
    optimiser = Optimiser(list(generator.parameters()), schedule.betas, hidden_matrices(generator), SETTINGS.muon)
    for number in range(steps):
        batch = examples()(np.random.default_rng([seed, number]))
        total = loss(_draw(generator, batch), batch) if loss else _quick_loss(generator, batch)
        total.backward()
        nn.utils.clip_grad_norm_(generator.parameters(), 1.0)
        optimiser.descend(schedule.learning_rate(number, number / steps))
    return generator.eval().requires_grad_(False)


def held_out_error(generator: Generator) -> float:
    """Eq. 8 over the face, on batches of frames that `train` never sees, drawn as both people."""
    with torch.no_grad():
        errors = [reconstruction_loss(_draw(generator, b), b.truth, b.weight.clamp(max=1)) for b in _held_out()]
    return torch.stack(errors).mean().item()


@cache
def _held_out() -> list[Batch]:
    held_out = BothPeople(split()[1])
    return [held_out(np.random.default_rng(seed)) for seed in range(4)]


@mixed_precision(CPU)
def _draw(generator: Generator, batch: Batch) -> Tensor:
    assert batch.same
    y = generator.identity(batch.same.images)
    return generator(batch.inputs, [features[batch.same.whose] for features in y])[-1]


@mixed_precision(CPU)
def _quick_loss(generator: Generator, batch: Batch) -> Tensor:
    return AmazingFSStep(generator, SETTINGS, BUILT_IN, samples.sample())(batch, 1.0)["total"]
