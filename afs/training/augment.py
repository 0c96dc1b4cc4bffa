"""Augmentation of image batches (B, C, S, S). It draws from the step's random generator, so it repeats on resuming."""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from afs.tensors import read, to_device
from afs.warp.relight import blur

KNOTS = 33  # across a displacement field
# For each part of the face: the landmarks at its centres, and as (x, y) the σ of its reach, its stretch and its shift.
EXPRESSIONS = (
    (([159, 145], [386, 374]), (0.07, 0.035), (0, 0.15), (0, 0)),  # eyes
    (([13, 14],), (0.13, 0.07), (0.06, 0.12), (0, 0)),  # mouth
    (([105], [334]), (0.1, 0.04), (0, 0), (0, 0.008)),  # brows
)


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


def displace(images: Tensor, field: np.ndarray) -> Tensor:
    """Each output pixel is read from its own position plus `field`, (B, 2, KNOTS, KNOTS) in shares of the side."""
    positions = to_device(field + _knots(), images.device)
    return read(images, F.interpolate(positions, images.shape[2:], mode="bilinear", align_corners=True), corners=True)


def wobble_field(rng: np.random.Generator, count: int, sigma: float) -> np.ndarray:
    """A smooth random field for `displace`. `sigma`, its strength, is a share of the side."""
    coarse = torch.from_numpy(rng.normal(0, sigma, (count, 2, 5, 5)).astype(np.float32))
    return F.interpolate(coarse, KNOTS, mode="bilinear", align_corners=True).numpy()


def vary_expression(rng: np.random.Generator, points: np.ndarray, strength: float) -> tuple[np.ndarray, np.ndarray]:
    """Open or narrow the eyes and the mouth, raise or lower the brows, and shift the whole face a little.

    Args:
        rng: The step's random generator.
        points: The faces' landmarks, (B, 468, 3) in units of the image's side.
        strength: 1 gives about the variation of calm speech.

    Returns:
        A field for `displace`, and the landmarks after it.
    """
    count = len(points)
    planar = points[..., :2].astype(np.float32).mT  # (B, 2, 468)
    at = np.concatenate([np.tile(_knots().reshape(2, -1), (count, 1, 1)), planar], 2)

    def normal(sigma: tuple[float, float]) -> np.ndarray:
        return (strength * rng.normal(0, sigma, (count, 2))).astype(np.float32)[..., None]

    field = np.zeros_like(at) + normal((0.002, 0.002))
    for centres, reach, stretch_sigma, shift_sigma in EXPRESSIONS:
        stretch = normal(stretch_sigma)
        shift = normal(shift_sigma)
        for landmarks in centres:
            offsets = at - planar[..., landmarks].mean(2, keepdims=True)
            distances = np.square(offsets / np.array(reach, np.float32)[:, None]).sum(1, keepdims=True)
            field += np.exp(-distances.clip(max=40) / 2) * (stretch * offsets + shift)
    at_knots, at_points = np.split(field, [KNOTS**2], 2)
    return at_knots.reshape(count, 2, KNOTS, KNOTS), points - np.pad(at_points.mT, [(0, 0), (0, 0), (0, 1)])


def degrade(rng: np.random.Generator, images: Tensor, strength: float) -> Tensor:
    """Other cameras: about half of the images are blurred, and all get another tone curve and colour."""
    images = torch.lerp(images, blur(images, 0.008), uniform(rng, images, -1, 1).clamp(0, 1) * min(strength, 1))
    images = torch.addcmul(images, 1 - images.square(), strength * uniform(rng, images, -0.2, 0.2))
    return jitter_colour(rng, images, strength=strength, tint=0.08 * strength)[0]


def occlude(rng: np.random.Generator, images: Tensor, share: float) -> Tensor:
    """Cover about `share` of the images with a long ellipse, such as a hand makes, cut from another image."""
    size = images.shape[-1]
    axis = (torch.arange(size, device=images.device) + 0.5) / size
    x = axis - uniform(rng, images, 0.1, 0.9)
    y = axis[:, None] - uniform(rng, images, 0.1, 0.95)
    angle = uniform(rng, images, 0, np.pi)
    along = (x * angle.cos() + y * angle.sin()) / uniform(rng, images, 0.2, 0.5)
    across = (y * angle.cos() - x * angle.sin()) / uniform(rng, images, 0.03, 0.16)
    mask = (8 * (1 - along.square() - across.square())).clamp(0, 1) * (uniform(rng, images, 0, 1) < share)
    return torch.lerp(images, images.roll((1, size // 3), (0, 3)).mT, mask)


@cache
def _knots() -> np.ndarray:
    """(2, KNOTS, KNOTS): the positions at which a field is given, from corner to corner."""
    axis = np.linspace(0, 1, KNOTS, dtype=np.float32)
    return np.stack(np.meshgrid(axis, axis))
