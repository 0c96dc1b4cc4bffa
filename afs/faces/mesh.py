"""Piecewise affine warps: each triangle of one face's mesh is mapped onto the same triangle of another.

Positions are in crop units: an aligned crop has side 1. A sampling map, (S, S, 2), holds the position that each pixel
is read from. A ring of extra vertices around the outline makes a warp fade to the identity outside the face.
"""

from functools import cache

import cv2
import numpy as np
from numpy.polynomial.polynomial import polygrid2d, polyvander2d

from afs.arrays import ramp
from afs.faces.align import resize
from afs.faces.landmarks import EYES, LIPS, OUTLINE, extent, mean_face

RING = 1.24  # the ring's size, relative to the silhouette
FOLD = (4.0, 7.0)  # pixels that a map covers over two of its own: from stretched to folded


def with_ring(points: np.ndarray, around: np.ndarray | None = None) -> np.ndarray:
    """The points, then a ring outside the silhouette of `around` (by default their own), one for each of OUTLINE."""
    face = (points if around is None else around)[:, :2]
    hull = silhouette(face)
    centre = extent(face)[0]
    rays = face[OUTLINE] - face[OUTLINE].mean(0)
    normals = (np.roll(hull, -1, 0) - hull) @ [[0, -1], [1, 0]]
    reach = 1 / (rays @ normals.T / ((hull - centre) * normals).sum(1)).max(1)
    ring = np.pad(centre + RING * reach[:, None] * rays, [(0, 0), (0, points.shape[1] - 2)])
    return np.vstack([points, ring])


def silhouette(points: np.ndarray) -> np.ndarray:
    """The convex hull. When the head turns, cheek and nose stand outside OUTLINE."""
    return cv2.convexHull(points[:, :2].astype(np.float32))[:, 0]


def rasterise(vertices: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """Interpolate the `values` (V, C) of the vertices over the triangles: (size, size, C), NaN outside the mesh.

    Back-facing triangles are skipped, and near ones are drawn over far ones.
    """
    triangles = mean_face().triangles
    if vertices.shape[1] == 3:
        depth = vertices[triangles, 2].sum(1) + 9 * (triangles.max(1) >= 468)  # the ring is behind everything
        triangles = triangles[np.argsort(-depth)]
    x, y = (vertices[triangles, axis] * size - 0.5 for axis in (0, 1))  # (T, 3)
    # Corner k's barycentric weight is (a x + b y + c) / area, which is positive on the inner side of its far edge.
    x1 = x[:, [1, 2, 0]]
    y1 = y[:, [1, 2, 0]]
    x2 = x[:, [2, 0, 1]]
    y2 = y[:, [2, 0, 1]]
    a = y1 - y2
    b = x2 - x1
    c = x1 * y2 - x2 * y1
    area = c.sum(1)
    top = np.ceil(y.min(1)).clip(0, size)
    bottom = (np.floor(y.max(1)) + 1).clip(0, size)
    index, row = _ranges(top, np.where(area > 1e-6, bottom, top))  # one span for each row of each triangle
    slope = a[index].T + 1e-12
    crossing = -(b[index].T * row + c[index].T) / slope
    left = np.ceil(np.where(slope > 0, crossing, 0).max(0) - 1e-6).clip(0, size)
    right = (np.floor(np.where(slope < 0, crossing, size).min(0) + 1e-6) + 1).clip(0, size)
    span, column = _ranges(left, right)

    planes = np.stack([a, b, c], 1) / np.maximum(area, 1e-6)[:, None, None] @ values[triangles]  # (T, 3, C)
    dx, dy, base = planes[index].transpose(1, 0, 2)
    front_span = np.full(size * size, len(index))
    front_span[row[span] * size + column] = span
    outside = np.full((1, values.shape[1]), np.nan)
    dx, start = (np.vstack([v, outside]).astype(np.float32).take(front_span, 0) for v in (dx, dy * row[:, None] + base))
    return start.reshape(size, size, -1) + dx.reshape(size, size, -1) * np.arange(size, dtype=np.float32)[:, None]


def _ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every integer in every range: the index of its range, and the integer."""
    lengths = np.maximum(ends - starts, 0).astype(int)
    index = np.repeat(np.arange(len(lengths)), lengths)
    return index, np.arange(len(index)) + (starts.astype(int) - lengths.cumsum() + lengths)[index]


@cache
def pixel_centres(size: int) -> np.ndarray:
    """The identity sampling map, (size, size, 2)."""
    axis = (np.arange(size, dtype=np.float32) + 0.5) / size
    return np.dstack(np.meshgrid(axis, axis))


def warp_maps(shape: np.ndarray, origins: list[np.ndarray], size: int) -> list[np.ndarray]:
    """One sampling map (size, size, 2) for each mesh in `origins`, which warps it to `shape`. All include rings."""
    maps = rasterise(shape, np.hstack([origin[:, :2] for origin in origins]), size)
    parts = (np.ascontiguousarray(maps[..., 2 * i : 2 * i + 2]) for i in range(len(origins)))
    return [np.where(np.isnan(part), pixel_centres(size), part) for part in parts]


def enlarge(positions: np.ndarray, size: int) -> np.ndarray:
    """A sampling map, resized to (size, size, 2)."""
    return resize(positions - pixel_centres(len(positions)), size) + pixel_centres(size)


def folds(positions: np.ndarray) -> np.ndarray:
    """A mask (S, S) of where a sampling map jumps sideways, as it does where a turned nose hides the cheek."""
    jump = cv2.morphologyEx(positions[..., 0], cv2.MORPH_GRADIENT, np.ones((3, 3))) * len(positions)
    return ramp(jump, *FOLD)


def sample(
    image: np.ndarray, positions: np.ndarray, interpolation: int = cv2.INTER_LINEAR, size: int | None = None
) -> np.ndarray:
    """Read a square image at `positions` (H, W, 2), in crop units. With `size`, square positions are resized first."""
    pixels = positions * len(image) - 0.5
    pixels = resize(pixels, size) if size else pixels
    return cv2.remap(image, pixels, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


@cache
def atlas() -> np.ndarray:
    """The layout of every texture: the mean face, eyes and mouth open, with its ring."""
    return with_ring(mean_face().atlas)


def to_atlas(points: np.ndarray, size: int) -> np.ndarray:
    """The sampling map (size, size, 2) that unwraps the face at `points` into a texture."""
    return warp_maps(atlas(), [with_ring(points)], size)[0]


def to_image(points: np.ndarray, size: int) -> np.ndarray:
    """The reverse of `to_atlas`: the sampling map (size, size, 2) that lays a texture over the face at `points`."""
    return warp_maps(with_ring(points), [atlas()], size)[0]


def rough_uv(points: np.ndarray, size: int) -> np.ndarray:
    """About the same as `to_image`, from a cubic fit to the landmarks. It is quicker, and good enough for soft maps."""
    terms = polyvander2d(points[:, 0] - 0.5, points[:, 1] - 0.5, (3, 3))
    weights = np.linalg.solve(terms.T @ terms + 1e-5 * np.eye(16), terms.T @ (mean_face().atlas - points[:, :2]))
    axis = (np.arange(size) + 0.5) / size - 0.5
    return pixel_centres(size) + polygrid2d(axis, axis, weights.reshape(4, 4, 2)).T.astype(np.float32)


def fill(outline: np.ndarray, size: int) -> np.ndarray:
    """A polygon in crop units as an anti-aliased mask, float32 (size, size)."""
    corners = ((outline[:, :2] * 2 * size - 0.5) * 16).round().astype(np.int32)
    fine = cv2.fillPoly(np.zeros((2 * size, 2 * size), np.uint8), [corners], 255, shift=4)
    return cv2.resize(fine, (size, size), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def outline_mask(points: np.ndarray, size: int) -> np.ndarray:
    """The filled silhouette of the landmarks, occluded or not: float32 (size, size)."""
    return fill(silhouette(points), size)


def opening_masks(points: np.ndarray, size: int) -> list[np.ndarray]:
    """Float masks (size, size) of the eye on the left, the eye on the right, and the inner mouth."""
    return [fill(points[upper + lower[::-1]], size) for upper, lower in (*EYES, LIPS)]


@cache
def regions(size: int = 128) -> np.ndarray:
    """Masks on the atlas, float32 (size, size, 3): the face, the eyes, and the inner mouth."""
    points = mean_face().atlas
    left, right, mouth = opening_masks(points, size)
    return np.dstack([fill(points[OUTLINE], size), left + right, mouth])
