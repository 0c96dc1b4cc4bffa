"""Training the segmenter: its task for the one training loop."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from afs.nets.segmenter import AmazingSeg, joint_loss
from afs.segment.augment import sample
from afs.segment.examples import Example
from afs.segment.inputs import network_input
from afs.segment.occlude import Occluders
from afs.training.loop import Task

HIDDEN_WEIGHT = 1.5  # painting over a finger is worse than leaving a pixel of face unswapped


class SegTask(Task):
    """Each step covers a few faces afresh. A group is drawn by the root of its size, so no long clip takes over."""

    def __init__(
        self,
        network: AmazingSeg,
        examples: Sequence[Example],
        occluders: Occluders,
        batch: int = 8,
        tuning: bool = False,
    ) -> None:
        super().__init__()
        self.network, self.examples, self.occluders, self.batch = network, examples, occluders, batch
        self.tuning = tuning
        sizes = Counter(example.group for example in examples)
        chances = np.array([sizes[example.group] ** -0.5 for example in examples])
        self.chances = chances / chances.sum()

    def train(self, mode: bool = True) -> "SegTask":
        """When tuning, batch normalisation keeps its statistics: those of a few people would not suit the rest."""
        super().train(mode)
        self.network.train(mode and not self.tuning)
        return self

    def draw(self, rng: np.random.Generator, count: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        chosen = rng.choice(len(self.examples), count, p=self.chances)
        return [sample(self.examples[index], self.occluders, rng) for index in chosen]

    def forward(self, rng: np.random.Generator, fraction: float) -> dict[str, Tensor]:
        crops, cues, masks = zip(*self.draw(rng, self.batch), strict=True)
        device = next(self.parameters()).device
        inputs = network_input(crops, cues).to(device)
        truth, known = (torch.from_numpy(np.stack(masks)).to(device).permute(3, 0, 1, 2).contiguous() / 255)[:, :, None]
        weight = known * inputs[:, 3:4] * (HIDDEN_WEIGHT + (1 - HIDDEN_WEIGHT) * truth)  # nothing outside the outline
        return joint_loss(self.network(inputs), truth, weight)
