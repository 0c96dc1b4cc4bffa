"""Compute afs/data/light_statistics.npz from the London Set:  python scripts/light_statistics.py ../shared/data"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from split import london_people

from afs.faces.align import alignment, crop
from afs.faces.find import MeshFinder
from afs.faces.mesh import regions, sample, to_atlas
from afs.files import DATA
from afs.media.reader import open_media
from afs.tensors import to_tensor
from afs.warp.relight import LOG_BLACK, bands, blur, grey

SIZE = 128


def texture(photo: Path, finder: MeshFinder) -> np.ndarray:
    frame = next(open_media(photo).frames())
    points = finder.find(frame, small=False)[0]
    to_crop = alignment(points)
    return sample(crop(frame, to_crop, SIZE), to_atlas(to_crop(points), SIZE))


def main(data: Path) -> None:
    finder = MeshFinder()
    textures = np.stack([texture(neutral, finder) for neutral, _ in london_people(data).values()])
    images = grey(to_tensor(np.concatenate([textures, textures[:, :, ::-1]]))) + LOG_BLACK
    mean = images.mean(0, keepdim=True)
    face, _, mouth = regions(SIZE).transpose(2, 0, 1)
    skin = torch.from_numpy(cv2.erode(face, np.ones((3, 3))) * (1 - mouth) + 1e-4)[None, None]

    def smoothed(images: torch.Tensor, sigma: float) -> torch.Tensor:
        return blur(images * skin, sigma) / blur(skin, sigma)

    details, _ = bands(smoothed(images / mean, 0.008), skin)  # as soft as the half-size images that `relight` splits
    variances = torch.cat([smoothed(band.square().mean(0), 0.01) for band in details])
    np.savez_compressed(DATA / "light_statistics.npz", brightness=mean[0, 0], band_variances=variances[:, 0])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
