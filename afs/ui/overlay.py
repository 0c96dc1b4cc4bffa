"""Draw AmazingSeg's mask on a frame: the visible face in blue, and occluders in orange."""

import cv2
import numpy as np

from afs.faces.aligned import AlignedFace
from afs.faces.faceset import MASK_SIZE
from afs.faces.mesh import outline_mask
from afs.media.frame import Frame

COLOURS = np.array([(30, 140, 255), (255, 150, 0)], np.float32)
STRENGTH = 0.5


def mask_overlay(frame: Frame, face: AlignedFace | None) -> Frame:
    """`frame` with the mask of `face` drawn on it, or unchanged if there is no face. It shows no swap."""
    if not face:
        return frame
    shares = np.dstack([face.visible, (outline_mask(face.points, MASK_SIZE) - face.visible).clip(0)])
    total = shares.sum(2)
    tint = face.placed(cv2.convertScaleAbs(shares @ COLOURS / np.maximum(total, 1e-3)[..., None]))
    share = face.placed(STRENGTH * total)
    return frame.pasted(face.box, cv2.blendLinear(tint, face.patch, share, 1 - share))
