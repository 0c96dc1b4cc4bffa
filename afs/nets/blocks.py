"""The convolutional blocks named in section 3.1."""

import torch
from torch import Tensor, nn

SLOPE = 0.1  # of every LeakyReLU


def conv_block(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    """Conv2DBlock: a convolution and a LeakyReLU. With stride 2 it halves the map."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.LeakyReLU(SLOPE, inplace=True))


def upscale_block(inputs: int, outputs: int) -> nn.Sequential:
    """UpscaleBlock: doubles the map by a convolution and a pixel shuffle."""
    return nn.Sequential(conv_block(inputs, 4 * outputs), nn.PixelShuffle(2))


def upscale_dny_block(inputs: int, outputs: int) -> nn.Sequential:
    """UpscaleDNYBlock, which the paper does not define. We take it as bilinear ×2 and two convolutions."""
    return nn.Sequential(
        nn.Upsample(scale_factor=2, mode="bilinear"), conv_block(inputs, outputs), conv_block(outputs, outputs)
    )


class ResidualBlock(nn.Module):
    """x + two convolutions of x."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = conv_block(channels, channels)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x))


class CSPBlock(nn.Module):
    """CSPNetBlock: half of the channels go through a convolution, half bypass it, and a 1×1 joins them."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.inner = conv_block(channels // 2, channels // 2)
        self.join = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        around, through = x.chunk(2, 1)
        return self.join(torch.cat([around, self.inner(through)], 1))


def initialise(network: nn.Module) -> None:
    """Section 4.2: weights from a normal distribution. We use He's variance, which suits LeakyReLU."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, SLOPE)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    for block in network.modules():
        if isinstance(block, ResidualBlock):
            block.second.weight.data *= 0.1
