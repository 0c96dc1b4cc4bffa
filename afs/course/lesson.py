"""The lesson generator: the paper's network, small enough to take apart. `scripts/train_lesson.py` trains it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

from afs.course.exercise import with_weights_of
from afs.faces.faceset import FaceSet
from afs.faces.landmarks import eye_gap
from afs.faces.shape import frontal, pose_expression
from afs.files import DATA
from afs.methods.generator_step import at_scales
from afs.model.checkpoint import load_checkpoint
from afs.nets.config import GeneratorConfig
from afs.nets.discriminator import Discriminators
from afs.nets.generator import BlockFactory, Generator
from afs.nets.losses import discriminator_loss

WEIGHTS = DATA / "lesson.safetensors"
TRAITS = ("turn", "nod", "smile", "jaw", "eyes open")  # what its latent dimensions are supervised with
CONFIG = GeneratorConfig(size=64, dim=16, max_width=64, latent=len(TRAITS))


def traits(faces: FaceSet) -> Tensor:
    """Each of TRAITS, measured from the landmarks of N faces of one person and standardised: (N, 5)."""
    values = torch.tensor([[*pose_expression(points), eye_gap(frontal(points))] for points in faces.points]).float()
    return (values - values.mean(0)) / values.std(0)


def lesson_generator() -> Generator:
    """A fresh copy, trained on the sample pair. Its weights are frozen, so its outputs need no `detach`."""
    generator = Generator(CONFIG)
    load_checkpoint(WEIGHTS, generator)
    return generator.eval().requires_grad_(False)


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


def trained_discriminators(real: Tensor, fakes: Sequence[Tensor], steps: int = 120) -> Discriminators:
    """Train one small discriminator for each scale, for a few seconds.

    Args:
        real: Real faces, (N, 3, S, S) in [-1, 1].
        fakes: Generated faces, one batch (N, 3, s, s) for each scale.

    Returns:
        The discriminators, with frozen weights.
    """
    torch.manual_seed(0)
    networks = Discriminators([fake.shape[-1] for fake in fakes], 8)
    reals = at_scales(real, fakes)
    adam = torch.optim.Adam(networks.parameters(), 2e-3, (0.5, 0.999))
    for index in torch.randint(len(real), (steps, 8)):
        logits = (networks([images[index] for images in side]) for side in (reals, fakes))
        adam.zero_grad()
        torch.stack(list(map(discriminator_loss, *logits))).sum().backward()
        adam.step()
    return networks.requires_grad_(False)
