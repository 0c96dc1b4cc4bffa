"""Training in turns. Each turn resumes from the checkpoint, so a job that waits holds no network in memory."""

import math
import time
from collections.abc import Callable

from afs.media.inline import picture_url
from afs.media.writer import marked
from afs.model.checkpoint import Progress
from afs.model.folder import Model
from afs.service.gpu import Turn
from afs.service.turns import Job
from afs.service.visitors import Work
from afs.training.loop import Task
from afs.training.preview import Preview, optional_preview
from afs.training.train import train

PREVIEW_SECONDS = 3.0

# For each turn's model, the function that is told its progress, and its task if that is in this process.
Observer = Callable[[Model], Callable[[Progress, Task | None], None]]


def train_in_turns(
    job: Job, work: Work, method: str | None, more: float | None, observer: Observer, on_gpu: Turn | None
) -> None:
    """To the end of the method's budget, or for `more` seconds, or until the visitor stops it."""

    def turn(more: float | None) -> Progress:
        model = Model(work.model)
        note = observer(model)

        def watch(progress: Progress, task: Task) -> bool:
            note(progress, task)
            return job.cancelled or job.stopping or job.turn_is_over()

        if not on_gpu:
            return train(model, consent=work.consent, method=method, seconds=more, watch=watch, quiet=True)
        on_gpu(work.model, work.consent, method, more)
        note(progress := model.progress(method) or Progress(), None)
        return progress

    job.give_way()
    while not job.stopping and turn(more).fraction < 1:
        more = None
        job.give_way()


def train_on_show(job: Job, work: Work, more: float | None, on_gpu: Turn | None) -> None:
    """Train the model's own method, and keep `work.training` up to date with a preview, the losses and the time."""
    granted = work.granted + (more or 0)

    def observer(model: Model) -> Callable[[Progress, Task | None], None]:
        preview, shown, work.granted = Preview(model), -math.inf, granted

        def note(progress: Progress, task: Task | None) -> None:
            nonlocal shown
            left = max((progress.seconds_limit or 0) - progress.seconds, 0)
            job.fraction = max(1 - left / granted, 0)
            news = {"step": progress.step, "left": left, "history": progress.history}
            if time.monotonic() - shown >= PREVIEW_SECONDS or progress.fraction >= 1:
                shown = time.monotonic()
                with optional_preview():
                    news["preview"] = picture_url(marked(preview(task)))
            work.training = work.training | news

        return note

    job.begin("Training")
    job.urgent, work.training = False, work.training | {"active": True}
    try:
        train_in_turns(job, work, None, more, observer, on_gpu)
    finally:
        job.stopping, work.training = False, work.training | {"active": False}
