"""Textures: faces unwrapped onto the atlas, with their occluded parts inpainted."""

from functools import cache

import cv2
import numpy as np

from afs.faces.align import resize
from afs.faces.mesh import enlarge, outline_mask, pixel_centres, regions, sample, to_atlas, to_image

COARSE = 128  # side at which maps and masks are computed
# Places on the atlas.
BROW_ROW = 0.215  # above the highest brows
BRIDGE_ROW = 0.34  # of the nose
RIM_ROWS = (0.345, 0.48)  # between which the lower rims of glasses lie
JAW_ROW = 0.6  # below it, what is dark at the border is a beard
TEMPLE = 0.27  # from the midline

STRAND_CONTRAST = 0.07  # in log brightness
BORDER = 0.015  # in crop units: how far the landmarks may lie outside the face
NEAR_BORDER = 0.07  # within this distance, a colour unlike the skin's is taken for background
GRAZING = 0.45  # a part of the atlas that covers less than this share of its area in the crop is seen edge on
LOG_OFFSET = np.float32(24)  # levels added before a logarithm, so that the colour noise of shadows does not count
GAINS = (0.6, 2.0)  # the least and the largest factor on the contrast
HIGHLIGHTS = 1.5  # the largest factor on what is brighter than its surroundings: it is mostly the source's light

Unwrapped = tuple[np.ndarray, np.ndarray]  # a float texture (S, S, 3), and its confidence (S, S, 1)


def unwrap(crop: np.ndarray, points: np.ndarray, visible: np.ndarray, size: int) -> Unwrapped:
    """Unwrap one face onto the atlas.

    Args:
        crop: The aligned face, uint8 RGB.
        points: Its landmarks, (468, 3) in crop units.
        visible: Its uint8 mask, 255 where it is not occluded.
        size: The texture's side.

    Returns:
        The texture and its confidence, which is low where the face is occluded or seen at a grazing angle.
    """
    positions = to_atlas(points, COARSE)
    texture = sample(resize(crop, min(size, len(crop))), enlarge(positions, size), cv2.INTER_CUBIC).astype(np.float32)
    inside = cv2.distanceTransform((outline_mask(points, COARSE) > 0.5).astype(np.uint8), cv2.DIST_L2, 3) / COARSE
    clear = sample(cv2.erode(visible, np.ones((3, 3))), positions).astype(np.float32) / 255
    forehead = round(BROW_ROW * COARSE)  # hair has soft edges, and there is nothing here to lose
    clear[:forehead] = cv2.erode(clear[:forehead], np.ones((7, 7)))
    coarse = resize(texture, COARSE)
    inside = sample(inside, positions)
    covered = (clear < 0.5) & (inside > NEAR_BORDER)
    skin = _without_background(coarse, inside) * _without_strands(coarse, covered)
    confidence = skin * clear**2 * _facing(points, positions) ** 2
    return texture, resize(cv2.GaussianBlur(confidence, (0, 0), 0.7) ** 3, size)[..., None] + 1e-6


def _facing(points: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """How well the camera sees each point of the atlas: 0 at a grazing angle or behind the nose, else 1."""
    (du_dy, dv_dy), (du_dx, dv_dx) = (np.gradient(positions, axis=axis).transpose(2, 0, 1) for axis in (0, 1))
    area = cv2.GaussianBlur(((du_dx * dv_dy - du_dy * dv_dx) * COARSE**2).clip(0, 1), (0, 0), 2)
    in_front = sample(to_image(points, COARSE), positions)  # the point of the atlas that is seen there
    seen = (np.linalg.norm(in_front - pixel_centres(COARSE), axis=2) < 0.03).astype(np.float32)
    _, eyes, mouth = regions().transpose(2, 0, 1)
    openings = cv2.GaussianBlur(cv2.dilate(eyes + mouth, np.ones((7, 7))), (0, 0), 2)  # small when they are shut
    return np.maximum((area / GRAZING).clip(0, 1) * cv2.erode(seen, np.ones((3, 3))), openings.clip(0, 1))


@cache
def inner_face() -> np.ndarray:
    """A soft mask (128, 128) on the atlas of what is reliably face: 0 at the sides, 1 over the eyes."""
    inner = cv2.erode(regions()[..., 0], cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (23, 9)))
    return cv2.GaussianBlur(inner, (0, 0), 2)


def _without_background(texture: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The face mask without its border, which may show ears or background, or outlier colours near that border.

    `inside` is each point's distance from the face's silhouette in the crop.
    """
    face = regions()[..., 0]
    core = face * (inside > min(NEAR_BORDER, inside.max() / 2))
    logs = np.log(texture + LOG_OFFSET)
    light = logs.mean(2)
    hue = logs - light[..., None]
    outlier = np.linalg.norm(hue - np.median(hue[core > 0.5], axis=0), axis=2) > 0.2
    light -= np.median(light[core > 0.5])
    above_jaw = pixel_centres(COARSE)[..., 1] < JAW_ROW
    rejected = (outlier | (light > 0.25) | (above_jaw & (light < -0.45))) * (1 - core)  # the last is hair
    rejected = cv2.dilate(rejected, np.ones((5, 5)))
    return face * (inside / BORDER - 0.5).clip(0, 1) * (1 - rejected)


def _without_strands(texture: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """0 on thin dark lines that the segmenter missed: hair on the forehead and the temples, and the rims of glasses.

    `covered` is where the segmenter does find something. If that is across the nose, glasses are likely.
    """
    x, y = pixel_centres(COARSE).transpose(2, 0, 1)
    across = abs(x - 0.5)
    where = (y < BROW_ROW) | ((across > TEMPLE) & (y < JAW_ROW))
    if covered[(across < 0.03) & (abs(y - BRIDGE_ROW) < 0.04)].any():
        eyes = cv2.dilate(regions()[..., 1], np.ones((3, 3))) > 0.1
        where |= (y > RIM_ROWS[0]) & (y < RIM_ROWS[1]) & ~eyes
    light = np.log(texture + LOG_OFFSET).mean(2)
    lines = cv2.morphologyEx(light, cv2.MORPH_BLACKHAT, np.ones((7, 7))) > STRAND_CONTRAST
    return 1 - cv2.dilate((lines & where).astype(np.float32), np.ones((3, 3))) * where


def merge(views: list[list[Unwrapped]]) -> np.ndarray:
    """Average each group of faces into a texture: uint8 (K, S, S, 3). Gaps come from other groups or inpainting."""
    all_faces = [face for view in views for face in view]
    tones = [(texture * confidence).sum((0, 1)) / confidence.sum() + 1 for texture, confidence in all_faces]
    for (texture, _), tone in zip(all_faces, tones, strict=True):
        texture *= np.mean(tones, axis=0) / tone  # equalise the mean colour
    fallback = inpaint(*_average(all_faces))
    textures = [fallback + (texture - fallback) * confidence for texture, confidence in map(_average, views)]
    return np.clip(textures, 0, 255).round().astype(np.uint8)


def _average(faces: list[Unwrapped]) -> Unwrapped:
    total = np.sum([confidence for _, confidence in faces], axis=0)
    mean = np.sum([texture * confidence for texture, confidence in faces], axis=0) / total
    return mean, (total / len(faces) ** 0.5).clip(0, 1)


def inpaint(image: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """Fill an image (S, S, 3) where `keep` (S, S, 1) is 0, smoothly from the pixels around."""
    if len(image) == 1:
        return image
    half = len(image) // 2
    weight = resize(keep[..., 0], half).reshape(half, half, 1)
    coarse = inpaint(resize(image * keep, half) / np.maximum(weight, 1e-12), (2 * weight).clip(0, 1))
    return keep * image + (1 - keep) * cv2.blur(resize(coarse, len(image)), (3, 3))


def match_contrast(textures: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Match the saturation and contrast of `textures` to those of `like`. Both are uint8 (K, S, S, 3).

    Relighting is only a gain. Alone, it would leave pink lips in a black-and-white film, black brows in a hazy
    one, and flat features where two skin tones are far apart.
    """
    tone, colours, contrast = _colour_statistics(textures)
    reference_tone, reference_colours, reference_contrast = _colour_statistics(like)
    saturation = min(1.0, reference_colours / colours)
    tones_apart = min(0.25, 0.5 * float(np.abs(tone - reference_tone).max()))
    gain = float(np.clip((1 + tones_apart) * (reference_contrast / contrast) ** 0.6, *GAINS))
    # A highlight is added to the skin's colour, so it stands out less on lighter skin.
    highlights = min(gain, HIGHLIGHTS) * float(np.exp(-0.6 * max(0, (reference_tone - tone).mean())))
    matched = []
    for texture in textures:
        logs = np.log(texture + LOG_OFFSET) - tone
        light = logs.mean(2, keepdims=True)
        shading = _low_pass(light[..., 0])[..., None]
        detail = (light - shading) * np.where(light > shading, highlights, gain)
        colour = np.exp(tone + shading + detail + saturation * (logs - light))
        # Dim a highlight as a whole. With only its red clipped, it would turn cyan.
        matched.append(colour / (colour.max(2, keepdims=True) / (255 + LOG_OFFSET)).clip(1) - LOG_OFFSET)
    return np.clip(matched, 0, 255).round().astype(np.uint8)


def teeth_brightness(textures: np.ndarray) -> float:
    """The ratio of teeth to skin brightness, in textures (K, S, S, 3) whose mouths are open."""
    grey = np.mean([resize(texture, COARSE) for texture in textures], axis=3) + 1
    face, _, mouth = regions().transpose(2, 0, 1)
    return float(np.quantile(grey[:, mouth > 0.5], 0.85) / grey[:, face > 0.99].mean())


def _low_pass(light: np.ndarray) -> np.ndarray:
    return resize(cv2.GaussianBlur(resize(light, 64), (0, 0), 4), len(light))


def _colour_statistics(textures: np.ndarray) -> tuple[np.ndarray, float, float]:
    """In log space: the skin's mean colour, and the standard deviations of its hue and of its fine brightness."""
    face = regions()[..., 0] - regions()[..., 2] > 0.99
    logs = np.log([resize(texture, COARSE) + LOG_OFFSET for texture in textures])
    light = logs.mean(3)
    hues = (logs - light[..., None])[:, face].std((0, 1)).mean()
    contrast = np.std([(one - _low_pass(one))[face] for one in light])
    return logs[:, face].mean((0, 1)), float(hues) + 1e-6, float(contrast) + 1e-6
