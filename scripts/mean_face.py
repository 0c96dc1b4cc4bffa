"""Compute afs/data/mean_face.npz:  python scripts/mean_face.py ../shared/data"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.spatial import Delaunay
from split import clip_people, london_people

from afs.faces.align import umeyama
from afs.faces.find import MeshFinder
from afs.faces.landmarks import EYES, LIPS, OUTLINE, RIGID
from afs.faces.mesh import with_ring
from afs.files import DATA
from afs.media.reader import open_media

FOREHEAD = 0.12  # y in crop units
CHIN = 0.84
OPEN_JAW = 0.05  # the gap between the lips that counts as 1


def landmarks(paths: list[Path]) -> np.ndarray:
    finder = MeshFinder()
    frames = (frame for path in paths for frame in open_media(path).frames(step=2))
    return np.stack([faces[0] for frame in frames if (faces := finder.find(frame, small=False))])


def aligned_to(faces: np.ndarray, mean: np.ndarray) -> np.ndarray:
    return np.stack([umeyama(face[RIGID], mean[RIGID])(face) for face in faces])


def triangulate(points: np.ndarray, contours: list[list[int]]) -> np.ndarray:
    """Delaunay's triangles, with edges flipped until none crosses a contour. All have the same winding order."""

    def side(a: int, b: int, c: int) -> float:
        return float(np.linalg.det(points[[b, c]] - points[a]))

    def cross(a: int, b: int, c: int, d: int) -> bool:
        return len({a, b, c, d}) == 4 and side(a, b, c) * side(a, b, d) < 0 and side(c, d, a) * side(c, d, b) < 0

    opposite: dict[tuple[int, int], int] = {}  # directed edge -> the third corner of its triangle
    for a, b, c in Delaunay(points).simplices.tolist():
        opposite |= {(a, b): c, (b, c): a, (c, a): b}
    rng = np.random.default_rng(0)
    for edge in (edge for contour in contours for edge in pairwise(contour)):
        while edge not in opposite:
            crossing = [other for other in opposite if cross(*edge, *other)]
            a, b = crossing[rng.integers(len(crossing))]
            c = opposite[a, b]
            d = opposite[b, a]
            if cross(a, b, c, d):
                del opposite[a, b], opposite[b, a]
                opposite |= {(a, d): c, (d, c): a, (c, a): d, (d, b): c, (b, c): d, (c, d): b}
    return np.array([(a, b, c) for (a, b), c in opposite.items() if a < min(b, c)])


def main(data: Path) -> None:
    photos = np.stack([landmarks(paths) for paths in london_people(data).values()])  # neutral, then smiling
    mean = np.mean([(face - face.mean(0)) / face.std(0)[0] for face in photos[:, 0]], axis=0)
    mean = aligned_to(photos[:, 0], mean).mean(0)
    mean *= (CHIN - FOREHEAD) / (mean[152, 1] - mean[10, 1])
    mean += (0.5 - mean[:, 0].mean(), FOREHEAD - mean[10, 1], -(mean[:, 2].min() + mean[:, 2].max()) / 2)

    jaw_regressor = np.zeros_like(mean)
    jaw_regressor[[14, 13], 1] = 1 / OPEN_JAW, -1 / OPEN_JAW
    neutral = aligned_to(photos[:, 0], mean)
    smiling = aligned_to(photos[:, 1], mean)
    talkers = [
        aligned_to(landmarks(paths), mean) for name, paths in clip_people(data).items() if name.startswith("grid")
    ]
    moves = np.vstack([smiling - neutral, *(faces - np.median(faces, axis=0) for faces in talkers)])
    amounts = np.c_[np.arange(len(moves)) < len(smiling), (moves * jaw_regressor).sum((1, 2))]
    expressions = np.linalg.lstsq(amounts, moves.reshape(len(moves), -1))[0].reshape(2, 468, 3)

    shapes = (np.vstack([smiling, neutral, *(faces[::3] for faces in talkers)]) - mean).reshape(-1, 468 * 3)
    smiles = np.arange(len(shapes)) < len(smiling)
    smile_regressor = shapes.T @ np.linalg.solve(shapes @ shapes.T + 0.05 * np.eye(len(shapes)), smiles)

    atlas = (mean + 0.5 * expressions[1])[:, :2]
    atlas[:, 0] += (atlas[:, 0] - 0.5) * 0.5 * mean[:, 2].clip(0)  # unroll the sides, which are seen edge on
    np.savez_compressed(
        DATA / "mean_face.npz",
        points=mean,
        atlas=atlas,
        triangles=triangulate(with_ring(atlas), [*LIPS, *EYES[0], *EYES[1], [*OUTLINE, OUTLINE[0]]]),
        expressions=expressions,
        readers=np.stack([smile_regressor.reshape(468, 3), jaw_regressor]),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
