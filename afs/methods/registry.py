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
    published: bool = False  # runs weights that the user supplies


METHODS = {
    "amazingfs": Entry("afs.methods.amazingfs", learns=True),
    "guided": Entry("afs.methods.guided", learns=True),
    "warp": Entry("afs.methods.warp"),
    "faceswap-style": Entry("afs.methods.faceswap_style", learns=True),
    "liae-style": Entry("afs.methods.liae_style", learns=True),
    "inswapper": Entry("afs.methods.inswapper", published=True),
    "simswap": Entry("afs.methods.simswap", published=True),
    "blendswap": Entry("afs.methods.blendswap", published=True),
}


def learning_methods() -> list[str]:
    """The names of the methods that are trained on a pair."""
    return [name for name, entry in METHODS.items() if entry.learns]


def own_methods() -> list[str]:
    """The names of the methods that need only a model folder: those that `afs train` takes."""
    return [name for name, entry in METHODS.items() if not entry.published]


def find_method(name: str) -> "Method":
    """Import the method called `name`, or raise an `AfsError` that lists the names."""
    if name not in METHODS:
        raise AfsError(f"{name}: no such method; choose from {', '.join(METHODS)}")
    return importlib.import_module(METHODS[name].module).METHOD
