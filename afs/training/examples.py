"""Training batches, of each kind that a method can ask for. The faces stay on the training device."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from afs.errors import AfsError
from afs.faces.align import resize
from afs.faces.faceset import FaceSet
from afs.faces.landmarks import eye_gap
from afs.faces.mesh import atlas, regions, sample, warp_maps, with_ring
from afs.faces.shape import attitude, shut
from afs.methods.interface import Batch, ExampleKind, Portraits
from afs.presets import MethodSettings
from afs.tensors import to_device, to_tensor
from afs.training.augment import jitter_colour, read, uniform, wobble
from afs.warp.appearance import Appearance
from afs.warp.guide import guide_input
from afs.warp.relight import blur, grey

FEW = 20  # if the source has fewer faces, the guided generator trains on the target's too
GAZE_SHIFT = np.array([[[0.03]], [[0.01]]])  # the largest, across and up, in texture units


class Examples(nn.Module):
    """People's faces. Calling a subclass with a random generator gives a `Batch`. In a pair, person 0 is the source."""

    faces: Tensor  # (N, S, S, 3) uint8
    masks: Tensor  # (N, 4, S, S) uint8: face, eyes, mouth, visible
    uv: Tensor  # (N, 2, S, S): each pixel's position in a texture

    def __init__(self, people: Sequence[FaceSet], settings: MethodSettings) -> None:
        super().__init__()
        self.settings = settings
        size = settings.generator.size
        self.person = np.repeat(np.arange(len(people)), [len(faces) for faces in people])
        self.points = np.concatenate([faces.points for faces in people])
        self.attitudes = np.array([attitude(points) for points in self.points])
        uv = [warp_maps(with_ring(points), [atlas()], size)[0] for points in self.points]
        visible = (resize(mask, size) for faces in people for mask in faces.visible)
        masks = [
            np.dstack([(sample(regions(), at) * 255).astype(np.uint8), v]) for at, v in zip(uv, visible, strict=True)
        ]
        self.keep("faces", np.concatenate([faces.crops(size) for faces in people]))
        self.keep("masks", np.stack(masks).transpose(0, 3, 1, 2))
        self.keep("uv", np.stack(uv).transpose(0, 3, 1, 2).astype(np.float16))
        self.chances = np.concatenate([self._chances(self.person == i) for i in range(len(people))])
        if len(people) > 2:  # people with more faces are sampled more often, but not in proportion
            self.chances *= np.sqrt(np.bincount(self.person))[self.person]

    def keep(self, name: str, array: np.ndarray) -> None:
        """Hold `array` as a buffer, which moves to the device but stays out of the checkpoint."""
        self.register_buffer(name, torch.from_numpy(np.ascontiguousarray(array)), persistent=False)

    def rows(self, buffer: Tensor, index: np.ndarray) -> Tensor:
        """`buffer[index]`, without waiting for the GPU."""
        return buffer[to_device(index, buffer.device)]

    def choose(self, rng: np.random.Generator, count: int, person: int | None = None) -> np.ndarray:
        """The indices of `count` random faces, of `person` or of anyone."""
        chances = self.chances if person is None else self.chances * (self.person == person)
        return rng.choice(len(chances), count, p=chances / chances.sum())

    def portraits(self, rng: np.random.Generator, people: np.ndarray) -> Portraits:
        """A random face of each of `people`, which holds a person's number for each example."""
        distinct, whose = np.unique(people, return_inverse=True)
        index = np.array([rng.choice(np.flatnonzero(self.person == person)) for person in distinct])
        images = to_tensor(self.rows(self.faces, index))
        return Portraits(images, to_device(whose, images.device), self.points[index[whose]])

    def batch(self, rng: np.random.Generator, index: np.ndarray, shown: np.ndarray | None = None) -> Batch:
        """The faces at `index` as the truth. The inputs are made from the same faces, or from those at `shown`."""
        with torch.autocast(self.faces.device.type, enabled=False):
            masks = self.rows(self.masks, index) / 255
            inputs, truth = self.augment(rng, index, masks)
            if shown is not None:
                inputs = self.augment(rng, shown, masks)[0]
            face, eyes, mouth, visible = masks.split(1, 1)
            features = (6 * blur(eyes + mouth, 0.025)).clamp(max=1)
            weight = face * visible * (1 + self.settings.focus * features) + (1 - face) * self.settings.background
        return Batch(inputs, truth, weight, self.points[index])

    def augment(self, rng: np.random.Generator, index: np.ndarray, masks: Tensor) -> list[Tensor]:
        """The network's input and the truth, for the faces at `index`."""
        truth = to_tensor(self.rows(self.faces, index))
        if not (noise := self.settings.noise):
            return jitter_colour(rng, truth) * 2
        return [*jitter_colour(rng, wobble(rng, truth, 0.006 * noise), strength=noise, tint=0.08 * noise), truth]

    def _chances(self, own: np.ndarray) -> np.ndarray:
        """The sampling probabilities of one person's faces. Unusual ones, such as blinks, are oversampled."""
        traits = np.c_[self.attitudes[own], 100 * eye_gap(self.points[own])]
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


class CropExamples(Examples):
    """Augmented crops of anyone, each with a portrait of the same person and one of another."""

    def __init__(self, people: Sequence[FaceSet], settings: MethodSettings) -> None:
        super().__init__(people, settings)
        self.traits = np.concatenate([self._traits(self.person == i) for i in range(len(people))])

    def forward(self, rng: np.random.Generator) -> Batch:
        index = shown = self.choose(rng, self.settings.batch)
        if self.settings.matched:
            crossed = rng.random(len(index)) < self.settings.matched
            index = np.where(crossed, self._matches(rng, shown), shown)
        batch = self.batch(rng, index, shown if self.settings.matched else None)
        people = self.person[index]
        count = self.person[-1] + 1
        same = self.portraits(rng, people)
        other = self.portraits(rng, (people + rng.integers(1, max(count, 2), len(people))) % count)
        return replace(batch, same=same, other=other, traits=to_device(self.traits[shown], self.faces.device))

    def _traits(self, own: np.ndarray) -> np.ndarray:
        """Yaw, pitch and smile relative to the person's median; jaw and eyelids relative to how far theirs open."""
        jaw = self.attitudes[own, 3]
        lids = eye_gap(self.points[own])
        rest = self.attitudes[own, :3] - np.median(self.attitudes[own, :3], axis=0)
        return np.c_[rest, 3 * jaw / max(np.quantile(jaw, 0.95), 0.3), 2 * lids / np.median(lids) - 2]

    def _matches(self, rng: np.random.Generator, index: np.ndarray) -> np.ndarray:
        """For each face, the face of another person with the nearest traits."""
        distances = np.square(self.traits[index, None] - self.traits).sum(2)
        distances += rng.uniform(0, 0.05, distances.shape) + 1e6 * (self.person[index, None] == self.person)
        return distances.argmin(1)


class GuideExamples(Examples):
    """For each face, a guide made from the same person's other faces, and a portrait of that person."""

    textures: Tensor  # (K, 2S, 2S, 3) uint8: everyone's views
    shut: Tensor  # (N, 2): how far each eye is closed

    def __init__(self, people: Sequence[FaceSet], settings: MethodSettings) -> None:
        if len(people) == 2 and len(people[0]) >= FEW:  # only the source is ever drawn
            people = people[:1]
        super().__init__(people, settings)
        self.appearances = [Appearance.of(faces, 2 * settings.generator.size) for faces in people]
        self.first_view = np.cumsum([0, *(len(each.textures) for each in self.appearances)])
        self.first_face = np.cumsum([0, *map(len, people)])
        self.keep("textures", np.concatenate([each.textures for each in self.appearances]))
        rests = (self.appearances[person].rest for person in self.person)
        self.keep("shut", np.stack(list(map(shut, self.faces.numpy(), self.points, rests))))

    def forward(self, rng: np.random.Generator) -> Batch:
        index = self.choose(rng, self.settings.batch)
        return replace(self.batch(rng, index), same=self.portraits(rng, self.person[index]))

    def augment(self, rng: np.random.Generator, index: np.ndarray, masks: Tensor) -> list[Tensor]:
        noise = self.settings.noise
        truth = to_tensor(self.rows(self.faces, index))
        parts, visible = masks.split([3, 1], 1)
        eyes = blur(parts[:, 1:2], 0.006)
        # Shift the textures' gaze, so that the network learns to take the gaze from the cue.
        gaze = noise * uniform(rng, truth, -1, 1, 2) * to_device(GAZE_SHIFT, truth.device) * eyes
        gaze *= uniform(rng, truth, -1, 2).clamp(0, 1)
        usual_share = uniform(rng, truth, -1, 2).clamp(0, 1)
        uv = self.rows(self.uv, index)
        warped = read(self._textures(rng, index), uv + gaze)
        usual = read(self._textures(rng, index), uv + usual_share * gaze)
        truth, warped, usual = jitter_colour(rng, truth, warped, usual, strength=1.5, tint=0.15)
        inputs = guide_input(warped, truth, usual, parts, visible, self.rows(self.shut, index))
        # At inference the cue holds traces of another face. Add such traces, so that the network ignores them.
        stranger = inputs[:, 3:4].roll((1, *rng.choice([-4, -3, 3, 4], 2)), (0, 2, 3)).flip(3)
        inputs[:, 3:4] += noise * uniform(rng, truth, -1.5, 1.5) * stranger * parts[:, :1] * (1 - eyes)
        # Vary the contrast of the cue's eyes, so that it gives the gaze but not the eye colour.
        contrast = grey(truth) - blur(grey(truth), 0.05)
        inputs[:, 3:4] += noise * uniform(rng, truth, -2, 2) * contrast * inputs[:, 5:6] * (1 - inputs[:, 6:])
        return [inputs, truth]

    def _textures(self, rng: np.random.Generator, index: np.ndarray) -> Tensor:
        return to_tensor(self.rows(self.textures, np.array([self._view(rng, face) for face in index])))

    def _view(self, rng: np.random.Generator, face: int) -> int:
        """A texture near the face's pose and expression, but not one that was made mostly from this face."""
        person = self.person[face]
        appearance = self.appearances[person]
        own = face - self.first_face[person]
        distances = np.linalg.norm(appearance.attitudes - self.attitudes[face] - rng.normal(0, 0.5, 4), axis=1)
        distances += [99 * (len(view) < 3 and own in view) for view in appearance.members]
        return int(self.first_view[person] + distances.argmin())


EXAMPLES: dict[ExampleKind, type[Examples]] = {"crops": CropExamples, "guides": GuideExamples, "halves": HalvedExamples}
