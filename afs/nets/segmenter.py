"""AmazingSeg (section 3.4), a U-Net simplified from TernausNet, and its joint loss (Eq. 14-17)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

INPUTS = 6  # the standardised picture, and three drawings of its landmarks, which are our addition
LAMBDAS = {"cross_entropy": 0.5, "dice": 0.5, "boundary": 0.1}  # Eq. 17


@dataclass(frozen=True)
class SegSize:
    widths: tuple[int, ...]  # channels at each scale, finest first
    depths: tuple[int, ...]  # the encoder's convolutions at each scale
    stride: int  # of the finest scale; the last layer draws stride² pixels for each of its own


SIZES = {
    "small": SegSize((16, 48, 64, 96, 128), (1, 2, 2, 2, 1), stride=2),
    "paper": SegSize((64, 128, 256, 512, 512), (1, 1, 2, 2, 2), stride=1),  # the encoder is VGG11, as in TernausNet
}


def layers(inputs: int, outputs: int, count: int = 1, stride: int = 1) -> nn.Sequential:
    """`count` times: convolution, batch normalisation, ReLU."""
    stack = nn.Sequential()
    for _ in range(count):
        convolution = nn.Conv2d(inputs, outputs, 2 + stride, stride, padding=1, bias=False)
        stack.extend([convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)])
        inputs, stride = outputs, 1
    return stack


class AmazingSeg(nn.Module):
    """(B, INPUTS, H, W) -> (B, 1, H, W): the logit that each pixel is uncovered face. H and W divide by 32.

    It is simpler than TernausNet in its decoder, which adds the skip connections where TernausNet stacks them.
    """

    def __init__(self, size: str = "small") -> None:
        super().__init__()
        shape = SIZES[size]
        widths = shape.widths
        self.encoder = nn.ModuleList([layers(INPUTS, widths[0], shape.depths[0], shape.stride)])
        self.narrow, self.decoder = nn.ModuleList(), nn.ModuleList()
        for fine, coarse, depth in zip(widths[:-1], widths[1:], shape.depths[1:], strict=True):
            self.encoder.append(nn.Sequential(nn.AvgPool2d(2), layers(fine, coarse, depth)))
            self.narrow.insert(0, nn.Conv2d(coarse, fine, 1))
            self.decoder.insert(0, layers(fine, fine))
        self.head = nn.Sequential(nn.Conv2d(widths[0], shape.stride**2, 3, padding=1), nn.PixelShuffle(shape.stride))

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for scale in self.encoder:
            skips.append(x := scale(x))
        for narrow, scale, skip in zip(self.narrow, self.decoder, reversed(skips[:-1]), strict=True):
            x = scale(skip + functional.interpolate(narrow(x), scale_factor=2))
        return self.head(x)


# Below, every tensor is (B, 1, H, W). `known` is 1 where a pixel has a label; with all ones the sums are the paper's.


def cross_entropy_loss(logits: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """Eq. 14: -1/N Σ [y log p + (1 - y) log(1 - p)], with p = sigmoid(logits)."""
    total = functional.binary_cross_entropy_with_logits(logits, truth, known, reduction="sum")
    return total / known.sum().clamp(min=1)


def dice_loss(prediction: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """Eq. 15: 1 - 2 Σ p y / (Σ p + Σ y)."""
    return 1 - 2 * (known * prediction * truth).sum() / (known * (prediction + truth)).sum().clamp(min=1)


def boundary_loss(prediction: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """Eq. 16: Σ |∇p - ∇y| / N, where ∇ is the step to the next pixel, down and across."""
    error = prediction - truth
    down = error.diff(dim=2).abs() * torch.minimum(known[:, :, 1:], known[:, :, :-1])
    across = error.diff(dim=3).abs() * torch.minimum(known[..., 1:], known[..., :-1])
    return (down.sum() + across.sum()) / known.sum().clamp(min=1)


def joint_loss(logits: Tensor, truth: Tensor, known: Tensor) -> dict[str, Tensor]:
    """Eq. 17: the three losses by name, and their weighted sum as "total"."""
    logits = logits.float()
    prediction = logits.sigmoid()
    losses = {
        "cross_entropy": cross_entropy_loss(logits, truth, known),
        "dice": dice_loss(prediction, truth, known),
        "boundary": boundary_loss(prediction, truth, known),
    }
    return losses | {"total": torch.stack([LAMBDAS[name] * loss for name, loss in losses.items()]).sum()}
