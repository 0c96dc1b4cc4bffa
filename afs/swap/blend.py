"""Put a drawn face back into its frame: masked, feathered, sharpened, and faded out towards profile."""

import cv2
import numpy as np

from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.faceset import MASK_SIZE
from afs.faces.mesh import outline_mask, pixel_centres, sample
from afs.faces.shape import turn

SHARPEN = 0.35
CRISP = 400  # pixels across a crop: below this, a cheap interpolation would visibly soften the hair
FEATHER, FOREHEAD = 0.009, 0.08  # how softly the face ends, as shares of the crop's side
FADE = (42.0, 58.0)  # degrees of yaw between which the swap fades out: the landmarks are lost soon after


def opacity(points: np.ndarray) -> float:
    return float(np.interp(abs(turn(points)[0]), FADE, (1, 0)))


def sharpen(face: np.ndarray, side: float) -> np.ndarray:
    """An unsharp mask, which gives back what resampling takes; but first, only the detail that `side` pixels hold."""
    if (excess := len(face) / side - 1.4) > 0:
        face = cv2.GaussianBlur(face, (0, 0), 0.3 + 0.5 * excess)
    return cv2.addWeighted(face, 1 + SHARPEN, cv2.GaussianBlur(face, (0, 0), max(1, len(face) / 200)), -SHARPEN, 0)


def covered(target: AlignedFace, outline: np.ndarray) -> np.ndarray:
    """Where something is in front of the face, from 0 to 1.

    A broad thing, such as a hand, gets the benefit of the doubt and a margin. A thin one, such as the frame of a pair
    of glasses, gets neither: the margin would be wider than the thing, and would show the target's own eyes.
    """
    hidden = (outline - target.visible).clip(0)
    likely = ((hidden - 0.2) / 0.2).clip(0, 1)
    _, pieces = cv2.connectedComponents((likely > 0).astype(np.uint8))
    sureness = np.bincount(pieces.ravel(), hidden.ravel() > 0.85)  # a speck of doubt is more likely a moustache
    likely *= (sureness / 6).clip(0, 1).astype(np.float32)[pieces]
    broad = cv2.GaussianBlur(cv2.dilate(cv2.erode(likely, disc(5)), disc(7)), (0, 0), 1)
    return np.maximum(broad, likely * ((hidden - 0.25) / 0.3).clip(0, 1))


def disc(size: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))


def matte(target: AlignedFace, drawn: DrawnFace) -> tuple[np.ndarray, np.ndarray | None]:
    """The drawn face's share of each pixel, and how far to move the frame so that its outline meets the new one."""
    outline = outline_mask(target.points, MASK_SIZE)
    front, strength, shift = covered(target, outline), opacity(target.points), None
    if drawn.origin is not None:  # whatever covers the face must stay where it is
        well_in = front * cv2.erode(outline, disc(7))  # at the very rim it is only hair or background, which may move
        free = 1 - (3 * cv2.GaussianBlur(cv2.dilate(well_in, disc(7)), (0, 0), 2.5)).clip(0, 1)
        shift = cv2.blur(drawn.origin - pixel_centres(MASK_SIZE), (3, 3)) * (strength * free)[..., None]
        outline, front = (sample(mask, pixel_centres(MASK_SIZE) + shift) for mask in (outline, front))
    region = outline if drawn.mask is None else np.minimum(outline, drawn.mask)
    feathered = (2 * cv2.GaussianBlur(region, (0, 0), FEATHER * MASK_SIZE) - 1).clip(0)
    # The forehead has no edge to hide a seam in, so there the face fades in slowly.
    feathered *= ((pixel_centres(MASK_SIZE)[..., 1] - float(target.points[10, 1])) / FOREHEAD).clip(0, 1)
    return strength * feathered * (1 - np.maximum(front, cv2.GaussianBlur(front, (0, 0), 0.6))), shift


def blend(target: AlignedFace, drawn: DrawnFace) -> np.ndarray:
    """The target's patch of the frame, with the drawn face in it."""
    alpha, shift = matte(target, drawn)
    behind, side = target.patch, 1 / target.to_crop.scale
    if shift is not None:
        pixels = target.placed(cv2.transform(shift, target.to_crop.inverse().matrix()[:, :2]))
        method = cv2.INTER_CUBIC if side < CRISP else cv2.INTER_LINEAR
        behind = cv2.remap(behind, pixels, None, method | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE)
    share = target.placed(alpha)
    return cv2.blendLinear(target.placed(sharpen(drawn.face, side)), behind, share, 1 - share)
