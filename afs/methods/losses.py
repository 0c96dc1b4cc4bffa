"""Our own losses, which are not in the paper.

`result` and `target` are (B, 3, H, W) in [-1, 1], `weight` is (B, 1, H, W), and each loss is a scalar.
"""

import torch
import torch.nn.functional as F
from torch import Tensor


def gradient_loss(result: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """Eq. 8 on the differences between neighbouring pixels, which penalises blur."""
    error = result - target
    return (error.diff(dim=2).abs() * weight[:, :, 1:]).mean() + (error.diff(dim=3).abs() * weight[..., 1:]).mean()


def structure_loss(result: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """1 - SSIM of brightness in 8×8 tiles. Unlike Eq. 8, it counts faint texture as much as strong edges."""
    a = result.mean(1, keepdim=True)
    b = target.mean(1, keepdim=True)
    moments = F.avg_pool2d(F.avg_pool2d(torch.cat([a, b, a * a + b * b, a * b, weight], 1), 4), 2, 1)
    mean_a, mean_b, squares, product, tile_weight = moments.unbind(1)
    floor = (0.03 * 2) ** 2
    similarity = (2 * (product - mean_a * mean_b) + floor) / (squares - mean_a**2 - mean_b**2 + floor)
    return ((1 - similarity) * tile_weight).mean()
