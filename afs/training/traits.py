"""The pose and expression that supervise the first latent dimensions. None of them depends on who is shown."""

import numpy as np

from afs.faces.landmarks import LIPS, eye_gap, gap

MEASURED = ("yaw", "pitch", "smile", "jaw", "eyes shut", "gaze across", "gaze down")
NAMES = (*MEASURED, "eyelids", "lips", "mouth width", "brows", "chin")
# Roughly the mean and the standard deviation of each, over many people.
CENTRE = np.array([0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 1, 0.87])
SPREAD = np.array([1, 1, 1, 1, 0.3, 0.08, 0.25, 0.2, 0.015, 0.08, 0.1, 0.025])
CHIN = 152


def traits(measured: np.ndarray, points: np.ndarray, rests: np.ndarray) -> np.ndarray:
    """Each face's values of `NAMES`, standardised: (B, 12).

    Args:
        measured: (B, 7): the values of `MEASURED`, which augmentation does not change.
        points: (B, 468, 3): the landmarks after augmentation, in crop units.
        rests: (B, 468, 3): each person's neutral shape.
    """
    from_landmarks = (
        eye_gap(points) / eye_gap(rests),
        gap(points, LIPS),
        _mouth_width(points) / _mouth_width(rests),
        _brow_height(points) / _brow_height(rests),
        points[:, CHIN, 1],
    )
    return ((np.column_stack([measured, *from_landmarks]) - CENTRE) / SPREAD).clip(-5, 5)


def _mouth_width(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[:, 61] - points[:, 291], axis=1)


def _brow_height(points: np.ndarray) -> np.ndarray:
    """From the middle of the brows to the middle of the eyes' corners."""
    return np.linalg.norm(points[:, [105, 334]].mean(1) - points[:, [33, 133, 263, 362]].mean(1), axis=1)
