"""What the methods' drawers share: running a network, and relighting what it drew."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from afs.faces.align import resize
from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.faceset import FaceSet
from afs.faces.mesh import outline_mask
from afs.methods.interface import Drawer
from afs.nets.generator import Generator
from afs.tensors import mixed_precision, to_images, to_tensor
from afs.warp.appearance import portrait
from afs.warp.relight import relight

# Network inputs (B, C, S, S) -> the source's face in each, (B, 3, S, S) in [-1, 1]. Both are on the CPU.
Inference = Callable[[Tensor], Tensor]


def inference(network: nn.Module, forward: Inference | None = None) -> Inference:
    """`forward`, or else the network itself, run without gradients on the network's device at its fastest precision."""

    def infer(inputs: Tensor) -> Tensor:
        device = next(network.parameters()).device
        with torch.no_grad(), mixed_precision(device):
            return (forward or network)(inputs.to(device)).float().cpu()

    return infer


def generator_inference(generator: Generator, source: FaceSet) -> Inference:
    """The generator's largest image, with the identity of the source's most neutral portrait."""
    face = to_tensor(resize(portrait(source), generator.config.size)[None])
    return inference(generator, lambda inputs: generator(inputs, generator.identity(face.to(inputs.device)))[-1])


def crops(faces: Sequence[AlignedFace], size: int) -> Tensor:
    """The faces' aligned crops, (B, 3, size, size) in [-1, 1]."""
    return to_tensor(np.stack([face.crop(size) for face in faces]))


def relit(images: Tensor, faces: Sequence[AlignedFace]) -> list[DrawnFace]:
    """Give each of `images`, (B, 3, S, S) in [-1, 1], the light of the face that it was drawn over."""
    size = images.shape[-1]
    visible = torch.from_numpy(np.stack([resize(face.visible, size) for face in faces]))[:, None]
    outlines = torch.from_numpy(np.stack([outline_mask(face.points, size) for face in faces]))[:, None]
    results = relight(images.clamp(-1, 1), crops(faces, size), outlines, visible)
    return [DrawnFace(image) for image in to_images(results)]


def crop_drawer(infer: Inference, size: int) -> Drawer:
    """The drawer of a network that sees only the target's crop, at `size` pixels."""
    return lambda faces: relit(infer(crops(faces, size)), faces)
