"""The Source-Target Attention Mechanism (section 3.2). Feature maps F are (B, C, H, W)."""

import torch
from torch import Tensor, nn

from afs.nets.config import STAMConfig


class Gate(nn.Module):
    """σ in Eq. 1-3: the sigmoid. With `normalise`, each example's logits first get mean 0 and deviation 1."""

    def __init__(self, normalise: bool = False) -> None:
        super().__init__()
        self.normalise = normalise

    def forward(self, logits: Tensor) -> Tensor:
        return torch.sigmoid(nn.functional.layer_norm(logits, logits.shape[1:]) if self.normalise else logits)


class ChannelAttention(nn.Module):
    """Eq. 2, CAM+: Mc(F) = σ(MLP(AvgPool(F)) + MLP(MaxPool(F))), one weight a channel: (B, C, 1, 1).

    The perceptron widens to rC, where CBAM's narrows. The ReLU is our reading: without it r would change nothing.
    """

    def __init__(self, channels: int, expansion: float = 4, normalise: bool = False) -> None:
        super().__init__()
        hidden = max(1, round(channels * expansion))
        self.mlp = nn.Sequential(nn.Linear(channels, hidden, bias=False), nn.ReLU(), nn.Linear(hidden, channels, False))
        self.gate = Gate(normalise)

    def forward(self, f: Tensor) -> Tensor:
        largest = nn.functional.adaptive_max_pool2d(f, 1).flatten(1)
        return self.gate(self.mlp(f.mean((2, 3))) + self.mlp(largest))[:, :, None, None]


class SpatialAttention(nn.Module):
    """Eq. 3, SAM: Ms(F) = σ(f7×7([AvgPool(F); MaxPool(F)])), one weight a position: (B, 1, H, W)."""

    def __init__(self, normalise: bool = False) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 1, 7, padding=3, bias=False)
        self.gate = Gate(normalise)

    def forward(self, f: Tensor) -> Tensor:
        return self.gate(self.conv(torch.cat([f.mean(1, keepdim=True), f.amax(1, keepdim=True)], 1)))


class STAM(nn.Module):
    """Eq. 1: F1 = W((Mc(F) ⊗ F) ⊕ (Ms(F) ⊗ F)) ⊗ F. We read W as a 1×1 convolution and a sigmoid."""

    def __init__(self, channels: int, config: STAMConfig = STAMConfig()) -> None:
        super().__init__()
        self.parallel = config.parallel
        self.channel = ChannelAttention(channels, config.expansion, config.normalise) if config.channel else None
        self.spatial = SpatialAttention(config.normalise) if config.spatial else None
        self.w = nn.Sequential(nn.Conv2d(channels, channels, 1), Gate(config.normalise)) if config.recalibrate else None

    def forward(self, f: Tensor) -> Tensor:
        if self.parallel and self.channel and self.spatial:
            attended = (self.channel(f) + self.spatial(f)) * f
        else:  # Table 4's other rows: one attention, or one after the other
            attended = self.channel(f) * f if self.channel else f
            attended = self.spatial(attended) * attended if self.spatial else attended
        return self.w(attended) * f if self.w else attended
