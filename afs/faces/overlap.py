"""One head in front of another: which is in front, what it hides, and how the face behind is still followed."""

import cv2
import numpy as np

from afs.faces.align import CORNERS, Similarity, alignment, box_around, resize, upright
from afs.faces.identity import View
from afs.faces.landmarks import extent
from afs.faces.mesh import fill, outline_mask, silhouette
from afs.media.frame import Frame

HEAD = 1.15  # the size of a head, with its ears, relative to the face's outline
REACH = 1.6  # in the same unit: how far a face attracts the landmarks of another
SIZE = 64  # side of the masks that are compared


def hidden_mask(points: np.ndarray, fronts: list[np.ndarray], size: int, scale: float = HEAD) -> np.ndarray:
    """What the heads at `fronts` hide of the aligned crop of the face at `points`: float32 (size, size).

    All the landmarks are (468, 3) in pixels. Each head is its face's outline, enlarged by `scale`.
    """
    return _heads(alignment(points), fronts, size, scale)


def hidden_share(points: np.ndarray, fronts: list[np.ndarray], scale: float = HEAD) -> float:
    """The share of the face at `points` that the heads at `fronts` hide."""
    centre, side = extent(points)
    near = [front for front in fronts if np.linalg.norm(extent(front)[0] - centre) < side + extent(front)[1]]
    if not near:
        return 0.0
    outline = outline_mask(alignment(points)(points), SIZE)
    return float((hidden_mask(points, near, SIZE, scale) * outline).sum() / outline.sum())


def change_under(frame: Frame, points: np.ndarray, other: np.ndarray, clear: View) -> float:
    """How much the face at `points` has changed, under the head at `other`, since its `clear` view.

    As the two move, the face behind changes more. The result is a mean difference, in levels.
    """
    now = View.of(frame, points)
    shared = hidden_mask(points, [other], SIZE) * outline_mask(now.points, SIZE)
    change = cv2.absdiff(resize(now.image, SIZE), resize(clear.image, SIZE)).mean(2)
    return float((change * shared).sum() / (shared.sum() + 1e-6))


def uncovered(frame: Frame, points: np.ndarray, fronts: list[np.ndarray], clear: View) -> Frame:
    """`frame` with the face's `clear` view painted over the heads in front of it."""
    return _painted(frame, alignment(points), clear.image, hidden_mask(points, fronts, len(clear.image), 1.1 * HEAD))


def isolated(frame: Frame, points: np.ndarray, others: list[np.ndarray]) -> Frame:
    """`frame` with the faces beside or behind one face painted out. They would attract its landmarks."""
    around = _heads(_around(points), others, SIZE, HEAD)
    own = _heads(_around(points), [points], SIZE, 1)
    return _painted(frame, _around(points), np.full((SIZE, SIZE, 3), 96, np.uint8), around * (1 - own))


def shifted(frame: Frame, points: np.ndarray, last: View) -> np.ndarray:
    """`points` moved to where the middle of their `last` view is in `frame`. No face nearby disturbs that."""
    now, before = (resize(view.image, SIZE) for view in (View.of(frame, points), last))
    top = left = SIZE // 3
    matches = cv2.matchTemplate(now, before[top : SIZE - 3 * top // 4, left:-left], cv2.TM_CCOEFF_NORMED)
    x, y = cv2.minMaxLoc(matches)[3]
    return alignment(points).inverse()(alignment(points)(points) + np.array([x - left, y - top, 0]) / SIZE)


def _around(points: np.ndarray) -> Similarity:
    """The transform to a crop that holds all that the landmark network sees."""
    centre, side = extent(points)
    return upright(centre, 0, 2 * side)


def _heads(to_crop: Similarity, faces: list[np.ndarray], size: int, scale: float) -> np.ndarray:
    mask = np.zeros((size, size), np.float32)
    for outline in (silhouette(to_crop(face)) for face in faces):
        centre = extent(outline)[0]
        mask = np.maximum(mask, fill(centre + scale * (outline - centre), size))
    return mask


def _painted(frame: Frame, to_crop: Similarity, image: np.ndarray, mask: np.ndarray) -> Frame:
    """`frame` with a square `image`, which lies over the crop, painted on within `mask`."""
    box = box_around(frame, to_crop.inverse()(CORNERS))
    patch = frame.rgb(box)
    matrix = to_crop.scaled(len(image)).matrix(box[:2])
    paint, weight = (
        cv2.warpAffine(layer, matrix, patch.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        for layer in (image, cv2.blur(mask, (3, 3)))
    )
    return frame.pasted(box, cv2.blendLinear(paint, patch, weight, 1 - weight))
