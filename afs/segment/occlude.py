"""Synthetic occlusion: things put in front of a face, in its own light, with their shadows and their blur."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from afs.annotate.labelme import UNREADABLE_IMAGE
from afs.errors import AfsError
from afs.segment import drawn
from afs.segment.examples import Example
from afs.segment.hands import SKIN, draw_hand, noise
from afs.segment.inputs import SIZE

UPPER_LIP = 164
HAND_LENGTH, THING_LENGTH = 135, 90  # of a cut-out, in a crop's pixels


@dataclass
class Occluders:
    """Premultiplied RGBA pictures at a crop's scale. They are made once, because placing one is far cheaper."""

    hands: list[np.ndarray] = field(default_factory=list)  # as ratios to skin, fingers up
    real_hands: list[np.ndarray] = field(default_factory=list)  # as ratios to skin, any way up
    hair: list[np.ndarray] = field(default_factory=list)  # in place on an aligned head
    things: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def draw(cls, count: int, seed: int = 0) -> "Occluders":
        """`count` hands, and hair and things in proportion."""
        rng, few = np.random.default_rng(seed), range(max(1, count // 3))
        kinds = (drawn.draw_microphone, drawn.draw_shape, drawn.draw_rod, drawn.draw_rod, drawn.draw_rod)
        things = [draw(rng) for _ in few for draw in kinds]
        return cls([draw_hand(rng) for _ in range(count)], [], [drawn.draw_hair(rng) for _ in few], things)


def read_cutout(path: Path, length: int = THING_LENGTH) -> np.ndarray:
    """A picture with a transparent background, scaled so that its longer side is `length`."""
    try:
        with Image.open(path) as image:
            rgba = image.convert("RGBA")
    except UNREADABLE_IMAGE as error:
        raise AfsError(f"{path}: not an image that can be read") from error
    alpha = np.asarray(rgba)[..., 3]
    if alpha.min() > 127 or alpha.max() < 128:
        raise AfsError(f"{path}: a cut-out needs a solid subject on a transparent background")
    pixels = drawn.premultiply(np.asarray(rgba.crop(rgba.getbbox())))
    size = np.maximum(1, np.array(pixels.shape[1::-1]) * length // max(pixels.shape[:2]))
    return np.pad(cv2.resize(pixels, size.tolist(), interpolation=cv2.INTER_AREA), [(2, 2), (2, 2), (0, 0)])


def as_skin(cutout: np.ndarray) -> np.ndarray:
    """A hand's colours as ratios to its own skin, so that it can take on anyone's."""
    return tinted(cutout, SKIN / np.median(cutout[cutout[..., 3] > 127][:, :3], axis=0).clip(1))


def tinted(layer: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return cv2.transform(layer, np.diag([*gain, 1]))


def pick(rng: np.random.Generator, items: Sequence[np.ndarray]) -> np.ndarray:
    return items[int(rng.integers(len(items)))]


class Scene:
    """A face that is being covered: its picture, and how much of each pixel is hidden (0 to 255)."""

    def __init__(self, face: Example, rng: np.random.Generator) -> None:
        self.face, self.rng = face, rng
        self.image = face.crop
        self.hidden: np.ndarray = np.zeros((SIZE, SIZE), np.uint8)

    def cover(self, layer: np.ndarray, shadow: float = 0.55) -> None:
        """Put a premultiplied layer in front. Its shadow falls on the face and stays face."""
        rng, alpha = self.rng, cv2.extractChannel(layer, 3)
        through = 255 - alpha
        if rng.random() < 0.75:
            distance = rng.choice([1.5, 3.0, 6.0])
            offset = np.c_[np.eye(2), rng.normal((0, 0.4), 0.7) * distance]
            cast = cv2.stackBlur(cv2.warpAffine(alpha, offset, (SIZE, SIZE)), (int(distance) * 2 + 5,) * 2)
            light = 255 - cv2.convertScaleAbs(cast, alpha=rng.uniform(0, shadow))
            through = cv2.multiply(through, light, scale=1 / 255)
        behind = cv2.multiply(self.image, cv2.cvtColor(through, cv2.COLOR_GRAY2RGB), scale=1 / 255)
        self.image = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))
        self.hidden = cv2.max(self.hidden, alpha)

    def place(
        self, sprite: np.ndarray, angle: float, scale: float, reach: float = 1.0, on: int | None = None
    ) -> np.ndarray:
        """A layer in which a solid point from the sprite's top `reach` lies near landmark `on`, or any."""
        rng, (height, width) = self.rng, sprite.shape[:2]
        x, y = rng.integers(width, size=64), rng.integers(max(1, int(height * reach)), size=64)
        chosen = np.argmax(sprite[y, x, 3] > 127)
        anchor = np.array([x[chosen], y[chosen]], float)
        linear = cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2] * (rng.choice([-1, 1]), rng.uniform(0.88, 1.12))
        spot = self.face.points[on or rng.integers(468), :2] * SIZE + rng.normal((0, 0 if on else 4), 4 if on else 9)
        matrix = np.c_[linear, spot - linear @ anchor]
        layer = cv2.warpAffine(sprite, matrix, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
        if rng.random() < 0.2:  # it is moving, or out of focus
            layer = cv2.blur(layer, rng.integers(1, rng.choice([4, 11]), 2).tolist())
        return layer

    def in_skin(self, layer: np.ndarray) -> np.ndarray:
        """Usually the face's own colour. A hand is often lighter, being nearer the lamp, and may be another's."""
        rng = self.rng
        spread = 0.11 if rng.random() < 0.85 else 0.4
        return tinted(layer, self.face.skin / SKIN * rng.lognormal(rng.normal(0.02, spread), 0.025, 3))

    def drawn_hand(self, bank: Occluders) -> None:
        angle = self.rng.normal(0, 50) if self.rng.random() < 0.65 else self.rng.uniform(-180, 180)
        self.cover(self.in_skin(self.place(pick(self.rng, bank.hands), angle, self.rng.uniform(0.75, 1.35), 0.5)))

    def finger_on_lips(self, bank: Occluders) -> None:
        """Lying along the mouth, a finger is easily taken for a lip."""
        angle = self.rng.choice([-1, 1]) * self.rng.normal(85, 15)
        self.cover(
            self.in_skin(self.place(pick(self.rng, bank.hands), angle, self.rng.uniform(0.75, 1.1), 0.3, on=UPPER_LIP))
        )

    def real_hand(self, bank: Occluders) -> None:
        sprite = pick(self.rng, bank.real_hands or bank.hands)
        layer = self.place(sprite, self.rng.uniform(-180, 180), self.rng.uniform(0.5, 1.25))
        self.cover(self.in_skin(layer) if self.rng.random() < 0.75 else tinted(layer, self._light_skin()))

    def _light_skin(self) -> np.ndarray:
        return np.array([1.45, 1.1, 0.85]) * self.rng.lognormal(self.rng.normal(0, 0.15), 0.08, 3)

    def own_skin(self, bank: Occluders) -> None:
        """A hand's shape cut from the face's own cheek or forehead, enlarged: no colour or grain tells it apart."""
        rng = self.rng
        shape = self.place(pick(rng, bank.hands), rng.uniform(-180, 180), rng.uniform(0.8, 1.4), 0.5)
        centre = self.face.points[rng.choice([50, 280, 205, 425, 151]), :2] * SIZE
        patch = cv2.getRectSubPix(self.face.crop, (int(rng.integers(10, 22)),) * 2, centre.tolist())
        patch = cv2.cvtColor(cv2.resize(patch, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC), cv2.COLOR_RGB2RGBA)
        layer = cv2.multiply(shape, patch, scale=1 / SKIN)
        self.cover(cv2.insertChannel(cv2.extractChannel(shape, 3), layer, 3))

    def thing(self, bank: Occluders) -> None:
        rng = self.rng
        layer = self.place(pick(rng, bank.things), rng.uniform(-180, 180), rng.uniform(0.5, 1.2))
        if rng.random() < 0.35:
            layer = np.ascontiguousarray(layer[..., [*rng.permutation(3), 3]])
        self.cover(tinted(layer, (self.face.skin / 150) ** rng.uniform(0, 0.7) * rng.lognormal(0, 0.15)))

    def hair(self, bank: Occluders) -> None:
        rng = self.rng
        linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 8), rng.uniform(0.8, 1.05))[:, :2]
        linear[:, 0] *= rng.choice([-1, 1])
        brow = self.face.points[[9, 127, 356], :2].mean(0) * SIZE + rng.normal((0, 2), (7, 5))
        matrix = np.c_[linear, brow - linear @ (64, 43)]
        layer = cv2.warpAffine(pick(rng, bank.hair), matrix, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
        self.cover(tinted(layer, (self.face.skin / 160) ** 0.5 * rng.lognormal(rng.normal(0, 0.2), 0.05, 3)), 0.4)

    def glasses(self, bank: Occluders) -> None:
        frames, lenses = drawn.draw_glasses(self.rng, self.face.points)
        glare = (self.rng.normal(0, 0.06) + self.rng.uniform(0, 0.12) * noise(self.rng, 12, SIZE)) * lenses
        self.image = cv2.add(self.image, cv2.cvtColor(glare * 0.6, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)
        self.cover(frames, 0.3)
        self.hidden = cv2.add(self.hidden, self.hidden)  # a wire thinner than a pixel still counts


# From back to front, with the chance of each.
RECIPE: tuple[tuple[Callable[[Scene, Occluders], None], float], ...] = (
    (Scene.glasses, 0.13),
    (Scene.hair, 0.18),
    (Scene.own_skin, 0.04),
    (Scene.drawn_hand, 0.32),
    (Scene.finger_on_lips, 0.08),
    (Scene.real_hand, 0.13),
    (Scene.thing, 0.38),
)


def occlude(scene: Scene, bank: Occluders) -> None:
    for add, chance in RECIPE:
        if scene.rng.random() < chance:
            add(scene, bank)
