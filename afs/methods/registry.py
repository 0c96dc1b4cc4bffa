"""Every way to draw the source's face, behind one interface. Tracking, masks, blending and marks are shared."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from torch import nn

from afs.errors import AfsError
from afs.faces.align import resize
from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.faceset import MASK_SIZE, FaceSet
from afs.methods.autoencoders import LIAE, TwoDecoders
from afs.methods.direct import Direct, relit
from afs.methods.guided import Guided
from afs.methods.painter import amazingfs_painter, run_on_device
from afs.methods.pretrained import PRETRAINED
from afs.methods.trainable import TRAINABLE
from afs.model.checkpoint import load_checkpoint
from afs.model.folder import Model
from afs.nets.generator import Generator
from afs.tensors import best_device, to_tensor
from afs.warp.appearance import Appearance

Method = Callable[[Sequence[AlignedFace]], list[DrawnFace]]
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


def _faceswap_style(model: Model, network: nn.Module | None, target: FaceSet) -> Method:
    decoders = cast(TwoDecoders, network)
    return Direct(run_on_device(decoders, decoders), decoders.size)


def _liae_style(model: Model, network: nn.Module | None, target: FaceSet) -> Method:
    liae = cast(LIAE, network)
    painter = run_on_device(liae, liae)

    def draw(shots: Sequence[AlignedFace]) -> list[DrawnFace]:
        faces, logits = painter(to_tensor(np.stack([shot.crop(liae.size) for shot in shots]))).split([3, 1], 1)
        masks = (resize(mask, MASK_SIZE) for mask in (2 * logits.sigmoid()).clamp(max=1)[:, 0].numpy())
        return [replace(drawn, mask=mask) for drawn, mask in zip(relit(faces, shots), masks, strict=True)]

    return draw


def _pretrained(name: str) -> Builder:
    return lambda model, network, target: PRETRAINED[name].method(model.source)


METHODS: dict[str, Builder] = {
    "amazingfs": _amazingfs,
    "warp": _warp,
    "faceswap-style": _faceswap_style,
    "liae-style": _liae_style,
    **{name: _pretrained(name) for name in PRETRAINED},
}


def missing(model: Model, name: str) -> str | None:
    """What the user must do before this method can run, if anything."""
    if name not in METHODS:
        raise AfsError(f"{name}: no such method; choose from {', '.join(METHODS)}")
    if name in TRAINABLE and not model.checkpoint(name).exists():
        return f"it is not trained yet; run afs train --resume --method {name}"
    return PRETRAINED[name].missing() if name in PRETRAINED else None


def trained_network(model: Model, name: str) -> nn.Module | None:
    """The method's network from its checkpoint, or None if it needs no training. Fails if it cannot run."""
    if reason := missing(model, name):
        raise AfsError(f"{name} cannot run: {reason}")
    if name not in TRAINABLE:
        return None
    network = TRAINABLE[name].network(model.settings.preset)
    load_checkpoint(model.checkpoint(name), network, prefix="generator.")
    return network.eval().to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
