"""The choice of device. Importing this module loads no torch."""

import os

from afs.api.checks import check_choice
from afs.errors import AfsError

DEVICES = ("cpu", "cuda", "mps")


def use_device(name: str | None) -> None:
    """Run all later training and swapping in this process on one device, and fail now if it is absent.

    Args:
        name: "cpu", "cuda" or "mps". None keeps the choice that `AFS_DEVICE` holds. For "mps", call this before
            torch is imported, so that the operations which MPS lacks run on the CPU.
    """
    previous = os.environ.get("AFS_DEVICE", "")
    if name is not None:
        check_choice("device", name, DEVICES)
        os.environ["AFS_DEVICE"] = name
    if os.environ.get("AFS_DEVICE") == "mps":
        os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")  # torch reads this as it loads

    from afs.tensors import best_device

    try:
        best_device()
    except AfsError:
        os.environ["AFS_DEVICE"] = previous
        raise
