"""The guide, our addition to the paper: the source's face, warped into place and relit.

Images are (B, 3, S, S) in [-1, 1] and masks (B, 1, S, S) in [0, 1], all in the face shape that the result should have.
"""

import torch
from torch import Tensor

from afs.warp.relight import BLACK, SHADE, blur, grey, light_ratio, relight

GUIDE_CHANNELS = 7  # see `guide_input`


def cue(guide: Tensor, target: Tensor, usual: Tensor, skin: Tensor, eyes: Tensor) -> Tensor:
    """What the guide lacks, as a grey image (B, 1, S, S): the target's gaze, creases and shadows.

    It is the difference between the `target` crop and the target's `usual` texture, so their identity cancels.
    `skin` and `eyes` are masks.
    """
    target = grey(target)
    usual = grey(usual)
    usual = (usual + BLACK) * light_ratio(usual, target, skin, SHADE) - BLACK
    # The texture's gaze may differ from the guide's too. Keep only the low frequencies of that difference.
    aside = (usual - grey(guide)) * eyes
    aside = blur(aside - eyes * blur(aside, 0.04) / (blur(eyes, 0.04) + 1e-3), 0.012)
    return blur((target - usual + 1.5 * aside * eyes) * skin, 0.005)


def guide_input(
    warped: Tensor, target: Tensor, usual: Tensor, parts: Tensor, visible: Tensor, shut: Tensor, priors: Tensor
) -> tuple[Tensor, Tensor]:
    """Make the guided generator's input. The inner mouth and closed eyelids are copied from the target.

    Args:
        warped: The source's texture, warped into place.
        target: The target's crop.
        usual: The target's texture, warped likewise.
        parts: Masks of the face, the eyes and the inner mouth, (B, 3, S, S).
        visible: Mask of the pixels that nothing covers.
        shut: How far each eye is closed, (B, 2) in [0, 1].
        priors: From `light_priors`.

    Returns:
        (B, GUIDE_CHANNELS, S, S): the guide's RGB, the cue, and masks of the face, the eyes and the copied pixels.
        Then a mask of where the finest detail is the target's.
    """
    with torch.autocast(warped.device.type, enabled=False):
        face, eyes, mouth = parts.split(1, 1)
        lids = (5 * blur(eyes, 0.014)).clamp(max=1) * shut.repeat_interleave(eyes.shape[-1] // 2, 1)[:, None, None]
        copied = torch.maximum(mouth, lids * visible)
        skin = face * visible * (1 - mouth)
        relit, creases = relight(warped, target, skin * (1 - eyes), priors)
        guide = torch.lerp(relit, target, copied)
        eyes = (1.5 * blur(eyes, 0.005)).clamp(max=1)
        lacking = 4 * cue(guide, target, usual, skin, eyes) * (1 - copied)
        return torch.cat([guide, lacking, face, eyes, copied], 1), torch.maximum(copied, creases)
