"""Swapping without the guide: a network draws the source's face straight from the target's crop."""

from collections.abc import Sequence

import numpy as np
import torch

from afs.faces.align import resize
from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.mesh import outline_mask
from afs.methods.painter import Painter
from afs.tensors import to_images, to_tensor
from afs.warp.guide import relight


def relit(faces: torch.Tensor, shots: Sequence[AlignedFace]) -> list[DrawnFace]:
    """Faces drawn over the shots' crops, (B, 3, S, S) in [-1, 1], each brought into its shot's light."""
    size = faces.shape[-1]
    targets = to_tensor(np.stack([shot.crop(size) for shot in shots]))
    visible = torch.from_numpy(np.stack([resize(shot.visible, size) for shot in shots]))[:, None]
    outlines = torch.from_numpy(np.stack([outline_mask(shot.points, size) for shot in shots]))[:, None]
    return [DrawnFace(face) for face in to_images(relight(faces.clamp(-1, 1), targets, outlines, visible))]


class Direct:
    def __init__(self, painter: Painter, size: int) -> None:
        self.painter, self.size = painter, size

    def __call__(self, shots: Sequence[AlignedFace]) -> list[DrawnFace]:
        return relit(self.painter(to_tensor(np.stack([shot.crop(self.size) for shot in shots]))), shots)
