"""The batches of `amazingfs`. Each frame has several versions: the real one, and the teacher's with other people.

An example shows the generator one version and asks for another, so Eq. 8 gets a true result for a swap.
Without the teacher only the real version exists, and each face is reconstructed from itself, as in the paper.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from afs.faces.aligned import AlignedFace, aligned_faces
from afs.faces.faceset import FaceSet
from afs.methods.interface import Batch
from afs.presets import MethodSettings
from afs.tensors import to_device, to_tensor
from afs.training import augment
from afs.training.examples import FEW, Examples
from afs.training.teacher import Teacher
from afs.training.traits import traits
from afs.warp.appearance import Appearance, portrait_index
from afs.warp.eyes import EyeState, eye_state
from afs.warp.relight import one_light

REAL = 0  # the version that the camera saw
ANYONE = -1
# The kinds of example. Columns: whose frame, is the input the teacher's, is the truth the teacher's, share of a batch.
PAIR_KINDS = np.array(
    [
        (1, 0, 1, 14),  # a real target frame -> that frame with the source warped on
        (0, 1, 0, 1),  # a source frame with the target warped on -> the real source frame
        (1, 0, 0, 1),  # a real target frame -> itself, so that `y` must say who is drawn
    ]
)
BASE_KINDS = np.array([(ANYONE, 0, 1, 11), (ANYONE, 1, 1, 3), (ANYONE, 1, 0, 2)])
BASE_SOURCES = 64  # people whom a base model's teacher draws: with many more, a small decoder learns only a blur
WOBBLE = 0.0015  # σ of the input's random warp, as a share of the side
OCCLUDED = 0.08  # share of the inputs that are partly covered
FRONTAL = 1.5  # yaw, in the units of `pose_expression`, within which a face gives a whole texture
UNCOVERED = 0.8  # the share of it that must be visible too


class Memo(dict[int, Any]):
    """A dict that computes a value when it is first asked for."""

    def __init__(self, compute: Callable[[int], Any]) -> None:
        super().__init__()
        self.compute = compute

    def __missing__(self, key: int) -> Any:
        return self.setdefault(key, self.compute(key))


class SwapExamples(Examples):
    """The teacher draws each version when it is first needed, so that its time counts as training time."""

    versions: Tensor  # (N, K, S, S, 3) uint8: versions 1 to K of each frame

    def __init__(self, people: Sequence[FaceSet], settings: MethodSettings) -> None:
        super().__init__(people, settings)
        self.people = people
        self.is_pair = len(people) == 2
        self.shows = np.column_stack([self.person, self._partners()])  # (N, 1 + K): the person in each version
        self.is_drawn = np.zeros(self.shows.shape, bool)
        self.is_drawn[:, REAL] = True
        self.keep("versions", np.zeros((len(self.shows), self.shows.shape[1] - 1, *self.faces.shape[1:]), np.uint8))
        if self.is_pair and settings.teacher:  # train with the same portraits as inference uses
            self.portrait_choices = [own[[portrait_index(f)]] for own, f in zip(self.own, people, strict=True)]
        self.appearances = Memo(self._appearance)
        self.eyes = Memo(self._eyes)
        self.teacher = lru_cache(8)(self._teacher)

    def forward(self, rng: np.random.Generator) -> Batch:
        index, shown, wanted = self.choose_versions(rng)
        noise = self.settings.noise
        with torch.autocast(self.faces.device.type, enabled=False):
            masks = self.rows(self.masks, index) / 255
            visible = masks[:, 3:]
            inputs = torch.lerp(self._images(index, 0 * shown), self._images(index, shown), visible)
            truth = self._images(index, wanted)
            # The teacher also draws what an occluder hides.
            known = visible.maximum(to_device(wanted != REAL, visible.device).float()[:, None, None, None])
            weight = self.pixel_weights(masks, known)
            if self.settings.normalised:
                truth = one_light(truth, visible)
            points = self.framing.points(self.points[index])
            if noise:
                field = augment.wobble_field(rng, len(index), WOBBLE * noise)
                if not self.is_pair:  # in a pair's short training, it would only blur the result
                    expression, points = augment.vary_expression(rng, points, noise)
                    truth, weight = augment.displace(torch.cat([truth, weight], 1), expression).split(3, 1)
                    field += expression
                inputs = augment.degrade(rng, augment.displace(inputs, field), noise)
                inputs = augment.occlude(rng, inputs, OCCLUDED * noise)
            else:
                inputs, truth = augment.jitter_colour(rng, inputs, truth)
        people = self.shows[index, wanted]
        return Batch(
            inputs,
            truth,
            weight,
            points,
            same=self.portraits(rng, people),
            other=None if self.settings.teacher else self.portraits(rng, self._strangers(rng, people)),
            traits=to_device(self.traits(index, points), truth.device) if self.settings.losses.latent else None,
        )

    def traits(self, index: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The targets of the latent loss, for the frames at `index` with the augmented landmarks `points`."""
        rests = np.stack([self.appearances[person].calm for person in self.person[index]])
        eyes = [(state.shut.mean(), *state.gaze) for state in map(self.eyes.__getitem__, index)]
        measured = np.column_stack([self.pose_expressions[index], eyes])
        return traits(measured, self.framing.crop_points(points), rests)

    def draw_version(self, frame: int, version: int) -> np.ndarray:
        """The teacher's image of `frame` as the person `shows[frame, version]`: uint8 (S, S, 3)."""
        teacher = self.teacher(self.shows[frame, version], self.person[frame])
        return self.framing.cut(teacher.teach(self._aligned(frame), self.eyes[frame]))

    def _partners(self) -> np.ndarray:
        """(N, K): who the teacher draws over each frame. A base model draws only people whose whole face is seen."""
        if not self.settings.teacher:
            return np.zeros((len(self.person), 0), int)
        if self.is_pair:
            return 1 - self.person[:, None]
        face, visible = self.masks[:, [0, 3]].sum((2, 3)).T.numpy()
        whole = (np.abs(self.pose_expressions[:, 0]) < FRONTAL) & (visible > UNCOVERED * face)
        chances = np.minimum(np.bincount(self.person, whole), 3) + 1e-6
        rng = np.random.default_rng(0)
        count = np.clip(np.count_nonzero(chances > 1), 2, BASE_SOURCES)
        sources = rng.choice(len(chances), count, replace=False, p=chances / chances.sum())
        return rng.choice(sources, (len(self.person), self.settings.partners))

    def choose_versions(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each example: the frame, the version that is shown, and the version that is wanted."""
        count = self.settings.batch
        if not self.settings.teacher:
            return self.choose(rng, count), np.full(count, REAL), np.full(count, REAL)
        kinds = PAIR_KINDS if self.is_pair else BASE_KINDS
        # A person with few faces has little to add, so fewer examples come from their frames.
        enough = [1 if owner == ANYONE else np.clip(len(self.own[owner]) / FEW, 0.25, 1) for owner in kinds[:, 0]]
        edges = np.cumsum(kinds[:, 3] * enough)
        chosen = kinds[np.searchsorted(edges, edges[-1] * (np.arange(count) + rng.random()) / count)]
        if self.is_pair:
            index = np.concatenate([self.choose(rng, 1, owner) for owner in chosen[:, 0]])
        else:
            index = self.choose(rng, count)
        shown, wanted = chosen[:, 1:3].T * rng.integers(1, self.shows.shape[1], (2, count))
        return index, shown, wanted

    def _images(self, index: np.ndarray, versions: np.ndarray) -> Tensor:
        """(B, 3, S, S) in [-1, 1]."""
        images = self.rows(self.faces, index)
        for frame, version in zip(index, versions, strict=True):
            if not self.is_drawn[frame, version]:
                self.versions[frame, version - 1] = to_device(self.draw_version(frame, version), images.device)
                self.is_drawn[frame, version] = True
        if len(rows := np.flatnonzero(versions != REAL)):
            flat = index[rows] * self.versions.shape[1] + versions[rows] - 1
            images[to_device(rows, images.device)] = self.rows(self.versions.flatten(0, 1), flat)
        return to_tensor(images)

    def _aligned(self, frame: int) -> AlignedFace:
        person = self.person[frame]
        return aligned_faces(self.people[person][[frame - self.own[person][0]]], self._texture_size)[0]

    @property
    def _texture_size(self) -> int:
        return 256 if self.framing.size <= 192 else 512

    def _appearance(self, person: int) -> Appearance:
        return Appearance.of(self.people[person], self._texture_size)

    def _eyes(self, frame: int) -> EyeState:
        return eye_state(self._aligned(frame), self.appearances[self.person[frame]].calm)

    def _teacher(self, source: int, target: int) -> Teacher:
        return Teacher(self.appearances[source], self.appearances[target], self._texture_size // 2)

    def _strangers(self, rng: np.random.Generator, people: np.ndarray) -> np.ndarray:
        """For each of `people`, someone else."""
        return (people + rng.integers(1, max(len(self.people), 2), len(people))) % len(self.people)
