"""Every way to draw the source's face, behind one interface. Tracking, masks, blending and marks are shared."""

from collections.abc import Callable, Sequence
from typing import cast

import torch
from torch import nn

from afs.errors import AfsError
from afs.nets.generator import Generator
from afs.nets.tensors import best_device
from afs.swap.blend import Drawn
from afs.swap.direct import Direct
from afs.swap.guided import Guided
from afs.swap.painter import amazingfs_painter
from afs.swap.shots import Shot
from afs.training.appearance import Appearance
from afs.training.checkpoint import load_checkpoint
from afs.training.faceset import FaceSet
from afs.training.methods import TRAINABLE
from afs.training.model import Model

Method = Callable[[Sequence[Shot]], list[Drawn]]
# From a model, its trained network (None for a method that has none), and some faces of the person to be replaced.
Builder = Callable[[Model, nn.Module | None, FaceSet], Method]


def _warp(model: Model, network: nn.Module | None, target: FaceSet) -> Method:
    return Guided(Appearance.of(model.source), Appearance.of(target, 256))


def _amazingfs(model: Model, network: nn.Module | None, target: FaceSet) -> Method:
    generator = cast(Generator, network)
    painter, size = amazingfs_painter(generator, model.source), generator.config.size
    if generator.config.guide:
        return Guided(Appearance.of(model.source), Appearance.of(target, 2 * size), painter, size)
    return Direct(painter, size)


METHODS: dict[str, Builder] = {"amazingfs": _amazingfs, "warp": _warp}


def trained_network(model: Model, name: str) -> nn.Module | None:
    """The method's network from its checkpoint, or None if it needs no training. Fails if it cannot run."""
    if name not in METHODS:
        raise AfsError(f"{name}: no such method; choose from {', '.join(METHODS)}")
    if name not in TRAINABLE:
        return None
    if not model.checkpoint(name).exists():
        raise AfsError(f"{model.folder}: {name} is not trained yet; run afs train --resume --method {name}")
    network = TRAINABLE[name].network(model.settings.preset)
    load_checkpoint(model.checkpoint(name), network, prefix="generator.")
    return network.eval().to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
