"""Train afs/data/beard.safetensors:  python scripts/train_beard.py ../shared/data"""

import sys
from pathlib import Path

import numpy as np
import torch
from portrait_labels import FULL_BEARDS, SHORT_BEARDS
from segmenter_data import faces
from segmenter_wild import wild_faces
from torch import Tensor
from torch.nn import functional

from afs.faces.mesh import outline_mask
from afs.files import DATA
from afs.model.checkpoint import save_checkpoint
from afs.presets import Schedule
from afs.segment.augment import augmented
from afs.segment.beard import FILE, BeardNet
from afs.segment.examples import Example, to_bytes
from afs.segment.inputs import SIZE, network_input
from afs.segment.occlude import Occluders
from afs.training.loop import Task, fit

SCHEDULE = Schedule(steps=2500, rate=3e-3)
BATCH = (6, 18)  # faces with a full beard, and without
SAMPLES = 600  # augmented copies for each place in the batch; augmenting costs more than a step, so they are reused


class BeardTask(Task):
    """Both kinds of face get occluders, so that a hand or a scarf is no sign of a beard."""

    def __init__(self, examples: list[Example]) -> None:
        super().__init__()
        self.network = BeardNet()
        rng = np.random.default_rng(0)
        occluders = Occluders.draw(300)
        bearded = [face for face in examples if face.group in FULL_BEARDS]
        others = [face for face in examples if face.group not in FULL_BEARDS | SHORT_BEARDS]
        self.pools = [
            [augmented(kind[index], occluders, rng)[:2] for index in rng.integers(len(kind), size=count * SAMPLES)]
            for kind, count in zip((bearded, others), BATCH, strict=True)
        ]

    def forward(self, rng: np.random.Generator, fraction: float) -> dict[str, Tensor]:
        chosen = [pool[i] for pool, n in zip(self.pools, BATCH, strict=True) for i in rng.integers(len(pool), size=n)]
        crops, cues = zip(*chosen, strict=True)
        logits = self.network(network_input(crops, cues).to(next(self.parameters()).device)).float()
        truth = torch.arange(len(logits), device=logits.device) < BATCH[0]
        return {"total": functional.binary_cross_entropy_with_logits(logits, truth.float())}


def main(data: Path) -> None:
    torch.manual_seed(0)
    examples = [face for face, _ in faces(data)]
    for image, points, name in wild_faces(data):
        outline = to_bytes(outline_mask(points, SIZE))
        examples.append(Example(image, points, outline, outline, name))
    task = BeardTask(examples)
    save_checkpoint(DATA / FILE, task.network, fit(task, SCHEDULE))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
