"""The three ways to train, side by side."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from afs.nets.config import GeneratorConfig, LossWeights


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train. It ends at `seconds` or `steps`, whichever comes first."""

    seconds: float | None = None
    steps: int | None = None
    rate: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.99)
    decay: Literal["cosine", "paper"] = "cosine"
    clip: float | None = 1.0  # largest norm of a step's gradient
    seed: int = 0

    def learning_rate(self, step: int, fraction: float) -> float:
        if self.decay == "paper":  # section 4.2
            return self.rate * 0.97 ** (step // 100_000)
        warm_up = min(1.0, (step + 1) / 20)
        return self.rate * warm_up * (0.02 + 0.49 * (1 + math.cos(math.pi * fraction)))

    def lasting(self, seconds: float | None, steps: int | None) -> "Schedule":
        """The same with other limits, if any are given."""
        return replace(self, seconds=seconds, steps=steps) if seconds or steps else self


@dataclass(frozen=True)
class Preset:
    generator: GeneratorConfig
    losses: LossWeights
    schedule: Schedule
    batch: int = 8
    faces: int = 240  # kept of each person
    progressive: bool = False  # section 4.2: train the smallest scale first, then add one at a time
    focus: float = 3.0  # extra weight on eyes and mouth
    background: float = 0.0  # weight of the pixels around the face
    noise: float = 1.0  # how much the input is disturbed, so that the network cannot simply copy it
    matched: float = 0.0  # share of Eq. 8's inputs that show the other person, with a matching pose and expression

    def scheduled(self, seconds: float | None = None, steps: int | None = None, seed: int = 0) -> "Preset":
        return replace(self, schedule=replace(self.schedule.lasting(seconds, steps), seed=seed % 2**32))

    def without_segmenter(self) -> "Preset":
        return replace(self, generator=replace(self.generator, segmenter=False))

    def without_guide(self) -> "Preset":
        """The paper's generator. With minutes instead of days, it needs help to heed `y` and to notice the mouth."""
        if not self.generator.guide:
            return self
        generator, losses = replace(self.generator, guide=False), replace(self.losses, code=0.05)
        return replace(self, generator=generator, losses=losses, matched=0.6)


PRESETS = {
    "quick": Preset(
        GeneratorConfig(size=128, dim=32, max_width=96, code=128, guide=True, fold=2),
        LossWeights(adversarial=0, perceptual=0, style=0, identity=0, gradient=1, structure=0.15),
        Schedule(seconds=120),
    ),
    "studio": Preset(
        GeneratorConfig(size=256, dim=64, max_width=256, guide=True, fold=2),
        LossWeights(adversarial=0.002, perceptual=0.02, style=0, identity=0, gradient=1, structure=0.15),
        Schedule(seconds=3600, rate=5e-4),
        faces=1000,
    ),
    "paper": Preset(
        GeneratorConfig(),
        LossWeights(),
        Schedule(steps=500_000, rate=2e-4, betas=(0.5, 0.999), decay="paper", clip=None),
        batch=4,
        faces=2000,
        progressive=True,
        focus=0,
        background=1,
        noise=0,
    ),
}
