"""The one training loop. Every preset, every method and the segmenter go through `fit`."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from afs.model.checkpoint import Progress, diverged, load_checkpoint, save_checkpoint
from afs.presets import Schedule
from afs.tensors import mixed_precision
from afs.training.optimiser import Optimiser
from afs.training.processes import Processes

REPORT_SECONDS = 1.0
SAVE_SECONDS = 15.0
HISTORY = 400  # entries kept; older ones are thinned out
BAR = "training {percentage:3.0f}% |{bar}| {elapsed}<{remaining}{postfix}"


class Task(nn.Module):
    """Networks with their data and losses. Data in buffers with `persistent=False` moves to the device, unsaved."""

    def forward(self, rng: np.random.Generator, fraction: float) -> dict[str, Tensor]:
        """Draw a batch with `rng` and return its scalar losses. "total" is minimised; the others are only recorded.

        `fraction` rises from 0 to 1 over the training, and never falls when the budget is extended.
        """
        raise NotImplementedError

    def optimiser(self, parameters: Sequence[Tensor], betas: tuple[float, float]) -> Optimiser:
        """Plain Adam, unless a task chooses otherwise."""
        return Optimiser(parameters, betas)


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
    after_save: Callable[[Progress, Task], None] | None = None,
    quiet: bool = False,
) -> Progress:
    """Train `task` in place.

    Args:
        task: The networks, data and losses.
        schedule: The budget and the learning rate.
        checkpoint: Where to save: every `SAVE_SECONDS`, at the end, on Ctrl-C, and if `watch` raises.
        resume: Continue from `checkpoint`, to the limits stored there.
        extend: With `resume`, train for the schedule's limits more.
        watch: See `Watcher`.
        after_save: Called after each periodic checkpoint and after the last.
        quiet: Print neither the device nor a progress bar.

    Returns:
        How far the training has come.
    """
    processes = Processes()
    if not quiet:
        processes.announce()
    task.to(processes.device).train()
    for layer in task.modules():
        if isinstance(layer, nn.Conv2d):
            layer.to(memory_format=torch.channels_last)
    parameters = [parameter for parameter in task.parameters() if parameter.requires_grad]
    optimiser = task.optimiser(parameters, schedule.betas)
    progress = load_checkpoint(checkpoint, task, optimiser) if resume and checkpoint else Progress()
    if extend or not resume:
        progress.extend(schedule.seconds, schedule.steps)
    else:
        progress.return_to_plan()
    shared = processes.accelerator.prepare_model(task)  # averages the gradients when there are several processes
    saved_step = progress.step if resume and not extend else None

    def save() -> None:
        nonlocal saved_step
        if checkpoint and processes.is_main and saved_step != progress.step:
            save_checkpoint(checkpoint, task, progress, optimiser)
            saved_step = progress.step

    recent: dict[str, list[Tensor]] = defaultdict(list)
    started = time.monotonic() - progress.seconds
    reported_at = saved_at = progress.seconds
    paused = False
    hidden = quiet or not processes.is_main
    bar = tqdm(total=1.0, initial=progress.fraction, bar_format=BAR, disable=hidden or None)
    with bar, _saving_on(KeyboardInterrupt, save, progress, since=progress.step):
        while progress.fraction < 1 and not paused:
            rng = np.random.default_rng([schedule.seed, progress.step, processes.accelerator.process_index])
            with mixed_precision(processes.device):
                losses = shared(rng, progress.peak_position)
            processes.accelerator.backward(losses["total"])
            if schedule.clip:
                nn.utils.clip_grad_norm_(parameters, schedule.clip)
            optimiser.descend(schedule.learning_rate(progress.step, progress.position))
            for name, value in losses.items():
                recent[name].append(value.detach().float())

            progress.step += 1
            progress.seconds = processes.agree(time.monotonic() - started)
            if progress.seconds - reported_at < REPORT_SECONDS and progress.fraction < 1:
                continue
            reported_at = progress.seconds
            _record(progress, recent)
            bar.n = progress.fraction
            bar.set_postfix_str(f"step {progress.step}, loss {progress.history[-1]['total']:.4f}")
            if progress.seconds - saved_at >= SAVE_SECONDS or progress.fraction >= 1:
                saved_at = progress.seconds
                save()
                if after_save and processes.is_main:
                    after_save(progress, task)
            with _saving_on(Exception, save, progress, since=0):
                paused = bool(processes.is_main and watch and watch(progress, task))
            paused = bool(processes.agree(paused))
    save()
    processes.wait()
    task.eval()
    return progress


@contextmanager
def _saving_on(fault: type[BaseException], save: Callable[[], None], progress: Progress, since: int) -> Iterator[None]:
    """Save before `fault` is passed on, if a step has ended after step `since`. Until then Adam may be half set up."""
    try:
        yield
    except fault:
        if progress.step > since:
            save()
        raise


def _record(progress: Progress, recent: dict[str, list[Tensor]]) -> None:
    """Move the mean of the `recent` losses into the history. This is the loop's only wait for a GPU."""
    values = torch.stack([torch.stack(losses).mean() for losses in recent.values()]).tolist()
    means = dict(zip(recent, values, strict=True))
    recent.clear()
    if not math.isfinite(means["total"]):
        raise diverged(progress)
    kept = progress.history[::2] if len(progress.history) >= HISTORY else progress.history
    progress.history = [*kept, {"step": progress.step, **means}]
