"""The segmenter's training step, for the shared training loop."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from afs.nets.segmenter import AmazingSeg, joint_loss
from afs.segment.augment import augmented
from afs.segment.examples import Example
from afs.segment.inputs import network_input
from afs.segment.occlude import Occluders
from afs.training.loop import Task

OCCLUDED_WEIGHT = 2.0  # in the loss: swapping over a finger is worse than leaving a pixel of face unswapped
EDGE_WEIGHT = 3.0  # times a pixel's difference from the mask around it; without it, thin frames hardly count


class SegTask(Task):
    """Each step augments and occludes a new batch of faces.

    A group is sampled in proportion to the square root of its size, so that one long clip does not dominate.
    """

    def __init__(
        self,
        network: AmazingSeg,
        examples: Sequence[Example],
        occluders: Occluders,
        batch: int = 8,
        tuning: bool = False,
    ) -> None:
        super().__init__()
        self.network = network
        self.examples = examples
        self.occluders = occluders
        self.batch = batch
        self.tuning = tuning
        sizes = Counter(example.group for example in examples)
        probabilities = np.array([sizes[example.group] ** -0.5 for example in examples])
        self.probabilities = probabilities / probabilities.sum()

    def train(self, mode: bool = True) -> "SegTask":
        """Fine-tuning freezes batch normalisation, because statistics of a few people do not generalise."""
        super().train(mode)
        self.network.train(mode and not self.tuning)
        return self

    def draw(self, rng: np.random.Generator, count: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """`count` random examples, each as `augmented` returns it."""
        chosen = rng.choice(len(self.examples), count, p=self.probabilities)
        return [augmented(self.examples[index], self.occluders, rng) for index in chosen]

    def forward(self, rng: np.random.Generator, fraction: float) -> dict[str, Tensor]:
        crops, cues, masks = zip(*self.draw(rng, self.batch), strict=True)
        device = next(self.parameters()).device
        inputs = network_input(crops, cues).to(device)
        truth, known = (torch.from_numpy(np.stack(masks)).to(device).permute(3, 0, 1, 2).contiguous() / 255)[:, :, None]
        outline = inputs[:, 3:4]
        weight = known * outline * (OCCLUDED_WEIGHT + (1 - OCCLUDED_WEIGHT) * truth)
        weight *= 1 + EDGE_WEIGHT * (truth - functional.avg_pool2d(truth, 5, 1, 2)).abs()
        return joint_loss(self.network(inputs), truth, weight)
