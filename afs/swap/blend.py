"""Put a drawn face back into its frame: masked, feathered, sharpened, and faded out towards profile."""

import cv2
import numpy as np

from afs.arrays import disc, ramp
from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.faceset import MASK_SIZE
from afs.faces.mesh import outline_mask, pixel_centres, sample
from afs.faces.shape import yaw_pitch
from afs.swap.camera import match_camera, quick_blur
from afs.swap.occluders import covered

SHARPEN = 0.35  # strength of the unsharp mask
CUBIC_BELOW = 400  # side of a crop in frame pixels; below it, linear interpolation would visibly blur the hair
FEATHER = 0.009  # blur of the mask's edge, as a fraction of the crop's side
FOREHEAD = 0.08  # height over which the forehead fades in, in the same unit
FADE = (50.0, 58.0)  # degrees of yaw between which the swap fades out: beyond them the landmarks are wrong


def opacity(points: np.ndarray) -> float:
    """The swap's strength from 1 down to 0, by the yaw of the landmarks `points` (468, 3)."""
    return float(np.interp(abs(yaw_pitch(points)[0]), FADE, (1, 0)))


def sharpen(face: np.ndarray, side: float) -> np.ndarray:
    """Apply an unsharp mask, to restore the detail that resampling removes.

    Args:
        face: The drawn face, (S, S, 3) uint8.
        side: The crop's side in frame pixels. A face much larger than this is blurred first, to avoid aliasing.

    Returns:
        An image of the same shape and type.
    """
    if (excess := len(face) / side - 1.4) > 0:
        face = quick_blur(face, 0.3 + 0.5 * excess)
    return cv2.addWeighted(face, 1 + SHARPEN, quick_blur(face, max(1, len(face) / 200)), -SHARPEN, 0)


def matte(target: AlignedFace, drawn: DrawnFace) -> tuple[np.ndarray, np.ndarray | None]:
    """The alpha mask for blending, and the displacement that makes the frame meet the new outline.

    Args:
        target: The aligned face, with its `visible` mask.
        drawn: A method's result for that face.

    Returns:
        The drawn face's weight, (MASK_SIZE, MASK_SIZE) in [0, 1]; and the displacement, (MASK_SIZE, MASK_SIZE, 2) in
        crop units, or None if the method keeps the target's outline.
    """
    outline = outline_mask(target.points, MASK_SIZE)
    front = covered(target, outline)
    strength = opacity(target.points)
    shift = None
    if drawn.origin is not None:  # whatever covers the face must stay where it is
        interior = front * cv2.erode(outline, disc(7))  # at the rim, hair and background may move
        beyond = cv2.dilate(interior, np.ones((31, 31))) * (1 - outline)  # where the occluder goes on, unsegmented
        free = 1 - (3 * cv2.GaussianBlur(np.maximum(cv2.dilate(interior, disc(7)), beyond), (0, 0), 2.5)).clip(0, 1)
        # Above the eyes the shift dies away, or it would bend the hair.
        free *= ramp(pixel_centres(MASK_SIZE)[..., 1], *target.points[[151, 6], 1].tolist())
        shift = cv2.blur(drawn.origin - pixel_centres(MASK_SIZE), (3, 3)) * (strength * free)[..., None]
        outline, front = (sample(mask, pixel_centres(MASK_SIZE) + shift) for mask in (outline, front))
    region = outline if drawn.mask is None else np.minimum(outline, drawn.mask)
    feathered = (2 * cv2.GaussianBlur(region, (0, 0), FEATHER * MASK_SIZE) - 1).clip(0)
    # The forehead has no edge that would hide a seam, so the face fades in slowly there.
    feathered *= ((pixel_centres(MASK_SIZE)[..., 1] - float(target.points[10, 1])) / FOREHEAD).clip(0, 1)
    return strength * feathered * (1 - np.maximum(front, cv2.GaussianBlur(front, (0, 0), 0.6))), shift


def blend(target: AlignedFace, drawn: DrawnFace) -> np.ndarray:
    """Blend `drawn` into the target's patch of the frame. Returns uint8 RGB with the patch's shape (H, W, 3)."""
    alpha, shift = matte(target, drawn)
    behind = target.patch
    side = 1 / target.to_crop.scale
    if shift is not None:
        pixels = target.placed(cv2.transform(shift, target.to_crop.inverse().matrix()[:, :2]))
        method = cv2.INTER_CUBIC if side < CUBIC_BELOW else cv2.INTER_LINEAR
        behind = cv2.remap(behind, pixels, None, method | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE)
    weight = target.placed(alpha)
    face = match_camera(target.placed(sharpen(drawn.face, side)), target.patch, weight)
    return cv2.blendLinear(face, behind, weight, 1 - weight)
