"""Make a method ready to draw, from a model folder."""

import torch
from torch import nn

from afs.downloads import local_model
from afs.errors import AfsError
from afs.faces.faceset import FaceSet
from afs.methods.interface import Drawer
from afs.methods.registry import METHODS, find_method
from afs.model.checkpoint import load_checkpoint
from afs.model.folder import Model
from afs.tensors import best_device


def missing(model: Model, name: str) -> str | None:
    """What the user must do before the method `name` can run, or None if it can."""
    method = find_method(name)
    if method.training and not model.checkpoint(name).exists():
        return f"it is not trained yet; run afs train --resume --method {name}"
    absent: dict[str, list[str]] = {}
    for file, origin in method.files:
        if not local_model(file):
            absent.setdefault(origin, []).append(file)
    if not absent:
        return None
    if METHODS[name].published:
        return f"its weights are not downloaded yet; run afs download --method {name}"
    wanted = ", and ".join(f"{' and '.join(files)} from {origin}" for origin, files in absent.items())
    return f"put {wanted} in the folder that AFS_MODELS names"


def trained_network(model: Model, name: str) -> nn.Module | None:
    """The method's network from its checkpoint, set for inference, or None if it has none. Fails if it cannot run."""
    if reason := missing(model, name):
        raise AfsError(f"{name} cannot run: {reason}")
    if not (training := find_method(name).training):
        return None
    network = training.network(model.settings.preset, model.parts_for(name))
    load_checkpoint(model.checkpoint(name), network, prefix="generator.")
    return network.eval().to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def load_drawer(model: Model, name: str, target: FaceSet | None = None) -> Drawer:
    """The method `name`, set to draw the model's source over its target, or over the person in `target`."""
    return find_method(name).drawer(model, trained_network(model, name), model.target if target is None else target)
