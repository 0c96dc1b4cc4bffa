"""Trains a segmenter from examples, by one of three presets."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from afs.consent import require_consent
from afs.nets.segmenter import AmazingSeg
from afs.presets import Schedule
from afs.segment.examples import Example
from afs.segment.network import SIZES
from afs.segment.occlude import Occluders
from afs.segment.segmenter import Segmenter
from afs.segment.task import SegTask
from afs.training.loop import Watcher, fit


@dataclass(frozen=True)
class SegmenterPreset:
    size: str | None  # a key of SIZES for a new network, or None to fine-tune the default weights
    batch: int
    schedule: Schedule

    def lasting(self, seconds: float | None, steps: int | None) -> "SegmenterPreset":
        """With these limits in place of its own, if either is given."""
        return replace(self, schedule=self.schedule.lasting(seconds, steps))


SEGMENTER_PRESETS = {
    "tune": SegmenterPreset(None, 8, Schedule(seconds=60, rate=3e-4)),
    "small": SegmenterPreset("small", 12, Schedule(steps=21_000, rate=3e-3)),  # the shipped weights' first stage
    # The schedule is section 4.2's. The input, data and pixel weights are ours: docs/segmenter.md lists them.
    "paper": SegmenterPreset("paper", 4, Schedule(steps=300_000, rate=1e-4, betas=(0.9, 0.999), decay="paper")),
}


def train(
    examples: Sequence[Example],
    occluders: Occluders,
    recipe: SegmenterPreset,
    *,
    consent: bool,
    checkpoint: Path | None = None,
    resume: bool = False,
    watch: Watcher | None = None,
    quiet: bool = False,
) -> Segmenter:
    """Train on `examples` under synthetic `occluders`. With `resume`, continue from `checkpoint`."""
    require_consent(consent)
    torch.manual_seed(recipe.schedule.seed)
    network = AmazingSeg(SIZES[recipe.size]) if recipe.size else copy.deepcopy(Segmenter().network)
    task = SegTask(network, examples, occluders, recipe.batch, tuning=recipe.size is None)
    return Segmenter(network, fit(task, recipe.schedule, checkpoint, resume=resume, watch=watch, quiet=quiet))
