"""What the published one-shot swappers share. They run downloaded ONNX files, with our masks and blending."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from afs.downloads import RESTRICTED, local_model
from afs.errors import AfsError
from afs.faces.align import crop_image, umeyama
from afs.faces.aligned import AlignedFace
from afs.faces.faceset import FaceSet
from afs.faces.recognise import ARCFACE, SIZE, TEMPLATE, five_points, onnx_session
from afs.methods.inference import relit
from afs.methods.interface import Drawer, Method
from afs.model.folder import Model
from afs.tensors import to_tensor

CROP = 256  # side of our own crop, which a swapper's crop is cut from and pasted back into
SOURCE_FACES = 8  # averaged into the source's identity vector
ARCFACE_CROP = TEMPLATE / SIZE

# An RGB image and its landmarks in pixels -> the swapped crop, and OpenCV's matrix from the image to that crop.
Swapper = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def checked_session(name: str, **inputs: list[int]) -> Any:
    """Open the file `name`, and check its inputs' shapes. Inputs called `first` or `second` match any name."""
    path = local_model(name) or Path(name)
    session = onnx_session(path, heavy=True)
    given = session.get_inputs()
    found = {i.name if i.name in inputs else place: i for place, i in zip(("first", "second"), given, strict=False)}
    fits = len(given) == len(inputs) and found.keys() == inputs.keys()
    if not fits or any(i.type != "tensor(float)" or i.shape[1:] != inputs[key] for key, i in found.items()):
        wanted = " and ".join("×".join(map(str, ["N", *shape])) for shape in inputs.values())
        raise AfsError(f"{path}: not the published model, which takes float32 inputs of {wanted}")
    return session


def cut(image: np.ndarray, points: np.ndarray, template: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut a swapper's own crop.

    Args:
        image: (H, W, 3) uint8 RGB.
        points: Its landmarks, in pixels.
        template: (5, 2): where the crop has the eye centres, the nose tip and the mouth corners, as shares of its side.
        size: The crop's side in pixels.

    Returns:
        The crop, (1, 3, size, size) in [0, 1], and OpenCV's matrix from the image to it.
    """
    view = umeyama(five_points(points), template + 0.5 / size)
    return crop_image(image, view, size).transpose(2, 0, 1)[None] / np.float32(255), view.scaled(size).matrix()


def to_image(output: np.ndarray) -> np.ndarray:
    """(1, 3, H, W) in [0, 1] -> uint8 (H, W, 3)."""
    return (output[0].transpose(1, 2, 0).clip(0, 1) * 255).round().astype(np.uint8)


def arcface_vector(source: FaceSet) -> np.ndarray:
    """The mean of ArcFace's vectors for the source, (1, 512), not normalised."""
    session = checked_session(ARCFACE, first=[3, SIZE, SIZE])
    few = source.spread(SOURCE_FACES)
    crops = (cut(c, CROP * p, ARCFACE_CROP, SIZE)[0] for c, p in zip(few.crops(CROP), few.points, strict=True))
    vector = np.mean([session.run(None, {session.get_inputs()[0].name: 2 * c - 1})[0] for c in crops], axis=0)
    if vector.shape != (1, 512):
        raise AfsError(f"{local_model(ARCFACE)}: not ArcFace, whose vectors have 512 numbers")
    return vector


def published_method(load: Callable[[FaceSet], Swapper], *files: str) -> Method:
    """The method that runs the swapper which `load` makes for a source. Its `files` are keys of `RESTRICTED`."""

    def drawer(model: Model, network: None, target: FaceSet) -> Drawer:
        swapper = load(model.source)

        def draw(face: AlignedFace) -> np.ndarray:
            crop = face.crop(CROP)
            swapped, matrix = swapper(crop, CROP * face.points)
            flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(swapped, matrix, (CROP, CROP), crop.copy(), flags, cv2.BORDER_TRANSPARENT)

        return lambda faces: relit(to_tensor(np.stack([draw(face) for face in faces])), faces)

    return Method(drawer, files=tuple((file, RESTRICTED[file].origin) for file in files))
