"""Training in time slices. Each slice resumes from the checkpoint, so a waiting job holds no network in memory."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import afs
from afs.consent import require_consent
from afs.model.checkpoint import Progress
from afs.training.loop import Task
from afs.training.preview import Preview, optional_preview
from afs.ui.jobs import Job
from afs.ui.project import Project, discard, new_file
from afs.ui.zero_gpu import ZeroGpu, train_slice

PREVIEW_SECONDS = 3.0
PREVIEWS_KEPT = 3  # a slow page may still be asking for an earlier one

# Takes a slice's model, and returns a callback for its progress and its task (None if it trains in another process).
Observer = Callable[[afs.SwapModel], Callable[[Progress, Task | None], None]]


def train_in_slices(
    job: Job, project: Project, method: str, more: float | None, observer: Observer, zero_gpu: ZeroGpu | None
) -> None:
    """Train until the budget is used or the visitor stops it, yielding to other jobs between slices.

    Args:
        method: One that has a network.
        more: Seconds to add to the budget, or None to finish the current one.
        observer: Makes the progress callback for each slice.
        zero_gpu: Where to train, or None for this process.
    """

    def run_slice(more: float | None) -> Progress:
        model = afs.load(project.model)
        on_progress = observer(model)
        discard(project.archive)
        project.archive = None
        if method == project.method:
            project.version += 1

        def watch(progress: Progress, task: Task) -> bool:
            on_progress(progress, task)
            return job.cancelled or job.stopping or job.slice_is_over()

        if zero_gpu:
            zero_gpu.run(job, train_slice, project.model, project.consent, method, more)
        else:
            model.train(consent=project.consent, method=method, seconds=more, watch=watch, quiet=True)
        progress = model.progress(method) or Progress()
        if zero_gpu:  # `watch` cannot be called from the other process
            on_progress(progress, None)
        return progress

    job.yield_if_due()
    while not job.stopping and run_slice(more).fraction < 1:
        more = None
        job.yield_if_due()


def train_with_preview(job: Job, project: Project, more: float | None, zero_gpu: ZeroGpu | None) -> None:
    """`train_in_slices` for the model's own method, keeping a preview and the losses in `project.training`."""
    budget = project.budget + (more or 0)

    def observer(model: afs.SwapModel) -> Callable[[Progress, Task | None], None]:
        preview = Preview(model)
        previewed_at = -math.inf
        project.budget = budget

        def on_progress(progress: Progress, task: Task | None) -> None:
            nonlocal previewed_at
            left = max((progress.seconds_limit or 0) - progress.seconds, 0)
            job.fraction = max(1 - left / budget, 0)
            previews = project.training.previews
            if time.monotonic() - previewed_at >= PREVIEW_SECONDS or progress.fraction >= 1:
                previewed_at = time.monotonic()
                with optional_preview():
                    path = new_file(project.folder, "preview.jpg")
                    preview.save(path, task, require_consent(project.consent))
                    previews = (*previews, path)
            discard(*previews[:-PREVIEWS_KEPT])
            project.training = replace(
                project.training,
                left=left,
                step=progress.step,
                history=tuple(progress.history),
                previews=previews[-PREVIEWS_KEPT:],
            )

        return on_progress

    job.begin("Training")
    train_in_slices(job, project, project.method, more, observer, zero_gpu)


@contextmanager
def stoppable(job: Job, project: Project) -> Iterator[None]:
    """The part of a job that gives way to others' first looks, and in which Stop leads to a result."""
    job.urgent = False
    project.training = replace(project.training, is_active=True)
    try:
        yield
    finally:
        project.training = replace(project.training, is_active=False)
        job.stopping = False
