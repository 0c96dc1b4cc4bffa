"""ZeroGPU lends a Space its GPU for one short call at a time, in a forked process. A turn of training is one."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from afs.service.turns import TURN_SECONDS

CALL_SECONDS = 30  # asked for: a turn, and room to load and save

Turn = Callable[[Path, bool, str | None, float | None], None]


def on_zero_gpu() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


def gpu_turn() -> Turn:
    """Call it once, before the app is launched and before anything else has used torch."""
    import spaces
    import torch

    on_gpu = spaces.GPU(duration=CALL_SECONDS)(_train)
    # `spaces` claims a GPU that only the fork has, and restores this function there. All other work is the CPU's.
    torch.cuda.is_available = lambda: False

    def turn(folder: Path, consent: bool, method: str | None, more: float | None) -> None:
        try:
            on_gpu(folder, consent, method, more)
        except Exception as error:  # a spent quota, mostly; a fault of the model itself is raised again below
            logging.getLogger(__name__).warning("no GPU for this turn (%s); using the CPU", error)
            _train(folder, consent, method, more)

    return turn


def _train(folder: Path, consent: bool, method: str | None, more: float | None) -> None:
    from afs.model.folder import Model
    from afs.training.train import train

    began = time.monotonic()

    def turn_is_over(*_: Any) -> bool:
        return time.monotonic() - began >= TURN_SECONDS

    train(Model(folder), consent=consent, method=method, seconds=more, watch=turn_is_over, quiet=True)
