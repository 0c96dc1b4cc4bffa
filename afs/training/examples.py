"""Training batches. Every face stays on the training device, and a batch is put together there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from afs.faces.align import resize
from afs.faces.faceset import FaceSet
from afs.faces.landmarks import eye_gap
from afs.faces.mesh import atlas, regions, sample, warp_maps, with_ring
from afs.faces.shape import attitude, shut
from afs.presets import Preset
from afs.tensors import to_tensor
from afs.training.augment import jitter_colour, read, uniform, wobble
from afs.warp.appearance import Appearance
from afs.warp.guide import blur, grey, guide_input

FEW = 20  # faces: a source with fewer cannot teach the guided generator alone


@dataclass(frozen=True)
class Batch:
    index: np.ndarray  # which faces
    inputs: Tensor  # what the network sees
    truth: Tensor  # what it should draw
    weight: Tensor  # (B, 1, S, S): how much each pixel counts


class Examples(nn.Module):
    """People's faces, each to be rebuilt from a disturbed copy of itself. In a pair, person 0 is the source."""

    faces: Tensor
    masks: Tensor  # face, eyes, mouth, visible
    uv: Tensor

    def __init__(self, people: Sequence[FaceSet], preset: Preset) -> None:
        super().__init__()
        self.preset, size = preset, preset.generator.size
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
        self.traits = np.concatenate([self._traits(self.person == i) for i in range(len(people))])
        if len(people) > 2:  # of many people, those with more faces come up more often, but not in proportion
            self.chances *= np.sqrt(np.bincount(self.person))[self.person]

    def keep(self, name: str, array: np.ndarray) -> None:
        self.register_buffer(name, torch.from_numpy(np.ascontiguousarray(array)), persistent=False)

    def _chances(self, mine: np.ndarray) -> np.ndarray:
        """Unusual faces, such as blinks, are drawn more often than their share."""
        traits = np.c_[self.attitudes[mine], 100 * eye_gap(self.points[mine])]
        oddness = 0.3 + np.linalg.norm(traits - np.median(traits, axis=0), axis=1).clip(max=2.5)
        return oddness / oddness.sum()

    def _traits(self, mine: np.ndarray) -> np.ndarray:
        """Yaw, pitch and smile from the person's median; jaw and lids as shares of how far theirs open."""
        jaw, lids = self.attitudes[mine, 3], eye_gap(self.points[mine])
        rest = self.attitudes[mine, :3] - np.median(self.attitudes[mine, :3], axis=0)
        return np.c_[rest, 3 * jaw / max(np.quantile(jaw, 0.95), 0.3), 2 * lids / np.median(lids) - 2]

    def choose(self, rng: np.random.Generator, count: int, person: int | None = None) -> np.ndarray:
        chances = self.chances if person is None else self.chances * (self.person == person)
        return rng.choice(len(chances), count, p=chances / chances.sum())

    def portraits(self, rng: np.random.Generator, people: np.ndarray) -> tuple[np.ndarray, Tensor]:
        """Any face of each of `people`, and its index."""
        index = np.array([rng.choice(np.flatnonzero(self.person == person)) for person in people])
        return index, to_tensor(self.faces[index])

    def matches(self, rng: np.random.Generator, index: np.ndarray) -> np.ndarray:
        """For each face, another person's that is turned and moved most like it, each by their own habits."""
        distances = np.square(self.traits[index, None] - self.traits).sum(2)
        distances += rng.uniform(0, 0.05, distances.shape) + 1e6 * (self.person[index, None] == self.person)
        return distances.argmin(1)

    def forward(self, rng: np.random.Generator, index: np.ndarray, shown: np.ndarray | None = None) -> Batch:
        """The faces at `index` are to be drawn, from those at `shown` if that is given."""
        with torch.autocast(self.faces.device.type, enabled=False):
            masks = self.masks[index] / 255
            inputs, truth = self.pictures(rng, index, to_tensor(self.faces[index]), masks)
            if shown is not None:
                inputs = self.pictures(rng, shown, to_tensor(self.faces[shown]), masks)[0]
            face, eyes, mouth, visible = masks.split(1, 1)
            features = (6 * blur(eyes + mouth, 0.025)).clamp(max=1)
            weight = face * visible * (1 + self.preset.focus * features) + (1 - face) * self.preset.background
        return Batch(index, inputs, truth, weight)

    def pictures(self, rng: np.random.Generator, index: np.ndarray, truth: Tensor, masks: Tensor) -> list[Tensor]:
        """The network's input, and the truth."""
        if not (noise := self.preset.noise):
            return jitter_colour(rng, truth) * 2
        return [*jitter_colour(rng, wobble(rng, truth, 0.006 * noise), strength=noise, tint=0.08 * noise), truth]


class GuidedExamples(Examples):
    """Each face is to be rebuilt from a guide made of that person's other faces."""

    textures: Tensor
    shut: Tensor

    def __init__(self, people: Sequence[FaceSet], preset: Preset) -> None:
        if len(people) == 2 and len(people[0]) >= FEW:  # only the source is ever drawn
            people = people[:1]
        super().__init__(people, preset)
        self.looks = [Appearance.of(faces, 2 * preset.generator.size) for faces in people]
        self.first_view = np.cumsum([0, *(len(look.textures) for look in self.looks)])
        self.first_face = np.cumsum([0, *map(len, people)])
        self.keep("textures", np.concatenate([look.textures for look in self.looks]))
        rests = (self.looks[person].rest for person in self.person)
        self.keep("shut", np.stack(list(map(shut, self.faces.numpy(), self.points, rests))))

    def _view(self, rng: np.random.Generator, face: int) -> int:
        """A view near the face's attitude, but not one that is mostly this very face."""
        person = self.person[face]
        look, own = self.looks[person], face - self.first_face[person]
        distances = np.linalg.norm(look.attitudes - self.attitudes[face] - rng.normal(0, 0.5, 4), axis=1)
        distances += [99 * (len(view) < 3 and own in view) for view in look.members]
        return int(self.first_view[person] + distances.argmin())

    def pictures(self, rng: np.random.Generator, index: np.ndarray, truth: Tensor, masks: Tensor) -> list[Tensor]:
        parts, visible = masks.split([3, 1], 1)
        eyes = blur(parts[:, 1:2], 0.006)
        # The textures look somewhere else, so that the network learns to turn the eyes as the cue says.
        glance = self.preset.noise * uniform(rng, truth, -1, 1, 2) * truth.new_tensor([[[0.03]], [[0.01]]]) * eyes
        glance *= uniform(rng, truth, -1, 2).clamp(0, 1)
        warped, usual = (
            read(to_tensor(self.textures[[self._view(rng, i) for i in index]]), self.uv[index] + share * glance)
            for share in (1, uniform(rng, truth, -1, 2).clamp(0, 1))
        )
        truth, warped, usual = jitter_colour(rng, truth, warped, usual, strength=1.5, tint=0.15)
        inputs = guide_input(warped, truth, usual, parts, visible, self.shut[index])
        # In a swap, the cue also holds traces of a face that is not the guide's. Teach the network to ignore those.
        stranger = inputs[:, 3:4].roll((1, *rng.choice([-4, -3, 3, 4], 2)), (0, 2, 3)).flip(3)
        inputs[:, 3:4] += self.preset.noise * uniform(rng, truth, -1.5, 1.5) * stranger * parts[:, :1] * (1 - eyes)
        # Nor are the target's eyes as dark as the guide's: the cue says where they look, not what colour they are.
        depth = grey(truth) - blur(grey(truth), 0.05)
        inputs[:, 3:4] += self.preset.noise * uniform(rng, truth, -2, 2) * depth * inputs[:, 5:6] * (1 - inputs[:, 6:])
        return [inputs, truth]
