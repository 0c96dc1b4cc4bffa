"""Converts polygons to masks and back. Points are (x, y) in pixels from the top-left corner, as in LabelMe and COCO."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

Point = tuple[float, float]


def fill(points: Sequence[Point], width: int, height: int) -> np.ndarray:
    """Rasterise a polygon, as `paint` does, into a new boolean mask (height, width)."""
    mask = np.zeros((height, width), bool)
    paint(mask, points)
    return mask


def paint(mask: np.ndarray, points: Sequence[Point]) -> None:
    """Set the pixels whose centres are inside a polygon, by the even-odd rule, as the editor does.

    OpenCV and Pillow also fill every pixel that the outline touches, which would grow a mask at each round trip.

    Args:
        mask: A boolean mask, (H, W), which is changed in place.
        points: The polygon's vertices, (N, 2).
    """
    height, width = mask.shape
    ends = np.stack([points, np.roll(points, -1, axis=0)]).astype(float)
    # Every edge runs downwards, so that the two sides of a hole's cut cross each row at exactly one place.
    (x0, y0), (x1, y1) = np.where(ends[0, :, 1:] <= ends[1, :, 1:], ends, ends[::-1]).transpose(0, 2, 1)
    first = _pixel(y0, height)
    counts = _pixel(y1, height) - first
    edge = np.repeat(np.arange(len(counts)), counts)
    if not edge.size:
        return
    row = np.arange(edge.size) + (first - (counts.cumsum() - counts))[edge]
    column = _pixel(x0[edge] + (row + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge], width)
    box = mask[row.min() : row.max() + 1, column.min() : column.max()]
    crossings = np.zeros((box.shape[0], box.shape[1] + 1), bool)
    np.logical_xor.at(crossings, (row - row.min(), column - column.min()), True)
    box |= np.logical_xor.accumulate(crossings, axis=1, out=crossings)[:, :-1]


def rows_crossed(points: Sequence[Point], height: int) -> int:
    """How often a polygon's outline crosses a row of pixels, which sets the time and memory that `paint` takes."""
    rows = _pixel(np.array(points)[:, 1], height)
    return int(np.abs(rows - np.roll(rows, 1)).sum())


def _pixel(position: np.ndarray, size: int) -> np.ndarray:
    """The first pixel whose centre is not before `position`, or `size` if there is none."""
    return np.ceil(position - 0.5).clip(0, size).astype(int)


def trace(mask: np.ndarray, tolerance: float, min_area: float = 1) -> list[list[Point]]:
    """Convert a mask to polygons. Zero-width cuts join the holes to the outer contour, so `fill` leaves them empty.

    Args:
        mask: A boolean mask, (H, W).
        tolerance: The largest distance between a polygon and the true contour, in pixels.
        min_area: Components that enclose fewer pixels are dropped, and holes under half of that.

    Returns:
        One polygon for each connected component, largest first.
    """
    # OpenCV's contours run through the pixels' centres. At twice the size, they can be snapped to the pixels' corners.
    doubled = cv2.resize(mask.astype(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, links = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    rings = [_edge_midpoints(contour[:, 0]) for contour in contours]
    areas = [cv2.contourArea(ring) + 0.5 for ring in rings]  # a ring cuts the corners of its pixels
    children = defaultdict(list)
    for index, area in enumerate(areas):
        parent = links[0, index, 3]
        if area >= (min_area if parent < 0 else min_area / 2):
            children[parent].append(index)
    parts = sorted(children[-1], key=lambda index: -areas[index])
    return [_joined(*(_simplify(rings[index], tolerance) for index in (part, *children[part]))) for part in parts]


def _edge_midpoints(contour: np.ndarray) -> np.ndarray:
    corners = ((contour + 1) // 2).astype(np.float32)
    following = np.concatenate([corners[1:], corners[:1]])
    return (corners + following)[(corners != following).any(axis=1)] / 2


def _simplify(ring: np.ndarray, tolerance: float) -> np.ndarray:
    """Douglas-Peucker, with a smaller tolerance for thin shapes such as hair, which would collapse to a line."""
    thickness = 2 * cv2.contourArea(ring) / cv2.arcLength(ring, True)
    simple = cv2.approxPolyDP(ring, min(tolerance, thickness / 4), True)[:, 0]
    return simple if len(simple) >= 3 else ring


def _joined(outline: np.ndarray, *holes: np.ndarray) -> list[Point]:
    """One polygon: round the outline, round each hole from the top down, and back along the same cuts."""
    ordered = sorted(holes, key=lambda hole: hole[0, 1])
    loops = [_starting_near(outline, ordered[0][0]) if ordered else outline]
    for hole in ordered:
        loops.append(_starting_near(hole, loops[-1][0]))
    there = [part for loop in loops for part in (loop, loop[:1])]
    back = [loop[:1] for loop in loops[-2::-1]]
    return [(x, y) for x, y in np.concatenate(there + back)[:-1].tolist()]


def _starting_near(ring: np.ndarray, point: np.ndarray) -> np.ndarray:
    nearest = np.square(ring - point).sum(axis=1).argmin()
    return np.concatenate([ring[nearest:], ring[:nearest]])
