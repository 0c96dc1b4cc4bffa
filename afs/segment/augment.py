"""From a clean example to a training sample: another expression and light, occluders, and a camera's faults."""

import cv2
import numpy as np

from afs.segment.examples import Example
from afs.segment.expressions import make_up, open_mouth, relight, shut_eyes, times, wrinkle
from afs.segment.hands import noise
from afs.segment.inputs import SIZE
from afs.segment.occlude import Occluders, Scene, occlude

GRID = np.dstack(np.meshgrid(*[np.arange(SIZE, dtype=np.float32)] * 2))
LUMA = np.array([0.299, 0.587, 0.114])


def sample(face: Example, bank: Occluders, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A picture, its landmark cues, and its truth and known masks as two channels. All are uint8."""
    for change, chance in ((shut_eyes, 0.1), (open_mouth, 0.07)):
        face = change(face, rng) if rng.random() < chance else face
    scene = Scene(face, rng)
    for paint, chance in ((wrinkle, 0.3), (make_up, 0.15), (relight, 0.3)):
        scene.image = paint(scene.image, face.points, rng) if rng.random() < chance else scene.image
    occlude(scene, bank)
    hidden = cv2.convertScaleAbs(scene.hidden, alpha=1.25)  # a blurred edge counts as covered
    masks = cv2.merge([cv2.subtract(face.truth, hidden), cv2.max(face.known, hidden)])

    bent = _bend(rng)
    image, masks = (
        cv2.remap(a, bent, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for a in (scene.image, masks)
    )
    drift = rng.uniform(0, 0.6 + 12 * cv2.mean(hidden, face.truth)[0] / 255)  # landmarks wander under a hand
    cues = cv2.remap(face.cues, bent + _field(rng, 3, min(drift, 3.5)), None, cv2.INTER_LINEAR)
    if hidden[tuple((face.points[13, 1::-1] * SIZE).clip(0, SIZE - 1).astype(int))] and rng.random() < 0.5:
        cues[SIZE // 2 :, :, 1] = np.roll(cues[SIZE // 2 :, :, 1], rng.integers(-7, 5, 2), (0, 1))  # a guessed mouth
    if rng.random() < 0.08:  # the network must not lean on the inner landmarks alone
        cues[..., 1:] = 0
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


def film(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Uneven light, tone curve, saturation and cast; then softness or sharpening, grain and compression."""
    image = times(image, np.exp(noise(rng, 2, SIZE) * rng.uniform(0, 0.22)))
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
