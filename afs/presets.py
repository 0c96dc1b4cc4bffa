"""The three ways to train, side by side."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from afs.nets.config import GeneratorConfig, LossWeights, STAMConfig

DEFAULT_METHOD = "guided"
LATENT_WEIGHT = 0.05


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
        """The rate at `step`, when `fraction` of the budget (0 to 1) is used."""
        if self.decay == "paper":  # section 4.2
            return self.rate * 0.97 ** (step // 100_000)
        warm_up = min(1.0, (step + 1) / 20)
        return self.rate * warm_up * (0.02 + 0.49 * (1 + math.cos(math.pi * fraction)))

    def lasting(self, seconds: float | None, steps: int | None) -> "Schedule":
        """The same schedule with other limits, if any are given."""
        return replace(self, seconds=seconds, steps=steps) if seconds or steps else self


@dataclass(frozen=True)
class Losses(LossWeights):
    """The weights of Eq. 13, and those of our own losses."""

    gradient: float = 0.0
    structure: float = 0.0
    latent: float = 0.0  # supervises the first latent dimensions with the pose and the expression


@dataclass(frozen=True)
class MethodSettings:
    """One generator's network, losses and batches."""

    generator: GeneratorConfig
    losses: Losses
    batch: int = 8
    progressive: bool = False  # section 4.2: train the smallest scale first, then add one at a time
    focus: float = 3.0  # extra loss weight on the eyes and mouth
    background: float = 0.0  # loss weight of the pixels outside the face
    noise: float = 1.0  # strength of the input augmentation
    coarse: float = 1.0  # weight of each smaller scale in Eq. 8, relative to the largest
    muon: float = 0.0  # size of Muon's step for the hidden layers, in learning rates; with 0, Adam trains them too
    # The rest is for `amazingfs` only.
    teacher: bool = False  # the warp gives Eq. 8 true results for swaps
    partners: int = 8  # in a base model, how many other people the teacher draws over each frame
    normalised: bool = False  # a tight crop, a standardised input, and every truth in one light


@dataclass(frozen=True)
class Preset:
    """The settings of a model folder, which can hold a checkpoint for every method."""

    amazingfs: MethodSettings
    guided: MethodSettings  # the -style methods take their size and batch from here too
    schedule: Schedule
    method: str = DEFAULT_METHOD  # trained unless another is named
    faces: int = 240  # kept of each person
    segmenter: bool = True  # Table 6: AmazingSeg masks the training faces and the result

    @property
    def generators(self) -> dict[str, MethodSettings]:
        """The settings of each method that is built from the paper's blocks, by the method's name."""
        return {"amazingfs": self.amazingfs, "guided": self.guided}

    def scheduled(self, seconds: float | None = None, steps: int | None = None, seed: int = 0) -> "Preset":
        """The same preset with this seed, and with other limits if any are given."""
        return replace(self, schedule=replace(self.schedule.lasting(seconds, steps), seed=seed % 2**32))


_QUICK = MethodSettings(
    GeneratorConfig(size=128, dim=32, max_width=96, latent=128, fold=2),
    Losses(adversarial=0, perceptual=0, style=0, identity=0, gradient=1, structure=0.15),
)
_STUDIO = MethodSettings(
    GeneratorConfig(size=256, dim=64, max_width=256, fold=2),
    Losses(adversarial=0.002, perceptual=0.02, style=0, identity=0, gradient=1, structure=0.15),
)
_PAPER = MethodSettings(GeneratorConfig(), Losses(), batch=4, progressive=True, focus=0, background=1, noise=0)


def with_teacher(settings: MethodSettings, generator: GeneratorConfig) -> MethodSettings:
    """`settings` for the paper's generator, with what lets it learn in minutes instead of days."""
    return replace(
        settings,
        generator=replace(generator, stam=STAMConfig(normalise=True), residual_encoder=True),
        losses=replace(settings.losses, latent=LATENT_WEIGHT),
        focus=14,
        coarse=0.15,
        muon=0.8,
        teacher=True,
        normalised=True,
    )


PRESETS = {
    "quick": Preset(
        amazingfs=with_teacher(_QUICK, GeneratorConfig(size=128, dim=64, max_width=128, latent=128, fold=4)),
        guided=_QUICK,
        schedule=Schedule(seconds=120),
    ),
    "studio": Preset(
        amazingfs=with_teacher(_STUDIO, _STUDIO.generator),
        guided=_STUDIO,
        schedule=Schedule(seconds=3600, rate=5e-4),
        faces=1000,
    ),
    "paper": Preset(
        amazingfs=_PAPER,
        guided=_PAPER,
        schedule=Schedule(steps=500_000, rate=2e-4, betas=(0.5, 0.999), decay="paper", clip=None),
        method="amazingfs",
        faces=2000,
    ),
}
