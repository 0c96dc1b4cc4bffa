"""The device that trains, and the processes that share a training. Accelerate starts and connects them."""

import os
import shutil
from datetime import timedelta
from functools import cache
from typing import cast

import torch
from torch import distributed

from afs.tensors import best_device

TIMEOUT = timedelta(hours=24)  # the other processes wait while the main one extracts the faces


class Processes:
    """This process's place in the training: its device and its Accelerator."""

    def __init__(self) -> None:
        import accelerate  # slow to import

        launched_on_cpu = accelerate.utils.parse_flag_from_env("ACCELERATE_USE_CPU")
        wanted = torch.device("cpu") if launched_on_cpu and not os.environ.get("AFS_DEVICE") else best_device()
        self.accelerator = accelerate.Accelerator(
            # Accelerate keeps its first device for the life of the process, so the loop places the networks itself.
            cpu=wanted.type == "cpu" and not accelerate.state.is_initialized(),
            device_placement=False,
            # The loop chooses its own precision. An fp16 config would scale the gradients before they are clipped.
            mixed_precision="no",
            kwargs_handlers=[
                accelerate.DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False),
                accelerate.InitProcessGroupKwargs(timeout=TIMEOUT),
            ],
        )
        self.is_main: bool = self.accelerator.is_main_process
        self.several: bool = self.accelerator.num_processes > 1
        self.device: torch.device = self.accelerator.device if self.several else wanted

    def wait(self) -> None:
        """Return when every process has come here."""
        self.accelerator.wait_for_everyone()

    def agree(self, value: float) -> float:
        """The main process's `value`, so that all stop at the same step. It is sent between CPUs: no GPU waits."""
        if not self.several:
            return value
        shared = torch.tensor(float(value), dtype=torch.float64)
        distributed.broadcast(shared, 0, _cpu_group())
        return shared.item()

    def announce(self) -> None:
        """Say which device trains, once in the life of the main process."""
        if self.is_main:
            _print_once(describe(self.device))


def describe(device: torch.device) -> str:
    """A line that names `device`, and says so if an NVIDIA card is idle because of torch's build."""
    if device.type == "cuda":
        return f"Training on CUDA ({torch.cuda.get_device_name(device)})."
    text = f"Training on {'the CPU' if device.type == 'cpu' else 'MPS'}."
    if torch.version.cuda is None and shutil.which("nvidia-smi") and not os.environ.get("AFS_DEVICE"):
        text += " There is an NVIDIA card, but this torch is a CPU build; pytorch.org has the command for a CUDA one."
    return text


@cache
def _print_once(text: str) -> None:
    print(text, flush=True)


@cache
def _cpu_group() -> "distributed.ProcessGroup":
    return cast("distributed.ProcessGroup", distributed.new_group(backend="gloo", timeout=TIMEOUT))
