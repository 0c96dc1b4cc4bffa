"""Give the new face the blur and the grain of the footage that it goes into."""

import math

import cv2
import numpy as np

EDGE_SIGMAS = (0.8, 2.4)  # pixels: the two blurs whose edge strengths are compared
LARGEST_BLUR = 6.0  # pixels
SHARP = 0.9  # pixels: a difference in blur that faces have without any defocus
UNITY = 128  # a gain of 1 in a uint8 image
WINDOW = 192  # pixels: the side of the largest part of the face that is measured


def match_camera(new: np.ndarray, old: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Blur `new` if `old` is softer, then add the grain that it lacks.

    Args:
        new: The drawn face over the frame's patch, uint8 (H, W, 3).
        old: The patch itself.
        weight: The new face's share of each pixel, (H, W) in [0, 1].

    Returns:
        An image like `new`.
    """
    window = _central_window(weight)
    face = cv2.erode((weight[window] > 0.8 * weight.max()).astype(np.uint8), np.ones((7, 7)))
    if cv2.countNonZero(face) < 100:
        return new
    old_grey = _grey(old[window])
    excess = _edge_width(old_grey, face) ** 2 - _edge_width(_grey(new[window]), face) ** 2 - SHARP**2
    if excess > 0.1:
        new = quick_blur(new, excess**0.5)
    old_noise = _noise(old_grey, face)
    lacking = max(0, 1 - (_noise(_grey(new[window]), face) / old_noise) ** 2) ** 0.5
    return new if lacking < 0.1 else cv2.multiply(new, _grain(old, old_noise, lacking), scale=1 / UNITY)


def quick_blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur whose kernel ends at 2 σ. OpenCV's own ends at 3 σ, and takes half as long again."""
    side = 2 * math.ceil(2 * sigma) + 1
    return cv2.GaussianBlur(image, (side, side), sigma)


def _central_window(weight: np.ndarray) -> tuple[slice, slice]:
    rows, columns = (slice(max(0, side - WINDOW) // 2, (side + WINDOW) // 2) for side in weight.shape)
    return rows, columns


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _edge_width(grey: np.ndarray, mask: np.ndarray) -> float:
    """The σ of the image's blur, in pixels. A further blur of s divides an edge's squared slope by σ² + s²."""

    def strength(sigma: float) -> float:
        soft = cv2.GaussianBlur(grey, (0, 0), sigma)
        squared_slope = np.square(cv2.Sobel(soft, -1, 1, 0)) + np.square(cv2.Sobel(soft, -1, 0, 1))
        return (cv2.mean(np.square(squared_slope), mask)[0] + 1e-6) ** 0.5  # the strongest edges count most

    small, large = EDGE_SIGMAS
    ratio = max(strength(small) / strength(large), 1.001)
    return float(np.clip((large**2 - ratio * small**2) / (ratio - 1), 0, LARGEST_BLUR**2) ** 0.5)


def _fine(image: np.ndarray) -> np.ndarray:
    return image - cv2.GaussianBlur(image, (5, 5), 1.0)


def _noise(grey: np.ndarray, mask: np.ndarray) -> float:
    """The deviation of the finest detail where there is no edge, in grey levels."""
    some = np.s_[::2, ::3]
    return 1.48 * float(np.median(np.abs(_fine(grey)[some][mask[some] > 0]))) + 1e-3


def _grain(image: np.ndarray, noise: float, strength: float) -> np.ndarray:
    """The image's own grain as a gain, uint8 (H, W, 3): its finest detail, turned down at edges to the `noise`.

    It is turned upside down. In place, it would draw the old face's lips and creases faintly on the new one.
    """
    grey = _grey(image)
    fine = _fine(grey)
    level = (1.5 * noise) ** 2
    grain = cv2.flip(fine / np.maximum(cv2.blur(fine * fine, (3, 3)), level), 0)
    gain = cv2.convertScaleAbs(cv2.divide(grain, grey - fine + 2, scale=UNITY * strength * level), beta=UNITY)
    return cv2.cvtColor(gain, cv2.COLOR_GRAY2RGB)
