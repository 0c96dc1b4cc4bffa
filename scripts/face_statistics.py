"""Compute afs/data/face_statistics.npz:  python scripts/face_statistics.py DATA WORK

WORK is the folder in which `train_base.py` keeps the faces of the `amazingfs` base model. It is made if need be.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.linalg import eigh
from split import london_people
from train_base import base_people, mirrored_points

from afs.faces.landmarks import mean_face
from afs.faces.mesh import regions, sample, to_atlas
from afs.faces.shape import frontal, yaw_pitch
from afs.files import DATA
from afs.tensors import to_tensor
from afs.warp.relight import bands, blur, grey, log_light

SIZE = 128
COMPONENTS = 60  # of the shapes: about a third of the number of neutral faces with their mirror images
LARGEST_YAW = 50
IDENTITY_SHARE = 1.5  # the varied faces differ in build by this many times the variance of the neutral ones


def brightness_statistics(textures: np.ndarray) -> dict[str, np.ndarray]:
    """The mean log brightness of evenly lit `textures`, and each band's variance between them."""
    logs = grey(log_light(to_tensor(np.concatenate([textures, textures[:, :, ::-1]]))))
    mean = logs.mean(0, keepdim=True)
    face, _, mouth = regions(SIZE).transpose(2, 0, 1)
    skin = torch.from_numpy(cv2.erode(face, np.ones((3, 3))) * (1 - mouth) + 1e-4)[None, None]
    details, _ = bands(blur((logs - mean) * skin, 0.008) / blur(skin, 0.008), skin)
    variances = [blur(band.square().mean(0) * skin, 0.01) / blur(skin, 0.01) for band in details]
    return {"brightness": mean[0, 0].numpy(), "band_variances": torch.cat(variances)[:, 0].numpy()}


def shape_statistics(neutral: list[np.ndarray], varied: list[np.ndarray]) -> dict[str, np.ndarray]:
    """The directions in which `varied` landmarks spread further than `neutral` ones do, and by what share."""

    def offsets(faces: list[np.ndarray]) -> np.ndarray:
        shapes = np.array([frontal(points) for points in faces])
        return (np.vstack([shapes, mirrored_points(shapes)]) - mean_face().points).reshape(2 * len(shapes), -1)

    narrow = offsets(neutral)
    wide = offsets(varied)
    basis = np.linalg.svd(wide, full_matrices=False)[2][:COMPONENTS]
    wide_moments, narrow_moments = ((x @ basis.T).T @ (x @ basis.T) / len(x) for x in (wide, narrow))
    ratios, readers = eigh(wide_moments, narrow_moments + 1e-6 * np.eye(COMPONENTS))
    kept = ratios > IDENTITY_SHARE
    return {
        "mode_readers": (readers.T @ basis)[kept].reshape(-1, 468, 3),
        "modes": (np.linalg.inv(readers) @ basis)[kept].reshape(-1, 468, 3),
        "expression_shares": 1 - IDENTITY_SHARE / ratios[kept],
    }


def main(data: Path, work: Path) -> None:
    people = base_people(data, work, "amazingfs")
    london = people[: len(london_people(data))]  # each one's first face is neutral and frontal
    neutral = [faces.points[0] for faces in london]
    others = [*(faces.points[1:] for faces in london), *(faces.spread(8).points for faces in people[len(london) :])]
    varied = [points for points in np.concatenate(others) if abs(yaw_pitch(points)[0]) < LARGEST_YAW]
    textures = np.stack([sample(faces[[0]].crops(SIZE)[0], to_atlas(faces.points[0], SIZE)) for faces in london])
    arrays = brightness_statistics(textures) | shape_statistics(neutral, varied)
    np.savez_compressed(DATA / "face_statistics.npz", **{k: v.astype(np.float32) for k, v in arrays.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
