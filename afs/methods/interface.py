"""What a method provides: its drawing and, if it learns, its network and training step.

Tracking, masks, blending and marks are the same for every method. So are the batches and the training loop.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from torch import Tensor, nn

from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.faceset import FaceSet
from afs.model.folder import Model
from afs.parts import Parts
from afs.presets import MethodSettings, Preset

# Draws the source's face over each of the target's aligned faces.
Drawer = Callable[[Sequence[AlignedFace]], list[DrawnFace]]
# The kinds of batch that `afs.training.task` can give a training step.
ExampleKind = Literal["swaps", "guides", "halves"]


@dataclass(frozen=True)
class Portraits:
    """The identity to draw for each example of a batch. A person who appears several times has one portrait."""

    images: Tensor  # (P, 3, S, S) in [-1, 1]
    whose: Tensor  # (B,): for each example, the index of its portrait
    points: np.ndarray  # (B, 468, 3): for each example, that portrait's landmarks, in units of the image's side


@dataclass(frozen=True)
class Batch:
    """One step's examples, on the training device."""

    inputs: Tensor  # (B, C, S, S): the network's input
    truth: Tensor  # (B, 3, S, S) in [-1, 1]: what it should draw
    weight: Tensor  # (B, 1, S, S): each pixel's weight in the losses
    points: np.ndarray  # (B, 468, 3): the truth's landmarks, in units of the image's side
    same: Portraits | None = None  # of the person in `truth`
    other: Portraits | None = None  # of another person, for Eq. 9 and 12 where the examples are not swaps already
    traits: Tensor | None = None  # (B, T): the pose and expression, for the latent loss


class TrainingStep(ABC):
    """Turns a batch into losses. `generator` and `discriminators` are trained and saved under those names."""

    examples: ExampleKind  # the batches that it learns from
    settings: MethodSettings  # their size, augmentation and pixel weights
    generator: nn.Module
    discriminators: nn.Module | None = None

    @abstractmethod
    def __call__(self, batch: Batch, fraction: float) -> dict[str, Tensor]:
        """Scalar losses by name. "total" is minimised. `fraction` rises from 0 to 1 over the training."""


@dataclass(frozen=True)
class Training:
    """How a method learns.

    Args:
        network: Makes the network, with random weights.
        step: Makes the training step from that network, the preset, the custom parts, and the model whose
            recogniser Eq. 12 uses.
    """

    network: Callable[[Preset, Parts], nn.Module]
    step: Callable[[Any, Preset, Parts, Model], TrainingStep]


@dataclass(frozen=True)
class Method:
    """One way to draw the source's face.

    Args:
        drawer: Makes the drawer from a model, the method's trained network (None if it has none), and some faces of
            the person to replace.
        training: None if the method does not learn.
        files: The files that it needs in `AFS_MODELS` or among the downloads, each with where to get it.
    """

    drawer: Callable[[Model, Any, FaceSet], Drawer]
    training: Training | None = None
    files: tuple[tuple[str, str], ...] = ()
