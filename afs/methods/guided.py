"""`guided`: ours. A generator made of the paper's blocks refines the mesh-warped source."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from afs.faces.align import resize
from afs.faces.faceset import FaceSet
from afs.faces.mesh import sample
from afs.methods.generator_step import GeneratorStep, at_scales
from afs.methods.inference import Inference, generator_inference
from afs.methods.interface import Batch, Drawer, Method, Training
from afs.methods.warp import Layout, WarpDrawer
from afs.model.folder import Model
from afs.nets.blocks import conv_block, initialise
from afs.nets.config import GeneratorConfig
from afs.nets.generator import BlockFactory, DecoderStage, Generator
from afs.tensors import to_maps, to_tensor
from afs.warp.appearance import Appearance, portrait
from afs.warp.guide import GUIDE_CHANNELS
from afs.warp.texture import inner_face


class GuidedGenerator(Generator):
    """Draws a correction to the guide. Its input is that of `guide_input`, (B, GUIDE_CHANNELS, S, S).

    The guide already has the source's identity, so skip connections may bypass the latent.
    """

    input_channels = GUIDE_CHANNELS

    def __init__(
        self, config: GeneratorConfig, attention: BlockFactory | None = None, normalisation: BlockFactory | None = None
    ) -> None:
        super().__init__(config, attention, normalisation)
        self.detail = conv_block(GUIDE_CHANNELS * config.fold**2, config.widths[0])
        initialise(self.detail)

    def identity(self, portrait: Tensor) -> list[Tensor]:
        return super().identity(F.pad(portrait, (0, 0, 0, 0, 0, GUIDE_CHANNELS - 3)))

    def forward(self, x: Tensor, y: list[Tensor], scales: int = 4) -> list[Tensor]:
        folded = self._fold(x)
        features = self.encoder(folded)
        h = self._first_map(self.inter.squeeze(features[-1]), y)
        maps = []
        for stage, identity, skip in zip(self.stages[: self._depth(scales)], y[::-1], features[::-1], strict=False):
            assert isinstance(stage, DecoderStage)
            h = stage.upscale(stage.modulate(h, identity) + skip)
            h = stage.refine(h + self.detail(folded) if stage is self.stages[-1] else h)
            maps.append(h)
        corrections = self._fuse(maps)
        return list(map(torch.add, corrections, at_scales(x[:, :3], corrections)))


class GuidedStep(GeneratorStep):
    """Reconstruct each face from a guide made of the same person's other frames. Every loss applies to that image."""

    examples = "guides"

    def __call__(self, batch: Batch, fraction: float) -> dict[str, Tensor]:
        assert batch.same
        images = self.generator(batch.inputs, self.identities(batch.same), self.scales(fraction))
        return self.with_total(self.reconstruction_terms(images, batch) | self.swap_terms(images, batch, batch.same))


class GuidedDrawer(WarpDrawer):
    """The warp, with its guide refined by `infer`."""

    def __init__(self, source: Appearance, target: Appearance, infer: Inference, size: int = 128) -> None:
        super().__init__(source, target, size)
        self.infer = infer

    def render(self, inputs: Tensor, layouts: Sequence[Layout]) -> Tensor:
        guide = inputs[:, :3]
        refined = self.infer(inputs)
        target = to_tensor(np.stack([at.target for at in layouts]))
        # At the rim the network learns the source's hair and background, so there it may only move towards the frame.
        rim = refined.clamp(torch.minimum(guide, target), torch.maximum(guide, target))
        return torch.lerp(rim, refined, to_maps([sample(inner_face(), at.uv) for at in layouts]))


def drawer(model: Model, generator: GuidedGenerator, target: FaceSet) -> Drawer:
    size = generator.config.size
    infer = generator_inference(generator, resize(portrait(model.source), size))
    return GuidedDrawer(Appearance.of(model.source), Appearance.of(target, 2 * size), infer, size)


METHOD = Method(
    drawer,
    Training(
        network=lambda preset, parts: GuidedGenerator(preset.guided.generator, parts.attention, parts.normalisation),
        step=lambda generator, preset, parts, model: GuidedStep(generator, preset.guided, parts, model),
    ),
)
