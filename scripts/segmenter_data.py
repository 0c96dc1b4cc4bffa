"""The segmenter's faces and cut-outs, from the test data. Real hair is found by GrabCut; real glasses go unlabelled."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from split import clip_people, london_people

from afs.faces.align import alignment, crop
from afs.faces.find import MeshFinder
from afs.faces.landmarks import AROUND_EYES
from afs.faces.mesh import fill, outline_mask, silhouette
from afs.media.reader import open_media
from afs.segment.drawn import premultiply
from afs.segment.examples import Example, to_bytes
from afs.segment.inputs import SIZE
from afs.segment.occlude import HAND_LENGTH, Occluders, as_skin, read_cutout

# Model-labelled from contact sheets: whose hair lies on the face and is cut well by GrabCut, and who wears glasses.
# fmt: off
FRINGES = {f"synth{number:03}" for number in (
    2, 28, 46, 48, 55, 58, 59, 62, 98, 100, 106, 110, 116, 120, 122, 123, 137, 146, 147, 149, 151, 153, 155, 158, 162,
    175, 176, 179, 181, 182, 184, 186, 188, 191, 193, 194, 197, 198, 199, 201, 202, 204, 205, 209, 211, 215, 216, 217,
    218, 219, 225, 226, 228, 246, 247, 248, 250, 251, 253, 254, 260, 261)} | {"london003", "london143"}
FRINGES_IN_CLIPS = {"grid01", "pose01", "sign03"}
# fmt: on
GLASSES = {f"synth{number:03}" for number in (17, 24, 25, 32, 63, 74, 150)} | {"grid04", "grid11"}
UNUSABLE = {"synth128", "synth252"}  # a covered mouth, and hair that GrabCut misses
HANDS_NEAR_FACE = {"book", "learn", "help", "brother"}  # clips
ROWS = np.arange(SIZE)[:, None] / SIZE


def hull(points: np.ndarray, chosen: list[int]) -> np.ndarray:
    return fill(silhouette(points[chosen]), SIZE) > 0.5


def dilate(mask: np.ndarray, pixels: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * pixels + 1,) * 2)
    return cv2.dilate(mask.astype(np.uint8), disc) > 0


def not_skin(image: np.ndarray, points: np.ndarray, outline: np.ndarray, core: np.ndarray) -> np.ndarray:
    """GrabCut's background above the mouth. Brows, eyes and beard are painted out, or it would take hair for face."""
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB)
    lower = points[2, 1] < ROWS
    cheeks = lab[hull(points, [119, 348, 425, 205])]
    parts = hull(points, [70, 105, 334, 300, 261, 31]) | core & lower
    lab[parts] = np.random.default_rng(0).choice(cheeks, parts.sum())
    lab[parts] = cv2.blur(lab, (3, 3))[parts]
    kinds = [core, outline, dilate(outline, 12) | lower]
    seeds = np.select(kinds, [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD], cv2.GC_BGD).astype(np.uint8)
    mouth = int(points[17, 1] * SIZE)
    cv2.setRNGSeed(0)
    cv2.grabCut(lab[:mouth], seeds[:mouth], None, None, None, 3, cv2.GC_INIT_WITH_MASK)
    return seeds % 2 == 0


def example(image: np.ndarray, points: np.ndarray, name: str) -> tuple[Example, np.ndarray]:
    """A face with no hand on it, and the mask of everything that is not its skin."""
    outline = outline_mask(points, SIZE)
    inside = outline > 0.5
    core = hull(points, [105, 334, 263, 346, 411, 365, 152, 136, 187, 117, 33])
    around = not_skin(image, points, inside, core)
    hair = around & inside
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    uncertain = dilate(inside, 3) & (outline < 0.99)  # the landmarks locate the face's edge only to within this band
    if name in FRINGES | FRINGES_IN_CLIPS:
        outline = outline * ~hair
        uncertain = uncertain & ~dilate(hair, 3) | dilate(hair, 1) & ~hair | dilate(hair, 6) & core
    else:
        uncertain |= dilate(hair & (grey < 0.6 * np.median(grey[core])), 1)
    if name in GLASSES:
        uncertain |= dilate(hull(points, AROUND_EYES), 2)
    return Example(image, points, to_bytes(outline), to_bytes(~uncertain), name), around


def people(data: Path, reserved: bool) -> dict[str, list[Path]]:
    invented = {} if reserved else {path.stem: [path] for path in sorted((data / "photos/sfhq").glob("*.jpg"))}
    everyone = invented | london_people(data, reserved) | clip_people(data, reserved)
    return {name: paths for name, paths in everyone.items() if name not in UNUSABLE}


def faces(data: Path, reserved: bool = False) -> Iterator[tuple[Example, np.ndarray]]:
    finder = MeshFinder()
    for name, paths in people(data, reserved).items():
        for path in [path for path in paths if path.stem not in HANDS_NEAR_FACE][-2:]:
            for frame in open_media(path).frames(step=25 if reserved else 2 if name.startswith("pose") else 6):
                for points in finder.find(frame, small=name.startswith(("sign", "pose")))[:1]:
                    to_crop = alignment(points)
                    yield example(crop(frame, to_crop, SIZE), to_crop(points), name)


def real_hair(face: Example, around: np.ndarray) -> np.ndarray:
    """A head's hair with a hole for the face, fading out beside the cheeks."""
    alpha = cv2.GaussianBlur(to_bytes(~dilate(~around, 1)), (5, 5), 1.0) * ((0.62 - ROWS) * 12).clip(0, 1)
    return premultiply(np.dstack([face.crop, alpha.astype(np.uint8)]))


def signing_hands(data: Path) -> Iterator[np.ndarray]:
    """The hands of sign03, keyed where they pass in front of her orange top."""
    for path in clip_people(data)["sign03"]:
        for frame in open_media(path).frames(step=3):
            rgb = frame.rgb()
            red, green, blue = cv2.split(cv2.blur(rgb, (3, 3)).astype(np.float32))
            top = (red > 1.2 * green) & (blue < 0.3 * red) & (red > 90)
            skin = (red > 1.13 * green) & (blue > 0.55 * red) & (blue < 0.95 * red) & (red > 55)
            count, parts, boxes, _ = cv2.connectedComponentsWithStats(dilate(~dilate(~skin, 2), 2).astype(np.uint8))
            for number in range(1, count):
                x, y, width, height, area = boxes[number]
                if area > 900 and top[dilate(parts == number, 6) & (parts != number)].mean() > 0.35:
                    alpha = cv2.blur(to_bytes(~dilate(~dilate(parts == number, 3), 4)), (2, 2))
                    cutout = premultiply(np.dstack([rgb, alpha])[y : y + height, x : x + width])
                    yield cv2.resize(np.pad(cutout, [(2, 2), (2, 2), (0, 0)]), None, fx=1.9, fy=1.9)


def cutouts(data: Path, reserved: bool = False) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Hands and objects."""
    folder = data / "occluders"
    chosen = [p for p in sorted(folder.glob("*/*.png")) if p.name.startswith(("hand1", "tools_")) == reserved]
    hands = [read_cutout(path, HAND_LENGTH) for path in chosen if path.parent.name == "hands"]
    return hands, [read_cutout(path) for path in chosen if path.parent.name == "objects"]


def training_set(data: Path) -> tuple[list[Example], Occluders]:
    found = list(faces(data))
    hands, objects = cutouts(data)
    signed = list(signing_hands(data))
    occluders = Occluders.draw(2400)
    occluders.real_hands = [as_skin(hand) for hand in hands * (len(signed) // 2 + 1) + signed]
    occluders.things += objects * 40
    occluders.hair += [real_hair(*pair) for pair in found if pair[0].group in FRINGES] * 12
    return [face for face, _ in found], occluders
