"""A face's shape, taken apart into person, pose and expression, and put together again for a swap."""

import numpy as np

from afs.faces.align import head_pose
from afs.faces.landmarks import EYES, LIPS, eye_gap, gap, mean_face
from afs.faces.mesh import sample

SHUT = (0.55, 0.8)  # shares of its gap at rest, between which an eye counts as closing
LASHES = (0.2, 0.5)  # likewise for the logarithm of its upper edge's brightness over its lower edge's
SLIGHT_SMILE = 0.25  # a reading below this is more likely the build of the mouth than a smile


def frontal(points: np.ndarray) -> np.ndarray:
    """The face turned to the camera and laid on the mean face."""
    return head_pose(points).inverse()(points)


def expression(shape: np.ndarray) -> np.ndarray:
    """How much a frontal shape smiles and opens its jaw: 0 at rest, about 1 in full."""
    return (mean_face().readers * (shape - mean_face().points)).sum((1, 2))


def turn(points: np.ndarray) -> np.ndarray:
    """Yaw and pitch, in degrees."""
    x, y, z = head_pose(points).rotation[:, 2]
    return np.degrees([np.arctan2(x, z), np.arcsin(np.clip(y, -1, 1))])


def attitude(points: np.ndarray) -> np.ndarray:
    """Yaw, pitch, smile and jaw, scaled so that a step of 1 in any changes the face's look about as much."""
    return np.r_[turn(points) / (15, 15), expression(frontal(points)).clip(0) / (0.6, 1.2)]


def rest_shape(faces: np.ndarray) -> np.ndarray:
    """One person's frontal shape with no expression, from their points (N, 468, 3). One smiling photo will do."""
    calm = np.argsort([np.linalg.norm(attitude(points)) for points in faces])[: max(1, len(faces) // 2)]
    shape = np.median([frontal(points) for points in faces[calm]], axis=0)
    smile, jaw = expression(shape)
    return shape - np.tensordot([max(0, smile - SLIGHT_SMILE), max(0, jaw)], mean_face().expressions, 1)


def shut(image: np.ndarray, points: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """How far each eye of an aligned crop is shut or cast down, from 0 to 1, the one on the left first.

    FaceMesh never closes the lids in full, and gives a lowered lid the gap of a smile. The lashes tell them apart:
    they darken the upper edge of an open eye, and the lower edge of a shut one.
    """
    shape, shares = frontal(points), []
    for eye in EYES:
        upper, lower = (sample(image, points[None, edge[2:-2], :2].astype(np.float32)).mean() + 16 for edge in eye)
        by_gap = np.interp(gap(shape, eye) / eye_gap(rest), SHUT, (1, 0))
        shares.append(max(by_gap, np.interp(np.log(upper / lower), LASHES, (0, 1))))
    return np.array(shares, np.float32)


def wanted_shape(points: np.ndarray, source_rest: np.ndarray, target_rest: np.ndarray) -> np.ndarray:
    """The source's build, with the pose and expression of the target's `points`."""
    pose = head_pose(points)
    wanted = points + pose.scale * (source_rest - target_rest) @ pose.rotation.T
    # The lips part exactly as the target's do, so they never cross; the lids in proportion, so a blink closes them.
    eye_ratio = np.clip(eye_gap(source_rest) / eye_gap(target_rest), 0.7, 1.4)
    for (upper, lower), ratio in ((LIPS, 1.0), (EYES[0], eye_ratio), (EYES[1], eye_ratio)):
        middle, half = (wanted[upper] + wanted[lower]) / 2, ratio * (points[upper] - points[lower]) / 2
        wanted[upper], wanted[lower] = middle + half, middle - half
    return wanted
