"""The trained segmenter: which pixels of a face are not hidden by anything."""

import threading
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch

from afs.errors import AfsError
from afs.faces.align import alignment, crop
from afs.faces.find import MeshFinder
from afs.files import DATA, own_model
from afs.media.frame import Frame
from afs.model.checkpoint import Progress, load_checkpoint, read_checkpoint, save_checkpoint
from afs.nets.segmenter import SIZES, AmazingSeg
from afs.segment.inputs import SIZE, landmark_cues, network_input
from afs.tensors import best_device, mixed_precision

FILE = "segmenter.safetensors"
BATCH = 8  # more at once no longer fit a CPU's cache
_finder, _FINDING = cache(MeshFinder), threading.Lock()  # a new finder's first frame takes twice as long


class Segmenter:
    """AmazingSeg with its weights: those given, else `segmenter.safetensors` in `AFS_MODELS`, else the shipped ones."""

    def __init__(self, weights: Path | AmazingSeg | None = None, progress: Progress | None = None) -> None:
        if not isinstance(weights, AmazingSeg):
            weights, progress = _load(Path(weights or own_model(FILE) or DATA / FILE))
        self.device, self.progress = best_device(), progress or Progress()
        self.network = weights.eval().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def visible(self, crops: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The probability that each pixel is uncovered face, float32 (B, 128, 128), 0 outside the landmarks' outline.

        `crops` are aligned, uint8 (B, 128, 128, 3), and `points` are (B, 468, 3) in crop units. Threads may share it.
        """
        masks = np.empty((len(crops), SIZE, SIZE), np.float32)
        for start in range(0, len(crops), BATCH):
            part = slice(start, start + BATCH)
            inputs = network_input(crops[part], [landmark_cues(face) for face in points[part]]).to(self.device)
            with torch.inference_mode(), mixed_precision(self.device):
                masks[part] = self.network(inputs)[:, 0].float().sigmoid().minimum(inputs[:, 3]).cpu().numpy()
        return masks

    def propose(self, rgb: np.ndarray) -> np.ndarray:
        """The same for the faces in a whole picture: float32 (H, W), all 0 if there is none.

        Tiny faces are slow to find, and are looked for only where there is no larger one.
        """
        frame, whole = Frame.from_rgb(rgb), np.zeros(rgb.shape[:2], np.float32)
        with _FINDING:
            faces = _finder().find(frame, small=False) or _finder().find(frame)
        for points in faces:
            to_crop = alignment(points)
            mask = self.visible(crop(frame, to_crop, SIZE)[None], to_crop(points)[None])[0]
            back = to_crop.scaled(SIZE).inverse().matrix()
            np.maximum(whole, cv2.warpAffine(mask, back, (frame.width, frame.height)), out=whole)
        return whole

    def save(self, path: Path) -> None:
        save_checkpoint(Path(path), self.network, self.progress)


def _load(path: Path) -> tuple[AmazingSeg, Progress]:
    first = read_checkpoint(path, "encoder.0.0.")[0].get("weight")
    for name, size in SIZES.items():
        if first is not None and len(first) == size.widths[0]:
            network = AmazingSeg(name)
            return network, load_checkpoint(path, network)
    raise AfsError(f"{path}: these are not a segmenter's weights")
