"""The generator of section 3.1: encoder, Inter, and one decoder that is told whose face to draw.

Images are (B, 3, S, S) in [-1, 1]. With our guide the input has `GUIDE_CHANNELS`: see `afs.warp.guide`.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from afs.nets.adain import AdaINPlus
from afs.nets.blocks import CSPBlock, ResidualBlock, conv_block, initialise, upscale_block, upscale_dny_block
from afs.nets.config import GeneratorConfig
from afs.nets.stam import STAM
from afs.warp.guide import GUIDE_CHANNELS


class Encoder(nn.Module):
    """Four Conv2DBlocks, each halving the map. Returns all four maps, finest first."""

    def __init__(self, inputs: int, widths: list[int]) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(conv_block(a, b, stride=2) for a, b in pairwise([inputs, *widths]))

    def forward(self, x: Tensor) -> list[Tensor]:
        features = []
        for block in self.blocks:
            x = block(x)
            features.append(x)
        return features


class Inter(nn.Module):
    """Flatten, two fully connected layers, reshape, upscale. `joined` more numbers may join the code."""

    def __init__(self, channels: int, side: int, code: int, joined: int = 0) -> None:
        super().__init__()
        self.squeeze = nn.Sequential(nn.Flatten(), nn.Linear(channels * side**2, code))
        shape = (channels, side // 2, side // 2)
        self.expand = nn.Sequential(nn.Linear(code + joined, channels * shape[1] ** 2), nn.Unflatten(1, shape))
        self.upscale = upscale_block(channels, channels)

    def forward(self, x: Tensor, joined: Tensor | None = None) -> Tensor:
        code = self.squeeze(x)
        if joined is not None:
            code = torch.cat([code, joined.expand(len(code), -1)], 1)
        return self.upscale(self.expand(code).contiguous(memory_format=torch.channels_last))


class DecoderStage(nn.Module):
    """STAM, AdaIN+, UpscaleDNY, a residual block and a CSP block. Doubles the map."""

    def __init__(self, inputs: int, outputs: int, config: GeneratorConfig) -> None:
        super().__init__()
        self.stam = STAM(inputs, config.stam) if config.stam else nn.Identity()
        self.adain = AdaINPlus(inputs, config.adain) if config.adain else None
        self.upscale = upscale_dny_block(inputs, outputs)
        self.refine = nn.Sequential(ResidualBlock(outputs), CSPBlock(outputs))

    def forward(self, x: Tensor, y: Tensor, skip: Tensor | None = None, detail: Tensor | None = None) -> Tensor:
        x = self.stam(x)
        x = self.adain(x, y) if self.adain else x
        x = self.upscale(x if skip is None else x + skip)
        return self.refine(x if detail is None else x + detail)


class Generator(nn.Module):
    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__()
        self.config = config
        widths, pixels = config.widths, config.fold**2
        inputs = (GUIDE_CHANNELS if config.guide else 3) * pixels
        self.encoder = Encoder(inputs, widths)
        side = config.size // config.fold // 16
        self.inter = Inter(widths[-1], side, config.code, joined=0 if config.adain else widths[-1])
        steps = list(pairwise([*reversed(widths), widths[0]]))  # 8 dim -> 4 dim -> 2 dim -> dim -> dim
        self.stages = nn.ModuleList(DecoderStage(a, b, config) for a, b in steps)
        self.to_rgb = nn.ModuleList(nn.Conv2d(b, 3 * pixels, 1) for _, b in steps[-len(config.sizes) :])
        self.detail = conv_block(inputs, widths[0]) if config.guide else None
        initialise(self)
        for output in self.to_rgb:  # start from grey, or from the guide itself
            nn.init.normal_(output.get_parameter("weight"), std=1e-3)

    def identity(self, portrait: Tensor) -> list[Tensor]:
        """y: the shared encoder's view of the person to draw, from any picture of them."""
        if self.config.guide:
            portrait = F.pad(portrait, (0, 0, 0, 0, 0, GUIDE_CHANNELS - 3))
        return self.encoder(self._fold(portrait))

    def code(self, x: Tensor) -> Tensor:
        """All that the decoder is told of an unguided input: (B, code)."""
        return self.inter.squeeze(self.encoder(self._fold(x))[-1])

    def forward(self, x: Tensor, y: list[Tensor], scales: int = 4) -> list[Tensor]:
        """The face in `x` with the identity `y`, at each of `config.sizes`, or only at the first `scales` of them."""
        folded = self._fold(x)
        features = self.encoder(folded)
        h = self.inter(features[-1], None if self.config.adain else y[-1].mean((2, 3)))
        silent = len(self.stages) - len(self.to_rgb)  # stages that draw no image
        images: list[Tensor] = []
        for i, stage in enumerate(self.stages[: silent + scales]):
            if self.detail:  # the guide is the source's face already, so its features may bypass the code
                h = stage(h, y[3 - i], features[3 - i], self.detail(folded) if i == 3 else None)
            else:
                h = stage(h, y[3 - i])
            if i >= silent:  # multi-scale fusion: each scale adds to the one before
                image = F.pixel_shuffle(self.to_rgb[i - silent](h), self.config.fold).float().contiguous()
                images.append(image + F.interpolate(images[-1], scale_factor=2, mode="bilinear") if images else image)
        if self.detail:
            images = [image + F.avg_pool2d(x[:, :3], x.shape[-1] // image.shape[-1]) for image in images]
        return images

    def scale_penalty(self) -> Tensor | float:
        """Eq. 7's regulariser, over every AdaIN+ layer."""
        return sum(layer.penalty() for layer in self.modules() if isinstance(layer, AdaINPlus))

    def _fold(self, x: Tensor) -> Tensor:
        return F.pixel_unshuffle(x, self.config.fold).contiguous(memory_format=torch.channels_last)
