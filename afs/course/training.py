"""Notebook 8's training: its batches, our answers to its exercises, and a model folder for the result."""

import copy
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

import afs
from afs.methods.interface import Batch
from afs.model.checkpoint import Progress, save_checkpoint
from afs.model.folder import Model
from afs.nets.generator import Generator
from afs.presets import PRESETS, Schedule
from afs.training.swap_examples import SwapExamples


class Pairs(NamedTuple):
    """A batch with a portrait for each example. Pictures are (B, 3, S, S) in [-1, 1]."""

    inputs: Tensor
    portraits: Tensor  # of the person to draw
    truth: Tensor
    weight: Tensor  # (B, 1, S, S): each pixel's weight in Eq. 8

    @classmethod
    def of(cls, batch: Batch) -> "Pairs":
        assert batch.same
        return cls(batch.inputs, batch.same.images[batch.same.whose], batch.truth, batch.weight)


def split_examples(pair: Model, held_out: np.ndarray) -> tuple[SwapExamples, SwapExamples]:
    """Two sources of batches: without the target's faces that the boolean `held_out` (N,) marks, and with only those.

    They share one teacher, so their truths are drawn alike.
    """
    examples = SwapExamples(pair.people, pair.settings.preset.amazingfs)
    unseen = copy.copy(examples)
    is_source = np.ones(len(pair.source), bool)
    unseen.chances = examples.chances * np.r_[is_source, held_out]
    examples.chances = examples.chances * np.r_[is_source, ~held_out]
    return examples, unseen


def swap_losses(generator: Generator, discriminator: nn.Module, batch: Pairs, losses: Any) -> dict[str, Tensor]:
    """The unweighted losses of one batch. `losses` has the loss functions as attributes."""
    result = generator(batch.inputs, generator.identity(batch.portraits))[-1]
    face = batch.weight.clamp(max=1)
    fake = result * face
    return {
        "reconstruction": losses.reconstruction_loss(result, batch.truth, batch.weight),
        "gradient": losses.gradient_loss(result, batch.truth, batch.weight),
        "adversarial": losses.adversarial_loss(discriminator(fake)),
        "discriminator": losses.discriminator_loss(discriminator(batch.truth * face), discriminator(fake.detach())),
    }


def learning_rate(step: int, steps: int, peak: float) -> float:
    """The `quick` preset's rate at `step`, counted from 0, of `steps`."""
    return Schedule(rate=peak).learning_rate(step, step / steps)


def training_loop(
    generator: nn.Module,
    discriminator: nn.Module,
    losses_of: Callable[[Any], Mapping[str, Tensor]],
    batches: Iterable[Any],
    rates: Iterable[float],
) -> list[dict[str, float]]:
    """Take a step of the paper's Adam for each batch and rate, on both networks. Returns each step's losses."""
    networks = {"total": generator, "discriminator": discriminator}
    betas = PRESETS["paper"].schedule.betas
    optimisers = {name: torch.optim.Adam(network.parameters(), betas=betas) for name, network in networks.items()}
    history = []
    for batch, rate in zip(batches, rates, strict=True):
        terms = losses_of(batch)
        for name, optimiser in optimisers.items():
            optimiser.param_groups[0]["lr"] = rate
            optimiser.zero_grad()
            terms[name].backward()
            optimiser.step()
        history.append({name: term.item() for name, term in terms.items()})
    return history


def as_model(generator: Generator, parts: afs.Parts, pair: Model, folder: Path) -> afs.SwapModel:
    """Write a model whose method is `amazingfs` with the weights of `generator`, and open it.

    Args:
        generator: Has the shape that the preset of `pair` gives it.
        parts: The blocks that it was built with.
        pair: Gives the faces, the other settings and the record of consent.
        folder: Where to write. The files of an earlier call are replaced.
    """
    settings = pair.settings.model_copy(update={"method": "amazingfs", "parts": parts.names()})
    model = Model.write(folder, settings, pair.people, parts)
    save_checkpoint(model.checkpoint("amazingfs"), nn.ModuleDict({"generator": generator}), Progress())
    return afs.load(folder, parts=parts)
