"""The one training loop. Every preset, every method and the segmenter go through `fit`."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from afs.model.checkpoint import Progress, diverged, load_checkpoint, save_checkpoint
from afs.presets import Schedule
from afs.tensors import mixed_precision

REPORT_SECONDS = 1.0
SAVE_SECONDS = 15.0
HISTORY = 400  # entries kept; older ones are thinned out


class Task(nn.Module):
    """Networks with their data and losses. Data in buffers with `persistent=False` moves to the device, unsaved."""

    def forward(self, rng: np.random.Generator, fraction: float) -> dict[str, Tensor]:
        """Draw a batch with `rng` and return its losses. "total" is minimised; the others are only recorded."""
        raise NotImplementedError


# Called about once a second. Returning True pauses the training, which `resume` takes up again.
Watcher = Callable[[Progress, Task], bool | None]


def fit(
    task: Task,
    schedule: Schedule,
    checkpoint: Path | None = None,
    *,
    resume: bool = False,
    extend: bool = False,
    watch: Watcher | None = None,
    quiet: bool = False,
) -> Progress:
    """Train `task` in place with Adam, on whatever devices Accelerate was given.

    `resume` continues from `checkpoint` to the limits stored there; with `extend`, for the schedule's limits more.
    """
    from accelerate import Accelerator, DistributedDataParallelKwargs  # slow to import, and swapping never needs it

    accelerator = Accelerator(
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)]
    )
    task.to(accelerator.device).train()
    for layer in task.modules():
        if isinstance(layer, nn.Conv2d):
            layer.to(memory_format=torch.channels_last)
    parameters = [parameter for parameter in task.parameters() if parameter.requires_grad]
    adam = torch.optim.Adam(parameters, schedule.rate, schedule.betas, fused=True)
    progress = load_checkpoint(checkpoint, task, adam) if resume and checkpoint else Progress()
    if extend or not resume:
        progress.step_limit = schedule.steps and progress.step + schedule.steps
        progress.seconds_limit = schedule.seconds and progress.seconds + schedule.seconds
    shared = accelerator.prepare_model(task)  # keeps the copies in step when there are several processes
    leads = accelerator.is_main_process

    def save() -> None:
        if checkpoint and leads:
            save_checkpoint(checkpoint, task, progress, adam)

    recent: dict[str, list[Tensor]] = defaultdict(list)
    started, reported, saved, paused = time.monotonic() - progress.seconds, progress.seconds, progress.seconds, False
    layout = "training {percentage:3.0f}% |{bar}| {elapsed}<{remaining}{postfix}"
    bar = tqdm(total=1.0, initial=progress.fraction, bar_format=layout, disable=quiet or not leads or None)
    with bar, _if_interrupted(save, progress):
        while progress.fraction < 1 and not paused:
            adam.param_groups[0]["lr"] = schedule.learning_rate(progress.step, progress.fraction)
            rng = np.random.default_rng([schedule.seed, progress.step, accelerator.process_index])
            with mixed_precision(accelerator.device):
                losses = shared(rng, progress.fraction)
            accelerator.backward(losses["total"])
            if schedule.clip:
                nn.utils.clip_grad_norm_(parameters, schedule.clip, foreach=True)
            adam.step()
            adam.zero_grad()
            for name, value in losses.items():
                recent[name].append(value.detach().float())

            progress.step += 1
            progress.seconds = _agree(accelerator.device, time.monotonic() - started)
            if progress.seconds - reported >= REPORT_SECONDS or progress.fraction >= 1:
                reported = progress.seconds
                _record(progress, recent)
                bar.n = progress.fraction
                bar.set_postfix_str(f"step {progress.step}, loss {progress.history[-1]['total']:.4f}")
                paused = bool(_agree(accelerator.device, bool(leads and watch and watch(progress, task))))
                if progress.seconds - saved >= SAVE_SECONDS:
                    saved = progress.seconds
                    save()
    save()
    accelerator.wait_for_everyone()
    task.eval()
    return progress


@contextmanager
def _if_interrupted(save: Callable[[], None], progress: Progress) -> Iterator[None]:
    """Ctrl-C keeps what has been learnt. Before the first step has ended, Adam's state may be half made."""
    first = progress.step
    try:
        yield
    except KeyboardInterrupt:
        if progress.step > first:
            save()
        raise


def _agree(device: torch.device, value: float) -> float:
    """The main process's value, so that all stop at the same step."""
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return value
    shared = torch.tensor(float(value), device=device)
    torch.distributed.broadcast(shared, 0)
    return shared.item()


def _record(progress: Progress, recent: dict[str, list[Tensor]]) -> None:
    means = {name: torch.stack(values).mean().item() for name, values in recent.items()}
    recent.clear()
    if not math.isfinite(means["total"]):
        raise diverged(progress)
    kept = progress.history[::2] if len(progress.history) >= HISTORY else progress.history
    progress.history = [*kept, {"step": progress.step, **means}]
