"""`amazingfs`: the paper's generator. At inference it sees only the target's crop and a portrait of the source."""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from afs.faces.faceset import FaceSet
from afs.methods.framing import Framing
from afs.methods.generator_step import GeneratorStep
from afs.methods.inference import crop_drawer, generator_inference
from afs.methods.interface import Batch, Drawer, Method, Training
from afs.model.folder import Model
from afs.nets.generator import Generator
from afs.parts import Parts
from afs.presets import Preset
from afs.warp.appearance import portrait
from afs.warp.relight import without_light

LATENT_SCALE = 3.0  # of the supervised latent dimensions, relative to the free ones


class NormalisedGenerator(Generator):
    """The paper's generator, layer for layer, behind `standardise`. It takes and draws tight crops."""

    def identity(self, portrait: Tensor) -> list[Tensor]:
        return super().identity(standardise(portrait))

    def latent(self, x: Tensor) -> Tensor:
        return super().latent(standardise(x))


def standardise(images: Tensor) -> Tensor:
    """Remove the light, the colour and the contrast from tight crops (B, 3, S, S), and blank all but the face."""
    with torch.autocast(images.device.type, enabled=False):
        window = _window(images.shape[-1], images.device)
        detail = (without_light(images, window) - 1) * window
        return 0.5 * detail * (detail.square().mean((1, 2, 3), keepdim=True) + 1e-4).rsqrt()


@cache
def _window(size: int, device: torch.device) -> Tensor:
    """(1, 1, size, size): a soft, rounded rectangle over the face."""
    with torch.inference_mode(False):
        axis = (torch.arange(size, device=device) + 0.5) / size
        radius = (((axis - 0.5) / 0.39).abs() ** 3 + ((axis[:, None] - 0.48) / 0.49).abs() ** 3) ** (1 / 3)
        return ((1 - radius) / 0.25).clamp(0, 1)[None, None]


class AmazingFSStep(GeneratorStep):
    """Eq. 8, 10 and 11 compare each image with its truth. Eq. 9 and 12 judge swaps."""

    examples = "swaps"

    def __call__(self, batch: Batch, fraction: float) -> dict[str, Tensor]:
        assert batch.same
        weights = self.settings.losses
        latent = self.generator.latent(batch.inputs)
        images = self.generator.decode(latent, self.identities(batch.same), self.scales(fraction))
        terms = self.reconstruction_terms(images, batch)
        if batch.traits is not None:
            count = min(latent.shape[1], batch.traits.shape[1])
            terms["latent"] = 2 * F.huber_loss(latent[:, :count].float() / LATENT_SCALE, batch.traits[:, :count])
        if weights.adversarial or weights.identity:
            if batch.other:  # the images are reconstructions, so draw swaps too
                images = self.generator.decode(latent, self.identities(batch.other), self.scales(fraction))
            terms |= self.swap_terms(images, batch, batch.other or batch.same)
        return self.with_total(terms)


def network(preset: Preset, parts: Parts) -> Generator:
    kind = NormalisedGenerator if preset.amazingfs.normalised else Generator
    return kind(preset.amazingfs.generator, parts.attention, parts.normalisation)


def drawer(model: Model, generator: Generator, target: FaceSet) -> Drawer:
    framing = Framing(generator.config.size, tight=isinstance(generator, NormalisedGenerator))
    return crop_drawer(generator_inference(generator, framing.cut(portrait(model.source))), framing)


METHOD = Method(
    drawer,
    Training(network, lambda generator, preset, parts, model: AmazingFSStep(generator, preset.amazingfs, parts, model)),
)
