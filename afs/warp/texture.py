"""Textures: faces unwrapped onto the atlas, with whatever covered them painted out."""

from functools import cache

import cv2
import numpy as np

from afs.faces.align import resize
from afs.faces.mesh import enlarge, regions, sample, to_atlas

COARSE = 128  # side at which maps and masks are worked out
BROWS = 27  # rows of such a map that lie above the highest brows
DARK = np.float32(24)  # levels added before a logarithm, so that the colour noise of shadows does not count
BOLDEST = 1.25  # the most by which contrast is raised
PLAUSIBLE = 1.5  # times the target's contrast: a face with more looks pasted on

Unwrapped = tuple[np.ndarray, np.ndarray]  # a float texture (S, S, 3), and how well each part was seen (S, S, 1)


def unwrap(crop: np.ndarray, points: np.ndarray, visible: np.ndarray, size: int) -> Unwrapped:
    """One face's texture. A part is well seen if it is uncovered (`visible`, uint8) and not edge on."""
    positions = to_atlas(points, COARSE)
    texture = sample(resize(crop, min(size, len(crop))), enlarge(positions, size), cv2.INTER_CUBIC).astype(np.float32)
    (du_dy, dv_dy), (du_dx, dv_dx) = (np.gradient(positions, axis=axis).transpose(2, 0, 1) for axis in (0, 1))
    facing = cv2.GaussianBlur(((du_dx * dv_dy - du_dy * dv_dx) * COARSE**2).clip(0, 1), (0, 0), 2)
    face, eyes, mouth = regions().transpose(2, 0, 1)
    facing = np.maximum(facing, cv2.GaussianBlur(cv2.dilate(eyes + mouth, np.ones((7, 7))), (0, 0), 2))
    clear = cv2.erode(sample(visible, positions), np.ones((3, 3))).astype(np.float32) / 255
    trust = _without_background(resize(texture, COARSE), face) * clear**2 * (facing / 0.3).clip(0, 1) ** 2
    return texture, resize(cv2.GaussianBlur(trust, (0, 0), 0.7) ** 3, size)[..., None] + 1e-6


@cache
def inner_face() -> np.ndarray:
    """A soft mask on the atlas of where the landmarks are sure to show face: 0 at its sides, and 1 over the eyes."""
    inner = cv2.erode(regions()[..., 0], cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (23, 9)))
    return cv2.GaussianBlur(inner, (0, 0), 2)


def _without_background(texture: np.ndarray, face: np.ndarray) -> np.ndarray:
    """The face's mask less its rim, which may show ears or the wall, and less any strange colour near that rim."""
    core = cv2.erode(face, np.ones((9, 25)))
    logs = np.log(texture + DARK)
    light = logs.mean(2)
    hue = logs - light[..., None]
    strange = np.linalg.norm(hue - np.median(hue[core > 0.5], axis=0), axis=2) > 0.2
    doubt = (strange | (light > np.median(light[core > 0.5]) + 0.25)) * (1 - core)
    doubt[:BROWS] += light[:BROWS] < np.median(light[:BROWS][core[:BROWS] > 0.5]) - 0.2  # wisps of a fringe
    doubt = cv2.dilate(doubt.clip(0, 1), np.ones((5, 5)))
    return cv2.erode(face, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 3))) * (1 - doubt)


def merge(views: list[list[Unwrapped]]) -> np.ndarray:
    """A uint8 texture for each group of faces. What a group did not see comes from the others, or the skin around."""
    everything = [face for view in views for face in view]
    tones = [(texture * trust).sum((0, 1)) / trust.sum() + 1 for texture, trust in everything]
    for (texture, _), tone in zip(everything, tones, strict=True):
        texture *= np.mean(tones, axis=0) / tone  # one light for all
    fallback = paint_out(*_average(everything))
    textures = [fallback + (texture - fallback) * trust for texture, trust in map(_average, views)]
    return np.clip(textures, 0, 255).round().astype(np.uint8)


def _average(faces: list[Unwrapped]) -> Unwrapped:
    total = np.sum([trust for _, trust in faces], axis=0)
    mean = np.sum([texture * trust for texture, trust in faces], axis=0) / total
    return mean, (total / len(faces) ** 0.5).clip(0, 1)


def paint_out(image: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """Fill an image (S, S, 3) where `keep` (S, S, 1) is 0, smoothly from the pixels around."""
    if len(image) == 1:
        return image
    half = len(image) // 2
    weight = resize(keep[..., 0], half).reshape(half, half, 1)
    coarse = paint_out(resize(image * keep, half) / np.maximum(weight, 1e-12), (2 * weight).clip(0, 1))
    return keep * image + (1 - keep) * cv2.blur(resize(coarse, len(image)), (3, 3))


def grade(textures: np.ndarray, like: np.ndarray) -> np.ndarray:
    """`textures` with colours no more varied than those of `like`, and a contrast that suits its footage.

    Relighting only multiplies. By itself it would leave pink lips in a black-and-white film, black brows in a hazy
    one, and flat features where two skin tones are far apart.
    """
    (tone, colours, contrast), (their_tone, their_colours, their_contrast) = _look(textures), _look(like)
    saturation = min(1.0, their_colours / colours)
    gain = min(
        1 + 0.5 * float(np.abs(tone - their_tone).max()), BOLDEST, max(0.5, PLAUSIBLE * their_contrast / contrast)
    )
    graded = []
    for texture in textures:
        logs = np.log(texture + DARK) - tone
        light = logs.mean(2, keepdims=True)
        broad = _broad(light[..., 0])[..., None]
        graded.append(np.exp(tone + broad + gain * (light - broad) + saturation * (logs - light)) - DARK)
    return np.clip(graded, 0, 255).round().astype(np.uint8)


def teeth_brightness(textures: np.ndarray) -> float:
    """How bright the teeth are beside the skin, in textures whose mouths are open."""
    grey, (face, _, mouth) = (
        np.mean([resize(texture, COARSE) for texture in textures], axis=3) + 1,
        regions().transpose(2, 0, 1),
    )
    return float(np.quantile(grey[:, mouth > 0.5], 0.85) / grey[:, face > 0.99].mean())


def _broad(light: np.ndarray) -> np.ndarray:
    return resize(cv2.GaussianBlur(resize(light, 64), (0, 0), 4), len(light))


def _look(textures: np.ndarray) -> tuple[np.ndarray, float, float]:
    """In logarithms: the skin's mean colour, how far hues stray from it, and how far brightness does."""
    face = regions()[..., 0] - regions()[..., 2] > 0.99
    logs = np.log([resize(texture, COARSE) + DARK for texture in textures])
    light = logs.mean(3)
    hues = (logs - light[..., None])[:, face].std((0, 1)).mean()
    contrast = np.std([(one - _broad(one))[face] for one in light])
    return logs[:, face].mean((0, 1)), float(hues) + 1e-6, float(contrast) + 1e-6
