"""Swapping without the guide: a network draws the source's face straight from the target's crop."""

from collections.abc import Sequence

import numpy as np
import torch

from afs.faces.align import resize
from afs.faces.mesh import outline_mask
from afs.nets.guide import relight
from afs.nets.tensors import to_images, to_tensor
from afs.swap.blend import Drawn
from afs.swap.painter import Painter
from afs.swap.shots import Shot


def relit(faces: torch.Tensor, shots: Sequence[Shot]) -> list[Drawn]:
    """Faces drawn over the shots' crops, (B, 3, S, S) in [-1, 1], each brought into its shot's light."""
    size = faces.shape[-1]
    targets = to_tensor(np.stack([shot.crop(size) for shot in shots]))
    visible = torch.from_numpy(np.stack([resize(shot.visible, size) for shot in shots]))[:, None]
    outlines = torch.from_numpy(np.stack([outline_mask(shot.points, size) for shot in shots]))[:, None]
    return [Drawn(face) for face in to_images(relight(faces.clamp(-1, 1), targets, outlines, visible))]


class Direct:
    def __init__(self, painter: Painter, size: int) -> None:
        self.painter, self.size = painter, size

    def __call__(self, shots: Sequence[Shot]) -> list[Drawn]:
        return relit(self.painter(to_tensor(np.stack([shot.crop(self.size) for shot in shots]))), shots)
