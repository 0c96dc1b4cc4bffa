"""Start and stop the Swap page's jobs."""

from afs.consent import require_consent
from afs.errors import AfsError
from afs.methods.registry import learning_methods, own_methods
from afs.ui.backend import Backend, sample_project
from afs.ui.jobs import Job
from afs.ui.messages import in_words
from afs.ui.project import Project, Training, new_path
from afs.ui.visitors import Visitor


def swap(backend: Backend, visitor: Visitor, consent: bool, method: str, seconds: float) -> None:
    """Start a new project from the visitor's footage: a first look, the training, and the whole swap.

    Args:
        consent: Whether everyone shown is an adult who agreed.
        method: One of the methods that need only the two people's faces.
        seconds: The training time. Neither this nor `method` is used if the source is an uploaded model.
    """
    source, target = (visitor.require_footage(role) for role in ("source", "target"))
    require_consent(consent)
    if method not in own_methods():
        raise AfsError(f"Choose one of the methods {', '.join(own_methods())}")
    project = Project(new_path(visitor.folder), consent, method, source, target)
    if trains := method in learning_methods() and not source.is_model:
        _check_allowance(seconds, visitor.policy.training_seconds)
        project.budget = seconds
        project.training = Training(left=seconds)

    def run(job: Job) -> None:
        from afs.ui import swapping, training

        if trains:
            swapping.first_look(job, project)
            with training.stoppable(job, project):
                swapping.collect_faces(job, project, visitor.policy.faces)
                training.train_with_preview(job, project, None, backend.zero_gpu)
        else:
            prepare = swapping.adopt_model if source.is_model else swapping.collect_faces
            prepare(job, project, visitor.policy.faces)
        swapping.swap_all(job, project)

    backend.start(visitor, "Starting", run, project)


def sample(backend: Backend, visitor: Visitor) -> None:
    """Start a new project from the ready-trained sample."""
    project = sample_project(visitor.folder)

    def run(job: Job) -> None:
        from afs.ui.swapping import copy_sample

        copy_sample(job, project, backend.sample, backend.sample_lock)

    backend.start(visitor, "Preparing the sample", run, project)


def train(backend: Backend, visitor: Visitor, seconds: float) -> None:
    """Resume a training that was stopped, or add `seconds` to one that has finished. Then swap again."""
    project = visitor.swapped_project()
    if project.method not in learning_methods():
        raise AfsError(f"This model uses {project.method}, which has no network to train")
    more = None if project.training.left else seconds
    if more is not None:
        _check_allowance(more, visitor.policy.training_seconds - project.budget)

    def run(job: Job) -> None:
        from afs.ui import swapping, training

        with training.stoppable(job, project):
            training.train_with_preview(job, project, more, backend.zero_gpu)
        swapping.swap_all(job, project)

    backend.start(visitor, "Training", run, project, urgent=False)


def swap_again(backend: Backend, visitor: Visitor) -> None:
    """Swap the whole target with the model as it is, as after a swap that was stopped."""
    project = visitor.swapped_project()
    from afs.ui.swapping import swap_all

    backend.start(visitor, "Swapping", lambda job: swap_all(job, project), project, urgent=False)


def draw_mask(backend: Backend, visitor: Visitor) -> None:
    """Start drawing the result's mask over the original."""
    project = visitor.swapped_project()
    if not project.is_swapped:
        raise AfsError("The model has changed since this result. Swap again to see its mask")
    from afs.ui import swapping

    backend.start(visitor, "Drawing the mask", lambda job: swapping.draw_mask(job, project), project)


def stop(visitor: Visitor) -> None:
    """Stop a training and swap with its current weights, or cancel any other job."""
    with visitor.lock:
        if job := visitor.job:
            (job.stop if visitor.project and visitor.project.training.is_active else job.cancel)()


def _check_allowance(seconds: float, left: float) -> None:
    if not isinstance(seconds, int | float) or not seconds >= 1:
        raise AfsError("Train for one second or more")
    if seconds > left:
        raise AfsError(f"This model may train for at most {in_words(left)} more here")
