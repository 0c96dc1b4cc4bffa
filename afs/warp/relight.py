"""Relighting: give a face the light and colour of the frame that it goes into.

Images are (B, 3, S, S) in [-1, 1], and masks (B, 1, S, S) in [0, 1].
"""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from afs.tensors import to_device

# The σ of each blur, as a share of the image's side.
WIDE = 0.4  # between two people: only the light's colour and direction
BROAD = 0.17  # the light that `one_light` removes, and that a network's face gets back from the frame
SHADE = 0.08  # between a person's frame and their own texture
NARROW = 0.04  # at the seam
SEAM = 0.016  # how far the seam reaches in from the outline
BLACK = 1.04  # added before dividing one image by another, so that the ratio stays bounded in shadows
SKIN = (1.3, 1.0, 0.85)  # the colour, above black, that `one_light` gives all skin


@cache
def _gaussian(size: int, sigma: float, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        axis = torch.arange(size, device=device) / size
        kernel = torch.exp(-((axis[:, None] - axis) / sigma).square() / 2)
        kernel = torch.where(kernel > 1e-8, kernel, 0)
        return kernel / kernel.sum(1, keepdim=True)


def blur(x: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur of `x`, (..., S, S). `sigma` is a share of S."""
    kernel = _gaussian(x.shape[-1], sigma, x.device)
    return kernel @ x @ kernel.T


def grey(image: Tensor) -> Tensor:
    """The mean of the channels, (B, 1, S, S)."""
    return image.mean(1, keepdim=True)


def light_ratio(face: Tensor, target: Tensor, mask: Tensor, sigma: float) -> Tensor:
    """The gain for each pixel and channel that gives `face` the light of `target`, measured within `mask`."""
    return (blur((target + BLACK) * mask, sigma) + 1e-4) / (blur((face + BLACK) * mask, sigma) + 1e-4)


def without_light(image: Tensor, skin: Tensor) -> Tensor:
    """`image` divided by its own blur within the mask `skin`. The result is about 1, whatever the light and tone."""
    step = max(1, image.shape[-1] // 32)
    weight = F.avg_pool2d(skin, step).square()
    light = light_ratio(torch.full_like(weight, 1 - BLACK), F.avg_pool2d(image, step), weight, BROAD)
    return (image + BLACK) / F.interpolate(light, image.shape[2:], mode="bilinear")


def one_light(image: Tensor, skin: Tensor) -> Tensor:
    """`image` in even light and one skin tone. A network trained on these spends nothing on what `relight` restores."""
    return without_light(image, skin) * to_device(np.array(SKIN), image.device)[:, None, None] - BLACK


def relight(face: Tensor, target: Tensor, outline: Tensor, skin: Tensor, usual: Tensor | None = None) -> Tensor:
    """Give `face` the light of `target`.

    A narrow blur would copy the target's features too. So it is used only near the outline, where a seam would show,
    and against the target's own texture, where those features cancel.

    Args:
        face: The images to relight.
        target: The target's crops, in the same shape and pose.
        outline: Mask of the whole face.
        skin: Mask of the uncovered skin, on which the light is measured.
        usual: The target's own texture, warped to the same shape. With it, shadows are transferred too.

    Returns:
        The relit images, (B, 3, S, S).
    """
    new, old, outline, skin = (F.avg_pool2d(x, 4) for x in (face, target, outline, skin))
    skin = skin.square()
    if usual is None:
        ratio = light_ratio(new, old, skin, BROAD)
    else:
        plain = F.avg_pool2d(usual, 4)
        ratio = light_ratio(new, plain, skin, WIDE) * light_ratio(plain, old, skin, SHADE)
    inside = (2 * blur(outline, SEAM) - 1).clamp(0, 1).square()
    ratio = torch.lerp(light_ratio(new, old, skin, NARROW), ratio, inside)
    return (face + BLACK) * F.interpolate(ratio, face.shape[2:], mode="bilinear") - BLACK
