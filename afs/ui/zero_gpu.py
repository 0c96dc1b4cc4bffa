"""Training on ZeroGPU, which gives a Space a GPU for one short call in a forked process. Each call trains one slice."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import afs
from afs.ui.jobs import SLICE_SECONDS

CALL_SECONDS = 30  # requested for each call: one slice, plus time to load and save

# (model folder, consent, method or None for the model's own, seconds to add to the budget or None)
TrainSlice = Callable[[Path, bool, str | None, float | None], None]


def on_zero_gpu() -> bool:
    """Whether the app runs on a Space with ZeroGPU hardware."""
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


def gpu_trainer() -> TrainSlice:
    """A function that trains one slice on the GPU, or on the CPU if no GPU is granted.

    Call this once, before the app is launched and before anything else has used torch.
    """
    import spaces
    import torch

    on_gpu = spaces.GPU(duration=CALL_SECONDS)(_train)
    # `spaces` reports a GPU that only the fork has, and restores this function there. Everything else uses the CPU.
    torch.cuda.is_available = lambda: False

    def train_slice(folder: Path, consent: bool, method: str | None, more: float | None) -> None:
        try:
            on_gpu(folder, consent, method, more)
        except Exception as error:  # usually an exhausted quota; an error in the model is raised again below
            logging.getLogger(__name__).warning("no GPU for this slice (%s); using the CPU", error)
            _train(folder, consent, method, more)

    return train_slice


def _train(folder: Path, consent: bool, method: str | None, more: float | None) -> None:
    began = time.monotonic()

    def slice_is_over(*_: Any) -> bool:
        return time.monotonic() - began >= SLICE_SECONDS

    afs.load(folder).train(consent=consent, method=method, seconds=more, watch=slice_is_over, quiet=True)
