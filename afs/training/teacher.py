"""The warp as a teacher, which is our addition: for any real frame, the same frame with another person's face."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from torch import Tensor

from afs.faces.aligned import AlignedFace
from afs.faces.landmarks import EYES, LIPS, OUTLINE, eye_gap, mean_face
from afs.methods.warp import Layout, WarpDrawer
from afs.warp.eyes import EyeState
from afs.warp.priors import THRESHOLDS
from afs.warp.relight import grey

OUTLINE_REACH = 0.08  # in crop units: within this distance of the outline, the shape fades to the frame's own
# A generator that is unsure draws less than its truth, so the teacher overstates the lips and the eyelids.
EXTRA_OPENING = 1.2  # gain on the gap between the lips
EXTRA_CLOSING = 0.6  # exponent: an eye that is half open closes by a further third
MOUTH_CONTRAST = 0.8  # added to the gamma of the inner mouth, so that the gap between the teeth stays dark
EVEN_LIGHT = 300.0  # factor on the thresholds of the relighting, which leaves only broad light and the seam


class Teacher(WarpDrawer):
    """The warp, changed so that a generator can imitate it.

    The outline stays the frame's, since the generator draws no background.
    The lips open a little wider, and the eyelids close a little further, than in the frame.
    Shadows and creases are left out, since blending adds them to what the generator draws.
    """

    mouth_margin = 0.006

    def shape(self, face: AlignedFace) -> np.ndarray:
        points = face.points + _shape_weights() * (super().shape(face) - face.points)
        closing = np.clip(eye_gap(face.points) / eye_gap(self.target.calm), 0.1, 1) ** EXTRA_CLOSING
        for (upper, lower), gain in ((LIPS, EXTRA_OPENING), (EYES[0], closing), (EYES[1], closing)):
            change = (gain - 1) * (points[upper] - points[lower]) / 2
            points[upper] += change
            points[lower] -= change
        return points

    def priors(self, layouts: Sequence[Layout]) -> Tensor:
        priors = super().priors(layouts)
        priors[:, THRESHOLDS] *= EVEN_LIGHT
        return priors

    def render(self, inputs: Tensor, layouts: Sequence[Layout]) -> Tensor:
        images = super().render(inputs, layouts)
        mouth = self.parts(layouts)[:, 2:]
        brightness = grey(images) + 1
        skin = (brightness * inputs[:, 4:5]).sum((2, 3), keepdim=True) / inputs[:, 4:5].sum((2, 3), keepdim=True)
        return (images + 1) * (brightness / skin).clamp(0.01, 1.2) ** (MOUTH_CONTRAST * mouth) - 1

    def teach(self, face: AlignedFace, eyes: EyeState) -> np.ndarray:
        """The source drawn over the aligned crop of `face`: uint8 (S, S, 3)."""
        return self.draw([self.lay_out(face, eyes)])[0].face


@cache
def _shape_weights() -> np.ndarray:
    """(468, 1): 0 for the landmarks on the outline, rising to 1 inside."""
    points = mean_face().points[:, :2]
    distances = np.linalg.norm(points[:, None] - points[OUTLINE], axis=2).min(1, keepdims=True)
    return (distances / OUTLINE_REACH).clip(0, 1)
