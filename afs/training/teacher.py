"""The warp as a teacher, which is our addition: for any real frame, the same frame with another person's face."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from torch import Tensor

from afs.faces.align import resize
from afs.faces.aligned import AlignedFace
from afs.faces.landmarks import EYES, LIPS, OUTLINE, eye_gap, gap, mean_face
from afs.faces.mesh import fill, pixel_centres, sample
from afs.faces.shape import pose_expression
from afs.methods.warp import Layout, WarpDrawer
from afs.warp.appearance import Appearance
from afs.warp.relight import blur

OUTLINE_REACH = 0.08  # in crop units: within this distance of the outline, the shape fades to the frame's own
# A generator that is unsure draws less than its truth, so the teacher overstates the lips and the eyelids.
EXTRA_OPENING = 1.1  # gain on the gap between the lips
EXTRA_CLOSING = 0.6  # exponent: an eye that is half open closes by a further third
MOUTH_SPREAD = 2.5  # widens the copied inner mouth by about a pixel, since the landmarks cut off the edges of the teeth
GAZE_GAIN = np.array([1.25, 0.75])  # across and down; the iris model reads too little across, and is noisy down
GAZE_LIMIT = 0.25  # the largest shift of an iris, as a share of the eye


class Teacher(WarpDrawer):
    """The warp, changed so that a generator can imitate it.

    The outline stays the frame's, since the generator draws no background. The irises follow the frame's gaze.
    The lips open a little wider, and the eyelids close a little further, than in the frame.

    Args:
        source: The person to draw.
        target: The person in the frames.
        source_gazes: The gaze of each of the source's textures, (K, 2), from `GazeEstimator`.
        size: The side at which the mesh is rasterised.
    """

    def __init__(self, source: Appearance, target: Appearance, source_gazes: np.ndarray, size: int) -> None:
        super().__init__(source, target, size)
        self.source_gazes = source_gazes

    def shape(self, face: AlignedFace) -> np.ndarray:
        points = face.points + _shape_weights() * (super().shape(face) - face.points)
        closing = np.clip(eye_gap(face.points) / eye_gap(self.target.rest), 0.1, 1) ** EXTRA_CLOSING
        for (upper, lower), gain in ((LIPS, EXTRA_OPENING), (EYES[0], closing), (EYES[1], closing)):
            change = (gain - 1) * (points[upper] - points[lower]) / 2
            points[upper] += change
            points[lower] -= change
        return points

    def parts(self, layouts: Sequence[Layout]) -> Tensor:
        parts = super().parts(layouts)
        parts[:, 2:] = (MOUTH_SPREAD * blur(parts[:, 2:], 0.006)).clamp(max=1)
        return parts

    def teach(self, face: AlignedFace, gaze: np.ndarray) -> np.ndarray:
        """The source drawn over the aligned crop of `face`, whose eyes look as `gaze` says: uint8 (S, S, 3)."""
        layout = self.lay_out(face)
        own = self.source.weights(pose_expression(face.points)) @ self.source_gazes
        shift = (GAZE_GAIN * (own - gaze)).clip(-GAZE_LIMIT, GAZE_LIMIT).astype(np.float32)
        size = len(layout.texture)
        texture = sample(layout.texture, pixel_centres(size) + resize(_iris_field(), size) * shift)
        return self.draw([replace(layout, texture=texture)])[0].face


@cache
def _shape_weights() -> np.ndarray:
    """(468, 1): 0 for the landmarks on the outline, rising to 1 inside."""
    points = mean_face().points[:, :2]
    distances = np.linalg.norm(points[:, None] - points[OUTLINE], axis=2).min(1, keepdims=True)
    return (distances / OUTLINE_REACH).clip(0, 1)


@cache
def _iris_field(size: int = 256) -> np.ndarray:
    """(size, size, 2) on the atlas: the displacement that moves the irises by one whole eye. The corners stay."""
    points = mean_face().atlas
    x = pixel_centres(size)[..., 0]
    field = np.zeros((size, size, 2), np.float32)
    for upper, lower in EYES:
        left, right = sorted(points[[upper[0], upper[-1]], 0])
        taper = (np.minimum(x - left, right - x) / (0.3 * (right - left))).clip(0, 1)
        inside = taper * fill(points[upper + lower[::-1]], size)
        field += inside[..., None] * np.array([right - left, gap(points, (upper, lower))])
    return cv2.GaussianBlur(field, (0, 0), 1)
