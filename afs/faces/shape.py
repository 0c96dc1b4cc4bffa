"""Separates landmarks (468, 3) into identity, pose and expression, and recombines them for a swap."""

from functools import cache

import numpy as np

from afs.faces.align import head_pose
from afs.faces.landmarks import EYES, LIPS, eye_gap, gap, mean_face
from afs.faces.mesh import sample

CLOSING_GAP = (0.55, 0.8)  # an eye's gap, relative to its neutral gap, at which it counts as closed and as open
LASH_CONTRAST = (0.2, 0.5)  # log of the upper edge's brightness over the lower edge's, for an open and a closed eye
USUAL_BUILD = 0.004  # in crop units: in one photo, a smaller distance from the mean face is mostly the build
BUILD_EVIDENCE = 0.6  # the share by which that grows with the logarithm of the number of faces
# What an expression moves, the landmarks that it is measured against, and along which axes.
EXPRESSIVE = (
    ((70, 105, 107, 55, 159, 145, 300, 334, 336, 285, 386, 374), [33, 133, 263, 362], (0, 1, 0)),  # brows and eyelids
    ((61, 291), [13, 14], (1, 1, 0)),  # the mouth's corners
)
EXPRESSIVE_REACH = 0.04  # in crop units
TURNED = (20.0, 45.0)  # degrees of yaw over which the change of shape shrinks: depth is unsure, and bends the profile
TURNED_SHARE = 0.4
SLIGHT_SMILE = 0.25  # a smaller smile coefficient is more likely the mouth's own shape


def frontal(points: np.ndarray) -> np.ndarray:
    """The landmarks with the head pose removed, aligned to the mean face."""
    return head_pose(points).inverse()(points)


def expression(shape: np.ndarray) -> np.ndarray:
    """The smile and jaw coefficients (2,) of a frontal shape: 0 when neutral, about 1 in full."""
    return (mean_face().readers * (shape - mean_face().points)).sum((1, 2))


def yaw_pitch(points: np.ndarray) -> np.ndarray:
    """Yaw and pitch, in degrees."""
    x, y, z = head_pose(points).rotation[:, 2]
    return np.degrees([np.arctan2(x, z), np.arcsin(np.clip(y, -1, 1))])


def pose_expression(points: np.ndarray) -> np.ndarray:
    """Pose and expression (4,): yaw, pitch, smile and jaw, scaled so that 1 is a similar visual change in each."""
    return np.r_[yaw_pitch(points) / (15, 15), expression(frontal(points)).clip(0) / (0.6, 1.2)]


def neutral_shape(faces: np.ndarray) -> np.ndarray:
    """One person's neutral frontal shape (468, 3), from their landmarks (N, 468, 3). One smiling photo is enough."""
    neutral = np.argsort([np.linalg.norm(pose_expression(points)) for points in faces])[: max(1, len(faces) // 2)]
    shape = np.median([frontal(points) for points in faces[neutral]], axis=0)
    smile, jaw = expression(shape)
    return shape - np.tensordot([max(0, smile - SLIGHT_SMILE), max(0, jaw)], mean_face().expressions, 1)


def without_lasting_expression(shape: np.ndarray, count: int) -> np.ndarray:
    """A `neutral_shape` less the expression that it may still hold, such as a frown that lasts through a clip.

    Footage cannot tell that from the person's build. So the further the brows, the eyelids and the mouth's corners lie
    from the mean face's, the more of the difference counts as expression. The more faces the shape was made from,
    `count`, the less does.
    """
    usual = USUAL_BUILD * (1 + BUILD_EVIDENCE * np.log(count))
    from_mean = shape - mean_face().points
    for moving, anchors, axes in EXPRESSIVE:
        offsets = (from_mean - from_mean[anchors].mean(0)) * axes
        shape = shape - _near(moving) * offsets**3 / (offsets**2 + usual**2)
    return shape


@cache
def _near(landmarks: tuple[int, ...]) -> np.ndarray:
    """(468, 1): 1 at `landmarks`, and falling to 0 around them."""
    points = mean_face().points[:, :2]
    distances = np.linalg.norm(points[:, None] - points[list(landmarks)], axis=2).min(1, keepdims=True)
    return np.exp(-np.square(distances / EXPRESSIVE_REACH) / 2)


def eye_closure(image: np.ndarray, points: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """How closed each eye is, (2,) from 0 to 1, the image's left first. `rest` is the person's `neutral_shape`.

    FaceMesh never closes the lids fully, and gives a lowered lid the same gap as a smile. So the lashes in the aligned
    crop `image` are used too: they darken the upper edge of an open eye, and the lower edge of a closed one.
    """
    shape = frontal(points)
    closure = []
    for eye in EYES:
        upper, lower = (sample(image, points[None, edge[2:-2], :2].astype(np.float32)).mean() + 16 for edge in eye)
        by_gap = np.interp(gap(shape, eye) / eye_gap(rest), CLOSING_GAP, (1, 0))
        closure.append(max(by_gap, np.interp(np.log(upper / lower), LASH_CONTRAST, (0, 1))))
    return np.array(closure, np.float32)


def swapped_shape(points: np.ndarray, source_rest: np.ndarray, target_rest: np.ndarray) -> np.ndarray:
    """Landmarks (468, 3) with the source's face shape, and the pose and expression of the target's `points`."""
    pose = head_pose(points)
    share = np.interp(abs(yaw_pitch(points)[0]), TURNED, (1, TURNED_SHARE))
    wanted = points + share * pose.scale * (source_rest - target_rest) @ pose.rotation.T
    # Copy the target's lip gap, so that the lips never cross. Scale its eyelid gap, so that a blink closes the eye.
    eye_ratio = np.clip(eye_gap(source_rest) / eye_gap(target_rest), 0.7, 1.4)
    for (upper, lower), ratio in ((LIPS, 1.0), (EYES[0], eye_ratio), (EYES[1], eye_ratio)):
        middle = (wanted[upper] + wanted[lower]) / 2
        half = ratio * (points[upper] - points[lower]) / 2
        wanted[upper] = middle + half
        wanted[lower] = middle - half
    return wanted
