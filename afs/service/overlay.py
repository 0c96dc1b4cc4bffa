"""Pictures of what AmazingSeg sees: the face that is replaced in blue, and whatever covers it in orange."""

import cv2
import numpy as np

from afs.faces.aligned import AlignedFace
from afs.faces.faceset import MASK_SIZE
from afs.faces.mesh import outline_mask
from afs.media.frame import Frame

COLOURS, STRENGTH = np.array([(30, 140, 255), (255, 150, 0)], np.float32), 0.5


def overlaid(frame: Frame, face: AlignedFace | None) -> Frame:
    """The original with its masks on it. Nothing in it is swapped, so it needs no marks."""
    if not face:
        return frame
    shares = np.dstack([face.visible, (outline_mask(face.points, MASK_SIZE) - face.visible).clip(0)])
    total = shares.sum(2)
    tint = face.placed(cv2.convertScaleAbs(shares @ COLOURS / np.maximum(total, 1e-3)[..., None]))
    share = face.placed(STRENGTH * total)
    return frame.pasted(face.box, cv2.blendLinear(tint, face.patch, share, 1 - share))
