"""Augmentation of image batches (B, C, S, S). It draws from the step's random generator, so it repeats on resuming."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from afs.tensors import to_device


def uniform(rng: np.random.Generator, like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """Uniform random numbers on the device of the batch `like`: (B, channels, 1, 1)."""
    return to_device(rng.uniform(low, high, (len(like), channels, 1, 1)), like.device)


def jitter_colour(rng: np.random.Generator, *images: Tensor, strength: float = 1.0, tint: float = 0.0) -> list[Tensor]:
    """Section 4.2: brightness, contrast and saturation, the same for each of `images`. `tint` also shifts the hue."""
    brightness, contrast, saturation = (1 + strength * uniform(rng, images[0], -x, x) for x in (0.2, 0.2, 0.3))
    gain = brightness * (1 + uniform(rng, images[0], -tint, tint, 3))
    changed = []
    for image in images:
        image = torch.lerp(image.mean(1, keepdim=True), image, saturation)
        changed.append(((image * contrast + 1) * gain - 1).clamp(-1, 1))
    return changed


def read(images: Tensor, positions: Tensor) -> Tensor:
    """Sample the images at `positions` (B, 2, S, S), which run from 0 to 1."""
    grid = positions.permute(0, 2, 3, 1) * 2 - 1
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def wobble(rng: np.random.Generator, images: Tensor, sigma: float) -> Tensor:
    """The images under a smooth random warp. `sigma`, its strength, is a share of the side."""
    count, _, size, _ = images.shape
    knots = to_device(rng.normal(0, sigma, (count, 2, 5, 5)), images.device)
    axis = (torch.arange(size, device=images.device) + 0.5) / size
    identity = torch.stack(torch.meshgrid(axis, axis, indexing="xy"))
    return read(images, identity + F.interpolate(knots, size, mode="bilinear", align_corners=True))
