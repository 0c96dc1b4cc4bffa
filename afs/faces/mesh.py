"""Mesh warps: each triangle of one face is stretched onto the same triangle of another.

Positions are in an aligned crop whose side is 1. A ring around the outline lets a warp die away outside the face.
"""

from functools import cache

import cv2
import numpy as np

from afs.faces.align import resize
from afs.faces.landmarks import EYES, LIPS, OUTLINE, extent, mean_face

RING = 1.24  # times the silhouette


def with_ring(points: np.ndarray, around: np.ndarray | None = None) -> np.ndarray:
    """The points, then a ring outside the silhouette of `around` (by default their own), one for each of OUTLINE."""
    face = (points if around is None else around)[:, :2]
    hull, centre = silhouette(face), extent(face)[0]
    rays = face[OUTLINE] - face[OUTLINE].mean(0)
    normals = (np.roll(hull, -1, 0) - hull) @ [[0, -1], [1, 0]]
    reach = 1 / (rays @ normals.T / ((hull - centre) * normals).sum(1)).max(1)
    ring = np.pad(centre + RING * reach[:, None] * rays, [(0, 0), (0, points.shape[1] - 2)])
    return np.vstack([points, ring])


def silhouette(points: np.ndarray) -> np.ndarray:
    """The convex hull. When the head turns, cheek and nose stand outside OUTLINE."""
    return cv2.convexHull(points[:, :2].astype(np.float32))[:, 0]


def rasterise(vertices: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """Spread each vertex's `values` (V, C) across the triangles: (size, size, C), NaN outside the mesh.

    Triangles that face away are left out, and near ones are drawn over far ones.
    """
    triangles = mean_face().triangles
    if vertices.shape[1] == 3:
        depth = vertices[triangles, 2].sum(1) + 9 * (triangles.max(1) >= 468)  # the ring is behind everything
        triangles = triangles[np.argsort(-depth)]
    x, y = (vertices[triangles, axis] * size - 0.5 for axis in (0, 1))  # (T, 3)
    # Corner k's barycentric weight is (a x + b y + c) / area, which is positive on the inner side of its far edge.
    x1, y1, x2, y2 = x[:, [1, 2, 0]], y[:, [1, 2, 0]], x[:, [2, 0, 1]], y[:, [2, 0, 1]]
    a, b, c = y1 - y2, x2 - x1, x1 * y2 - x2 * y1
    area = c.sum(1)
    top, bottom = np.ceil(y.min(1)).clip(0, size), (np.floor(y.max(1)) + 1).clip(0, size)
    owner, row = _ranges(top, np.where(area > 1e-6, bottom, top))  # one span for each row of each triangle
    slope = a[owner].T + 1e-12
    crossing = -(b[owner].T * row + c[owner].T) / slope
    left = np.ceil(np.where(slope > 0, crossing, 0).max(0) - 1e-6).clip(0, size)
    right = (np.floor(np.where(slope < 0, crossing, size).min(0) + 1e-6) + 1).clip(0, size)
    span, column = _ranges(left, right)

    planes = np.stack([a, b, c], 1) / np.maximum(area, 1e-6)[:, None, None] @ values[triangles]  # (T, 3, C)
    dx, dy, base = planes[owner].transpose(1, 0, 2)
    winner = np.full(size * size, len(owner))
    winner[row[span] * size + column] = span
    nothing = np.full((1, values.shape[1]), np.nan)
    dx, start = (np.vstack([v, nothing]).astype(np.float32).take(winner, 0) for v in (dx, dy * row[:, None] + base))
    return start.reshape(size, size, -1) + dx.reshape(size, size, -1) * np.arange(size, dtype=np.float32)[:, None]


def _ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every whole number of every range, and which range it is from."""
    lengths = np.maximum(ends - starts, 0).astype(int)
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) + (starts.astype(int) - lengths.cumsum() + lengths)[owner]


@cache
def pixel_centres(size: int) -> np.ndarray:
    """The map that moves nothing: (size, size, 2)."""
    axis = (np.arange(size, dtype=np.float32) + 0.5) / size
    return np.dstack(np.meshgrid(axis, axis))


def warp_maps(shape: np.ndarray, origins: list[np.ndarray], size: int) -> list[np.ndarray]:
    """For a face drawn at `shape`, where each pixel lies in each of `origins`. All include their rings."""
    maps = rasterise(shape, np.hstack([origin[:, :2] for origin in origins]), size)
    parts = (np.ascontiguousarray(maps[..., 2 * i : 2 * i + 2]) for i in range(len(origins)))
    return [np.where(np.isnan(part), pixel_centres(size), part) for part in parts]


def enlarge(positions: np.ndarray, size: int) -> np.ndarray:
    """A map at another size."""
    return resize(positions - pixel_centres(len(positions)), size) + pixel_centres(size)


def sample(image: np.ndarray, positions: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """A square image read at a map's positions."""
    return cv2.remap(image, positions * len(image) - 0.5, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


@cache
def atlas() -> np.ndarray:
    """The layout of every texture: the mean face, eyes and mouth open, with its ring."""
    return with_ring(mean_face().atlas)


def to_atlas(points: np.ndarray, size: int) -> np.ndarray:
    """The map that unwraps the face at `points` into a texture."""
    return warp_maps(atlas(), [with_ring(points)], size)[0]


def fill(outline: np.ndarray, size: int) -> np.ndarray:
    """A polygon as a float mask."""
    corners = ((outline[:, :2] * 2 * size - 0.5) * 16).round().astype(np.int32)
    fine = cv2.fillPoly(np.zeros((2 * size, 2 * size), np.uint8), [corners], 255, shift=4)
    return cv2.resize(fine, (size, size), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def outline_mask(points: np.ndarray, size: int) -> np.ndarray:
    """All that the landmarks enclose, hidden or not."""
    return fill(silhouette(points), size)


@cache
def regions(size: int = 128) -> np.ndarray:
    """A texture whose channels are the face, the eyes, and the inside of the mouth."""
    points = mean_face().atlas
    left, right, mouth = (fill(points[upper + lower[::-1]], size) for upper, lower in (*EYES, LIPS))
    return np.dstack([fill(points[OUTLINE], size), left + right, mouth])
