"""LPIPS (Zhang et al. 2018): the authors' linear weights, on the VGG16 that our losses use.

Their package is not imported, which would take seconds. It also finds both images' features anew for each pair.
"""

from functools import cache
from importlib.metadata import distribution

import numpy as np
import torch
from torch import Tensor

from afs.methods.loss_networks import VGGFeatures
from afs.tensors import best_device, to_tensor


@cache
def lpips_network() -> tuple[VGGFeatures, list[Tensor]]:
    """VGG16, and each block's channel weights (1, C, 1, 1), on the current device. It may download VGG16."""
    file = str(distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth"))
    # The file is in a format that `weights_only` refuses. It is part of an installed package, and as safe as its code.
    weights = torch.load(file, best_device(), weights_only=False)
    return VGGFeatures(5).to(best_device()), [weights[f"lin{block}.model.1.weight"] for block in range(5)]


def lpips_features(image: np.ndarray) -> list[Tensor]:
    """Each block's features of a uint8 RGB image (H, W, 3), with unit length at each position."""
    vgg, _ = lpips_network()
    blocks = vgg(to_tensor(np.stack([image])).to(best_device()))
    return [maps / (maps.norm(dim=1, keepdim=True) + 1e-10) for maps in blocks]


def feature_distance(first: list[Tensor], second: list[Tensor]) -> float:
    """LPIPS between two images' `lpips_features`."""
    _, weights = lpips_network()
    return sum((w * (a - b) ** 2).sum(1).mean().item() for w, a, b in zip(weights, first, second, strict=True))


def lpips_distance(result: np.ndarray, original: np.ndarray) -> float:
    """LPIPS between two uint8 RGB images (H, W, 3); 0 if they are equal."""
    return feature_distance(lpips_features(result), lpips_features(original))
