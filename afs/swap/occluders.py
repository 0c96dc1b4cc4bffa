"""What is in front of a face: from the segmenter's probabilities to the mask that blending keeps."""

import cv2
import numpy as np

from afs.arrays import disc, ramp
from afs.faces.aligned import AlignedFace
from afs.faces.faceset import MASK_SIZE
from afs.faces.landmarks import AROUND_EYES, IBUG_68
from afs.faces.mesh import fill, silhouette

FAINT = 0.12  # the lowest probability of an occluder that counts, where it continues a surer one
MOUTH = IBUG_68[48:60]  # the landmarks round the lips
TOUCHING = (0.04, 0.12)  # shares of the mouth under a hand, between which all of it comes to count as covered
SKIN_LIKE = (0.12, 0.22)  # differences in chromaticity between which an occluder stops being taken for a hand


def covered(target: AlignedFace, outline: np.ndarray) -> np.ndarray:
    """The mask of the occluders in front of the face.

    A broad occluder, such as a hand, gets a margin. A thin one, such as a spectacle frame, gets none. Where glasses
    would be, the threshold is higher too, or the doubt around their frames would show the target's own eyes.

    Args:
        target: The aligned face, with its `visible` mask.
        outline: The filled landmark outline, (MASK_SIZE, MASK_SIZE) in [0, 1].

    Returns:
        A mask of the same shape, 1 where the face is covered.
    """
    hidden = (outline - target.visible).clip(0)
    hidden *= _credible(hidden)
    at_eyes = cv2.blur(fill(silhouette(target.points[AROUND_EYES]), MASK_SIZE), (7, 7))
    likely = ramp(hidden - 0.4 * at_eyes, 0.12, 0.3)
    core = cv2.erode(likely, disc(5))
    broad = np.maximum(cv2.dilate(core, disc(7)), _touched_mouth(target, core))
    # The shaded part of a finger is often missed, which leaves a gap between its tip and the hand.
    broad = np.maximum(broad, cv2.morphologyEx(broad, cv2.MORPH_CLOSE, np.ones((13, 13))) * (1 - at_eyes))
    # A wire's probability is low and spread out, so each pixel is compared with the highest nearby.
    peak = cv2.dilate(hidden, disc(5))
    thin = ramp(hidden / peak.clip(FAINT), 0.4, 0.8) * ramp(peak, FAINT, 0.3)
    return np.maximum(cv2.GaussianBlur(broad, (0, 0), 1), np.maximum(thin, likely))


def _credible(hidden: np.ndarray) -> np.ndarray:
    """1 on each connected region that has confident pixels or long lines. The others are usually facial hair."""
    count, labels = cv2.connectedComponents(cv2.dilate((hidden > FAINT).astype(np.uint8), disc(3)))
    regions = np.asarray(labels, np.int32)
    lines = cv2.morphologyEx(hidden, cv2.MORPH_TOPHAT, disc(5)) > 0.25
    evidence = np.bincount(regions.ravel(), ((hidden > 0.85) / 6 + lines / 30).ravel(), count)
    return ramp(evidence, 0.3, 1).astype(np.float32)[regions]


def _touched_mouth(target: AlignedFace, occluders: np.ndarray) -> np.ndarray:
    """The whole mouth if a hand is on it, else zeros. Beside a finger, the lips' landmarks are wrong."""
    area = cv2.dilate(fill(silhouette(target.points[MOUTH]), MASK_SIZE), disc(9))
    on_mouth = area * occluders
    share = on_mouth.sum() / max(area.sum(), 1)
    if share <= TOUCHING[0]:
        return np.zeros_like(area)
    hand, skin = (
        np.log(np.add(cv2.mean(target.small, (mask > 0.5).astype(np.uint8))[:3], 8))
        for mask in (on_mouth, target.visible)
    )
    strength = ramp(share, *TOUCHING) * (1 - ramp((hand - skin).std(), *SKIN_LIKE))
    return area * np.float32(strength)
