"""Relighting: give a face the light and colour of the frame that it goes into.

Images are (B, 3, S, S) in [-1, 1], and masks (B, 1, S, S) in [0, 1].
"""

from functools import cache
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from afs.tensors import to_device

# The σ of each blur, as a share of the image's side.
BROAD = 0.17  # the light that `one_light` removes
SHADE = 0.08  # between a person's frame and their own texture
BANDS = (0.02, 0.045, 0.1)  # the borders between the bands of `relight`
COLOUR = 0.7  # the least share of the broadest band's colour that counts as light
LOG_BLACK = 1.08  # added before a logarithm, so that the noise of shadows does not count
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


def bands(image: Tensor, weight: Tensor) -> tuple[list[Tensor], Tensor]:
    """Split the logarithm of a positive `image` into three bands of detail, finest first, and the broad rest.

    In a logarithm, light and skin add up instead of multiplying. Only the pixels with `weight` are blurred.
    """
    levels = [image.log(), *((blur(image * weight, sigma) / blur(weight, sigma)).log() for sigma in BANDS)]
    return [finer - coarser for finer, coarser in pairwise(levels)], levels[-1]


def relight(face: Tensor, target: Tensor, skin: Tensor, priors: Tensor) -> tuple[Tensor, Tensor]:
    """Give `face` the light, the shadows and the creases of `target`.

    The log ratio of the two images holds both light and the difference between the people. Its broadest part is always
    light. A finer band is light only where the target departs from the mean face much further than evenly lit people
    do, as at a shadow's edge. This is a Wiener filter whose signal strength is measured at each pixel.

    Args:
        face: The images to relight.
        target: The target's crops, in the same shape and pose.
        skin: Mask of the uncovered skin, on which the light is measured.
        priors: From `light_priors`.

    Returns:
        The relit images, and a mask of how much of the finest detail is the target's.
    """
    old = target + LOG_BLACK
    new = face + LOG_BLACK
    mean, reliability, thresholds = priors.split([1, 1, len(BANDS)], 1)
    weight = F.avg_pool2d(skin, 2).square() * reliability
    floored = weight + 1e-4
    small_old = F.avg_pool2d(old, 2)
    small_new = F.avg_pool2d(new, 2)
    (fine, middle, coarse), broad = bands(torch.cat([small_old, small_new, mean], 1), floored)
    light = broad[:, :3] - broad[:, 3:6]

    def light_share(departure: Tensor, band: int) -> Tensor:
        """From 0 to 1: how much of a band is light, by its squared `departure` from the mean face."""
        energy = blur(departure * floored, 0.9 * BANDS[band]) / blur(floored, 0.9 * BANDS[band])
        return energy / (energy + thresholds[:, band, None])

    # In the coarse band the source's own light must go too. Coloured light is more common than blotchy skin.
    of_target, of_face, of_mean = coarse.split(3, 1)
    difference = of_target - of_face
    gain = light_share((grey(of_target) - of_mean).square() + (grey(of_face) - of_mean).square(), 2)
    light += gain * difference + COLOUR * (1 - gain) * (difference - grey(difference))

    # The finer bands count only on skin. Elsewhere they would bring in the target's eyes and lips, and the occluders.
    for band, detail in (1, middle), (0, fine):
        of_target, of_face, of_mean = detail.split(3, 1)
        gain = weight * light_share((grey(of_target) - of_mean).square(), band)
        light += gain * (of_target - of_face)

    # The finest band's gain applies to the detail that halving the images removed, too.
    light -= gain * (small_old / small_new).log()
    light, gain = (F.interpolate(x, face.shape[2:], mode="bilinear") for x in (light, gain))
    return new * (light + gain * (old / new).log()).exp() - LOG_BLACK, gain
