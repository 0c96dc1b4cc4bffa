"""The methods that learn from a pair. Each is a task whose network is its `generator`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import nn

from afs.faces.faceset import FaceSet
from afs.faces.recognise import Recogniser
from afs.methods.amazingfs import AmazingFS
from afs.methods.autoencoders import LIAE, TwoDecoders
from afs.methods.peers import Peer, autoencoder
from afs.nets.generator import Generator
from afs.presets import Preset
from afs.training.loop import Task


@dataclass(frozen=True)
class Trainable:
    network: Callable[[Preset], nn.Module]
    task: Callable[[Sequence[FaceSet], Preset, Recogniser | None], Task]


def _peer(kind: type[TwoDecoders | LIAE]) -> Trainable:
    return Trainable(
        lambda preset: autoencoder(kind, preset),
        lambda people, preset, _: Peer(autoencoder(kind, preset), people, preset),
    )


TRAINABLE = {
    "amazingfs": Trainable(lambda preset: Generator(preset.generator), AmazingFS),
    "faceswap-style": _peer(TwoDecoders),
    "liae-style": _peer(LIAE),
}
