"""The pre-trained networks inside Eq. 10, 11 and 12. They are never trained, and never saved with a model."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from afs.downloads import damaged, fetch
from afs.errors import AfsError
from afs.extras import import_extra
from afs.faces.recognise import JUDGE, SIZE, Recogniser, recogniser_view
from afs.tensors import to_device

warnings.filterwarnings("ignore", "Using a non-tuple sequence", module="onnx2torch")  # its own, on every slice

VGG = "vgg16.safetensors"
VGG_BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))  # VGG16's convolutions, between its poolings
IMAGENET = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]  # mean and std


class VGGFeatures(nn.Module):
    """φ_i of Eq. 10 and 11: the end of each of VGG16's first `blocks` blocks."""

    def __init__(self, blocks: int = 3) -> None:
        super().__init__()
        self.blocks = nn.ModuleList()
        try:
            file = safe_open(fetch(VGG), "pt")
        except SafetensorError as error:
            raise damaged(VGG) from error
        with file:  # read by name: the classifier is 500 MB
            for numbers in VGG_BLOCKS[:blocks]:
                block = nn.Sequential(nn.MaxPool2d(2) if self.blocks else nn.Identity())
                for number in numbers:
                    weights = {name: file.get_tensor(f"features.{number}.{name}") for name in ("weight", "bias")}
                    conv = nn.Conv2d(weights["weight"].shape[1], len(weights["bias"]), 3, padding=1)
                    conv.load_state_dict(weights)
                    block.extend([conv, nn.ReLU(inplace=True)])
                self.blocks.append(block)
        self.requires_grad_(False).to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Images (B, 3, H, W) in [-1, 1] -> a feature map for each block."""
        mean, std = to_device(IMAGENET, images.device)
        x = ((images / 2 + 0.5 - mean) / std).contiguous(memory_format=torch.channels_last)
        return [x := block(x) for block in self.blocks]


class IdentityVectors(nn.Module):
    """V of Eq. 12: a recogniser's ONNX graph as a torch module, so that gradients pass through it."""

    def __init__(self, recogniser: Recogniser) -> None:
        super().__init__()
        onnx = import_extra("onnx", "paper")
        onnx2torch = import_extra("onnx2torch", "paper")
        if recogniser.path.name == JUDGE:
            raise AfsError(f"{JUDGE} is kept for scoring; train with another recogniser")
        self.gain = recogniser.gain
        self.offset = recogniser.offset
        self.network = onnx2torch.convert(onnx.load(recogniser.path)).eval().requires_grad_(False)

    def forward(self, images: Tensor, points: Sequence[np.ndarray] | np.ndarray) -> Tensor:
        """Vectors (B, D) of aligned crops, (B, 3, S, S) in [-1, 1], whose landmarks, in crop units, are `points`."""
        views = [recogniser_view(face).inverse() for face in points]
        # The same maps between squares that run from -1 to 1, as `affine_grid` wants them.
        theta = np.array([np.c_[v.scale * v.rotation, 2 * v(np.full(2, 0.5)) - 1] for v in views], np.float32)
        with torch.autocast(images.device.type, enabled=False):
            grid = F.affine_grid(to_device(theta, images.device), [len(images), 3, SIZE, SIZE], False)
            crops = F.grid_sample(images.float(), grid, padding_mode="border", align_corners=False)
            return self.network(crops * self.gain + self.offset).flatten(1)
