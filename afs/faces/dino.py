"""DINOv2-small as a face recogniser, for machines that cannot get SFace.

Its first blocks describe each patch of a face. A linear projection, which `scripts/train_dino.py` fits, keeps what
differs between people and drops what differs between pictures of one person. It is no measure of identity.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor

from afs.downloads import damaged, fetch
from afs.faces.align import crop_image
from afs.faces.recognise import SIZE, recogniser_view
from afs.faces.shape import yaw_pitch
from afs.files import DATA
from afs.tensors import fastest_dtype

WEIGHTS = "dinov2.safetensors"
PROJECTION = DATA / "dino-projection.safetensors"
BLOCKS = 4  # of 12; the later ones tell faces apart no better
HEADS = 6
PATCH = 14
GRID = SIZE // PATCH


class Backbone:
    """The first blocks of DINOv2-small. They are written out because importing timm takes seconds."""

    def __init__(self, dtype: torch.dtype = torch.float32) -> None:
        """`dtype` is the precision of the linear layers."""
        try:
            with safe_open(fetch(WEIGHTS), "pt") as file:
                names = [name for name in file.keys() if _block(name) < BLOCKS]  # noqa: SIM118 (it is not a dict)
                self._weights = {name: file.get_tensor(name) for name in names}
        except SafetensorError as error:
            raise damaged(WEIGHTS) from error
        self._weights |= {name: matrix.to(dtype) for name, matrix in self._weights.items() if matrix.ndim == 2}
        own, places = self._weights["pos_embed"].tensor_split([1], 1)
        places = places.mT.unflatten(2, (37, 37))  # it was trained on 37 × 37 patches
        places = F.interpolate(places, GRID, mode="bicubic", antialias=True)
        self._positions = torch.cat([own, places.flatten(2).mT], 1)

    @torch.inference_mode()
    def __call__(self, images: Tensor) -> Tensor:
        """The normalised patch tokens (N, 8, 8, 384) of standardised images (N, 3, 112, 112)."""
        patches = F.conv2d(images, *self._layer("patch_embed.proj"), stride=PATCH).flatten(2).mT
        x = torch.cat([self._weights["cls_token"].expand(len(images), 1, -1), patches], 1) + self._positions
        for block in (f"blocks.{number}" for number in range(BLOCKS)):
            qkv = self._linear(self._norm(x, f"{block}.norm1"), f"{block}.attn.qkv")
            attended = F.scaled_dot_product_attention(*qkv.unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4))
            attended = self._linear(attended.transpose(1, 2).flatten(2), f"{block}.attn.proj")
            x = x + self._weights[f"{block}.ls1.gamma"] * attended
            hidden = F.gelu(self._linear(self._norm(x, f"{block}.norm2"), f"{block}.mlp.fc1"))
            x = x + self._weights[f"{block}.ls2.gamma"] * self._linear(hidden, f"{block}.mlp.fc2")
        return F.layer_norm(x, x.shape[2:])[:, 1:].unflatten(1, (GRID, GRID))

    def patches(self, crops: Sequence[np.ndarray], points: Sequence[np.ndarray]) -> np.ndarray:
        """The tokens of faces, each added to its mirror image's: (N, 21, 384). The arguments are those of `embed`."""
        images = np.stack([_standardised(image, face) for image, face in zip(crops, points, strict=True)])
        tokens = self(torch.from_numpy(images)[:, None].expand(-1, 3, -1, -1))
        return (tokens + tokens.flip(2))[:, 1:, 1 : GRID // 2].flatten(1, 2).numpy()  # the rim is mostly background

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _linear(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self._layer(name)
        return F.linear(x.to(weight.dtype), weight).float() + bias

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return F.layer_norm(x, x.shape[2:], *self._layer(name), eps=1e-6)


class DinoRecogniser:
    """The backbone with our projection."""

    def __init__(self) -> None:
        self._backbone = Backbone(fastest_dtype(torch.device("cpu")))
        self._projection = {name: matrix.float() for name, matrix in load_file(PROJECTION).items()}

    def embed(self, crops: Sequence[np.ndarray], points: Sequence[np.ndarray]) -> np.ndarray:
        """As `Recogniser.embed`."""
        # In torch, because NumPy's matrix product leaves a thread spinning for a tenth of a second.
        tokens = torch.from_numpy(self._backbone.patches(crops, points))
        patches = (tokens - self._projection["mean"]) @ self._projection["patch"]
        return F.normalize(patches.flatten(1) @ self._projection["face"]).numpy()


def _block(name: str) -> int:
    return int(name.split(".")[1]) if name.startswith("blocks.") else 0


def _standardised(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """ArcFace's crop in grey, at a fixed contrast, and mirrored so that every face turns the same way."""
    grey = crop_image(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), recogniser_view(points * len(image)), SIZE)
    grey = (grey[:, ::-1] if yaw_pitch(points)[0] < 0 else grey).astype(np.float32)
    face = grey[28:100, 24:88]
    return 0.8 * ((grey - face.mean()) / (face.std() + 2)).clip(-3, 3)
