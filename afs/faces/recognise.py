"""Face recognisers: any ONNX model from (N, 3, 112, 112) RGB, in [-1, 1] or [0, 255], to embeddings (N, D)."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import numpy as np
from PIL import Image

from afs.downloads import fetch
from afs.errors import AfsError
from afs.extras import import_extra
from afs.faces.align import Similarity, crop_image, umeyama
from afs.files import DATA, copy_file, home, own_model

SIZE = 112
# Eye centres, nose tip and mouth corners in ArcFace's crop.
TEMPLATE = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])
JUDGE = "judge.onnx"  # kept for scoring: it never trains anything or chooses a face
ARCFACE = "w600k_r50.onnx"
UNIT_RANGE = (1.0, 0.0)  # the gain and offset that keep pixels in [-1, 1]
BYTE_RANGE = (127.5, 127.5)  # those that bring them to [0, 255]
# By `AFS_DEVICE`. Apple's GPU is opt-in, as it is for torch. DirectML is left out: its sessions are not thread-safe.
GPU_PROVIDERS = {
    "cpu": [],
    "cuda": ["CUDAExecutionProvider", "MIGraphXExecutionProvider", "ROCMExecutionProvider"],
    "mps": ["CoreMLExecutionProvider"],
}


def five_points(points: np.ndarray) -> np.ndarray:
    """The five landmarks of TEMPLATE, (5, 2), from a face's mesh landmarks, (468, 2 or 3)."""
    return np.array([points[[33, 133]].mean(0), points[[263, 362]].mean(0), points[1], points[61], points[291]])[:, :2]


def recogniser_view(points: np.ndarray) -> Similarity:
    """The transform from the coordinates of `points`, (468, 2 or 3), to ArcFace's crop with side 1."""
    return umeyama(five_points(points), (TEMPLATE + 0.5) / SIZE)


def onnx_session(path: Path, heavy: bool = False) -> Any:
    """Load an ONNX model, on a GPU if onnxruntime has a provider for one and `AFS_DEVICE` is not "cpu".

    Args:
        path: The model's file.
        heavy: Whether the model may use every CPU thread. Otherwise it uses one.

    Returns:
        An `onnxruntime.InferenceSession`.
    """
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that loaded it before afs, and for Windows' own builds
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 0 if heavy else 1
    options.log_severity_level = 3  # errors only
    wanted = [*GPU_PROVIDERS.get(os.environ.get("AFS_DEVICE", ""), GPU_PROVIDERS["cuda"]), "CPUExecutionProvider"]
    providers = [name for name in wanted if name in onnxruntime.get_available_providers()]
    try:
        return onnxruntime.InferenceSession(path, options, providers)
    except Exception as error:  # onnxruntime's errors share no base class
        raise AfsError(f"{path}: not a readable ONNX model") from error


class Recogniser:
    """A face recogniser, loaded from the ONNX file at `path`.

    Attributes:
        gain, offset: The model's input is `pixels * gain + offset`, for pixels in [-1, 1].
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._session = onnx_session(path)
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or inputs[0].shape[1:] != [3, SIZE, SIZE] or inputs[0].type != "tensor(float)":
            raise AfsError(f"{path}: not a recogniser with ArcFace's input, N x 3 x {SIZE} x {SIZE} in float32")
        self.gain, self.offset = self._measure_scaling()

    def embed(self, crops: Sequence[np.ndarray] | np.ndarray, points: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """The identity embeddings of faces.

        Args:
            crops: N square RGB uint8 images, each (S, S, 3).
            points: Their landmarks, (N, 468, 2 or 3), in units of the crop's side.

        Returns:
            Unit vectors, (N, D).
        """
        vectors = []
        for image, face in zip(crops, points, strict=True):
            view = crop_image(image, recogniser_view(face * len(image)), SIZE)
            vectors.append(self._unit_vector(view, self.gain, self.offset))
        return np.array(vectors)

    def _unit_vector(self, image: np.ndarray, gain: float, offset: float) -> np.ndarray:
        pixels = image.transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
        vector = self._session.run(None, {self._session.get_inputs()[0].name: pixels * gain + offset})[0].ravel()
        return vector / np.linalg.norm(vector)

    def _measure_scaling(self) -> tuple[float, float]:
        """Whether the model takes [-1, 1] as ArcFace does, or [0, 255] as SFace does. Its shapes do not tell.

        To a model that expects [0, 255], every image in [-1, 1] is nearly black. It then gives a portrait and its
        negative almost the same embedding, and only the wider range separates them.
        """
        with Image.open(DATA / "portrait-neutral.jpg") as image:
            portrait = np.asarray(image.resize((SIZE, SIZE)))

        def separation(scaling: tuple[float, float]) -> np.floating:
            return np.linalg.norm(self._unit_vector(portrait, *scaling) - self._unit_vector(255 - portrait, *scaling))

        return BYTE_RANGE if separation(BYTE_RANGE) > 2 * separation(UNIT_RANGE) else UNIT_RANGE


def named_recogniser(name: str) -> Recogniser:
    """Load a recogniser. `name` is `arcface`, `sface`, an ONNX file's path, or its name in `AFS_MODELS`."""
    if name == "sface":
        return Recogniser(fetch("sface.onnx"))
    if name == "arcface":
        return Recogniser(fetch_arcface())
    # A trained model stores this name as it was given, perhaps in another folder or on another machine.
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
    """The path of ArcFace's ONNX file. The first call downloads it, which needs the `paper` extra."""
    if path := own_model(ARCFACE):
        return path
    if (path := home() / "downloads" / ARCFACE).exists():
        return path
    storage = import_extra("insightface.utils.storage", "paper")
    try:
        with TemporaryDirectory() as scratch:  # insightface would treat a partly unpacked folder as complete
            copy_file(Path(storage.ensure_available("models", "buffalo_l", root=scratch)) / ARCFACE, path)
        return path
    except (OSError, RuntimeError, BadZipFile) as error:
        raise AfsError(
            f"ArcFace could not be downloaded. Get {ARCFACE} from buffalo_l.zip at github.com/deepinsight/insightface "
            "(non-commercial research only) and put it in the folder that AFS_MODELS names"
        ) from error
