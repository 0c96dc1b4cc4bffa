"""Inference with a trained segmenter: the mask of the face pixels that are not occluded."""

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
from afs.nets.segmenter import AmazingSeg
from afs.segment.inputs import SIZE, landmark_channels, network_input
from afs.segment.network import SIZES
from afs.segment.rims import false_rims
from afs.tensors import best_device, mixed_precision

FILE = "segmenter.safetensors"
BATCH = 8  # a larger batch does not fit a CPU's cache
_finder = cache(MeshFinder)  # shared, because a new finder's first frame takes twice as long
_FINDER_LOCK = threading.Lock()


class Segmenter:
    """AmazingSeg with its weights: those given, else `segmenter.safetensors` in `AFS_MODELS`, else the shipped ones."""

    def __init__(self, weights: Path | AmazingSeg | None = None, progress: Progress | None = None) -> None:
        if not isinstance(weights, AmazingSeg):
            weights, progress = _load(Path(weights or own_model(FILE) or DATA / FILE))
        self.device = best_device()
        self.progress = progress or Progress()
        self.network = weights.eval().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def visible(self, crops: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The probability that each pixel is visible face. Safe to call from several threads.

        Args:
            crops: Aligned faces, uint8 (B, 128, 128, 3).
            points: Their landmarks, (B, 468, 3) in crop units.

        Returns:
            float32 (B, 128, 128), 0 outside the landmarks' outline.
        """
        masks = np.empty((len(crops), SIZE, SIZE), np.float32)
        for start in range(0, len(crops), BATCH):
            part = slice(start, start + BATCH)
            cues = [landmark_channels(face) for face in points[part]]
            inputs = network_input(crops[part], cues).to(self.device)
            with torch.inference_mode(), mixed_precision(self.device):
                masks[part] = self.network(inputs)[:, 0].float().sigmoid().minimum(inputs[:, 3]).cpu().numpy()
            for mask, cue, face in zip(masks[part], cues, points[part], strict=True):
                mask += false_rims(cue[..., 0] / np.float32(255) - mask, face)
        return masks

    def propose(self, rgb: np.ndarray) -> np.ndarray:
        """The mask of every face in a uint8 RGB picture (H, W, 3): float32 (H, W), all 0 if there is no face.

        Tiny faces are slow to find, and are looked for only where there is no larger one.
        """
        frame = Frame.from_rgb(rgb)
        whole = np.zeros(rgb.shape[:2], np.float32)
        with _FINDER_LOCK:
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
    for config in SIZES.values():
        if first is not None and len(first) == config.widths[0]:
            network = AmazingSeg(config)
            return network, load_checkpoint(path, network)
    raise AfsError(f"{path}: these are not a segmenter's weights")
