"""The guide: our addition to the paper. The generator is shown the source's face, already warped into place.

Pictures are (B, 3, S, S) in [-1, 1] and masks (B, 1, S, S) in [0, 1], all in the shape that the result should have.
"""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

GUIDE_CHANNELS = 7  # the guide's RGB, the cue, and masks of the face, the eyes, and what the target lent
# The σ of each blur, as a share of the picture's side.
WIDE = 0.4  # light between two people: only its colour and direction
SHADE = 0.08  # light between a person and their usual self
NARROW = 0.04  # light at the seam
SEAM = 0.016  # how far in from the outline the seam reaches
BLACK = 1.04  # added before dividing one picture by another, so that shadows do not blow up


@cache
def _gaussian(size: int, sigma: float, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        axis = torch.arange(size, device=device) / size
        kernel = torch.exp(-((axis[:, None] - axis) / sigma).square() / 2)
        kernel = torch.where(kernel > 1e-8, kernel, 0)
        return kernel / kernel.sum(1, keepdim=True)


def blur(x: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur whose σ is a share of the picture's side."""
    kernel = _gaussian(x.shape[-1], sigma, x.device)
    return kernel @ x @ kernel.T


def grey(picture: Tensor) -> Tensor:
    return picture.mean(1, keepdim=True)


def light_ratio(face: Tensor, target: Tensor, mask: Tensor, sigma: float) -> Tensor:
    """By how much `face` must be multiplied to have the target's light and colour, judged within `mask`."""
    return (blur((target + BLACK) * mask, sigma) + 1e-4) / (blur((face + BLACK) * mask, sigma) + 1e-4)


def relight(face: Tensor, target: Tensor, outline: Tensor, skin: Tensor, usual: Tensor | None = None) -> Tensor:
    """`face` in the target's light, judged on the uncovered `skin`.

    A narrow blur would bring the target's features along, so it is used only near the `outline`, where a seam would
    show, and against the target's `usual` self, where those features cancel.
    """
    new, old, outline, skin = (F.avg_pool2d(x, 4) for x in (face, target, outline, skin))
    skin = skin.square()
    if usual is None:
        ratio = light_ratio(new, old, skin, WIDE)
    else:
        plain = F.avg_pool2d(usual, 4)
        ratio = light_ratio(new, plain, skin, WIDE) * light_ratio(plain, old, skin, SHADE)
    inside = (2 * blur(outline, SEAM) - 1).clamp(0, 1).square()
    ratio = torch.lerp(light_ratio(new, old, skin, NARROW), ratio, inside)
    return (face + BLACK) * F.interpolate(ratio, face.shape[2:], mode="bilinear") - BLACK


def cue(guide: Tensor, target: Tensor, usual: Tensor, skin: Tensor, eyes: Tensor) -> Tensor:
    """What the guide lacks, in grey: where the target looks, and how its skin departs from its usual self.

    A crease or a shadow shows in that departure. Whose face it is cancels out.
    """
    target, usual = grey(target), grey(usual)
    usual = (usual + BLACK) * light_ratio(usual, target, skin, SHADE) - BLACK
    # The usual self may be looking aside too. Only the broad pattern of that is passed on, not the eyes' own.
    aside = (usual - grey(guide)) * eyes
    aside = blur(aside - eyes * blur(aside, 0.04) / (blur(eyes, 0.04) + 1e-3), 0.012)
    return blur((target - usual + 1.5 * aside * eyes) * skin, 0.005)


def guide_input(warped: Tensor, target: Tensor, usual: Tensor, parts: Tensor, visible: Tensor, shut: Tensor) -> Tensor:
    """The generator's input, (B, GUIDE_CHANNELS, S, S).

    `warped` and `usual` are the source's and the target's textures; `parts` masks the face, eyes and inner mouth.
    No texture holds the inside of the mouth or, as far as the eyes are `shut` (B, 2), the lids: the target lends them.
    """
    with torch.autocast(warped.device.type, enabled=False):
        face, eyes, mouth = parts.split(1, 1)
        lids = (5 * blur(eyes, 0.014)).clamp(max=1) * shut.repeat_interleave(eyes.shape[-1] // 2, 1)[:, None, None]
        lent = torch.maximum(mouth, lids) * visible
        skin = face * visible * (1 - mouth)
        guide = torch.lerp(relight(warped, target, face, skin, usual), target, lent)
        eyes = (1.5 * blur(eyes, 0.005)).clamp(max=1)
        return torch.cat([guide, 4 * cue(guide, target, usual, skin, eyes) * (1 - lent), face, eyes, lent], 1)
