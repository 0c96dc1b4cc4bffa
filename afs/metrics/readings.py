"""Per-frame readings of the result's face against the original's (section 5.2). Both use the original's crop."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from skimage.metrics import structural_similarity

from afs.faces.align import CENTRE, alignment, crop, umeyama
from afs.faces.find import Finder
from afs.faces.landmarks import IBUG_68, LIPS, RIGID, eye_gap, gap, mean_face
from afs.faces.mesh import outline_mask
from afs.media.frame import Frame

SIZE = 128
JAW = IBUG_68[:17]
FEATURES = IBUG_68[17:]
DISTANCE = 5.0  # from the camera to the face, in sides of the crop: about a metre
SSIM_WINDOW = np.ones((11, 11), np.uint8)
UNCHANGED = 10  # grey levels; above what the encoder and the watermark do
LEAST_COVER = 0.02  # of the face; less is more likely an error at the mask's edge than an occluder


@dataclass
class MeasuredFace:
    """A face in one frame."""

    time: float
    crop: np.ndarray  # (SIZE, SIZE, 3)
    points: np.ndarray | None  # in crop units; None if no face is there
    jolt: float = math.nan  # the second difference in time of its pixels; see `jolt`

    @classmethod
    def at(cls, frame: Frame, place: np.ndarray, finder: Finder, passes: int = 2) -> "MeasuredFace":
        """The face in `frame`, tracked from the original's landmarks `place` (468, 3) without smoothing.

        So equal pixels give equal landmarks. A second pass starts from the first one's landmarks, which removes the
        remaining influence of `place`.
        """
        to_crop = alignment(place)
        points = finder.follow(frame, place)
        for _ in range(passes - 1):
            points = None if points is None else finder.follow(frame, points)
        return cls(frame.time, crop(frame, to_crop, SIZE), None if points is None else to_crop(points))


def grey(image: np.ndarray) -> np.ndarray:
    """uint8 RGB (H, W, 3) -> uint8 brightness (H, W)."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def inside(points: np.ndarray, size: int = SIZE) -> np.ndarray:
    """The boolean mask (size, size) within the outline of landmarks (468, 3) in crop units."""
    return outline_mask(points, size) > 0.5


def in_eye_spans(length: float | np.ndarray) -> float:
    """A length in the crop as a percentage of the distance between a frontal face's outer eye corners."""
    return float(100 * length / np.linalg.norm(mean_face().points[33] - mean_face().points[263]))


def ssim(result: np.ndarray, original: np.ndarray, face: np.ndarray) -> float:
    """Wang et al.'s SSIM of the brightness of two RGB crops (S, S, 3), averaged over the boolean mask `face` (S, S)."""
    if np.array_equal(result, original):
        return 1.0
    left, top, width, height = cv2.boundingRect(cv2.dilate(face.astype(np.uint8), SSIM_WINDOW))
    near = np.s_[top : top + height, left : left + width]  # no pixel beyond this reaches the face
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 255, "full": True}
    return float(structural_similarity(grey(result[near]), grey(original[near]), **options)[1][face[near]].mean())


def head_rotation(points: np.ndarray) -> Rotation:
    """Perspective-n-point: the rotation of the mean face that best projects onto x and y of `points` (468, 3)."""
    model = mean_face().points[RIGID] - CENTRE
    seen = (points[RIGID] - CENTRE)[:, :2] / DISTANCE
    rotation = cv2.solvePnP(model, np.ascontiguousarray(seen), np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)[1]
    return Rotation.from_rotvec(rotation.ravel())


def geometry(result: np.ndarray, original: np.ndarray) -> dict[str, float]:
    """Pose, expression and shape errors of two sets of landmarks (468, 3). The last two ignore shift, roll and size."""
    fitted = umeyama(result[RIGID, :2], original[RIGID, :2])(result[:, :2])
    moved = np.linalg.norm(fitted - original[:, :2], axis=1)
    return {
        "pose": math.degrees((head_rotation(result) * head_rotation(original).inv()).magnitude()),
        "expression": in_eye_spans(moved[FEATURES].mean()),
        "shape": in_eye_spans(moved[JAW].mean()),
    }


def openings(points: np.ndarray) -> dict[str, float]:
    """The gaps of the "mouth" and the "eyes" in landmarks (468, 3), as percentages of the eye span."""
    return {"mouth": in_eye_spans(gap(points, LIPS)), "eyes": in_eye_spans(eye_gap(points))}


def occluder(result: np.ndarray, original: np.ndarray, face: np.ndarray, hidden: np.ndarray) -> dict[str, float]:
    """Count the occluder's pixels, and those of them that the swap left unchanged.

    Args:
        result: The swapped crop, (S, S, 3) uint8.
        original: The same crop before the swap.
        face: Boolean (S, S): within the face's outline.
        hidden: Boolean (S, S): not visible face.

    Returns:
        The counts "covered" and "kept", or nothing if too little of the face is covered.
    """
    well_inside = cv2.erode(face.astype(np.uint8), np.ones((9, 9))) > 0
    covered = well_inside & (cv2.erode(hidden.astype(np.uint8), np.ones((3, 3))) > 0)
    if covered.sum() < LEAST_COVER * face.sum():
        return {}
    change = cv2.absdiff(cv2.blur(grey(result), (3, 3)), cv2.blur(grey(original), (3, 3)))
    return {"covered": int(covered.sum()), "kept": int((change[covered] < UNCHANGED).sum())}


def jolt(frames: list[Frame], place: np.ndarray) -> float:
    """The mean second difference of the face over three consecutive frames, in grey levels.

    All three are cropped by the landmarks `place` (468, 3), so that landmark noise adds nothing.
    """
    to_crop = alignment(place)
    size = SIZE // 2
    before, now, after = (grey(crop(frame, to_crop, size)).astype(np.float32) for frame in frames)
    return float(np.abs(before - 2 * now + after)[inside(to_crop(place), size)].mean())
