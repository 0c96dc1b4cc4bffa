"""What the methods' drawers share: running a network, and relighting what it drew."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.mesh import opening_masks, outline_mask, rough_uv
from afs.methods.framing import Framing
from afs.methods.interface import Drawer
from afs.nets.generator import Generator
from afs.tensors import mixed_precision, to_images, to_maps, to_tensor
from afs.warp.priors import light_priors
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


def generator_inference(generator: Generator, portrait: np.ndarray) -> Inference:
    """The generator's largest image, with the identity of `portrait`, which is uint8 (S, S, 3)."""
    device = next(generator.parameters()).device
    with torch.no_grad(), mixed_precision(device):
        y = generator.identity(to_tensor(portrait[None]).to(device))
    return inference(generator, lambda inputs: generator(inputs, y)[-1])


def crops(faces: Sequence[AlignedFace], framing: Framing) -> Tensor:
    """The faces' aligned crops, (B, 3, size, size) in [-1, 1]."""
    return to_tensor(np.stack([framing.cut(face.crop(framing.whole)) for face in faces]))


def relit(
    images: Tensor, faces: Sequence[AlignedFace], tight: bool = False, targets: Tensor | None = None
) -> list[DrawnFace]:
    """Give each of `images`, (B, 3, S, S) in [-1, 1], the light of the face that it was drawn over.

    `tight` is the images' `Framing`. `targets` are the faces' `crops`, if they are at hand.
    """
    framing = Framing(images.shape[-1], tight)
    size = framing.size
    landmarks = [framing.points(face.points) for face in faces]
    skin = to_maps(
        [(outline_mask(points, size) - np.sum(opening_masks(points, size), 0)).clip(0) for points in landmarks]
    )
    visible = to_maps([framing.cut(face.visible) for face in faces])
    priors = light_priors(to_maps([rough_uv(points, size) for points in landmarks]), landmarks)
    targets = crops(faces, framing) if targets is None else targets
    results, _ = relight(images.clamp(min=-1), targets, skin * visible, priors)
    return [DrawnFace(framing.pad(image)) for image in to_images(results)]


def crop_drawer(infer: Inference, framing: Framing) -> Drawer:
    """The drawer of a network that sees only the target's crop."""

    def draw(faces: Sequence[AlignedFace]) -> list[DrawnFace]:
        targets = crops(faces, framing)
        return relit(infer(targets), faces, framing.tight, targets)

    return draw
