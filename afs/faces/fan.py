"""The paper's face finder (section 4.1): S3FD detects faces, and 2DFAN places 68 landmarks on each. Slow on a CPU."""

import warnings
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from pickle import UnpicklingError

import numpy as np
import torch
from scipy.interpolate import RBFInterpolator

from afs.errors import AfsError
from afs.extras import import_extra
from afs.faces.landmarks import IBUG_68, extent, mean_face
from afs.media.frame import Frame
from afs.tensors import best_device

PRESENT = 0.4  # mean height of 2DFAN's heat-map peaks, below which a detection is rejected
FILES = "s3fd-619a316812.pth and 2DFAN4-11f355bf06.pth.tar"


def weights_folder() -> Path:
    """The folder in which face-alignment keeps its weights."""
    return Path(torch.hub.get_dir()) / "checkpoints"


def lift_to_mesh(landmarks: np.ndarray) -> np.ndarray:
    """Estimate the 468 mesh landmarks from 2DFAN's 68: fit the mean face's pose, then interpolate the residuals.

    Args:
        landmarks: The iBUG landmarks, (68, 2) in pixels.

    Returns:
        The mesh landmarks, (468, 3) in pixels.
    """
    mean = mean_face().points - mean_face().points[IBUG_68].mean(0)
    camera = np.linalg.lstsq(mean[IBUG_68], landmarks - landmarks.mean(0))[0].T  # (2, 3), weak perspective
    u, scales, vt = np.linalg.svd(camera, full_matrices=False)
    across, down = u @ vt
    posed = scales.mean() * mean @ np.array([across, down, np.cross(across, down)]).T
    posed[:, :2] += landmarks.mean(0)
    posed[:, :2] += RBFInterpolator(mean[IBUG_68], landmarks - posed[IBUG_68, :2], kernel="linear")(mean)
    return posed


class FanFinder:
    """A `Finder` that runs S3FD and 2DFAN through face-alignment, which is in the `paper` extra."""

    def __init__(self) -> None:
        face_alignment = import_extra("face_alignment", "paper")
        kind = face_alignment.LandmarksType.TWO_D
        try:
            self._fan = face_alignment.FaceAlignment(kind, device=best_device().type, flip_input=False, compile=False)
        except (OSError, HTTPException) as error:
            raise AfsError(
                f"S3FD and 2DFAN could not be downloaded. Get {FILES} from adrianbulat.com/downloads/python-fan "
                f"(BSD-3-Clause) and put them in {weights_folder()}"
            ) from error
        except (RuntimeError, EOFError, UnpicklingError) as error:  # torch.hub keeps an interrupted download
            raise AfsError(
                f"{weights_folder()}: {FILES} did not load; if a download broke off, delete them and try again"
            ) from error

    def find(self, frame: Frame, small: bool = True, known: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
        return sorted(self._faces(frame, None), key=lambda face: face[:, 0].mean())

    def follow(self, frame: Frame, points: np.ndarray) -> np.ndarray | None:
        centre, side = extent(points)
        return next(iter(self._faces(frame, [np.r_[centre - side / 2, centre + side / 2]])), None)

    def _faces(self, frame: Frame, boxes: list[np.ndarray] | None) -> list[np.ndarray]:
        with warnings.catch_warnings(action="ignore"):  # it warns for every frame without a face
            found, scores, _ = self._fan.get_landmarks_from_image(frame.rgb(), boxes, return_landmark_score=True)
        return [
            lift_to_mesh(face) for face, peaks in zip(found or [], scores or [], strict=True) if peaks.mean() > PRESENT
        ]


def fetch_weights() -> Path:
    """Download the weights of S3FD and 2DFAN by loading them, and return their folder."""
    FanFinder()
    return weights_folder()
