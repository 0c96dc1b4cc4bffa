"""Synthetic hair and objects. Each is premultiplied RGBA, uint8 (SIZE, SIZE, 4), at the scale of a crop."""

import cv2
import numpy as np

from afs.segment.hands import noise
from afs.segment.inputs import SHIFT, SIZE, fixed_point

HAIR = np.array([[18, 15, 14], [45, 32, 26], [85, 58, 40], [125, 68, 38], [185, 148, 100], [165, 160, 155]])
CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)


def blank() -> np.ndarray:
    return np.zeros((SIZE, SIZE, 4), np.uint8)


def stroke(canvas: np.ndarray, path: np.ndarray, colour: np.ndarray, width: int = 1, closed: bool = False) -> None:
    """Draw an anti-aliased line through `path`, (N, 2) in pixels, in place."""
    cv2.polylines(canvas, [fixed_point(path)], closed, [*colour.tolist(), 255], width, cv2.LINE_AA, SHIFT)


def object_colour(rng: np.random.Generator) -> np.ndarray:
    """A random RGB colour, more often black, grey or white than saturated."""
    grey = 255 * rng.random() ** 1.6
    return grey + rng.choice([0.05, 0.3, 1.0]) * (rng.uniform(0, 255, 3) - grey)


def draw_hair(rng: np.random.Generator) -> np.ndarray:
    """A fringe, or locks that fall from a parting over one side or both."""
    canvas = blank()
    time = np.linspace(0, 1, 14)[:, None, None]
    colour = HAIR[rng.choice(len(HAIR), p=[0.25, 0.25, 0.2, 0.1, 0.12, 0.08])] * rng.uniform(0.7, 1.2)
    colour = object_colour(rng) if rng.random() < 0.08 else colour  # dyed
    fringe = rng.random() < 0.55
    parting = rng.uniform(40, 88)
    sweep = rng.normal(0, 12)
    wave = rng.exponential(0.8)
    reach = rng.uniform(22, 44)
    opening = rng.uniform(14, 42)
    sheen = rng.uniform(0.08, 0.35)
    for _ in range(rng.choice([2, 6, 16, 30])):
        if fringe:
            x = rng.uniform(20, 108)
            curve = [(64 + 0.6 * (x - 64), -10), (x, 10), (x + sweep, reach + rng.normal(0, 3) + (x - 64) ** 2 / 120)]
        else:
            x = 64 + (1 if sweep > 0 or rng.random() < 0.3 else -1) * (opening + rng.exponential(10))
            curve = [(parting, -8), (x, rng.uniform(0, 25)), (x + rng.normal(0, 6), rng.uniform(50, 135))]
        start, bend, end = np.array(curve)[:, None] + rng.normal(0, rng.uniform(0.7, 2.2), (3, rng.integers(3, 16), 2))
        paths = (1 - time) ** 2 * start + 2 * time * (1 - time) * bend + time**2 * end
        paths[..., 0] += wave * np.sin(time[..., 0] * rng.uniform(6, 18) + rng.uniform(0, 6))
        for path, tone in zip(paths.swapaxes(0, 1), rng.lognormal(rng.normal(0, 0.15), sheen, len(start)), strict=True):
            stroke(canvas, path, (colour * tone).clip(0, 255))
    return canvas


def draw_microphone(rng: np.random.Generator) -> np.ndarray:
    """A ball on a handle or on a headset's thin boom."""
    canvas = blank()
    radius = int(rng.uniform(4, 22))
    colour = object_colour(rng)
    width = max(2, int(radius * rng.uniform(0.3, 1.3)))
    for share, tone in ((1, 0.6), (0.6, 0.9), (0.2, 1.2)):
        stroke(canvas, np.array([[64, 28], [64, 140]]), (colour * tone).clip(0, 255), max(1, int(width * share)))
    if rng.random() < 0.65:
        colour = object_colour(rng)
        for size in range(radius, 0, -2):
            tone = (colour * (1.2 - 0.7 * (size / radius) ** 2)).clip(0, 255)
            cv2.circle(canvas, (64, 28), size, [*tone.tolist(), 255], -1, cv2.LINE_AA)
    return mottled(rng, canvas, 0.25)


def draw_shape(rng: np.random.Generator) -> np.ndarray:
    """A blob or a polygon, such as a cup, a card or a mask, plain or patterned."""
    if rng.random() < 0.5:
        angles = CIRCLE_ANGLES
        radii = 1 + sum(rng.normal(0, 0.25 / k) * np.cos(k * CIRCLE_ANGLES + rng.uniform(0, 6)) for k in (2, 3, 5))
    else:
        angles = np.sort(rng.choice(CIRCLE_ANGLES[::3], rng.integers(4, 8), replace=False))
        radii = rng.uniform(0.8, 1.2, len(angles))
    corners = 64 + np.c_[np.cos(angles) * radii * rng.uniform(14, 45), np.sin(angles) * radii * 45]
    alpha = cv2.fillPoly(np.zeros((SIZE, SIZE), np.uint8), [fixed_point(corners)], 255, cv2.LINE_AA, SHIFT)
    mix = (0.5 + noise(rng, int(rng.integers(2, 24)), SIZE) * rng.choice([0.0, 0.2, 3.0])).clip(0, 1)[..., None]
    texture = (object_colour(rng) * mix + object_colour(rng) * (1 - mix)).astype(np.uint8)
    return mottled(rng, premultiply(np.dstack([texture, alpha])), 0.12)


def draw_rod(rng: np.random.Generator) -> np.ndarray:
    """A pen, a spoon, a brush or a cable: thin, of plastic, wood or shining metal, often with a head."""
    canvas = blank()
    width = np.exp(rng.uniform(-0.2, 1.8))
    top = rng.uniform(6, 35)
    bottom = rng.uniform(95, 122)
    rows = np.linspace(top, bottom, 12)
    middle = 64 + rng.choice([0, 0, 10, 20]) * np.sin((rows - top) / rng.uniform(15, 50))
    half = width * np.linspace(rng.uniform(0.4, 2), 1, 12)
    parts = [np.r_[np.c_[middle - half, rows], np.c_[middle + half, rows][::-1]]]
    for row in (top + 6, bottom - 6)[: rng.integers(3)]:
        ring = np.c_[np.cos(CIRCLE_ANGLES), np.sin(CIRCLE_ANGLES)][:: rng.choice([2, 5, 8])]
        parts.append((64, row) + ring * rng.uniform(3, (15, 10)) * rng.uniform(0.5, 1, (len(ring), 1)))
    for part in parts:
        metal = rng.uniform(70, 210) * rng.lognormal(0, 0.05, 3)
        wood = rng.uniform(90, 220) * np.array([1, 0.75, 0.55]) ** rng.uniform(0.5, 1.5)
        plastic = rng.uniform(120, 255) * rng.permutation([1, rng.random() ** 2, rng.uniform(0, 0.35)])
        colour = (metal, metal, wood, plastic, object_colour(rng))[rng.integers(5)].clip(0, 255)
        cv2.fillPoly(canvas, [fixed_point(part)], [*colour.tolist(), 255], cv2.LINE_AA, SHIFT)
        if rng.random() < 0.5:
            stroke(canvas, part[: len(part) // rng.integers(1, 3)], (colour * rng.uniform(0.3, 1.5)).clip(0, 255))
    if len(parts) > 1 and rng.random() < 0.3:  # an eye or a fork in the head
        cv2.circle(canvas, (64, int(top + rng.uniform(1, 7))), int(rng.integers(2, 5)), (0, 0, 0, 0), -1, cv2.LINE_AA)
    return mottled(rng, canvas, 0.6)


def premultiply(rgba: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA)


def mottled(rng: np.random.Generator, canvas: np.ndarray, strength: float) -> np.ndarray:
    gain = 1 + rng.uniform(0, strength) * noise(rng, int(rng.choice([4, 12, 80])), SIZE)
    return cv2.multiply(canvas, cv2.merge([gain, gain, gain, np.ones_like(gain)]), dtype=cv2.CV_8U)
