"""Random changes to a batch of pictures (B, C, S, S), drawn from the step's generator, so they repeat on resuming."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def uniform(rng: np.random.Generator, like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """One number for each picture, and perhaps for each channel: (B, channels, 1, 1)."""
    return torch.from_numpy(rng.uniform(low, high, (len(like), channels, 1, 1)).astype(np.float32)).to(like.device)


def jitter_colour(
    rng: np.random.Generator, *pictures: Tensor, strength: float = 1.0, tint: float = 0.0
) -> list[Tensor]:
    """Section 4.2: brightness, contrast and saturation, the same for each of `pictures`. `tint` also shifts the hue."""
    brightness, contrast, saturation = (1 + strength * uniform(rng, pictures[0], -x, x) for x in (0.2, 0.2, 0.3))
    gain = brightness * (1 + uniform(rng, pictures[0], -tint, tint, 3))
    changed = []
    for picture in pictures:
        picture = torch.lerp(picture.mean(1, keepdim=True), picture, saturation)
        changed.append(((picture * contrast + 1) * gain - 1).clamp(-1, 1))
    return changed


def read(pictures: Tensor, positions: Tensor) -> Tensor:
    """The pictures at `positions` (B, 2, S, S), which run from 0 to 1."""
    grid = positions.permute(0, 2, 3, 1) * 2 - 1
    return F.grid_sample(pictures, grid, padding_mode="border", align_corners=False)


def wobble(rng: np.random.Generator, pictures: Tensor, sigma: float) -> Tensor:
    """A smooth random warp, whose σ is a share of the side."""
    count, _, size, _ = pictures.shape
    knots = torch.from_numpy(rng.normal(0, sigma, (count, 2, 5, 5)).astype(np.float32)).to(pictures.device)
    axis = (torch.arange(size, device=pictures.device) + 0.5) / size
    still = torch.stack(torch.meshgrid(axis, axis, indexing="xy"))
    return read(pictures, still + F.interpolate(knots, size, mode="bilinear", align_corners=True))
