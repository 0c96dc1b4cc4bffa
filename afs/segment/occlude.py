"""Synthetic occlusion: composites occluders over a face, with matching lighting, shadows and blur."""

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
from afs.segment.expressions import apply_gain
from afs.segment.glasses import draw_glasses
from afs.segment.hands import SKIN, draw_hand, noise
from afs.segment.inputs import SIZE

UPPER_LIP = 164  # a landmark
FEATURES = (0, 17, 61, 291, 2, 98, 327, 129, 358, 105, 334)  # landmarks on the lips, the nostrils and the brows
HAND_LENGTH = 135  # the longer side of a cut-out, in a crop's pixels
OBJECT_LENGTH = 90


@dataclass
class Occluders:
    """Premultiplied RGBA pictures at a crop's scale. They are drawn once and reused, because drawing is slow."""

    hands: list[np.ndarray] = field(default_factory=list)  # as ratios to skin, fingers up
    real_hands: list[np.ndarray] = field(default_factory=list)  # as ratios to skin, at any rotation
    hair: list[np.ndarray] = field(default_factory=list)  # in place on an aligned head
    things: list[np.ndarray] = field(default_factory=list)
    rods: list[np.ndarray] = field(default_factory=list)  # the thin ones among those

    @classmethod
    def draw(cls, count: int, seed: int = 0) -> "Occluders":
        """`count` hands, and hair and objects in proportion."""
        rng = np.random.default_rng(seed)
        few = range(max(1, count // 3))
        rods = [drawn.draw_rod(rng) for _ in range(count)]
        things = [draw(rng) for _ in few for draw in (drawn.draw_microphone, drawn.draw_shape)] + rods
        return cls([draw_hand(rng) for _ in range(count)], [], [drawn.draw_hair(rng) for _ in few], things, rods)


def read_cutout(path: Path, length: int = OBJECT_LENGTH) -> np.ndarray:
    """Read a picture with a transparent background as premultiplied RGBA, with a longer side of `length` pixels."""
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
    """Convert a hand's colours to ratios to its own skin, so that it can be recoloured for any face."""
    return tinted(cutout, SKIN / np.median(cutout[cutout[..., 3] > 127][:, :3], axis=0).clip(1))


def tinted(layer: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return cv2.transform(layer, np.diag([*gain, 1]))


def pick(rng: np.random.Generator, items: Sequence[np.ndarray]) -> np.ndarray:
    return items[int(rng.integers(len(items)))]


class Scene:
    """A face being occluded: its `image`, and the occlusion mask `hidden` (0 to 255)."""

    def __init__(self, face: Example, rng: np.random.Generator) -> None:
        self.face = face
        self.rng = rng
        self.image = face.crop
        self.hidden: np.ndarray = np.zeros((SIZE, SIZE), np.uint8)

    def cover(self, layer: np.ndarray, shadow: float = 0.55) -> None:
        """Composite a premultiplied layer over the image. Its shadow does not count as occlusion."""
        rng = self.rng
        alpha = cv2.extractChannel(layer, 3)
        transmitted = 255 - alpha
        if rng.random() < 0.75:
            distance = rng.choice([1.5, 3.0, 6.0])
            offset = np.c_[np.eye(2), rng.normal((0, 0.4), 0.7) * distance]
            cast = cv2.stackBlur(cv2.warpAffine(alpha, offset, (SIZE, SIZE)), (int(distance) * 2 + 5,) * 2)
            light = 255 - cv2.convertScaleAbs(cast, alpha=rng.uniform(0, shadow))
            transmitted = cv2.multiply(transmitted, light, scale=1 / 255)
        behind = cv2.multiply(self.image, cv2.cvtColor(transmitted, cv2.COLOR_GRAY2RGB), scale=1 / 255)
        self.image = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))
        self.hidden = cv2.max(self.hidden, alpha)

    def place(
        self, sprite: np.ndarray, angle: float, scale: float, reach: float = 1.0, on: int | None = None
    ) -> np.ndarray:
        """Rotate and scale `sprite` into a layer, with one of its opaque pixels near a landmark.

        That pixel is in the top `reach` of the sprite's height. The landmark is `on`, or else a random one.
        """
        rng = self.rng
        height, width = sprite.shape[:2]
        x = rng.integers(width, size=64)
        y = rng.integers(max(1, int(height * reach)), size=64)
        chosen = np.argmax(sprite[y, x, 3] > 127)
        anchor = np.array([x[chosen], y[chosen]], float)
        stretch = np.array([rng.choice([-1, 1]), rng.uniform(0.88, 1.12)])
        linear = cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2] * stretch
        offset = rng.normal((0, 4), 9) if on is None else rng.normal(0, 4, 2)
        spot = self.face.points[rng.integers(468) if on is None else on, :2] * SIZE + offset
        matrix = np.c_[linear, spot - linear @ anchor]
        layer = cv2.warpAffine(sprite, matrix, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
        if rng.random() < 0.2:  # motion blur or defocus
            layer = cv2.blur(layer, rng.integers(1, rng.choice([4, 11]), 2).tolist())
        return layer

    def skin_coloured(self, layer: np.ndarray) -> np.ndarray:
        """Tint a layer with the face's colour, varied: a hand may be lit differently, or be someone else's."""
        rng = self.rng
        spread = 0.11 if rng.random() < 0.85 else 0.4
        return tinted(layer, self.face.skin / SKIN * rng.lognormal(rng.normal(0.02, spread), 0.025, 3))

    def drawn_hand(self, occluders: Occluders) -> None:
        angle = self.rng.normal(0, 50) if self.rng.random() < 0.65 else self.rng.uniform(-180, 180)
        self.cover(
            self.skin_coloured(self.place(pick(self.rng, occluders.hands), angle, self.rng.uniform(0.75, 1.35), 0.5))
        )

    def finger_on_lips(self, occluders: Occluders) -> None:
        """A hard case: a finger along the mouth resembles a lip."""
        rng = self.rng
        hands = (pick(rng, occluders.hands) for _ in range(3))
        from_tips = (hand[max(0, hand[..., 3].any(1).argmax() - 2) :] for hand in hands)
        hand = min(from_tips, key=lambda hand: hand[:30, :, 3].sum())  # a finger that stands alone
        layer = self.place(hand, rng.choice([-1, 1]) * rng.normal(85, 15), rng.uniform(0.6, 1.1), 0.15, on=UPPER_LIP)
        x, y = (self.face.points[UPPER_LIP, :2] * SIZE).clip(0, SIZE - 1).tolist()
        rows, columns = np.indices((SIZE, SIZE), np.float32)
        if (on_lip := layer[:, int(x), 3] > 127).any():  # the uppermost finger takes the lip's place
            rows += float(on_lip.argmax() - y - rng.normal(0, 3))
        if rng.random() < 0.6:  # the hand comes from below, and the fingers arch over the mouth
            aside = np.abs(columns - x - rng.normal(0, 5))
            rows -= rng.uniform(0.4, 1.6) * (aside - rng.uniform(0, 14)).clip(0) ** 2 / (aside + 6)
        layer = cv2.remap(layer, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if rng.random() < 0.5:  # the dark gap under the finger passes for the open mouth
            below = cv2.blur(np.roll(layer[..., 3], rng.integers(2, 7), 0), (3, 3))
            mouth = np.exp(-(((np.arange(SIZE, dtype=np.float32) - x) / rng.uniform(8, 20)) ** 4))
            self.image = apply_gain(self.image, 1 - rng.uniform(0.6, 0.95) / 255 * mouth * below)
        self.cover(self.skin_coloured(layer), 0.85)

    def real_hand(self, occluders: Occluders) -> None:
        sprite = pick(self.rng, occluders.real_hands or occluders.hands)
        layer = self.place(sprite, self.rng.uniform(-180, 180), self.rng.uniform(0.5, 1.25))
        self.cover(self.skin_coloured(layer) if self.rng.random() < 0.75 else tinted(layer, self._light_skin()))

    def _light_skin(self) -> np.ndarray:
        return np.array([1.45, 1.1, 0.85]) * self.rng.lognormal(self.rng.normal(0, 0.15), 0.08, 3)

    def own_skin(self, occluders: Occluders) -> None:
        """A hard case: a hand textured with the face's own cheek or forehead, so that only its shape differs."""
        rng = self.rng
        shape = self.place(pick(rng, occluders.hands), rng.uniform(-180, 180), rng.uniform(0.8, 1.4), 0.5)
        centre = self.face.points[rng.choice([50, 280, 205, 425, 151]), :2] * SIZE
        patch = cv2.getRectSubPix(self.face.crop, (int(rng.integers(10, 22)),) * 2, centre.tolist())
        patch = cv2.cvtColor(cv2.resize(patch, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC), cv2.COLOR_RGB2RGBA)
        layer = cv2.multiply(shape, patch, scale=1 / SKIN)
        self.cover(cv2.insertChannel(cv2.extractChannel(shape, 3), layer, 3))

    def thing(self, occluders: Occluders) -> None:
        rng = self.rng
        layer = self.place(pick(rng, occluders.things), rng.uniform(-180, 180), rng.uniform(0.5, 1.2))
        if rng.random() < 0.35:
            layer = np.ascontiguousarray(layer[..., [*rng.permutation(3), 3]])
        self.cover(tinted(layer, (self.face.skin / 150) ** rng.uniform(0, 0.7) * rng.lognormal(0, 0.15)))

    def rod(self, occluders: Occluders) -> None:
        """A hard case: something thin that lies on a feature, and passes for a lip, a nostril or a brow."""
        rng = self.rng
        sprite = pick(rng, occluders.rods or occluders.things)
        layer = self.place(sprite, rng.uniform(-180, 180), rng.uniform(0.45, 1), on=int(rng.choice(FEATURES)))
        self.cover(tinted(layer, (self.face.skin / 150) ** rng.uniform(0, 0.7)), 0.3)

    def hair(self, occluders: Occluders) -> None:
        rng = self.rng
        linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 8), rng.uniform(0.8, 1.05))[:, :2]
        linear[:, 0] *= rng.choice([-1, 1])
        brow = self.face.points[[9, 127, 356], :2].mean(0) * SIZE + rng.normal((0, 4), (7, 6))
        matrix = np.c_[linear, brow - linear @ (64, 43)]
        layer = cv2.warpAffine(pick(rng, occluders.hair), matrix, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
        self.cover(tinted(layer, (self.face.skin / 160) ** 0.5 * rng.lognormal(rng.normal(0, 0.2), 0.05, 3)), 0.4)

    def glasses(self, occluders: Occluders) -> None:
        frames, lenses = draw_glasses(self.rng, self.face.points)
        glare = (self.rng.normal(0, 0.06) + self.rng.exponential(0.08) * noise(self.rng, 12, SIZE)) * lenses
        self.image = cv2.add(self.image, cv2.cvtColor(glare * 0.6, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)
        frames = tinted(frames, (self.face.skin / 160) ** self.rng.uniform(0, 0.7))
        opacity = min(1, self.rng.uniform(0.35, 1.5))  # clear plastic, or a wire far thinner than a pixel
        self.cover(cv2.convertScaleAbs(frames, alpha=opacity), 0.5)
        # A wire's label is widened to two pixels, the finest that the network can place.
        self.hidden = cv2.convertScaleAbs(cv2.GaussianBlur(self.hidden, (3, 3), 0.5), alpha=2.2 / opacity)


# From back to front, with the probability of each.
OCCLUSIONS: tuple[tuple[Callable[[Scene, Occluders], None], float], ...] = (
    (Scene.glasses, 0.26),
    (Scene.hair, 0.22),
    (Scene.own_skin, 0.04),
    (Scene.drawn_hand, 0.28),
    (Scene.finger_on_lips, 0.18),
    (Scene.real_hand, 0.16),
    (Scene.thing, 0.28),
    (Scene.rod, 0.22),
)


def occlude(scene: Scene, occluders: Occluders) -> None:
    """Add each kind of occluder to `scene` with its probability."""
    for add, probability in OCCLUSIONS:
        if scene.rng.random() < probability:
            add(scene, occluders)
