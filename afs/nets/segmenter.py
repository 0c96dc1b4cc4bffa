"""AmazingSeg (section 3.4), a U-Net simplified from TernausNet, and its joint loss (Eq. 14-17)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

LAMBDAS = {"cross_entropy": 0.5, "dice": 0.5, "boundary": 0.1}  # Eq. 17


@dataclass(frozen=True)
class SegmenterConfig:
    """The network's size. The default encoder has the shape of VGG11, as in TernausNet."""

    inputs: int = 3  # channels
    widths: tuple[int, ...] = (64, 128, 256, 512, 512)  # channels at each scale, finest first
    depths: tuple[int, ...] = (1, 1, 2, 2, 2)  # the encoder's convolutions at each scale
    stride: int = 1  # of the first convolution; the last layer upsamples by the same factor


def conv_block(inputs: int, outputs: int, count: int = 1, stride: int = 1) -> nn.Sequential:
    """`count` times: convolution, batch normalisation, ReLU."""
    stack = nn.Sequential()
    for _ in range(count):
        convolution = nn.Conv2d(inputs, outputs, 2 + stride, stride, padding=1, bias=False)
        stack.extend([convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)])
        inputs = outputs
        stride = 1
    return stack


class AmazingSeg(nn.Module):
    """(B, inputs, H, W) -> (B, 1, H, W): the logit that each pixel is visible face. H and W are multiples of 32.

    The decoder is simpler than TernausNet's: it adds each skip connection instead of concatenating it.
    """

    def __init__(self, config: SegmenterConfig) -> None:
        super().__init__()
        widths = config.widths
        self.encoder = nn.ModuleList([conv_block(config.inputs, widths[0], config.depths[0], config.stride)])
        self.narrow = nn.ModuleList()
        self.decoder = nn.ModuleList()
        for fine, coarse, depth in zip(widths[:-1], widths[1:], config.depths[1:], strict=True):
            self.encoder.append(nn.Sequential(nn.AvgPool2d(2), conv_block(fine, coarse, depth)))
            self.narrow.insert(0, nn.Conv2d(coarse, fine, 1))
            self.decoder.insert(0, conv_block(fine, fine))
        self.head = nn.Sequential(nn.Conv2d(widths[0], config.stride**2, 3, padding=1), nn.PixelShuffle(config.stride))

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for scale in self.encoder:
            skips.append(x := scale(x))
        for narrow, scale, skip in zip(self.narrow, self.decoder, reversed(skips[:-1]), strict=True):
            x = scale(skip + functional.interpolate(narrow(x), scale_factor=2))
        return self.head(x)


# Below, every tensor is (B, 1, H, W) and every loss is a scalar. `weight` scales each pixel; in the paper it is all 1.


def cross_entropy_loss(logits: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    """Eq. 14: -1/N Σ [y log p + (1 - y) log(1 - p)], with p = sigmoid(logits)."""
    total = functional.binary_cross_entropy_with_logits(logits, truth, weight, reduction="sum")
    return total / weight.sum().clamp(min=1)


def dice_loss(prediction: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    """Eq. 15: 1 - 2 Σ p y / (Σ p + Σ y)."""
    return 1 - 2 * (weight * prediction * truth).sum() / (weight * (prediction + truth)).sum().clamp(min=1)


def boundary_loss(prediction: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    """Eq. 16: Σ |∇p - ∇y| / N, where ∇ is the difference to the next pixel, down and across."""
    error = prediction - truth
    down = error.diff(dim=2).abs() * torch.minimum(weight[:, :, 1:], weight[:, :, :-1])
    across = error.diff(dim=3).abs() * torch.minimum(weight[..., 1:], weight[..., :-1])
    return (down.sum() + across.sum()) / weight.sum().clamp(min=1)


def joint_loss(logits: Tensor, truth: Tensor, weight: Tensor) -> dict[str, Tensor]:
    """Eq. 17: the three losses by name, and their weighted sum as "total"."""
    logits = logits.float()
    prediction = logits.sigmoid()
    losses = {
        "cross_entropy": cross_entropy_loss(logits, truth, weight),
        "dice": dice_loss(prediction, truth, weight),
        "boundary": boundary_loss(prediction, truth, weight),
    }
    return losses | {"total": torch.stack([LAMBDAS[name] * loss for name, loss in losses.items()]).sum()}
