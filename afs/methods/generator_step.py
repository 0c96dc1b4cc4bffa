"""What the training steps of `amazingfs` and `guided` share: which images go into which loss of Eq. 13."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from afs.faces.recognise import named_recogniser
from afs.methods.interface import Batch, Portraits, TrainingStep
from afs.methods.loss_networks import IdentityVectors, VGGFeatures
from afs.methods.losses import gradient_loss, structure_loss
from afs.model.folder import Model
from afs.nets import losses
from afs.nets.discriminator import Discriminators
from afs.nets.generator import Generator
from afs.parts import Parts
from afs.presets import MethodSettings

SCALE_PENALTY = 0.01  # weight of Eq. 7's regulariser
GROWN = 0.5  # share of a progressive training after which every scale is in use


def at_scales(image: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    """`image`, (B, C, S, S), averaged down to the size of each of `like`, which run from small to large."""
    scaled = []
    for other in reversed(like):  # each from the next larger, which is cheaper
        factor = image.shape[-1] // other.shape[-1]
        image = F.avg_pool2d(image, factor) if factor > 1 else image
        scaled.append(image)
    return scaled[::-1]


class GeneratorStep(TrainingStep):
    """The losses of a generator that is built from the paper's blocks. A subclass combines them in `__call__`."""

    generator: Generator

    def __init__(self, generator: Generator, settings: MethodSettings, parts: Parts, model: Model) -> None:
        self.generator = generator
        self.settings = settings
        self.custom_losses = parts.losses
        weights = settings.losses
        if weights.adversarial:
            self.discriminators = Discriminators(generator.config.sizes, min(generator.config.dim, 64) // 2)
        self.vgg = VGGFeatures() if weights.perceptual or weights.style else None
        self.recogniser = None
        if weights.identity:
            self.recogniser = IdentityVectors(model.settings.load_recogniser() or named_recogniser("sface"))

    def scales(self, fraction: float) -> int:
        """How many scales are drawn when `fraction` of the training is done."""
        return 1 + int(3 * min(1, fraction / GROWN)) if self.settings.progressive else 4

    def identities(self, portraits: Portraits) -> list[Tensor]:
        """y for each example."""
        y = self.generator.identity(portraits.images)
        # Plain indexing would add up its gradients in an order that varies between runs.
        return y if len(portraits.images) == 1 else [features.index_select(0, portraits.whose) for features in y]

    def reconstruction_terms(self, images: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        """The losses against the truth: Eq. 8 at every scale; Eq. 10, 11, ours and the user's at the largest."""
        weights = self.settings.losses
        truths = at_scales(batch.truth, images)
        pixel_weights = at_scales(batch.weight, images)
        each = map(losses.reconstruction_loss, images, truths, pixel_weights)
        shares = [self.settings.coarse] * (len(images) - 1) + [1.0]
        terms = {"reconstruction": torch.stack(list(map(torch.mul, each, shares))).sum() / sum(shares)}
        result = images[-1]
        truth = truths[-1]
        weight = pixel_weights[-1]
        if weights.gradient:
            terms["gradient"] = gradient_loss(result, truth, weight)
        if weights.structure:
            terms["structure"] = structure_loss(result, truth, weight)
        if self.vgg is not None:
            vgg = self.vgg.to(result.device)
            result_features = vgg(torch.lerp(truth, result, weight.clamp(max=1)))
            truth_features = vgg(truth)
            if weights.perceptual:
                terms["perceptual"] = losses.perceptual_loss(result_features, truth_features)
            if weights.style:
                terms["style"] = losses.style_loss(result_features, truth_features)
        return terms | {name: loss(result, truth, weight) for name, loss in self.custom_losses.items()}

    def swap_terms(self, fakes: list[Tensor], batch: Batch, portraits: Portraits) -> dict[str, Tensor]:
        """The losses that need no truth, for `fakes` drawn as `portraits`: Eq. 12, and both sides of Eq. 9."""
        terms = {}
        if self.recogniser is not None:
            vectors = self.recogniser.to(batch.truth.device)
            drawn = vectors(fakes[-1], batch.points)
            wanted = vectors(portraits.images[portraits.whose], portraits.points)
            terms["identity"] = losses.identity_loss(drawn, wanted)
        if self.discriminators is not None:
            masks = at_scales(batch.weight.clamp(max=1), fakes)
            reals = [real * mask for real, mask in zip(at_scales(batch.truth, fakes), masks, strict=True)]
            fakes = [fake * mask for fake, mask in zip(fakes, masks, strict=True)]
            # Each side's loss must leave the other side's weights alone.
            frozen = {name: parameter.detach() for name, parameter in self.discriminators.named_parameters()}
            logits = torch.func.functional_call(self.discriminators, frozen, (fakes,))
            terms["adversarial"] = torch.stack([losses.adversarial_loss(each) for each in logits]).mean()
            real_logits = self.discriminators(reals)
            fake_logits = self.discriminators([fake.detach() for fake in fakes])
            by_scale = map(losses.discriminator_loss, real_logits, fake_logits)
            terms["discriminator"] = torch.stack(list(by_scale)).float().mean()
        return terms

    def with_total(self, terms: dict[str, Tensor]) -> dict[str, Tensor]:
        """`terms` and their "total": Eq. 13, Eq. 7's regulariser, the user's losses and the discriminators' loss."""
        unweighted = [name for name in terms if name == "discriminator" or name in self.custom_losses]
        weighted = {name: term for name, term in terms.items() if name not in unweighted}
        total = losses.total_loss(weighted, self.settings.losses) + SCALE_PENALTY * self.generator.scale_penalty()
        return {"total": sum((terms[name] for name in unweighted), total), **terms}
