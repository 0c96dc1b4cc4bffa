"""Average London Set faces into the demo's invented person:  python scripts/portraits.py ../shared/data"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from split import london_people

from afs.demo import PORTRAITS
from afs.faces.align import CENTRE, Similarity, alignment, crop
from afs.faces.find import MeshFinder
from afs.faces.mesh import outline_mask, sample, warp_maps, with_ring
from afs.media.reader import open_media

PEOPLE = 12
SIZE = 512
ZOOM = 0.72  # of the aligned crop, to leave room for the head


def average(paths: list[Path]) -> np.ndarray:
    """Every face is warped to the mean of their shapes before the pixels are averaged."""
    finder = MeshFinder()
    images = []
    shapes = []
    for path in paths:
        frame = next(open_media(path).frames())
        points = finder.find(frame)[0]
        tight = alignment(points).scaled(ZOOM)
        view = Similarity(tight.scale, tight.rotation, tight.shift + (1 - ZOOM) * CENTRE + (0, 0.04, 0))
        images.append(crop(frame, view, SIZE))
        shapes.append(view(points))
    mean = with_ring(np.mean(shapes, axis=0))
    maps = (warp_maps(mean, [with_ring(shape, mean[:468])], SIZE)[0] for shape in shapes)
    warped = [sample(image, at, cv2.INTER_CUBIC) for image, at in zip(images, maps, strict=True)]
    face = cv2.GaussianBlur(outline_mask(mean[:468], SIZE), (0, 0), 8)[..., None]
    around = cv2.GaussianBlur(np.median(warped, axis=0), (0, 0), 1.5)  # a mean would show everybody's hair at once
    result = face * np.mean(warped, axis=0) + (1 - face) * around
    crisp = result + 0.9 * (result - cv2.GaussianBlur(result, (0, 0), 2))  # averaging softens
    return crisp.clip(0, 255).astype(np.uint8)


def main(data: Path) -> None:
    people = london_people(data)
    with (data / "photos" / "london_info.csv").open() as file:
        women = [row for row in csv.DictReader(file) if row["face_gender"] == "female"]
    # Unlike the clip's actor, so that the swap is plain to see.
    women.sort(key=lambda row: ("east_asian" not in row["face_eth"], row["face_eth"] != "black"))
    chosen = [people[name] for row in women if (name := f"london{row['face_id']}") in people][:PEOPLE]
    for number, path in enumerate(PORTRAITS):
        Image.fromarray(average([photos[number] for photos in chosen])).save(path, quality=93)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
