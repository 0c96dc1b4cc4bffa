"""Swapping with the guide: `warp` is the guide alone, and `amazingfs` has the generator refine it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor

from afs.faces.align import resize
from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.faceset import MASK_SIZE
from afs.faces.mesh import atlas, enlarge, regions, sample, warp_maps, with_ring
from afs.faces.shape import attitude, shut, wanted_shape
from afs.methods.painter import Painter
from afs.tensors import to_images, to_tensor
from afs.warp.appearance import Appearance
from afs.warp.guide import guide_input
from afs.warp.texture import grade, inner_face, teeth_brightness

OPEN = 0.4  # the jaw's part of an attitude, beyond which teeth show
LARGE = 300  # pixels across a crop in the frame, beyond which a face is worth drawing at 384


@dataclass(frozen=True)
class Layout:
    """A shot's face, in the shape that the result should have."""

    shot: AlignedFace
    texture: np.ndarray  # the source's
    usual: np.ndarray  # the target's
    uv: np.ndarray  # where each pixel lies in a texture
    origin: np.ndarray  # and where in the shot's crop
    own: np.ndarray  # the target's own face, moved so


def teeth_gain(source: Appearance, target: Appearance) -> float:
    """What to multiply the target's lent teeth by, to be as bright as the source's. 1 if either never shows any."""
    shown = [person.textures[person.attitudes[:, 3] > OPEN] for person in (source, target)]
    if not all(map(len, shown)):
        return 1.0
    return float(np.clip(teeth_brightness(shown[0]) / teeth_brightness(shown[1]), 0.7, 1.15))


class Guided:
    def __init__(self, source: Appearance, target: Appearance, painter: Painter | None = None, size: int = 128) -> None:
        self.source = replace(source, textures=grade(source.textures, target.textures))
        self.target, self.painter, self.size = target, painter, size
        self.teeth = teeth_gain(source, target)

    def __call__(self, shots: Sequence[AlignedFace]) -> list[DrawnFace]:
        layouts = [self.lay_out(shot) for shot in shots]
        inputs = self.inputs(layouts)
        faces = to_images(self._refined(inputs, layouts))
        drawn = []
        for layout, face, (outline, eyes, lent) in zip(layouts, faces, inputs[:, 4:].numpy(), strict=True):
            face = self._add_detail(face, layout, np.maximum(eyes, lent) if self.painter else lent)
            drawn.append(DrawnFace(face, resize(outline, MASK_SIZE), enlarge(layout.origin, MASK_SIZE)))
        return drawn

    def lay_out(self, shot: AlignedFace) -> Layout:
        wanted = wanted_shape(shot.points, self.source.rest, self.target.rest)
        ringed = with_ring(shot.points)
        uv, origin = warp_maps(np.vstack([wanted, ringed[len(wanted) :]]), [atlas(), ringed], self.size)
        shown = attitude(shot.points)
        weights = self.source.weights(shown)
        # The cue must add the expression that the source's texture lacks, and no more.
        shown[2:] = weights @ self.source.attitudes[:, 2:]
        textures = self.source.texture(weights), self.target.texture(self.target.weights(shown))
        return Layout(shot, *textures, uv, origin, sample(shot.crop(self.size), origin, cv2.INTER_CUBIC))

    def inputs(self, layouts: Sequence[Layout]) -> Tensor:
        """What the generator sees. Its first three channels are the guide."""

        def warped(texture: np.ndarray, layout: Layout) -> np.ndarray:
            return sample(resize(texture, min(len(texture), 2 * self.size)), layout.uv)

        source = to_tensor(np.stack([warped(at.texture, at) for at in layouts]))
        usual = to_tensor(np.stack([warped(at.usual, at) for at in layouts]))
        target = to_tensor(np.stack([at.own for at in layouts]))
        parts = torch.from_numpy(np.stack([sample(regions(), at.uv) for at in layouts])).permute(0, 3, 1, 2)
        visible = torch.from_numpy(np.stack([sample(at.shot.visible, at.origin) for at in layouts]))[:, None]
        lids = torch.from_numpy(np.stack([shut(at.shot.small, at.shot.points, self.target.rest) for at in layouts]))
        target += (self.teeth - 1) * parts[:, 2:] * (target + 1)
        return guide_input(source, target, usual, parts.contiguous(), visible, lids)

    def _refined(self, inputs: Tensor, layouts: Sequence[Layout]) -> Tensor:
        """At the rim the generator learns the source's hair and wall, so there it may only move towards the frame."""
        guide = inputs[:, :3]
        if not self.painter:
            return guide
        painted, target = self.painter(inputs), to_tensor(np.stack([at.own for at in layouts]))
        rim = painted.clamp(torch.minimum(guide, target), torch.maximum(guide, target))
        inner = torch.from_numpy(np.stack([sample(inner_face(), at.uv) for at in layouts]))[:, None]
        return torch.lerp(rim, painted, inner)

    def _add_detail(self, face: np.ndarray, layout: Layout, targets: np.ndarray) -> np.ndarray:
        """The network works at one size. What is finer comes from the source, or within `targets` from the target."""
        shot, side = layout.shot, 1 / layout.shot.to_crop.scale
        size = min(len(layout.texture), max(2 * self.size, 384 * (side > LARGE)))
        if size <= self.size:
            return face
        share = resize(targets, size)
        own = sample(shot.crop(size), enlarge(layout.origin, size))
        fine = cv2.blendLinear(own, sample(layout.texture, resize(layout.uv, size)), share, 1 - share)
        fine = cv2.add(fine, (8, 8, 8, 0))
        soft = resize(resize(fine, self.size), size)
        return cv2.multiply(resize(face, size), cv2.divide(fine, soft, scale=128), scale=1 / 128)
