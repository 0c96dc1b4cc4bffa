"""Conversion between images and tensors, and the device and precision that networks run at."""

import os
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from afs.errors import AfsError


def to_tensor(images: np.ndarray | Tensor) -> Tensor:
    """uint8 (B, H, W, C) -> float (B, C, H, W) in [-1, 1]."""
    return torch.as_tensor(images).permute(0, 3, 1, 2).contiguous() / 127.5 - 1


def to_images(tensor: Tensor) -> np.ndarray:
    """float (B, C, H, W) in [-1, 1], on any device -> uint8 (B, H, W, C)."""
    pixels = (tensor.detach().float() * 127.5 + 128).clamp(0, 255).to(torch.uint8)
    return pixels.permute(0, 2, 3, 1).contiguous().cpu().numpy()


def read(images: Tensor, positions: Tensor, corners: bool = False) -> Tensor:
    """Sample the images at `positions` (B, 2, S, S). 0 and 1 are the edges, or with `corners` the outer pixels."""
    grid = positions.permute(0, 2, 3, 1) * 2 - 1
    return F.grid_sample(images, grid, padding_mode="border", align_corners=corners)


def to_maps(arrays: Sequence[np.ndarray]) -> Tensor:
    """Float masks (H, W) or maps (H, W, C) -> (B, C, H, W), with the same values."""
    return torch.from_numpy(np.stack([np.atleast_3d(each) for each in arrays])).permute(0, 3, 1, 2).contiguous()


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """A small array as a tensor on `device`, with floats as float32. It does not wait for a GPU's queued work."""
    tensor = torch.from_numpy(array.astype(np.float32) if array.dtype.kind == "f" else array)
    return tensor.to(device, non_blocking=device.type == "cuda")


def best_device() -> torch.device:
    """The device that `AFS_DEVICE` names. If it is unset: CUDA if present, or else the CPU. MPS is only by request."""
    name = os.environ.get("AFS_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu")
    if name not in ("cpu", "cuda", "mps"):
        raise AfsError(f"AFS_DEVICE is {name}; it must be cpu, cuda or mps")
    if not getattr(torch, name).is_available():
        raise AfsError(f"the device {name} is not available to torch {torch.__version__} on this machine")
    return torch.device(name)


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it, or else float32. Emulated, bfloat16 is the slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:  # an older torch cannot list the CPU's features
        features = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
        native = device.type == "cpu" and bool(features.get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    """A context that computes in the `fastest_dtype`."""
    kind = "cuda" if device.type == "cuda" else "cpu"
    return torch.autocast(kind, torch.bfloat16, enabled=fastest_dtype(device) == torch.bfloat16)
