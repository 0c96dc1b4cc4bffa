"""Training in time slices. Each slice resumes from the checkpoint, so a waiting job holds no network in memory."""

import math
import time
from collections.abc import Callable

import afs
from afs.errors import AfsError
from afs.media.inline import picture_url
from afs.methods.registry import learning_methods
from afs.model.checkpoint import Progress
from afs.training.loop import Task
from afs.training.preview import Preview, optional_preview
from afs.ui.jobs import Job
from afs.ui.visitors import Project
from afs.ui.zero_gpu import TrainSlice

PREVIEW_SECONDS = 3.0

# Takes a slice's model, and returns a callback for its progress and its task (None if it trains in another process).
Observer = Callable[[afs.SwapModel], Callable[[Progress, Task | None], None]]


def train_in_slices(
    job: Job, project: Project, method: str | None, more: float | None, observer: Observer, on_gpu: TrainSlice | None
) -> None:
    """Train until the budget is used or the visitor stops it, yielding to other jobs between slices.

    Args:
        method: The method to train, or None for the model's own.
        more: Seconds to add to the budget, or None to finish the current one.
        observer: Makes the progress callback for each slice.
        on_gpu: Trains a slice on ZeroGPU, or None to train in this process.
    """

    def train_slice(more: float | None) -> Progress:
        model = afs.load(project.model)
        if (name := method or model.settings.method) not in learning_methods():
            raise AfsError(f"This model uses {name}, which has no network to train")
        on_progress = observer(model)

        def watch(progress: Progress, task: Task) -> bool:
            on_progress(progress, task)
            return job.cancelled or job.stopping or job.slice_is_over()

        if on_gpu:
            on_gpu(project.model, project.consent, method, more)
        else:
            model.train(consent=project.consent, method=method, seconds=more, watch=watch, quiet=True)
        progress = model.progress(method) or Progress()
        if on_gpu:  # `watch` cannot be called from the other process
            on_progress(progress, None)
        return progress

    job.yield_if_due()
    while not job.stopping and train_slice(more).fraction < 1:
        more = None
        job.yield_if_due()


def train_with_preview(job: Job, project: Project, more: float | None, on_gpu: TrainSlice | None) -> None:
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
            update = {"step": progress.step, "left": left, "history": progress.history}
            if time.monotonic() - previewed_at >= PREVIEW_SECONDS or progress.fraction >= 1:
                previewed_at = time.monotonic()
                with optional_preview():
                    update["preview"] = picture_url(preview(task))
            project.training = project.training | update

        return on_progress

    job.begin("Training")
    job.urgent = False
    project.training = project.training | {"active": True}
    try:
        train_in_slices(job, project, None, more, observer, on_gpu)
    finally:
        job.stopping = False
        project.training = project.training | {"active": False}
