"""AdaIN+ (section 3.3). x is the content, (B, C, H, W); y carries the identity, (B or 1, C, h, w)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from afs.nets.config import AdaINConfig

SCALES = 4  # n in Eq. 6
EPSILON = 1e-5  # under the square root, to avoid dividing by zero on a constant map


def statistics(x: Tensor) -> tuple[Tensor, Tensor]:
    """μ(x) and σ(x) of each channel over its positions, each (B, C, 1, 1)."""
    mean = x.mean((2, 3), keepdim=True)
    return mean, ((x - mean).square().mean((2, 3), keepdim=True) + EPSILON).sqrt()


def adain(x: Tensor, y: Tensor) -> Tensor:
    """Eq. 4: σ(y) (x - μ(x)) / σ(x) + μ(y). Eq. 5 is `adain(x, f(y))`."""
    mean_x, std_x = statistics(x)
    mean_y, std_y = statistics(y)
    return (x - mean_x) * (std_y / std_x) + mean_y


def pyramid(x: Tensor, scales: int) -> list[Tensor]:
    """x_1 ... x_n: x, then each halved from the one before, stopping at 2×2 so that σ has a meaning."""
    levels = [x]
    for _ in range(scales - 1):
        levels.append(F.avg_pool2d(levels[-1], 2) if levels[-1].shape[-1] >= 4 else levels[-1])
    return levels


def multi_adain(x: Tensor, y: Tensor, weights: Tensor) -> Tensor:
    """Eq. 6 and 7: Σ weight_i AdaIN(x_i, y_i), summed from the coarsest scale up."""
    levels = list(zip(pyramid(x, len(weights)), pyramid(y, len(weights)), weights, strict=True))
    return _collapse([weight * adain(x_i, y_i) for x_i, y_i, weight in levels])


def _collapse(levels: Sequence[Tensor]) -> Tensor:
    total = levels[-1]
    for level in reversed(levels[:-1]):
        total = level + F.interpolate(total, level.shape[2:], mode="bilinear")
    return total


class AdaINPlus(nn.Module):
    """Eq. 5-7, with a switch for each column of Table 5."""

    def __init__(self, channels: int, config: AdaINConfig = AdaINConfig()) -> None:
        super().__init__()
        self.config = config
        network = [nn.Conv2d(channels, channels, 1), nn.LeakyReLU(0.1), nn.Conv2d(channels, channels, 1)]
        self.f = nn.Sequential(*network) if config.dynamic else nn.Identity()
        self.omega = nn.Parameter(torch.full((SCALES,), 1 / SCALES)) if config.multi_scale else None

    def weights(self) -> Tensor:
        """Eq. 6's free ω, or Eq. 7's α. The paper does not give its regulariser: we take a softmax."""
        assert self.omega is not None
        return self.omega.softmax(0) if self.config.regularised else self.omega

    def penalty(self) -> Tensor | float:
        """The rest of our reading of Eq. 7: log n minus the entropy of α, so that no scale dominates."""
        if not (self.config.multi_scale and self.config.regularised):
            return 0.0
        alpha = self.weights()
        return (alpha * (alpha * SCALES).log()).sum()

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return multi_adain(x, self.f(y), self.weights()) if self.config.multi_scale else adain(x, self.f(y))
