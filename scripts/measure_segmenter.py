"""The figures of docs/segmenter.md:  OMP_NUM_THREADS=1 python scripts/measure_segmenter.py ../shared/data [WEIGHTS]"""

import importlib
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image
from portrait_labels import COVERED_IN_BENCHMARK
from segmenter_data import cutouts, faces, hull
from segmenter_wild import FEATURES, london_views, photographed
from split import BENCHMARK, clip_people

from afs.annotate.labels import Label, load_labels
from afs.downloads import fetch
from afs.faces.align import Similarity, alignment, crop, crop_image
from afs.faces.find import MeshFinder
from afs.faces.mesh import outline_mask
from afs.media.frame import Frame
from afs.media.reader import open_media
from afs.segment.adapt import adapt
from afs.segment.beard import KEEP, full_beard
from afs.segment.evaluate import score, summarise
from afs.segment.examples import Example, labelled_examples, to_bytes
from afs.segment.inputs import SIZE
from afs.segment.occlude import Occluders, Scene, as_skin
from afs.segment.segmenter import Segmenter

DEMO_LABELS = Path(__file__).parents[1] / "tests/segment/samples"
SWEPT = ("hands/hand1", "objects/tools_hammer", "objects/tools_toolbox", "objects/tools_wrench", "objects/tools_saw")


def tracked(path: Path) -> Iterator[tuple[int, Similarity, np.ndarray, np.ndarray]]:
    """Number, alignment, crop and points of each frame with a face."""
    finder = MeshFinder()
    points = None
    for number, frame in enumerate(open_media(path).frames()):
        points = None if points is None else finder.follow(frame, points)
        points = next(iter(finder.find(frame)), None) if points is None else points
        if points is not None:
            to_crop = alignment(points)
            yield number, to_crop, crop(frame, to_crop, SIZE), to_crop(points)


def held_out(data: Path) -> list[Example]:
    """Held-out people under held-out cut-outs, with the landmarks of their uncovered faces."""
    hands, tools = cutouts(data, reserved=True)
    rng = np.random.default_rng(0)
    covered = []
    occluders = Occluders(real_hands=[as_skin(hand) for hand in hands], things=tools)
    for face, _ in faces(data, reserved=True):
        known = cv2.max(face.known, to_bytes(face.cues[..., 0] < 255))  # the outline's edge counts too
        for name, add in [("hand", Scene.real_hand), ("tool", Scene.thing)] * 4:
            add(scene := Scene(face, rng), occluders)
            covered.append(Example(scene.image, face.points, cv2.subtract(face.truth, scene.hidden), known, name))
    return covered


def uncovered(data: Path) -> list[Example]:
    """Held-out faces in hard light or at an angle, labelled from the brows to the chin, where nothing covers them."""
    sets = {"portraits": sorted((data / "photos/portraits").glob("*.jpg")), "views": london_views(data, reserved=True)}
    return [
        Example(image, points, to_bytes(outline_mask(points, SIZE)), to_bytes(hull(points, FEATURES)), group)
        for group, paths in sets.items()
        for image, points, name in photographed(paths)
        if name not in COVERED_IN_BENCHMARK
    ]


def drifted(examples: list[Example]) -> list[Example]:
    """With landmarks found again under the occluder. The truth stays, so their errors count against the mask."""
    finder = MeshFinder()
    found = [(face, finder.follow(Frame.from_rgb(face.crop), face.points * SIZE)) for face in examples]
    return [replace(face, points=points / SIZE) for face, points in found if points is not None]


def swept(data: Path, folder: Path) -> list[Example]:
    """The benchmark's test clips, each under a cut-out swept by occlude.py.

    As in the scorecard, real hair and glasses count as face, and the cut-out's outermost pixel is not scored.
    """
    sys.path.append(str(data.parent / "tools"))
    occlude = importlib.import_module("occlude").occlude
    examples = []
    out = folder / "swept.mp4"
    for person in BENCHMARK:
        clips = clip_people(data, reserved=True)[person][-2:]
        for index, cutout in enumerate(SWEPT):
            occlude(clips[index % 2], data / f"occluders/{cutout}.png", out)
            masks = np.load(out.with_suffix(".npz"))["masks"] * 255
            for number, to_crop, image, points in list(tracked(out))[::3]:
                hidden, deep = (crop_image(m, to_crop, SIZE) for m in (masks[number], cv2.erode(masks[number], None)))
                truth = cv2.subtract(to_bytes(outline_mask(points, SIZE)), hidden)
                rim = cv2.subtract(hidden, deep)
                examples.append(Example(image, points, truth, 255 - rim, Path(cutout).name))
    return examples


def demo_labels(folder: Path) -> list[Label]:
    """The model-labelled frames of the demo clip, put in `folder` with their images."""
    for number, frame in enumerate(open_media(fetch("demo.mp4")).frames()):
        if (label := DEMO_LABELS / f"demo_{number:03}.json").exists():
            Image.fromarray(frame.rgb()).save(Path(shutil.copy(label, folder)).with_suffix(".png"))
    return load_labels(folder)[0]


def flicker(masks: np.ndarray) -> float:
    """Pixels that flip for a single frame, as a fraction of the face."""
    on = masks > 0.5
    return ((on[1:-1] != on[:-2]) & (on[1:-1] != on[2:])).sum() / on[1:-1].sum()


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(3).to_string()}")


def main(data: Path, weights: Path | None = None) -> None:
    segmenter = Segmenter(weights)
    covered = held_out(data)
    show("Held out", summarise(score(segmenter, covered), ("tone", "group")))
    show("Held out, drifting landmarks", summarise(score(segmenter, drifted(covered))))
    show("Uncovered", summarise(score(segmenter, uncovered(data)), ("group",))[["faces", "face_found"]])
    photos = sorted((data / "photos/portraits").glob("*.jpg")) + london_views(data, reserved=True)
    print("Full beards:", [name for image, points, name in photographed(photos) if full_beard(image, points) > KEEP])
    with tempfile.TemporaryDirectory() as folder:
        show("Swept", summarise(score(segmenter, swept(data, Path(folder))), ("group",)))
        labels = demo_labels(Path(folder))
        real = labelled_examples(labels)[0]
        crops, points = (np.stack(part) for part in list(zip(*tracked(fetch("demo.mp4")), strict=True))[2:])
        show("Demo", summarise(score(segmenter, real), ()))
        show("Adapted", summarise(score(adapt(segmenter, crops, points, seconds=5), real), ()))
        show("Demo, odd labels", summarise(score(segmenter, real[1::2]), ()))
        adapted = adapt(segmenter, crops, points, labels[::2], seconds=10)
        show("The same, adapted with the even labels", summarise(score(adapted, real[1::2]), ()))
    started = time.process_time()
    masks = segmenter.visible(crops, points)
    print(f"\n{1000 * (time.process_time() - started) / len(crops):.2f} ms a face")
    outlines = np.stack([outline_mask(face, SIZE) for face in points])
    print(f"flicker {flicker(masks):.4f}; of the outline alone {flicker(outlines):.4f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
