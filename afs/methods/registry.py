"""The one list of methods. To add one, write a module that defines `METHOD`, and give it an entry here.

This module imports no torch, so that `afs --help` can show the names.
"""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from afs.errors import AfsError

if TYPE_CHECKING:
    from afs.methods.interface import Method


@dataclass(frozen=True)
class Entry:
    module: str  # defines METHOD
    learns: bool = False  # has a network that is trained on the pair
    published: bool = False  # runs weights that the user downloads
    summary: str = ""  # what a comparison says that it is


_STYLE = "Our own small autoencoder after {}'s design, from random weights. It is not that tool."
_PUBLISHED = "{}, with its published weights and our tracking, masks and blending."
METHODS = {
    "amazingfs": Entry("afs.methods.amazingfs", learns=True, summary="The paper's generator."),
    "guided": Entry("afs.methods.guided", learns=True, summary="Ours: the paper's blocks, refining a mesh warp."),
    "warp": Entry("afs.methods.warp", summary="Ours: the source's face, warped to the target's with no training."),
    "faceswap-style": Entry("afs.methods.faceswap_style", learns=True, summary=_STYLE.format("faceswap")),
    "liae-style": Entry("afs.methods.liae_style", learns=True, summary=_STYLE.format("DeepFaceLab")),
    "inswapper": Entry("afs.methods.inswapper", published=True, summary=_PUBLISHED.format("InsightFace's Inswapper")),
    "simswap": Entry("afs.methods.simswap", published=True, summary=_PUBLISHED.format("SimSwap")),
    "blendswap": Entry("afs.methods.blendswap", published=True, summary=_PUBLISHED.format("BlendSwap")),
}


def learning_methods() -> list[str]:
    """The names of the methods that are trained on a pair."""
    return [name for name, entry in METHODS.items() if entry.learns]


def own_methods() -> list[str]:
    """The names of the methods that need only a model folder: those that `afs train` takes."""
    return [name for name, entry in METHODS.items() if not entry.published]


def published_methods() -> list[str]:
    """The names of the methods whose weights `afs download --method` fetches."""
    return [name for name, entry in METHODS.items() if entry.published]


def find_method(name: str) -> "Method":
    """Import the method called `name`, or raise an `AfsError` that lists the names."""
    if name not in METHODS:
        raise AfsError(f"{name}: no such method; choose from {', '.join(METHODS)}")
    return importlib.import_module(METHODS[name].module).METHOD
