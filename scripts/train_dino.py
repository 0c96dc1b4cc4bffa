"""Fit the projection that turns DINOv2-small's patch tokens into identity vectors (`afs/faces/dino.py`).

    python scripts/train_dino.py ../shared/data

It is linear discriminant analysis: whiten what varies between pictures of one person, then what varies between people.
It sees the London Set's unreserved people and the synthetic portraits, and no clip.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import save_file
from scipy.linalg import cholesky, solve_triangular
from split import london_people

from afs.faces.align import alignment, crop
from afs.faces.dino import PROJECTION, Backbone
from afs.faces.find import MeshFinder
from afs.faces.landmarks import extent
from afs.media.reader import open_media

SIDE = 192
COPIES = 4  # of each photo; all but the first are degraded
PATCH_FEATURES = 96
FACE_FEATURES = 256
SHRINKAGE = 0.2  # of the within-person covariance, relative to its mean variance


def degraded(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same picture in other light, from another camera."""
    light = cv2.resize(rng.normal(0, 0.25, (3, 3)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    lit = 255 * (image / 255) ** rng.uniform(0.6, 1.4) * np.exp(light[..., None] + rng.normal(-0.05, 0.22, 3))
    side = rng.integers(70, SIDE)
    small = cv2.resize(lit.clip(0, 255).astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    small += rng.uniform(-1, 1.2) * (small - cv2.GaussianBlur(small, (0, 0), rng.uniform(0.7, 2)))
    noisy = (small + rng.normal(0, rng.uniform(0, 6), (side, side, 1))).clip(0, 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 95))])[1]
    return cv2.resize(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), (SIDE, SIDE))


def examples(data: Path) -> Iterator[np.ndarray]:
    """Each person's tokens, (N, 21, 384)."""
    views = data / "photos" / "london_views"
    people = [photos + sorted(views.glob(f"{name}_*3quarter.jpg")) for name, photos in london_people(data).items()]
    people += [[photo] for photo in sorted((data / "photos" / "sfhq_t2i").glob("*.jpg"))]
    rng = np.random.default_rng(0)
    finder = MeshFinder()
    backbone = Backbone()
    for photos in people:
        crops = []
        points = []
        for frame in (next(open_media(photo).frames()) for photo in photos):
            for face in sorted(finder.find(frame, small=False), key=lambda face: extent(face)[1])[-1:]:
                to_crop = alignment(face)
                image = crop(frame, to_crop, SIDE)
                crops += [image, *(degraded(image, rng) for _ in range(COPIES - 1))]
                points += [to_crop(face) + rng.normal(0, 0.008 * (copy > 0), face.shape) for copy in range(COPIES)]
        if crops:
            yield backbone.patches(crops, points)


def fit(people: list[np.ndarray]) -> dict[str, np.ndarray]:
    """The mean token of each place, the projection of each token, and that of the whole face."""
    mean = np.concatenate(people).mean(0)
    tokens = (np.concatenate(people) - mean).reshape(-1, mean.shape[1])
    patch = np.linalg.eigh(tokens.T @ tokens)[1][:, -PATCH_FEATURES:]
    faces = [((person - mean) @ patch).reshape(len(person), -1) for person in people]
    centres = np.stack([person.mean(0) for person in faces])
    spread = np.concatenate([person - person.mean(0) for person in faces])
    within = spread.T @ spread / len(spread)
    root = cholesky(within + SHRINKAGE * within.diagonal().mean() * np.eye(len(within)), lower=True)
    _, scales, axes = np.linalg.svd(solve_triangular(root, centres.T, lower=True).T, full_matrices=False)
    face = solve_triangular(root.T, axes[:FACE_FEATURES].T) / scales[:FACE_FEATURES]
    return {"mean": mean, "patch": patch, "face": face / np.abs(face).max()}


if __name__ == "__main__":
    fitted = fit(list(examples(Path(sys.argv[1]))))
    save_file({name: np.ascontiguousarray(array, np.float16) for name, array in fitted.items()}, PROJECTION)
