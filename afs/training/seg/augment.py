"""From a clean example to a training sample: what changes on a face without hiding it, and what cameras do."""

import cv2
import numpy as np

from afs.training.seg.drawn import stroke
from afs.training.seg.examples import Example
from afs.training.seg.hands import noise
from afs.training.seg.inputs import SIZE
from afs.training.seg.occlude import Occluders, Scene, occlude

GRID = np.dstack(np.meshgrid(*[np.arange(SIZE, dtype=np.float32)] * 2))
# Where skin folds: between the brows, across the forehead, beside the nose and mouth, and around the eyes.
FOLDS = (
    *([108, 107, 55], [337, 336, 285], [151, 9, 8], [104, 151, 333], [105, 9, 334], [129, 206, 216, 212]),
    *([358, 426, 436, 432], [117, 119, 128], [346, 348, 357], [205, 207, 214], [425, 427, 434], [194, 200, 418]),
)
LUMA = np.array([0.299, 0.587, 0.114])


def sample(face: Example, bank: Occluders, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A picture, its landmark cues, and its truth and known masks as two channels. All are uint8."""
    scene = Scene(face, rng)
    if rng.random() < 0.3:
        scene.image = wrinkle(face, rng)
    if rng.random() < 0.35:
        scene.image = relight(scene.image, rng)
    occlude(scene, bank)
    hidden = cv2.add(scene.hidden, scene.hidden)  # what is half covered counts as covered
    masks = cv2.merge([cv2.subtract(face.truth, hidden), cv2.max(face.known, hidden)])

    bent = _bend(rng)
    image, masks = (
        cv2.remap(a, bent, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for a in (scene.image, masks)
    )  # type: ignore[call-overload]
    drift = rng.uniform(0, 0.6 + 12 * cv2.mean(hidden, face.truth)[0] / 255)  # landmarks wander under a hand
    cues = cv2.remap(face.cues, bent + _field(rng, 3, min(drift, 3.5)), None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
    if rng.random() < 0.12:  # the frame ends here, and the crop repeats its last row
        row = rng.integers(92, 122)
        image[row:], masks[row:, :, 1] = image[row], 0
    return film(image, rng), cues, masks


def _field(rng: np.random.Generator, cells: int, spread: float) -> np.ndarray:
    return cv2.resize(rng.standard_normal((cells, cells, 2), np.float32) * spread, (SIZE, SIZE))


def _bend(rng: np.random.Generator) -> np.ndarray:
    """Where each pixel is read from: a mirror, a small turn and stretch, and a gentle change of shape."""
    linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 4), 1)[:, :2] * rng.lognormal(0, 0.045, 2)
    linear[:, 0] *= rng.choice([-1, 1])
    centre = np.full(2, (SIZE - 1) / 2)
    matrix = np.c_[linear, centre + rng.normal(0, 2.5, 2) - linear @ centre]
    return cv2.transform(GRID, matrix) + _field(rng, 6, rng.uniform(0, 2.2))


def _times(image: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return cv2.multiply(image, cv2.cvtColor(gain, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)


def wrinkle(face: Example, rng: np.random.Generator) -> np.ndarray:
    """The folds of a frown or a grin. Posed photos lack them, and they look like the gaps between fingers."""
    lines = np.zeros((SIZE, SIZE), np.uint8)
    for number in rng.integers(len(FOLDS), size=rng.integers(2, 10)):
        path = face.points[FOLDS[number], :2] * SIZE + rng.normal(0, 1.5, 2)
        stroke(lines, path + rng.normal(0, 0.7, path.shape), rng.uniform(80, 255, 3), int(rng.integers(1, 3)))
    fold = cv2.GaussianBlur(lines.astype(np.float32) / 255, (7, 7), rng.uniform(0.7, 1.6))
    return _times(face.crop, 1 + rng.uniform(0.15, 0.5) * (0.4 * np.roll(fold, rng.integers(-2, 3, 2), (0, 1)) - fold))


def relight(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A patch of shade or of sun, with a soft edge."""
    patch = np.tanh(noise(rng, int(rng.integers(2, 5)), SIZE) * rng.uniform(0.5, 4))
    return _times(image, 1 + rng.uniform(0.05, 0.3) * patch)


def film(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Uneven light, tone curve, saturation and cast; then softness or sharpening, grain and compression."""
    image = _times(image, np.exp(noise(rng, 2, SIZE) * rng.uniform(0, 0.22)))
    levels, haze = np.linspace(0, 1, 256), rng.exponential(0.04)
    curve = haze + (1 - haze) * levels ** rng.lognormal(0, 0.25) * rng.lognormal(-0.05, 0.2)
    saturation = 0.0 if rng.random() < 0.08 else rng.uniform(0.3, 1.35)
    mix = rng.lognormal(0, rng.choice([0.03, 0.08, 0.2]), (3, 1)) * (saturation * np.eye(3) + (1 - saturation) * LUMA)
    image = cv2.transform(cv2.LUT(image, (curve * 255).clip(0, 255).astype(np.uint8)), mix)
    if rng.random() < 0.2:
        amount = rng.uniform(0.2, 1.0)
        image = cv2.addWeighted(image, 1 + amount, cv2.blur(image, (5, 5)), -amount, 0)
    side = SIZE if rng.random() < 0.55 else int(rng.uniform(44, 110))
    image = cv2.resize(cv2.blur(image, (3, 3)) if side < 70 else image, (side, side))
    if rng.random() < 0.4:
        grain = rng.standard_normal((side, side), np.float32) * rng.uniform(1, 5)
        image = cv2.add(image, cv2.cvtColor(grain, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)
    if rng.random() < 0.6:
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(35, 95))])[1]
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return cv2.resize(image, (SIZE, SIZE))
