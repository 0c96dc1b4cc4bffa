"""Face recognisers: any ONNX file with ArcFace's interface, (N, 3, 112, 112) RGB in [-1, 1] to (N, D)."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import numpy as np

from afs.downloads import fetch
from afs.errors import AfsError
from afs.extras import import_extra
from afs.faces.align import Similarity, crop_image, umeyama
from afs.files import copy_file, home, own_model

SIZE = 112
# Eye centres, nose tip and mouth corners in ArcFace's crop.
TEMPLATE = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])
JUDGE = "judge.onnx"  # kept for scoring: it never trains anything or chooses a face
ARCFACE = "w600k_r50.onnx"


def five_points(points: np.ndarray) -> np.ndarray:
    """The landmarks that TEMPLATE places."""
    return np.array([points[[33, 133]].mean(0), points[[263, 362]].mean(0), points[1], points[61], points[291]])[:, :2]


def recogniser_view(points: np.ndarray) -> Similarity:
    """From wherever `points` lie to ArcFace's crop, with side 1."""
    return umeyama(five_points(points), (TEMPLATE + 0.5) / SIZE)


def onnx_session(path: Path, heavy: bool = False) -> Any:
    """On one CPU thread, or for a `heavy` network on all of them or on CUDA."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = int(not heavy), 3
    devices = ("CUDA", "CPU") if heavy else "CPU"
    providers = [name for name in onnxruntime.get_available_providers() if name.startswith(devices)]
    try:
        return onnxruntime.InferenceSession(path, options, providers)
    except Exception as error:  # onnxruntime's errors share no base class
        raise AfsError(f"{path}: not a readable ONNX model") from error


class Recogniser:
    def __init__(self, path: Path) -> None:
        self.path, self._session = path, onnx_session(path)
        # SFace has the same shapes, but scales its input itself.
        self.gain, self.offset = (127.5, 127.5) if "sface" in path.name.lower() else (1.0, 0.0)
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or inputs[0].shape[1:] != [3, SIZE, SIZE]:
            raise AfsError(f"{path}: not a recogniser with ArcFace's input, N x 3 x {SIZE} x {SIZE}")

    def embed(self, crops: Sequence[np.ndarray] | np.ndarray, points: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Unit vectors (N, D) for square RGB crops, with their points in crop units."""
        name, vectors = self._session.get_inputs()[0].name, []
        for image, face in zip(crops, points, strict=True):
            view = crop_image(image, recogniser_view(face * len(image)), SIZE)
            pixels = view.transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
            vectors.append(self._session.run(None, {name: pixels * self.gain + self.offset})[0].ravel())
        return np.array(vectors) / np.linalg.norm(vectors, axis=1, keepdims=True)


def named_recogniser(name: str) -> Recogniser:
    """`arcface`, `sface`, or an ONNX file, by its path or its name in `AFS_MODELS`."""
    if name == "sface":
        return Recogniser(fetch("sface.onnx"))
    if name == "arcface":
        return Recogniser(fetch_arcface())
    # A model names its recogniser as it was given, which may have been from another folder or on another machine.
    if path := own_model(name) or (Path(name) if Path(name).is_file() else own_model(Path(name).name)):
        return Recogniser(path)
    raise AfsError(f"{name}: no such recogniser; give arcface, sface, or an ONNX file in the folder AFS_MODELS names")


def own_recogniser() -> Recogniser | None:
    """The first recogniser in `AFS_MODELS`, by name, that is not the judge. Downloads nothing."""
    folder = os.environ.get("AFS_MODELS")
    for path in sorted(Path(folder).glob("*.onnx")) if folder else []:
        if path.name != JUDGE and "swap" not in path.name.lower():  # swappers are large, and slow to open
            try:
                return Recogniser(path)
            except AfsError:
                continue
    return None


def fetch_arcface() -> Path:
    """insightface takes any folder that it began to unpack for a whole one, so it unpacks into a temporary one."""
    if path := own_model(ARCFACE):
        return path
    if (path := home() / "downloads" / ARCFACE).exists():
        return path
    storage = import_extra("insightface.utils.storage", "paper")
    try:
        with TemporaryDirectory() as scratch:
            copy_file(Path(storage.ensure_available("models", "buffalo_l", root=scratch)) / ARCFACE, path)
        return path
    except (OSError, RuntimeError, BadZipFile) as error:
        raise AfsError(
            f"ArcFace could not be downloaded. Get {ARCFACE} from buffalo_l.zip at github.com/deepinsight/insightface "
            "(non-commercial research only) and put it in the folder that AFS_MODELS names"
        ) from error
