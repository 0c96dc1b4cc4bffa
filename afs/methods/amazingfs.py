"""One step of training AmazingFS: which pictures go into which of the losses of Eq. 13."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from afs.faces.faceset import FaceSet
from afs.faces.recognise import Recogniser
from afs.methods.loss_networks import IdentityVectors, VGGFeatures
from afs.nets import losses
from afs.nets.discriminator import Discriminators
from afs.nets.generator import Generator
from afs.presets import Preset
from afs.training.examples import Batch, Examples, GuidedExamples
from afs.training.loop import Task

SCALE_PENALTY = 0.01  # weight of Eq. 7's regulariser
LOUD = 3.0  # the size of the code's taught numbers, so that the decoder hears them above the rest
GROWN = 0.5  # share of a progressive training after which every scale is in use


def at_scales(picture: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    return [F.avg_pool2d(picture, picture.shape[-1] // image.shape[-1]) for image in like]


class AmazingFS(Task):
    def __init__(self, people: Sequence[FaceSet], preset: Preset, recogniser: Recogniser | None = None) -> None:
        super().__init__()
        self.preset, config, weights = preset, preset.generator, preset.losses
        self.generator = Generator(config)
        self.discriminators = Discriminators(config.sizes, min(config.dim, 64) // 2) if weights.adversarial else None
        self._critics: dict[str, torch.nn.Module] = {}  # in a plain dict, so that they stay out of the checkpoint
        if weights.identity:
            if recogniser is None:
                raise ValueError("Eq. 12 needs a recogniser")
            self._critics["identity"] = IdentityVectors(recogniser)
        if weights.perceptual or weights.style:
            self._critics["vgg"] = VGGFeatures()
        self.examples = (GuidedExamples if config.guide else Examples)(people, preset)

    def forward(self, rng: np.random.Generator, fraction: float) -> dict[str, Tensor]:
        scales = 1 + int(3 * min(1, fraction / GROWN)) if self.preset.progressive else 4
        index, shown = self.examples.choose(rng, self.preset.batch), None
        if self.preset.matched:
            crossed = rng.random(len(index)) < self.preset.matched
            index, shown = np.where(crossed, self.examples.matches(rng, index), index), index
        batch = self.examples(rng, index, shown)
        people = self.examples.person[batch.index]
        rebuilt, like = self._draw(rng, batch, people, scales)
        terms = self._same_person_losses(rebuilt, batch)

        weights, discriminator = self.preset.losses, None
        if weights.code:
            traits = batch.truth.new_tensor(self.examples.traits[index if shown is None else shown])
            terms["code"] = F.mse_loss(self.generator.code(batch.inputs)[:, : traits.shape[1]] / LOUD, traits)
        if weights.adversarial or weights.identity:
            # Eq. 9 and 12 are for swaps. A guide already is its own person's face, so there the rebuilt one serves.
            fakes = rebuilt
            if not self.preset.generator.guide:
                count = self.examples.person[-1] + 1
                fakes, like = self._draw(
                    rng, batch, (people + rng.integers(1, max(count, 2), len(people))) % count, scales
                )
            if weights.identity:
                terms["identity"] = self._identity_loss(fakes[-1], batch, *like)
            if self.discriminators:
                terms["adversarial"], discriminator = self._gan_losses(self.discriminators, fakes, batch)
        total = losses.total_loss(terms, weights) + SCALE_PENALTY * self.generator.scale_penalty()
        if discriminator is None:
            return {"total": total, **terms}
        return {"total": total + discriminator, **terms, "discriminator": discriminator}

    def _draw(
        self, rng: np.random.Generator, batch: Batch, people: np.ndarray, scales: int
    ) -> tuple[list[Tensor], tuple[np.ndarray, Tensor]]:
        """The batch as `people`, and the portraits that told the generator who they are."""
        distinct, whose = np.unique(people, return_inverse=True)
        index, portraits = self.examples.portraits(rng, distinct)
        y = [features[whose] if len(distinct) > 1 else features for features in self.generator.identity(portraits)]
        return self.generator(batch.inputs, y, scales), (index[whose], portraits[whose])

    def _same_person_losses(self, rebuilt: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        """Eq. 8 at every scale; Eq. 10, 11 and ours at the largest."""
        weights = self.preset.losses
        truths, pixel_weights = at_scales(batch.truth, rebuilt), at_scales(batch.weight, rebuilt)
        each = map(losses.reconstruction_loss, rebuilt, truths, pixel_weights)
        terms = {"reconstruction": torch.stack(list(each)).mean()}
        result, truth, weight = rebuilt[-1], truths[-1], pixel_weights[-1]
        if weights.gradient:
            terms["gradient"] = losses.gradient_loss(result, truth, weight)
        if weights.structure:
            terms["structure"] = losses.structure_loss(result, truth, weight)
        if "vgg" in self._critics:
            vgg = self._critics["vgg"].to(result.device)
            features = vgg(torch.lerp(truth, result, weight.clamp(max=1))), vgg(truth)
            if weights.perceptual:
                terms["perceptual"] = losses.perceptual_loss(*features)
            if weights.style:
                terms["style"] = losses.style_loss(*features)
        return terms

    def _identity_loss(self, swapped: Tensor, batch: Batch, index: np.ndarray, portraits: Tensor) -> Tensor:
        vectors, points = self._critics["identity"].to(swapped.device), self.examples.points
        return losses.identity_loss(vectors(swapped, points[batch.index]), vectors(portraits, points[index]))

    def _gan_losses(self, judge: Discriminators, fakes: list[Tensor], batch: Batch) -> tuple[Tensor, Tensor]:
        """Eq. 9 for the generator, and its opposite for the discriminators. Neither moves the other's weights."""
        shown = at_scales(batch.weight.clamp(max=1), fakes)
        reals = [real * mask for real, mask in zip(at_scales(batch.truth, fakes), shown, strict=True)]
        fakes = [fake * mask for fake, mask in zip(fakes, shown, strict=True)]
        frozen = {name: parameter.detach() for name, parameter in judge.named_parameters()}
        fooling = map(losses.adversarial_loss, torch.func.functional_call(judge, frozen, (fakes,)))
        telling = map(losses.discriminator_loss, judge(reals), judge([fake.detach() for fake in fakes]))
        return torch.stack(list(fooling)).mean(), torch.stack(list(telling)).float().mean()
