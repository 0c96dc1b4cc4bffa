"""The lesson generator: the paper's network, small enough to take apart. `scripts/train_lesson.py` trains it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from afs.course import samples
from afs.course.exercise import with_weights_of
from afs.faces.aligned import aligned_faces
from afs.faces.faceset import FaceSet
from afs.files import DATA
from afs.methods.amazingfs import NormalisedGenerator
from afs.methods.framing import Framing
from afs.methods.inference import relit
from afs.model.checkpoint import load_checkpoint
from afs.nets.generator import BlockFactory, Generator
from afs.presets import PRESETS
from afs.swap.blend import blend
from afs.tensors import to_tensor
from afs.warp.appearance import portrait_index

WEIGHTS = DATA / "lesson.safetensors"
CONFIG = replace(PRESETS["quick"].amazingfs.generator, dim=48, max_width=64, latent=32)
FRAMING = Framing(CONFIG.size, tight=True)


def lesson_generator() -> Generator:
    """A fresh copy, trained to draw both people of the sample. It is frozen, so its outputs need no `detach`."""
    generator = NormalisedGenerator(CONFIG)
    load_checkpoint(WEIGHTS, generator)
    return generator.eval().requires_grad_(False)


def new_generator(
    attention: BlockFactory | None = None, normalisation: BlockFactory | None = None, seed: int = 0
) -> Generator:
    """The same network with random weights, and with these blocks in place of STAM and AdaIN+."""
    torch.manual_seed(seed)
    return NormalisedGenerator(CONFIG, attention, normalisation)


def crops(faces: FaceSet) -> Tensor:
    """N faces as the generator takes them: tight crops, (N, 3, 128, 128) in [-1, 1]."""
    return to_tensor(np.stack([FRAMING.cut(faces.crop(i)) for i in range(len(faces))]))


@cache
def portraits() -> tuple[Tensor, Tensor]:
    """The `crops` of one calm face of the source, and of one of the target."""
    source, target = (crops(faces[[portrait_index(faces)]]) for faces in samples.sample().people)
    return source, target


def both_people(generator: Generator, x: Tensor) -> Tensor:
    """The faces `x`, (N, 3, S, S), drawn as the source and then as the target: (2N, 3, S, S)."""
    return torch.cat([generator(x, generator.identity(portrait))[-1] for portrait in portraits()])


def blended(images: Tensor, faces: FaceSet) -> list[np.ndarray]:
    """The generator's `images`, (N, 3, S, S), relit and blended into the crops of `faces`: uint8 RGB."""
    aligned = aligned_faces(faces, FRAMING.whole)
    return list(map(blend, aligned, relit(images.detach(), aligned, tight=True)))


def with_parts(
    generator: Generator, attention: BlockFactory | None = None, normalisation: BlockFactory | None = None
) -> Generator:
    """A new generator with these blocks in place of STAM and AdaIN+, and all the weights of `generator`."""
    rebuilt = type(generator)(generator.config, attention, normalisation)
    for name in ("encoder", "inter", "to_rgb"):
        with_weights_of(generator.get_submodule(name), rebuilt.get_submodule(name))
    for old, new in zip(generator.stages, rebuilt.stages, strict=True):
        for name, block in old.named_children():
            with_weights_of(block, new.get_submodule(name))
    return rebuilt


@contextmanager
def rewired(replacements: Mapping[nn.Module, Callable[..., Tensor]]) -> Iterator[None]:
    """A context in which each layer's output is replaced by that of its function, called on the layer's inputs."""
    with ExitStack() as hooks:
        for layer, replacement in replacements.items():
            hooks.enter_context(layer.register_forward_hook(lambda _, inputs, __, use=replacement: use(*inputs)))
        yield


def inputs_of(layers: Sequence[nn.Module], generator: Generator, x: Tensor, y: list[Tensor]) -> list[Tensor]:
    """Record the inputs of some of a generator's layers during one forward pass.

    Args:
        layers: Modules inside `generator`.
        x: Faces, (B, 3, S, S) in [-1, 1].
        y: The identity to draw, from `generator.identity`.

    Returns:
        Each layer's first input, (B, C, H, W).
    """
    seen: dict[nn.Module, Tensor] = {}
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(lambda at, inputs: seen.update({at: inputs[0]})))
        generator(x, y)
    return [seen[layer] for layer in layers]
