"""Two classic swapping autoencoders to compare with, built from their published outlines and scaled to our budgets.

Images are (B, 3, S, S) in [-1, 1]. Calling either network draws the source; `rebuild` is what it is trained on.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

from afs.nets.blocks import ResidualBlock, conv_block, initialise, upscale_block


def encoder(dim: int) -> nn.Sequential:
    """Four 5×5 convolutions, each halving the map, to 8 dim channels."""
    widths = [3, dim, 2 * dim, 4 * dim, 8 * dim]
    return nn.Sequential(*(conv_block(a, b, stride=2, kernel=5) for a, b in pairwise(widths)), nn.Flatten())


def bottleneck(size: int, dim: int, code: int, outputs: int) -> nn.Sequential:
    """Through `code` numbers and back to a map of an eighth of the picture's side."""
    side = size // 16
    return nn.Sequential(
        nn.Linear(8 * dim * side**2, code),
        nn.Linear(code, outputs * side**2),
        nn.Unflatten(1, (outputs, side, side)),
        upscale_block(outputs, outputs),
    )


def decoder(dim: int, outputs: int, residual: bool = False) -> nn.Sequential:
    """From 4 dim channels, three doublings and a last convolution."""
    layers = nn.Sequential()
    for a, b in pairwise([4 * dim, 2 * dim, dim, dim]):
        layers.extend([upscale_block(a, b), *([ResidualBlock(b)] if residual and a > b else [])])
    return layers.append(nn.Conv2d(dim, outputs, 3, padding=1))


def _start_grey(network: nn.Module, *decoders: nn.Sequential) -> None:
    """Each doubling starts as plain repetition (ICNR, Aitken et al. 2017), so it has no checkerboard to unlearn."""
    initialise(network)
    for block in network.modules():
        if isinstance(block, nn.Sequential) and isinstance(block[-1], nn.PixelShuffle):
            weight = block.get_parameter("0.0.weight").data
            weight.copy_(weight[::4].repeat_interleave(4, 0))
    for layers in decoders:
        nn.init.normal_(layers[-1].get_parameter("weight"), std=1e-3)


class TwoDecoders(nn.Module):
    """FaceSwap-style: one encoder for both people, and a decoder for each."""

    def __init__(self, size: int, dim: int, code: int) -> None:
        super().__init__()
        self.size = size
        self.encoder = nn.Sequential(encoder(dim), bottleneck(size, dim, code, 4 * dim))
        self.source, self.target = decoder(dim, 3), decoder(dim, 3)
        _start_grey(self, self.source, self.target)

    def forward(self, x: Tensor) -> Tensor:
        return self.source(self.encoder(x))

    def rebuild(self, x: Tensor) -> Tensor:
        """The batch's first half is the source and its second the target."""
        source, target = self.encoder(x).chunk(2)
        return torch.cat([self.source(source), self.target(target)])


class LIAE(nn.Module):
    """LIAE-style: one encoder, bottlenecks AB and B, and one decoder. Its fourth channel is a mask's logit."""

    def __init__(self, size: int, dim: int, code: int) -> None:
        super().__init__()
        self.size = size
        self.encoder = encoder(dim)
        self.ab, self.b = (bottleneck(size, dim, code, 2 * dim) for _ in range(2))
        self.decoder = decoder(dim, 4, residual=True)
        _start_grey(self, self.decoder)

    def forward(self, x: Tensor) -> Tensor:
        both = self.ab(self.encoder(x))
        return self.decoder(torch.cat([both, both], 1))

    def rebuild(self, x: Tensor) -> Tensor:
        """The batch's first half, the source, from [AB, AB]; its second, the target, from [B, AB]."""
        features, half = self.encoder(x), len(x) // 2
        both = self.ab(features)
        return self.decoder(torch.cat([torch.cat([both[:half], self.b(features[half:])]), both], 1))
