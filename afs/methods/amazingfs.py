"""`amazingfs`: the paper's generator. At inference it sees only the target's crop and a portrait of the source."""

import torch.nn.functional as F
from torch import Tensor

from afs.faces.faceset import FaceSet
from afs.methods.generator_step import GeneratorStep
from afs.methods.inference import crop_drawer, generator_inference
from afs.methods.interface import Batch, Drawer, Method, Training
from afs.model.folder import Model
from afs.nets.generator import Generator

LATENT_SCALE = 3.0  # of the supervised latent dimensions, relative to the free ones


class AmazingFSStep(GeneratorStep):
    """Reconstruct each face with its own identity (Eq. 8, 10, 11), and draw it with another's (Eq. 9, 12)."""

    examples = "crops"

    def __call__(self, batch: Batch, fraction: float) -> dict[str, Tensor]:
        assert batch.same and batch.other and batch.traits is not None
        weights = self.settings.losses
        terms = self.reconstruction_terms(self.draw(batch, batch.same, fraction), batch)
        if weights.latent:
            supervised = self.generator.latent(batch.inputs)[:, : batch.traits.shape[1]]
            terms["latent"] = F.mse_loss(supervised / LATENT_SCALE, batch.traits)
        if weights.adversarial or weights.identity:
            terms |= self.swap_terms(self.draw(batch, batch.other, fraction), batch, batch.other)
        return self.with_total(terms)


def drawer(model: Model, generator: Generator, target: FaceSet) -> Drawer:
    return crop_drawer(generator_inference(generator, model.source), generator.config.size)


METHOD = Method(
    drawer,
    Training(
        network=lambda preset, parts: Generator(preset.amazingfs.generator, parts.attention, parts.normalisation),
        step=lambda generator, preset, parts, model: AmazingFSStep(generator, preset.amazingfs, parts, model),
    ),
)
