"""The generator of section 3.1: encoder, Inter, and one decoder that is conditioned on an identity.

Images are (B, 3, S, S) in [-1, 1].
"""

from collections.abc import Callable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from afs.nets.adain import AdaINPlus
from afs.nets.blocks import CSPBlock, ResidualBlock, conv_block, initialise, upscale_block, upscale_dny_block
from afs.nets.config import GeneratorConfig
from afs.nets.stam import STAM

BlockFactory = Callable[[int], nn.Module]  # makes a block for feature maps with this many channels


class Encoder(nn.Module):
    """Four Conv2DBlocks, each halving the feature map. Returns all four maps, finest first."""

    def __init__(self, inputs: int, widths: list[int], residual: bool = False) -> None:
        super().__init__()
        self.blocks = nn.ModuleList()
        for a, b in pairwise([inputs, *widths]):
            block = conv_block(a, b, stride=2)
            self.blocks.append(block.append(ResidualBlock(b)) if residual else block)

    def forward(self, x: Tensor) -> list[Tensor]:
        features = []
        for block in self.blocks:
            x = block(x)
            features.append(x)
        return features


class Inter(nn.Module):
    """Flatten, two fully connected layers, reshape, upscale. A vector of length `joined` may extend the latent."""

    def __init__(self, channels: int, side: int, latent: int, joined: int = 0) -> None:
        super().__init__()
        self.squeeze = nn.Sequential(nn.Flatten(), nn.Linear(channels * side**2, latent))
        shape = (channels, side // 2, side // 2)
        self.expand = nn.Sequential(nn.Linear(latent + joined, channels * shape[1] ** 2), nn.Unflatten(1, shape))
        self.upscale = upscale_block(channels, channels)

    def forward(self, x: Tensor, joined: Tensor | None = None) -> Tensor:
        return self.unsqueeze(self.squeeze(x), joined)

    def unsqueeze(self, latent: Tensor, joined: Tensor | None = None) -> Tensor:
        """From the latent vectors back to a feature map."""
        if joined is not None:
            latent = torch.cat([latent, joined.expand(len(latent), -1)], 1)
        return self.upscale(self.expand(latent).contiguous(memory_format=torch.channels_last))


class DecoderStage(nn.Module):
    """STAM, AdaIN+, UpscaleDNY, a residual block and a CSP block: (B, inputs, H, W) -> (B, outputs, 2H, 2W)."""

    def __init__(self, inputs: int, outputs: int, config: GeneratorConfig) -> None:
        super().__init__()
        self.stam: nn.Module = STAM(inputs, config.stam) if config.stam else nn.Identity()
        self.adain: nn.Module | None = AdaINPlus(inputs, config.adain) if config.adain else None
        self.upscale = upscale_dny_block(inputs, outputs)
        self.refine = nn.Sequential(ResidualBlock(outputs), CSPBlock(outputs))

    def modulate(self, x: Tensor, y: Tensor) -> Tensor:
        """Attention over `x`, then normalisation by the identity features `y`. The shape stays that of `x`."""
        x = self.stam(x)
        return x if self.adain is None else self.adain(x, y)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return self.refine(self.upscale(self.modulate(x, y)))


class Generator(nn.Module):
    """Draws the face of one image with the identity of another.

    Args:
        config: Sizes, and the switches of Tables 3-6.
        attention: Makes the block that replaces STAM in each decoder stage.
        normalisation: Makes the block that replaces AdaIN+ in each decoder stage.
    """

    input_channels = 3

    def __init__(
        self, config: GeneratorConfig, attention: BlockFactory | None = None, normalisation: BlockFactory | None = None
    ) -> None:
        super().__init__()
        self.config = config
        widths = config.widths
        self.encoder = Encoder(self.input_channels * config.fold**2, widths, config.residual_encoder)
        side = config.size // config.fold // 16
        self.inter = Inter(widths[-1], side, config.latent, joined=0 if config.adain else widths[-1])
        steps = list(pairwise([*reversed(widths), widths[0]]))  # 8 dim -> 4 dim -> 2 dim -> dim -> dim
        stages = [DecoderStage(a, b, config) for a, b in steps]
        self.stages = nn.ModuleList(stages)
        self.to_rgb = nn.ModuleList(nn.Conv2d(b, 3 * config.fold**2, 1) for _, b in steps[-len(config.sizes) :])
        initialise(self)
        for output in self.to_rgb:  # the first images are grey
            nn.init.normal_(output.get_parameter("weight"), std=1e-3)
        for stage, (channels, _) in zip(stages, steps, strict=True):  # last, so that they keep their own initialisation
            if attention:
                stage.stam = attention(channels)
            if normalisation:
                stage.adain = normalisation(channels)

    def identity(self, portrait: Tensor) -> list[Tensor]:
        """y: the shared encoder's four feature maps for `portrait`, (B or 1, 3, S, S), any image of the person."""
        return self.encoder(self._fold(portrait))

    def latent(self, x: Tensor) -> Tensor:
        """The latent vectors (B, config.latent): all that the decoder receives from the images `x`."""
        return self.inter.squeeze(self.encoder(self._fold(x))[-1])

    def forward(self, x: Tensor, y: list[Tensor], scales: int = 4) -> list[Tensor]:
        """Draw the faces in `x` with the identity `y`.

        Args:
            x: Aligned crops, (B, 3, S, S).
            y: The result of `identity`.
            scales: How many of `config.sizes` to draw, from the smallest. Progressive training raises it.

        Returns:
            An image (B, 3, size, size) for each of those sizes.
        """
        return self.decode(self.latent(x), y, scales)

    def decode(self, latent: Tensor, y: list[Tensor], scales: int = 4) -> list[Tensor]:
        """The second half of `forward`: from the result of `latent` to the images."""
        h = self._first_map(latent, y)
        maps = []
        for stage, identity in zip(self.stages[: self._depth(scales)], reversed(y), strict=False):
            h = stage(h, identity)
            maps.append(h)
        return self._fuse(maps)

    def scale_penalty(self) -> Tensor | float:
        """Eq. 7's regulariser, summed over every AdaIN+ layer."""
        return sum(layer.penalty() for layer in self.modules() if isinstance(layer, AdaINPlus))

    def _fold(self, x: Tensor) -> Tensor:
        return F.pixel_unshuffle(x, self.config.fold).contiguous(memory_format=torch.channels_last)

    def _first_map(self, latent: Tensor, y: list[Tensor]) -> Tensor:
        """Without AdaIN+, the identity reaches the decoder through the latent."""
        return self.inter.unsqueeze(latent, None if self.config.adain else y[-1].mean((2, 3)))

    def _depth(self, scales: int) -> int:
        """How many decoder stages it takes to draw `scales` images. The first stages may draw none."""
        return len(self.stages) - len(self.to_rgb) + scales

    def _fuse(self, maps: list[Tensor]) -> list[Tensor]:
        """Multi-scale fusion: each scale's image is added to the one before, enlarged."""
        images: list[Tensor] = []
        for to_rgb, h in zip(self.to_rgb, maps[self._depth(0) :], strict=False):
            image = F.pixel_shuffle(to_rgb(h), self.config.fold).float().contiguous()
            images.append(image + F.interpolate(images[-1], scale_factor=2, mode="bilinear") if images else image)
        return images
