"""A person's looks as a few textures, one for each pose and expression that their footage shows."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from afs.faces.faceset import FaceSet
from afs.faces.landmarks import eye_gap
from afs.faces.shape import attitude, frontal, rest_shape
from afs.warp.texture import merge, unwrap

VIEWS = 8  # at most
FRAMES = 6  # averaged into one view: enough to calm the noise, few enough to stay sharp
SOFTNESS = 0.5  # how far in attitude a view reaches


@dataclass(frozen=True)
class Appearance:
    textures: np.ndarray  # (K, S, S, 3) uint8
    attitudes: np.ndarray  # (K, 4): see `afs.faces.shape.attitude`
    members: list[np.ndarray]  # the faces that made each view
    rest: np.ndarray  # (468, 3)

    @classmethod
    def of(cls, faces: FaceSet, size: int | None = None) -> "Appearance":
        attitudes = np.array([attitude(points) for points in faces.points])
        flaws = _flaws(faces)
        members = _views(attitudes, flaws)
        crops = {i: faces.crop(i) for i in np.concatenate(members)}
        size = size or max(len(crop) for crop in crops.values())
        unwrapped = {i: unwrap(crop, faces.points[i], faces.visible[i], size) for i, crop in crops.items()}
        textures = merge([[unwrapped[i] for i in view] for view in members])
        rest = rest_shape(faces.points[flaws <= np.median(flaws) + 0.5])
        return cls(textures, np.array([attitudes[view].mean(0) for view in members]), members, rest)

    def weights(self, wanted: np.ndarray) -> np.ndarray:
        """Each view's share in showing an attitude. The shares change smoothly, so the face never pops."""
        distances = np.square((self.attitudes - wanted) / SOFTNESS).sum(1) / 2
        shares = (np.exp(distances.min() - distances) - 0.1).clip(0)
        return shares / shares.sum()

    def texture(self, weights: np.ndarray) -> np.ndarray:
        mix, total = self.textures[weights.argmax()], weights.max()
        for view in np.argsort(-weights)[1 : np.count_nonzero(weights)]:
            total += weights[view]
            mix = cv2.addWeighted(mix, 1 - weights[view] / total, self.textures[view], weights[view] / total, 0)
        return mix


def portrait(faces: FaceSet) -> np.ndarray:
    """The plainest crop of a person: frontal, calm, uncovered, with open eyes."""
    oddness = np.linalg.norm([attitude(points) for points in faces.points], axis=1)
    return faces.crop(int((oddness + _flaws(faces)).argmin()))


def _flaws(faces: FaceSet) -> np.ndarray:
    """How poor a texture each face would give, for being covered or for having its eyes shut."""
    area = np.array([cv2.contourArea(cv2.convexHull(points[:, :2].astype(np.float32))) for points in faces.points])
    shown = faces.visible.mean((1, 2)) / 255 / area
    eyes = eye_gap(np.array([frontal(points) for points in faces.points]))
    return 12 * (np.quantile(shown, 0.9) - shown).clip(0) + 5 * (1 - eyes / np.quantile(eyes, 0.75)).clip(0)


def _views(attitudes: np.ndarray, flaws: np.ndarray) -> list[np.ndarray]:
    """Group the good faces by attitude, and take the best of each group."""
    good = np.flatnonzero(flaws <= flaws.min() + 1.2)
    if len(good) == 1:
        return [good]
    tree = linkage(attitudes[good], "complete")
    groups = min(fcluster(tree, 0.6, "distance"), fcluster(tree, VIEWS, "maxclust"), key=np.max)
    views = []
    for group in (good[groups == number] for number in np.unique(groups)):
        cost = np.linalg.norm(attitudes[group] - attitudes[group].mean(0), axis=1) + flaws[group]
        views.append(group[np.argsort(cost)[:FRAMES]])
    return views
