"""A trained generator, set to draw the source."""

from collections.abc import Callable

import torch
from torch import Tensor

from afs.faces.align import resize
from afs.faces.faceset import FaceSet
from afs.nets.generator import Generator
from afs.tensors import mixed_precision, to_tensor
from afs.warp.appearance import portrait

# A batch of network inputs -> the source's face in each, (B, 3, S, S) in [-1, 1], both on the CPU.
Painter = Callable[[Tensor], Tensor]


def run_on_device(network: torch.nn.Module, paint: Painter) -> Painter:
    """`paint`, without gradients, on the network's device and at its fastest precision."""

    def painter(inputs: Tensor) -> Tensor:
        device = next(network.parameters()).device
        with torch.no_grad(), mixed_precision(device):
            return paint(inputs.to(device)).float().cpu()

    return painter


def amazingfs_painter(generator: Generator, source: FaceSet) -> Painter:
    face = to_tensor(resize(portrait(source), generator.config.size)[None])
    return run_on_device(generator, lambda inputs: generator(inputs, generator.identity(face.to(inputs.device)))[-1])
