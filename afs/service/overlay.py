"""Pictures of what AmazingSeg sees: the face that is replaced in blue, and whatever covers it in orange."""

import cv2
import numpy as np

from afs.faces.aligned import AlignedFace
from afs.faces.faceset import MASK_SIZE
from afs.faces.mesh import outline_mask
from afs.media.frame import Frame

COLOURS, STRENGTH = np.array([(30, 140, 255), (255, 150, 0)], np.float32), 0.5


def overlaid(frame: Frame, shot: AlignedFace | None) -> Frame:
    """The original with its masks on it. Nothing in it is swapped, so it needs no marks."""
    if not shot:
        return frame
    shares = np.dstack([shot.visible, (outline_mask(shot.points, MASK_SIZE) - shot.visible).clip(0)])
    total = shares.sum(2)
    tint = shot.placed(cv2.convertScaleAbs(shares @ COLOURS / np.maximum(total, 1e-3)[..., None]))
    share = shot.placed(STRENGTH * total)
    return frame.pasted(shot.box, cv2.blendLinear(tint, shot.patch, share, 1 - share))
