"""Published one-shot swappers, from ONNX files in `AFS_MODELS`. They share our tracking, masks, light and blending.

Inswapper runs through insightface. SimSwap and BlendSwap take the crops and ranges of FaceFusion's ONNX exports.
"""

import io
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from afs.errors import AfsError
from afs.faces.align import crop_image, umeyama
from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.faceset import FaceSet
from afs.faces.recognise import ARCFACE, SIZE, TEMPLATE, five_points, onnx_session
from afs.files import own_model
from afs.methods.direct import relit
from afs.methods.loss_networks import IMAGENET
from afs.tensors import to_tensor
from afs.warp.appearance import portrait

CROP = 256  # pixels of our own crop that a swapper's is cut from, and pasted back into
SOURCE_FACES = 8  # averaged into the source's vector
# Where each crop has the eye centres, the nose tip and the mouth corners, as shares of its side.
ARCFACE_CROP = TEMPLATE / SIZE
SIMSWAP_CROP = np.array([[0.3547, 0.4566], [0.6453, 0.4566], [0.5, 0.6115], [0.3791, 0.7769], [0.6209, 0.7769]])
FFHQ_CROP = np.array([[0.3769, 0.4686], [0.6229, 0.4691], [0.5012, 0.6133], [0.3931, 0.7254], [0.6115, 0.7249]])
INSWAPPER, BLENDSWAP = "inswapper_128.onnx", "blendswap_256.onnx"
SIMSWAP, CONVERTER = "simswap_256.onnx", "crossface_simswap.onnx"

# An RGB picture and its landmarks in pixels -> the swapper's own crop, and OpenCV's matrix from the picture to it.
Swapper = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def _session(name: str, **inputs: list[int]) -> Any:
    """The user's file, checked to take `inputs`. Those named `first` and `second` may have any name."""
    path = own_model(name) or Path(name)
    session = onnx_session(path, heavy=True)
    given = session.get_inputs()
    found = {i.name if i.name in inputs else place: i for place, i in zip(("first", "second"), given, strict=False)}
    fits = len(given) == len(inputs) and found.keys() == inputs.keys()
    if not fits or any(i.type != "tensor(float)" or i.shape[1:] != inputs[key] for key, i in found.items()):
        wanted = " and ".join("×".join(map(str, ["N", *shape])) for shape in inputs.values())
        raise AfsError(f"{path}: not the published model, which takes float32 inputs of {wanted}")
    return session


def _cut(image: np.ndarray, points: np.ndarray, template: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A crop as (1, 3, size, size) RGB in [0, 1], and the matrix that leads to it."""
    view = umeyama(five_points(points), template + 0.5 / size)
    return crop_image(image, view, size).transpose(2, 0, 1)[None] / np.float32(255), view.scaled(size).matrix()


def _picture(output: np.ndarray) -> np.ndarray:
    return (output[0].transpose(1, 2, 0).clip(0, 1) * 255).round().astype(np.uint8)


def _arcface(source: FaceSet) -> np.ndarray:
    """The source's mean vector (1, 512), at its own length."""
    session, few = _session(ARCFACE, first=[3, SIZE, SIZE]), source.spread(SOURCE_FACES)
    crops = (
        _cut(c, CROP * points, ARCFACE_CROP, SIZE)[0] for c, points in zip(few.crops(CROP), few.points, strict=True)
    )
    vector = np.mean([session.run(None, {session.get_inputs()[0].name: 2 * c - 1})[0] for c in crops], axis=0)
    if vector.shape != (1, 512):
        raise AfsError(f"{own_model(ARCFACE)}: not ArcFace, whose vectors have 512 numbers")
    return vector


def _inswapper(source: FaceSet) -> Swapper:
    from insightface.model_zoo.inswapper import INSwapper

    session, vector = _session(INSWAPPER, first=[3, 128, 128], second=[512]), _arcface(source)
    with redirect_stdout(io.StringIO()):  # it prints its shape
        network = INSwapper(str(own_model(INSWAPPER)), session)
    person = SimpleNamespace(normed_embedding=vector / np.linalg.norm(vector))

    def swap(image: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        face = SimpleNamespace(kps=five_points(points) - 0.5)
        bgr, matrix = network.get(cv2.cvtColor(image, cv2.COLOR_RGB2BGR), face, person, paste_back=False)
        return np.ascontiguousarray(bgr[..., ::-1]), matrix

    return swap


def _simswap(source: FaceSet) -> Swapper:
    session = _session(SIMSWAP, target=[3, 256, 256], source=[512])
    vector = _session(CONVERTER, input=[512]).run(None, {"input": _arcface(source)})[0]  # to SimSwap's own recogniser
    mean, std = IMAGENET.numpy()

    def swap(image: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        face, matrix = _cut(image, points, SIMSWAP_CROP, 256)
        inputs = {"target": (face - mean) / std, "source": vector / np.linalg.norm(vector)}
        return _picture(session.run(None, inputs)[0]), matrix

    return swap


def _blendswap(source: FaceSet) -> Swapper:
    session, picture = _session(BLENDSWAP, target=[3, 256, 256], source=[3, SIZE, SIZE]), portrait(source)
    plainest = next(i for i in range(len(source)) if np.array_equal(source.crop(i), picture))
    person = _cut(picture, len(picture) * source.points[plainest], ARCFACE_CROP, SIZE)[0]

    def swap(image: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        face, matrix = _cut(image, points, FFHQ_CROP, 256)
        return _picture(session.run(None, {"target": face, "source": person})[0]), matrix

    return swap


@dataclass(frozen=True)
class Pretrained:
    files: tuple[str, ...]
    load: Callable[[FaceSet], Swapper]

    def missing(self) -> str | None:
        """How to get it, if it is not here."""
        if not (absent := [name for name in self.files if not own_model(name)]):
            return None
        places = {ARCFACE: "buffalo_l.zip at github.com/deepinsight/insightface"}
        others = [name for name in absent if name not in places]
        wanted = [f"{' and '.join(others)} from the releases of github.com/facefusion/facefusion-assets"] * bool(others)
        wanted += [f"{name} from {places[name]}" for name in absent if name in places]
        return f"put {', and '.join(wanted)} (non-commercial use only) in the folder that AFS_MODELS names"

    def method(self, source: FaceSet) -> Callable[[Sequence[AlignedFace]], list[DrawnFace]]:
        swapper = self.load(source)

        def draw(shot: AlignedFace) -> np.ndarray:
            crop = shot.crop(CROP)
            face, matrix = swapper(crop, CROP * shot.points)
            flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(face, matrix, (CROP, CROP), crop.copy(), flags, cv2.BORDER_TRANSPARENT)

        return lambda shots: relit(to_tensor(np.stack([draw(shot) for shot in shots])), shots)


PRETRAINED = {
    "inswapper": Pretrained((INSWAPPER, ARCFACE), _inswapper),
    "simswap": Pretrained((SIMSWAP, CONVERTER, ARCFACE), _simswap),
    "blendswap": Pretrained((BLENDSWAP,), _blendswap),
}
