"""Synthetic hands: a posed skeleton of capsules, shaded in 3D, with creases and nails.

A real hand has the same colour, lighting and blur as the face behind it, so the network must learn its shape.
Colours here are ratios to the skin colour, which `occlude` takes from the occluded face.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

SIDE = 176  # pixels, at the scale of a 128 px crop; the fingers point up and the forearm leaves by an edge
SKIN = 128  # the pixel value that means the face's own colour
FAR = -200.0  # the depth of the background
KNUCKLES = np.array([[-17, 0, 0], [-5.5, -2, 1], [5.5, 0, 0], [16, 5, -2]])
FINGER_LENGTHS = (52, 57, 53, 43)
PHALANGES = (0.47, 0.3, 0.23)


@dataclass(frozen=True)
class Bone:
    ends: np.ndarray  # (2, 3): x right, y down, z towards the camera
    radii: tuple[float, float]
    blend: float  # over how many pixels of depth it merges with its neighbours
    creased: bool = False
    tip: bool = False


def skeleton(rng: np.random.Generator) -> Iterator[Bone]:
    """A hand seen from its back, its knuckles at the origin: flat, spread, curled, a fist, or pointing."""
    finger_radius = rng.uniform(4.8, 6.8)
    wrist = np.array([0, 52, -2])
    yield Bone(np.array([wrist, wrist + rng.normal((0, 130, 0), (30, 0, 10))]), (15, 21), 6)
    spread = rng.choice([0.0, 0.04, 0.1, 0.22])
    curl = rng.choice([0.05, 0.15, 0.3, 0.6, 1.2])
    pointing = rng.random() < 0.15
    for number, (knuckle, length) in enumerate(
        zip(KNUCKLES * (finger_radius / 5.8, 1, 1), FINGER_LENGTHS, strict=True)
    ):
        yield Bone(np.array([wrist + knuckle * (0.4, 0, 0), knuckle]), (11, 1.25 * finger_radius), 5)
        bend = (curl if rng.random() < 0.8 else rng.uniform(0, 1.4)) + rng.normal(0, 0.06)
        if pointing:
            bend = rng.uniform(0, 0.5) if number == 0 else rng.uniform(0.7, 1.4)
        splay = (number - 1.5) * (spread - 0.02) + rng.normal(0, 0.02 + spread / 3)
        joint = knuckle
        radius = finger_radius * (0.88 if number == 3 else 1)
        for part, share in enumerate(PHALANGES):
            pitch = bend * (0.8, 2.0, 2.7)[part]
            heading = np.array([np.sin(splay) * np.cos(pitch), -np.cos(splay) * np.cos(pitch), -np.sin(pitch)])
            ends = np.array([joint, joint := joint + heading * length * share])
            yield Bone(ends, (radius * (1.05 - 0.1 * part), radius * (0.97 - 0.12 * part)), 1, part > 0, part == 2)
    joint = wrist + np.array([-8, -6, -3])
    angle = rng.uniform(0.3, 1.3)
    dip = rng.uniform(0, 0.7)
    for part, (length, radii) in enumerate(((28, (2.0, 1.4)), (20, (1.3, 1.1)), (16, (1.1, 0.9)))):
        ends = np.array([joint, joint := joint + length * np.array([-np.sin(angle), -np.cos(angle), -dip])])
        yield Bone(
            ends, (finger_radius * radii[0], finger_radius * radii[1]), 3 if part < 2 else 1, part == 2, part == 2
        )
        angle += rng.normal(-0.1, 0.3)


def noise(rng: np.random.Generator, cells: int, side: int) -> np.ndarray:
    """Smooth noise, float32 (side, side), with a deviation of about 1 and `cells` random values along a side."""
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)


def draw_hand(rng: np.random.Generator) -> np.ndarray:
    """A random hand as premultiplied RGBA, uint8 (SIDE, SIDE, 4)."""
    yaw = rng.normal(0, 0.65) + np.pi * (rng.random() < 0.25)
    view = Rotation.from_euler("yx", [yaw, rng.normal(-0.1, 0.35)]).as_matrix()
    depth, creases, nails = np.zeros((3, SIDE, SIDE), np.float32)
    depth += FAR
    for bone in skeleton(rng):
        _add_bone(rng, bone, bone.ends @ view.T + (SIDE / 2, 72, 0), depth, creases, nails)
    solid = (depth > FAR).astype(np.uint8)
    alpha = cv2.GaussianBlur(solid.astype(np.float32), (3, 3), 0.6)
    shade = _light(rng, depth, solid)
    shade *= 1 - rng.uniform(0, 0.25) * creases
    for cells, strength in ((5, 0.1), (20, 0.04), (100, 0.04)):
        shade *= 1 + rng.uniform(0, strength) * noise(rng, cells, SIDE)
    shade = (shade / np.median(shade[solid > 0])).clip(0.03, 1.7)
    redness = rng.uniform(0, 0.25)  # shadows on skin are redder than its highlights
    flush = 1 + rng.uniform(0, 0.035) * noise(rng, 9, SIDE)
    colour = np.dstack([shade ** (1 - redness) * flush, shade, shade ** (1 + redness / 2)])
    if view[2, 2] > 0.3:
        polish = rng.uniform(0.1, 1.6, 3) if rng.random() < 0.15 else rng.uniform(0.9, 1.25) * np.array([1, 1, 1.08])
        colour *= 1 + nails[..., None] * (polish - 1).astype(np.float32)
    return (np.dstack([(colour * SKIN).clip(0, 255), np.full_like(alpha, 255)]) * alpha[..., None]).astype(np.uint8)


def _add_bone(
    rng: np.random.Generator, bone: Bone, ends: np.ndarray, depth: np.ndarray, creases: np.ndarray, nails: np.ndarray
) -> None:
    low = ends[:, :2].min(0) - max(bone.radii)
    high = ends[:, :2].max(0) + max(bone.radii) + 1
    (left, top), (right, bottom) = (corner.clip(0, SIDE).astype(int) for corner in (low, high))
    x0, y0, z0 = ends[0].tolist()
    dx, dy, dz = (ends[1] - ends[0]).tolist()
    x = np.arange(left, right, dtype=np.float32) - x0
    y = np.arange(top, bottom, dtype=np.float32)[:, None] - y0
    length = max((dx**2 + dy**2) ** 0.5, 1e-3)
    along = (x * dx + y * dy) / length
    across = (x * dy - y * dx) / length
    share = (along / length).clip(0, 1)
    radius = bone.radii[0] + share * (bone.radii[1] - bone.radii[0])
    inside = radius**2 - (x - share * dx) ** 2 - (y - share * dy) ** 2
    surface = np.where(inside > 0, z0 + share * dz + np.sqrt(np.abs(inside)), FAR)
    box = np.s_[top:bottom, left:right]
    shown = surface > depth[box]
    fillet = (1 - np.abs(surface - depth[box]) / bone.blend).clip(0) ** 2 * bone.blend / 4
    depth[box] = np.maximum(depth[box], surface) + fillet * (inside > 0)
    ripples = np.cos(rng.uniform(1.5, 2.6) * (along + rng.normal(0, 0.04) * across**2)) * 0.5 + 0.5
    creases[box] = np.where(shown, bone.creased * ripples * np.exp(-((along / 4) ** 2)), creases[box])
    nail = ((along - length + 1) / 4.8) ** 4 + (across / (0.72 * bone.radii[1])) ** 4
    nails[box] = np.where(shown, bone.tip * (2 - 2 * nail).clip(0, 1), nails[box])
    creases[box] += shown * bone.tip * (1 - 1.5 * np.abs(nail - 1.1)).clip(0)


def _light(rng: np.random.Generator, depth: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """Directional and ambient light, with ambient occlusion between the fingers."""
    rim = cv2.dilate(depth, np.ones((3, 3))) - rng.uniform(0.5, 3)
    surface = cv2.GaussianBlur(np.where(solid, depth, rim), (3, 3), 0.7)
    slope_x, slope_y = (cv2.Sobel(surface, -1, dx, 1 - dx, scale=1 / 8).clip(-4, 4) for dx in (1, 0))
    lamp_x, lamp_y = rng.normal(0, 0.55, 2).tolist()
    facing = (1 - lamp_x * slope_x - lamp_y * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    facing = (facing / (1 + lamp_x**2 + lamp_y**2) ** 0.5).clip(0)
    around = cv2.blur(depth * solid, (9, 9)) / (cv2.blur(solid.astype(np.float32), (9, 9)) + 1e-4)
    recess = (around - surface).clip(0, 4)
    ambient = rng.uniform(0.2, 0.8)
    gloss = rng.uniform(0, 0.25)
    shade = (ambient + (1 - ambient) * facing + gloss * facing**16) * np.exp(-rng.uniform(0.05, 0.4) * recess)
    shade **= rng.uniform(0.3, 1.1)
    if rng.random() < 0.25:  # side light: one edge of each finger is bright, and the other matches the face
        angle = rng.uniform(0, 2 * np.pi)
        edge = slope_x * float(np.cos(angle)) + slope_y * float(np.sin(angle))
        shade = shade**0.6 * (1 + rng.uniform(0.3, 0.9) * (2 * edge - 0.6).clip(0, 1))
    return shade
