"""One step of training the two "-style" methods: each person is rebuilt from a disturbed copy of their own face."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from afs.errors import AfsError
from afs.faces.faceset import FaceSet
from afs.methods.autoencoders import LIAE, TwoDecoders
from afs.nets.losses import structure_loss
from afs.presets import Preset
from afs.training.examples import Examples
from afs.training.loop import Task

STRUCTURE, MASK = 0.15, 0.05  # weights beside the squared error's 1
FOCUS, NOISE = 8.0, 2.0  # see `Preset`; of those tried, these gave the best likeness and the most mouth movement


def autoencoder(kind: type[TwoDecoders | LIAE], preset: Preset) -> TwoDecoders | LIAE:
    """At the preset's size, but 64 px for a small one: in minutes on a CPU, more steps are worth more than pixels."""
    config = preset.generator
    if config.size <= 128:
        return kind(min(config.size, 64), dim=16, code=16)  # a narrow code must serve both people alike
    return kind(config.size, config.dim, config.code)


class Peer(Task):
    def __init__(self, generator: TwoDecoders | LIAE, people: Sequence[FaceSet], preset: Preset) -> None:
        super().__init__()
        if len(people) != 2:
            raise AfsError("the -style methods learn one pair; a base model trains amazingfs only")
        self.generator, self.each = generator, max(1, preset.batch // 2)
        sized = replace(preset.generator, size=generator.size)
        self.examples = Examples(people, replace(preset, generator=sized, focus=FOCUS, background=0, noise=NOISE))

    def forward(self, rng: np.random.Generator, fraction: float) -> dict[str, Tensor]:
        batch = self.examples(rng, np.concatenate([self.examples.choose(rng, self.each, person) for person in (0, 1)]))
        drawn, mask = self.generator.rebuild(batch.inputs).float().tensor_split([3], 1)
        terms = {
            "reconstruction": ((drawn - batch.truth).square() * batch.weight).mean(),
            "structure": structure_loss(drawn, batch.truth, batch.weight),
        }
        total = terms["reconstruction"] + STRUCTURE * terms["structure"]
        if mask.numel():
            terms["mask"] = F.binary_cross_entropy_with_logits(mask, batch.weight.clamp(max=1))
            total = total + MASK * terms["mask"]
        return {"total": total, **terms}
