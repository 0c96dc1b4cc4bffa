"""LPIPS (Zhang et al. 2018): the authors' package and linear weights, on the VGG16 that our losses use."""

import warnings
from functools import cache
from importlib.resources import files

import numpy as np
import torch
from torch import nn

from afs.methods.loss_networks import VGGFeatures
from afs.tensors import best_device, to_tensor


@cache
def lpips_network() -> nn.Module:
    """The LPIPS network on the current device. The first call may download VGG16."""
    import lpips

    trunk = VGGFeatures(5)
    # The meta device avoids initialising an unused 500 MB classifier. lpips calls a deprecated torchvision interface.
    with torch.device("meta"), warnings.catch_warnings(action="ignore", category=UserWarning):
        network = lpips.LPIPS(net="vgg", pnet_rand=True, pretrained=False, verbose=False)
    theirs, ours = ([m for m in net.modules() if isinstance(m, nn.Conv2d)] for net in (network.net, trunk))
    for empty, trained in zip(theirs, ours, strict=True):
        empty.weight = trained.weight
        empty.bias = trained.bias
    with (files(lpips) / "weights/v0.1/vgg.pth").open("rb") as file:
        network.load_state_dict(torch.load(file, "cpu", weights_only=True), strict=False, assign=True)
    return network.to(best_device())


def lpips_distance(result: np.ndarray, original: np.ndarray) -> float:
    """LPIPS between two uint8 RGB images (H, W, 3); 0 if they are equal."""
    if np.array_equal(result, original):
        return 0.0
    with torch.no_grad():
        return lpips_network()(*to_tensor(np.stack([result, original])).to(best_device()).split(1)).item()
