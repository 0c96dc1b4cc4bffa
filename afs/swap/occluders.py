"""What is in front of a face: from the segmenter's probabilities to the mask that blending keeps."""

import cv2
import numpy as np

from afs.faces.aligned import AlignedFace


def covered(target: AlignedFace, outline: np.ndarray) -> np.ndarray:
    """The mask of the occluders in front of the face.

    A broad occluder, such as a hand, gets a lower threshold and a margin. A thin one, such as a spectacle frame, gets
    neither: the margin would be wider than the occluder, and would show the target's own eyes.

    Args:
        target: The aligned face, with its `visible` mask.
        outline: The filled landmark outline, (MASK_SIZE, MASK_SIZE) in [0, 1].

    Returns:
        A mask of the same shape, 1 where the face is covered.
    """
    hidden = (outline - target.visible).clip(0)
    likely = ((hidden - 0.2) / 0.2).clip(0, 1)
    _, regions = cv2.connectedComponents((likely > 0).astype(np.uint8))
    # Drop small low-confidence regions: they are usually facial hair.
    confident_pixels = np.bincount(regions.ravel(), hidden.ravel() > 0.85)
    likely *= (confident_pixels / 6).clip(0, 1).astype(np.float32)[regions]
    broad = cv2.GaussianBlur(cv2.dilate(cv2.erode(likely, disc(5)), disc(7)), (0, 0), 1)
    return np.maximum(broad, likely * ((hidden - 0.25) / 0.3).clip(0, 1))


def disc(size: int) -> np.ndarray:
    """A round structuring element, (size, size) uint8."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
