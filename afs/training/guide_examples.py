"""The batches of `guided`: each face is reconstructed from a guide made of the same person's other faces."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from afs.faces.faceset import FaceSet
from afs.faces.mesh import regions, sample, to_image
from afs.faces.shape import eye_closure
from afs.methods.interface import Batch
from afs.presets import MethodSettings
from afs.tensors import read, to_device, to_tensor
from afs.training.augment import jitter_colour, uniform
from afs.training.examples import FEW, Examples
from afs.warp.appearance import Appearance
from afs.warp.guide import guide_input
from afs.warp.priors import light_priors
from afs.warp.relight import blur, grey

GAZE_SHIFT = np.array([[[0.03]], [[0.01]]])  # the largest, across and up, in texture units


class GuideExamples(Examples):
    """For each face, a guide made from the same person's other faces, and a portrait of that person."""

    textures: Tensor  # (K, 2S, 2S, 3) uint8: everyone's views
    uv: Tensor  # (N, 2, S, S): each pixel's position in a texture
    shut: Tensor  # (N, 2): how far each eye is closed

    def __init__(self, people: Sequence[FaceSet], settings: MethodSettings) -> None:
        if len(people) == 2 and len(people[0]) >= FEW:  # only the source is ever drawn
            people = people[:1]
        super().__init__(people, settings)
        size = settings.generator.size
        uv = np.stack([to_image(points, size) for points in self.points])
        self.keep("uv", uv.transpose(0, 3, 1, 2).astype(np.float16))
        # The same face, eye and mouth masks as the guide has in a swap.
        parts = np.stack([255 * sample(regions(), at) for at in uv]).astype(np.uint8)
        self.masks[:, :3] = torch.from_numpy(parts).permute(0, 3, 1, 2)
        self.appearances = [Appearance.of(faces, 2 * size) for faces in people]
        self.first_view = np.cumsum([0, *(len(each.textures) for each in self.appearances)])
        self.keep("textures", np.concatenate([each.textures for each in self.appearances]))
        rests = (self.appearances[person].calm for person in self.person)
        self.keep("shut", np.stack(list(map(eye_closure, self.faces.numpy(), self.points, rests))))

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
        uv = self.rows(self.uv, index).float()
        warped = read(self._textures(rng, index), uv + gaze)
        usual = read(self._textures(rng, index), uv + usual_share * gaze)
        truth, warped, usual = jitter_colour(rng, truth, warped, usual, strength=1.5, tint=0.15)
        priors = light_priors(uv, self.points[index])
        inputs, _ = guide_input(warped, truth, usual, parts, visible, self.rows(self.shut, index), priors)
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
        own = face - self.own[person][0]
        distances = np.linalg.norm(
            appearance.pose_expressions - self.pose_expressions[face] - rng.normal(0, 0.5, 4), axis=1
        )
        distances += [99 * (len(view) < 3 and own in view) for view in appearance.members]
        return int(self.first_view[person] + distances.argmin())
