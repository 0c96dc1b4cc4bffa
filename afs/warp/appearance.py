"""A person's appearance as a few textures, or views: one for each pose and expression in their footage."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from afs.faces.faceset import FaceSet
from afs.faces.gaze import estimate_gaze
from afs.faces.landmarks import eye_gap, mean_face
from afs.faces.shape import frontal, neutral_shape, pose_expression, without_lasting_expression
from afs.warp.texture import merge, unwrap

VIEWS = 8  # at most
FRAMES = 6  # averaged into one view: enough to reduce noise, few enough to stay sharp
VIEW_SIGMA = 0.5  # width of a view's Gaussian weight over pose and expression


@dataclass(frozen=True)
class Appearance:
    textures: np.ndarray  # (K, S, S, 3) uint8
    pose_expressions: np.ndarray  # (K, 4): see `afs.faces.shape.pose_expression`
    members: list[np.ndarray]  # indices of the faces averaged into each view
    rest: np.ndarray  # (468, 3): the frontal shape with no smile and a closed jaw; a source gives this shape
    calm: np.ndarray  # `rest` with a lasting frown or squint removed too; a target's expression is measured from it

    @cached_property
    def gazes(self) -> np.ndarray:
        """Where each view looks, (K, 2)."""
        return np.array([estimate_gaze(texture, mean_face().atlas) for texture in self.textures])

    @classmethod
    def of(cls, faces: FaceSet, size: int | None = None) -> "Appearance":
        """Build the views of `faces`. Textures have side `size`, by default that of the largest crop used."""
        pose_expressions = np.array([pose_expression(points) for points in faces.points])
        penalties = _penalties(faces)
        members = _views(pose_expressions, penalties)
        crops = {i: faces.crop(i) for i in np.concatenate(members)}
        size = size or max(len(crop) for crop in crops.values())
        unwrapped = {i: unwrap(crop, faces.points[i], faces.visible[i], size) for i, crop in crops.items()}
        textures = merge([[unwrapped[i] for i in view] for view in members])
        rest = neutral_shape(faces.points[penalties <= np.median(penalties) + 0.5])
        of_views = np.array([pose_expressions[view].mean(0) for view in members])
        return cls(textures, of_views, members, rest, without_lasting_expression(rest, len(faces)))

    def weights(self, wanted: np.ndarray) -> np.ndarray:
        """Blend weights (K,) for a pose and expression (4,). They vary continuously, so the face does not jump."""
        distances = np.square((self.pose_expressions - wanted) / VIEW_SIGMA).sum(1) / 2
        weights = (np.exp(distances.min() - distances) - 0.1).clip(0)
        return weights / weights.sum()

    def texture(self, weights: np.ndarray) -> np.ndarray:
        """The views blended by `weights` (K,): uint8 (S, S, 3)."""
        mix = self.textures[weights.argmax()]
        total = weights.max()
        for view in np.argsort(-weights)[1 : np.count_nonzero(weights)]:
            total += weights[view]
            mix = cv2.addWeighted(mix, 1 - weights[view] / total, self.textures[view], weights[view] / total, 0)
        return mix


def portrait(faces: FaceSet) -> np.ndarray:
    """The person's crop that is nearest to frontal, neutral, unoccluded and open-eyed."""
    return faces.crop(portrait_index(faces))


def portrait_index(faces: FaceSet) -> int:
    """Which of `faces` is their `portrait`."""
    from_neutral = np.linalg.norm([pose_expression(points) for points in faces.points], axis=1)
    return int((from_neutral + _penalties(faces)).argmin())


def _penalties(faces: FaceSet) -> np.ndarray:
    """A penalty (N,) for each face, for occlusion and for closed eyes."""
    area = np.array([cv2.contourArea(cv2.convexHull(points[:, :2].astype(np.float32))) for points in faces.points])
    visible_fraction = faces.visible.mean((1, 2)) / 255 / area
    eyes = eye_gap(np.array([frontal(points) for points in faces.points]))
    return 12 * (np.quantile(visible_fraction, 0.9) - visible_fraction).clip(0) + 5 * (
        1 - eyes / np.quantile(eyes, 0.75)
    ).clip(0)


def _views(pose_expressions: np.ndarray, penalties: np.ndarray) -> list[np.ndarray]:
    """Cluster the good faces by pose and expression, and take the best of each cluster."""
    good = np.flatnonzero(penalties <= penalties.min() + 1.2)
    if len(good) == 1:
        return [good]
    tree = linkage(pose_expressions[good], "complete")
    groups = min(fcluster(tree, 0.6, "distance"), fcluster(tree, VIEWS, "maxclust"), key=np.max)
    views = []
    for group in (good[groups == number] for number in np.unique(groups)):
        cost = np.linalg.norm(pose_expressions[group] - pose_expressions[group].mean(0), axis=1) + penalties[group]
        views.append(group[np.argsort(cost)[:FRAMES]])
    return views
