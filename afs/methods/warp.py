"""`warp`: the source's textures, warped onto the target's landmarks and relit. It is ours, and needs no training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor

from afs.faces.align import resize
from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.faceset import MASK_SIZE, FaceSet
from afs.faces.mesh import atlas, enlarge, folds, regions, sample, warp_maps, with_ring
from afs.faces.shape import pose_expression, swapped_shape
from afs.methods.interface import Drawer, Method
from afs.model.folder import Model
from afs.tensors import to_images, to_maps, to_tensor
from afs.warp.appearance import Appearance
from afs.warp.eyes import EyeState, eye_state, with_gaze
from afs.warp.guide import guide_input
from afs.warp.priors import light_priors
from afs.warp.relight import blur
from afs.warp.texture import match_contrast, teeth_brightness

OPEN = 0.4  # jaw opening, the last value of `pose_expression`, above which teeth show
DETAIL_STEP = 128  # a face is drawn at about its size in the frame, rounded to a multiple of this


@dataclass(frozen=True)
class Layout:
    """How one face is warped to the shape that the result should have."""

    face: AlignedFace
    texture: np.ndarray  # the source's texture for this pose and expression
    usual: np.ndarray  # the target's texture for the same
    uv: np.ndarray  # (S, S, 2): each pixel's position in a texture
    source_uv: np.ndarray  # the same for the source's texture, whose irises are moved to the target's gaze
    shut: np.ndarray  # (2,): how far each eye is closed
    origin: np.ndarray  # (S, S, 2): each pixel's position in the target's crop
    target: np.ndarray  # (S, S, 3): the target's crop, warped to the new shape


def teeth_gain(source: Appearance, target: Appearance) -> float:
    """The gain that makes the target's teeth as bright as the source's. 1 if either never shows any."""
    shown = [person.textures[person.pose_expressions[:, 3] > OPEN] for person in (source, target)]
    if not all(map(len, shown)):
        return 1.0
    return float(np.clip(teeth_brightness(shown[0]) / teeth_brightness(shown[1]), 0.7, 1.15))


class WarpDrawer:
    """Draws the guide at `size` pixels, and adds finer detail from the source's textures."""

    mouth_margin = 0.004  # in crop units: widens the copied inner mouth, whose landmarks cut off the edges of the teeth

    def __init__(self, source: Appearance, target: Appearance, size: int = 128) -> None:
        self.source = replace(source, textures=match_contrast(source.textures, target.textures))
        self.source_gazes = source.gazes
        self.target = target
        self.size = size
        self.teeth = teeth_gain(source, target)

    def __call__(self, faces: Sequence[AlignedFace]) -> list[DrawnFace]:
        return self.draw([self.lay_out(face) for face in faces])

    def draw(self, layouts: Sequence[Layout]) -> list[DrawnFace]:
        """Warp, relight and sharpen each layout's texture."""
        inputs, from_target = self.inputs(layouts)
        images = self.render(inputs, layouts)
        outlines = inputs[:, 4].numpy()
        drawn = []
        for layout, image, mask, outline in zip(
            layouts, to_images(images), from_target[:, 0].numpy(), outlines, strict=True
        ):
            image = self._add_detail(image, layout, mask)
            drawn.append(DrawnFace(image, resize(outline, MASK_SIZE), enlarge(layout.origin, MASK_SIZE)))
        return drawn

    def shape(self, face: AlignedFace) -> np.ndarray:
        """The result's landmarks, (468, 3) in crop units."""
        return swapped_shape(face.points, self.source.rest, self.target.calm)

    def lay_out(self, face: AlignedFace, eyes: EyeState | None = None) -> Layout:
        """Choose the result's shape, and the textures to fill it with. `eyes` are measured unless given."""
        wanted = self.shape(face)
        ringed = with_ring(face.points)
        uv, origin = warp_maps(np.vstack([wanted, ringed[len(wanted) :]]), [atlas(), ringed], self.size)
        shown = pose_expression(face.points)
        weights = self.source.weights(shown)
        # The cue must add the expression that the source's texture lacks, and no more.
        shown[2:] = weights @ self.source.pose_expressions[:, 2:]
        texture = self.source.texture(weights)
        usual = self.target.texture(self.target.weights(shown))
        shut, gaze = eyes or eye_state(face, self.target.calm)
        source_uv = with_gaze(uv, weights @ self.source_gazes, gaze)
        target = sample(face.crop(self.size), origin, cv2.INTER_CUBIC)
        return Layout(face, texture, usual, uv, source_uv, shut, origin, target)

    def inputs(self, layouts: Sequence[Layout]) -> tuple[Tensor, Tensor]:
        """The guide with its cue and masks, and the mask of the target's fine detail: see `guide_input`."""

        def warped(texture: np.ndarray, uv: np.ndarray) -> np.ndarray:
            return sample(resize(texture, min(len(texture), 2 * self.size)), uv)

        source = to_tensor(np.stack([warped(at.texture, at.source_uv) for at in layouts]))
        usual = to_tensor(np.stack([warped(at.usual, at.uv) for at in layouts]))
        target = to_tensor(np.stack([at.target for at in layouts]))
        parts = self.parts(layouts)
        visible = to_maps([sample(at.face.visible, at.origin) for at in layouts])
        shut = torch.from_numpy(np.stack([at.shut for at in layouts]))
        target += (self.teeth - 1) * parts[:, 2:] * (target + 1)
        return guide_input(source, target, usual, parts, visible, shut, self.priors(layouts))

    def parts(self, layouts: Sequence[Layout]) -> Tensor:
        """Masks (B, 3, size, size) of the face, the eyes, and the inner mouth, which is copied from the target."""
        parts = to_maps([sample(regions(), at.uv) for at in layouts])
        parts[:, 2:] = (2.5 * blur(parts[:, 2:], self.mouth_margin)).clamp(max=1)
        return parts

    def priors(self, layouts: Sequence[Layout]) -> Tensor:
        """What the relighting expects of these faces: see `light_priors`."""
        return light_priors(to_maps([at.uv for at in layouts]), (at.face.points for at in layouts))

    def render(self, inputs: Tensor, layouts: Sequence[Layout]) -> Tensor:
        """The faces, (B, 3, size, size)."""
        return inputs[:, :3]

    def _add_detail(self, image: np.ndarray, layout: Layout, from_target: np.ndarray) -> np.ndarray:
        """Enlarge `image`, with the high frequencies of the source's texture, or of the target's crop in the mask."""
        side = 1 / layout.face.to_crop.scale
        size = min(len(layout.texture), max(2 * self.size, DETAIL_STEP * round(side / DETAIL_STEP)))
        if size <= self.size:
            return image
        # Across a fold, the enlarged map would run through the hidden skin and draw a jagged line.
        share = resize(np.maximum(from_target, folds(layout.uv)), size)
        target = sample(layout.face.crop(size), layout.origin, size=size)
        fine = cv2.blendLinear(target, sample(layout.texture, layout.source_uv, size=size), share, 1 - share)
        fine = cv2.add(fine, (8, 8, 8, 0))
        soft = resize(resize(fine, self.size), size)
        return cv2.multiply(resize(image, size), cv2.divide(fine, soft, scale=128), scale=1 / 128)


def drawer(model: Model, network: None, target: FaceSet) -> Drawer:
    return WarpDrawer(Appearance.of(model.source), Appearance.of(target, 256))


METHOD = Method(drawer)
