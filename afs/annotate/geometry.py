"""Converts polygons to masks and back. Points are (x, y) in pixels from the top-left corner, as in LabelMe and COCO."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage, spatial
from skimage import measure

Point = tuple[float, float]


def fill(points: Sequence[Point], width: int, height: int) -> np.ndarray:
    """Rasterise a polygon: select the pixels whose centres are inside it, by the even-odd rule, as the editor does.

    OpenCV and Pillow also fill every pixel that the outline touches, which would grow a mask at each round trip.

    Args:
        points: The polygon's vertices, (N, 2).
        width: The image's width in pixels.
        height: Its height.

    Returns:
        A boolean mask, (height, width).
    """
    x0, y0 = np.asarray(points, float).T
    x1 = np.roll(x0, -1)
    y1 = np.roll(y0, -1)
    top, bottom = np.clip([np.floor(y0.min()), np.ceil(y0.max())], 0, height).astype(int)
    y = np.arange(top, bottom)[:, None] + 0.5
    row, edge = np.nonzero((y0 <= y) != (y1 <= y))
    x = x0[edge] + (top + row + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    inside = np.zeros((height, width + 1), bool)
    np.logical_xor.at(crossings := inside[top:bottom], (row, np.ceil(x - 0.5).clip(0, width).astype(int)), True)
    np.logical_xor.accumulate(crossings, axis=1, out=crossings)
    return inside[:, :width]


def trace(mask: np.ndarray, tolerance: float, min_area: float = 1) -> list[list[Point]]:
    """Convert a mask to polygons. A hole is joined to the outer contour by a zero-width cut, so `fill` leaves it empty.

    Args:
        mask: A boolean mask, (H, W).
        tolerance: The largest distance between a polygon and the true contour, in pixels.
        min_area: Components with fewer pixels are dropped.

    Returns:
        One polygon for each connected component, largest first.
    """
    parts, _ = ndimage.label(mask)
    outlines = []
    for part in sorted(measure.regionprops(parts), key=lambda part: -part.area):
        if part.area < min_area:
            break
        corner = np.array(part.bbox[:2]) - 0.5
        rings = [(ring + corner)[:-1, ::-1] for ring in measure.find_contours(np.pad(part.image, 1), 0.5)]
        outline, *holes = (_simplify(ring, tolerance) for ring in sorted(rings, key=_area, reverse=True))
        for hole in holes:
            if _area(hole) >= min_area / 2:
                gaps = spatial.distance.cdist(outline, hole)
                i, j = np.unravel_index(gaps.argmin(), gaps.shape)
                outline = np.concatenate([outline[: i + 1], hole[j:], hole[: j + 1], outline[i:]])
        outlines.append([(x, y) for x, y in outline.tolist()])
    return outlines


def _area(ring: np.ndarray) -> float:
    return cv2.contourArea(ring.astype(np.float32))


def _simplify(ring: np.ndarray, tolerance: float) -> np.ndarray:
    """Douglas-Peucker, with a smaller tolerance for thin shapes such as hair, which would collapse to a line."""
    ring = ring.astype(np.float32)
    thickness = 2 * _area(ring) / cv2.arcLength(ring, True)
    simple = cv2.approxPolyDP(ring, min(tolerance, thickness / 4), True)[:, 0]
    return simple if len(simple) >= 3 else ring
