"""Extends the segmenter's occluders over the parts that it takes for the face's own features.

It takes the tips of a fringe for a brow, and a finger along the mouth for a lip. Each is attached to a part that it did
find, so that part is grown through the picture until it ends. `rims.py` does the same for glasses.
"""

import cv2
import numpy as np

from afs.arrays import disc, ramp
from afs.faces.landmarks import EYES
from afs.faces.mesh import fill, silhouette
from afs.segment.inputs import SIZE
from afs.segment.rims import whole_rims

AROUND_MOUTH = [2, 203, 423, 216, 436, 212, 432, 181, 405]  # landmarks, from the nose to the lower lip
EYELIDS = [number for eye in EYES for lid in eye for number in lid]
DOWNWARDS = np.array([[1], [1], [0]], np.uint8)  # a structuring element; sideways, hair would spread along a brow
# The furthest that each kind is followed, in a crop's pixels.
FINGER = 30
TIPS = 7
DOUBT = (0.003, 0.008)  # probabilities between which the segmenter stops being sure that a pixel is face
LOG_OFFSET = 8  # levels added before a logarithm, so that the noise of shadows does not count


def extended(hidden: np.ndarray, outline: np.ndarray, crop: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The probability of an occluder, with faint rims, fingertips and the tips of hair added.

    Args:
        hidden: The segmenter's probability of an occluder, float32 (SIZE, SIZE).
        outline: The filled landmark outline, with the same shape.
        crop: The aligned face, uint8 (SIZE, SIZE, 3).
        points: Its landmarks, (468, 3) in crop units.
    """
    eyes = cv2.dilate(_area(points[EYELIDS]), disc(3))
    found = [whole_rims(hidden, crop, points, eyes)]
    solid = cv2.erode(ramp(hidden, 0.5, 0.9), disc(5))
    if solid.any():
        colours = np.log(crop + np.float32(LOG_OFFSET))
        doubtful = ramp(cv2.dilate(hidden, disc(3)), *DOUBT)
        found.append(_fingertips(solid, colours, doubtful * _area(points[AROUND_MOUTH])))
        found.append(_hair_tips(solid, outline - hidden, colours, cv2.dilate(eyes, disc(3))))
    return np.maximum(hidden, outline * np.max(found, axis=0))


def _area(points: np.ndarray) -> np.ndarray:
    return fill(silhouette(points), SIZE)


def _fingertips(solid: np.ndarray, colours: np.ndarray, area: np.ndarray) -> np.ndarray:
    """What continues an occluder within `area`, as bright as it and with no dark line in between."""
    tips = solid * area
    if tips.max() < 0.5:
        return tips
    left, top, width, height = cv2.boundingRect(cv2.dilate((area > 0).astype(np.uint8), disc(5)))
    box = np.s_[top : top + height, left : left + width]
    light = colours[box].mean(2)
    lines = cv2.morphologyEx(light, cv2.MORPH_BLACKHAT, disc(5))
    darker = light[tips[box] >= 0.5].mean() - light
    passable = (1 - ramp(lines, 0.03, 0.08)) * (1 - ramp(darker, 0.2, 0.35))
    # The erosion closes small breaks in a line, and the dilation gives back what it took.
    tips[box] = cv2.dilate(_grown(tips[box], cv2.erode(passable, disc(3)) * area[box], disc(3), FINGER), disc(3))
    return tips


def _hair_tips(solid: np.ndarray, visible: np.ndarray, colours: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """What hangs from an occluder down to the `eyes`, and has its colour or a mixture of that and the skin's."""
    tips = np.zeros_like(solid)
    rows = np.s_[: eyes.sum(1).argmax() + 1]
    skin = _local_mean(colours[rows], visible[rows] * (1 - eyes[rows]))
    hair = _local_mean(colours[rows], solid[rows]) - skin
    pixels = colours[rows] - skin
    contrast = _dot(hair, hair) + 0.05
    share = (_dot(pixels, hair) / contrast).clip(0, 1.4)  # a lock is darker than its mean where it is thick
    rest = pixels - cv2.merge([share] * 3) * hair
    passable = ramp(share - np.sqrt(_dot(rest, rest) / contrast), 0.1, 0.5) * (1 - eyes[rows])
    hanging = _grown(cv2.dilate(solid[rows], disc(5)), passable, DOWNWARDS, TIPS)
    tips[rows] = _grown(hanging, passable, disc(3), 1)
    return tips


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.transform(first * second, np.ones((1, 3)))


def _local_mean(colours: np.ndarray, weight: np.ndarray) -> np.ndarray:
    window = (4 * TIPS + 1,) * 2
    weights = cv2.merge([weight] * 3)
    return cv2.blur(colours * weights, window) / (cv2.blur(weights, window) + 1e-6)


def _grown(seeds: np.ndarray, passable: np.ndarray, step: np.ndarray, count: int) -> np.ndarray:
    """Geodesic dilation: `seeds` are dilated `count` times by `step`, as far as `passable` lets them."""
    for _ in range(count):
        seeds = cv2.max(seeds, cv2.min(cv2.dilate(seeds, step), passable))
    return seeds
