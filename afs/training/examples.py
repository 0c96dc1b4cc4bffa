"""What all training batches share, and those of the -style methods. The faces stay on the training device."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from afs.errors import AfsError
from afs.faces.faceset import FaceSet
from afs.faces.landmarks import LIPS, eye_gap, gap
from afs.faces.mesh import opening_masks, outline_mask
from afs.faces.shape import pose_expression
from afs.methods.framing import Framing
from afs.methods.interface import Batch, Portraits
from afs.presets import MethodSettings
from afs.tensors import to_device, to_tensor
from afs.training.augment import displace, jitter_colour, wobble_field
from afs.warp.relight import blur, one_light

FEW = 20  # with fewer faces than this, a person gives too little training data


class Examples(nn.Module):
    """People's faces. Calling a subclass with a random generator gives a `Batch`. In a pair, person 0 is the source."""

    faces: Tensor  # (N, S, S, 3) uint8
    masks: Tensor  # (N, 4, S, S) uint8: face, eyes, mouth, visible

    def __init__(self, people: Sequence[FaceSet], settings: MethodSettings) -> None:
        super().__init__()
        self.settings = settings
        self.framing = Framing(settings.generator.size, tight=settings.normalised)
        self.person = np.repeat(np.arange(len(people)), [len(faces) for faces in people])
        self.own = [np.flatnonzero(self.person == person) for person in range(len(people))]  # each person's faces
        self.portrait_choices = self.own
        self.points = np.concatenate([faces.points for faces in people])
        self.pose_expressions = np.array([pose_expression(points) for points in self.points])
        self.keep("faces", np.stack([self.framing.cut(faces.crop(i)) for faces in people for i in range(len(faces))]))
        visible = (mask for faces in people for mask in faces.visible)
        self.keep("masks", np.stack(list(map(self._masks, self.framing.points(self.points), visible))))
        self.chances = np.concatenate([self._chances(own) for own in self.own])
        if len(people) > 2:  # people with more faces are sampled more often, but not in proportion
            self.chances *= np.bincount(self.person)[self.person] ** 0.85

    def keep(self, name: str, array: np.ndarray) -> None:
        """Hold `array` as a buffer, which moves to the device but stays out of the checkpoint."""
        self.register_buffer(name, torch.from_numpy(np.ascontiguousarray(array)), persistent=False)

    def rows(self, buffer: Tensor, index: np.ndarray) -> Tensor:
        """`buffer[index]`, without waiting for the GPU."""
        return buffer.index_select(0, to_device(index, buffer.device))

    def choose(self, rng: np.random.Generator, count: int, person: int | None = None) -> np.ndarray:
        """The indices of `count` random faces, of `person` or of anyone."""
        chances = self.chances if person is None else self.chances * (self.person == person)
        return rng.choice(len(chances), count, p=chances / chances.sum())

    def portraits(self, rng: np.random.Generator, people: np.ndarray) -> Portraits:
        """A random face of each of `people`, which holds a person's number for each example."""
        distinct, whose = np.unique(people, return_inverse=True)
        index = np.array([rng.choice(self.portrait_choices[person]) for person in distinct])
        images = to_tensor(self.rows(self.faces, index))
        return Portraits(images, to_device(whose, images.device), self.framing.points(self.points[index[whose]]))

    def pixel_weights(self, masks: Tensor, known: Tensor) -> Tensor:
        """Each pixel's weight in the losses, (B, 1, S, S), from `masks` in [0, 1] and where the truth is `known`."""
        face, eyes, mouth, visible = masks.split(1, 1)
        features = (6 * blur(eyes + mouth, 0.025)).clamp(max=1) * visible
        return face * known * (1 + self.settings.focus * features) + (1 - face) * self.settings.background

    def batch(self, rng: np.random.Generator, index: np.ndarray) -> Batch:
        """The faces at `index` as the truth, with the inputs that `augment` makes of them."""
        with torch.autocast(self.faces.device.type, enabled=False):
            masks = self.rows(self.masks, index) / 255
            inputs, truth = self.augment(rng, index, masks)
            return Batch(inputs, truth, self.pixel_weights(masks, masks[:, 3:]), self.points[index])

    def augment(self, rng: np.random.Generator, index: np.ndarray, masks: Tensor) -> list[Tensor]:
        """The network's input and the truth, for the faces at `index`."""
        raise NotImplementedError

    def _masks(self, points: np.ndarray, visible: np.ndarray) -> np.ndarray:
        size = self.framing.size
        # Each opening is widened, so that closed eyes and lips keep their weight.
        thickness = np.ones((size // 64 * 2 + 1, 1), np.uint8)
        left, right, mouth = (cv2.dilate(opening, thickness) for opening in opening_masks(points, size))
        parts = (255 * np.stack([outline_mask(points, size), np.maximum(left, right), mouth])).astype(np.uint8)
        return np.concatenate([parts, self.framing.cut(visible)[None]])

    def _chances(self, own: np.ndarray) -> np.ndarray:
        """The sampling probabilities of one person's faces. Unusual ones, such as blinks, are oversampled."""
        traits = np.c_[self.pose_expressions[own], 100 * eye_gap(self.points[own]), 40 * gap(self.points[own], LIPS)]
        rarity = 0.3 + np.linalg.norm(traits - np.median(traits, axis=0), axis=1).clip(max=2.5)
        return rarity / rarity.sum()


class HalvedExamples(Examples):
    """Augmented crops: the source in a batch's first half, and the target in its second."""

    def __init__(self, people: Sequence[FaceSet], settings: MethodSettings) -> None:
        if len(people) != 2:
            raise AfsError("the -style methods learn one pair; a base model trains amazingfs or guided")
        super().__init__(people, settings)

    def forward(self, rng: np.random.Generator) -> Batch:
        half = max(1, self.settings.batch // 2)
        return self.batch(rng, np.concatenate([self.choose(rng, half, person) for person in (0, 1)]))

    def augment(self, rng: np.random.Generator, index: np.ndarray, masks: Tensor) -> list[Tensor]:
        faces = to_tensor(self.rows(self.faces, index))
        noise = self.settings.noise
        inputs = displace(faces, wobble_field(rng, len(index), 0.006 * noise))
        return [*jitter_colour(rng, inputs, strength=noise, tint=0.08 * noise), one_light(faces, masks[:, 3:])]
