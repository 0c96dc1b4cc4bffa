"""The Swap page's jobs: a quick swap by `warp`, the full swap, and the sample."""

import shutil
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import afs
from afs.demo import demo_clip, sample_model
from afs.media.plain import unmarked_writer, write_plain
from afs.media.reader import open_media
from afs.presets import PRESETS
from afs.swap.pipeline import SwappedFrame, swap_by_each
from afs.swap.targets import target_faces
from afs.training.train import create_pair
from afs.ui.jobs import Job
from afs.ui.overlay import mask_overlay
from afs.ui.visitors import Project

EXCERPT_SECONDS = 4.0  # how much of a longer clip the quick swap covers
SAMPLE_SPAN = (6.5, 11.5)  # seconds of the demo's clip: a hand on the face, then the face alone


def quick_swap(job: Job, project: Project, faces: tuple[int, int], count: int, seconds: float) -> None:
    """Create the model, and swap a few seconds by `warp`, which needs no training. It never yields to another job.

    Args:
        faces: The numbers of the source's and the target's face.
        count: How many faces to extract for each person.
        seconds: The training budget to record in the model.
    """
    source, target = project.uploads
    job.begin("Collecting the faces")
    model = create_pair(
        source.path,
        target.path,
        project.model,
        consent=project.consent,
        preset=replace(PRESETS["quick"].scheduled(seconds), faces=count),
        source_face=faces[0],
        face=faces[1],
    )
    job.begin("Making a first look")
    media = open_media(project.target)
    before = _path(project, "before")
    after = _path(project, "warp")
    if (media.duration or 0) > 1.5 * EXCERPT_SECONDS:
        before = _path(project, "excerpt")
        write_plain(media, before, target.faces_time, target.faces_time + EXCERPT_SECONDS)
    else:
        write_plain(media, before)
    swap_by_each(
        model, open_media(before), model.target, {"warp": after}, lambda _: job.check(), consent=project.consent
    )
    project.method = "warp"
    project.show(before=before, after=after)


def render(job: Job, project: Project) -> None:
    """Swap the whole target with the model's own method, or by `warp` if that has no checkpoint yet.

    The same pass writes the original and its mask overlay in a format that browsers can play, and yields to other
    jobs. Both need a callback for each frame, which `swap_by_each` has and `model.swap` has not.
    """
    job.begin("Swapping")
    job.yield_if_due()
    model = afs.load(project.model)
    media = open_media(project.target)
    method = model.settings.method if model.progress() else "warp"
    paths = {role: _path(project, role) for role in ("before", "after", "mask")}
    with ExitStack() as stack:
        wanted = {"before": not paths["before"].exists(), "mask": "mask" not in project.shown}
        writers = {role: stack.enter_context(unmarked_writer(paths[role], media)) for role in wanted if wanted[role]}

        def watch(frame: SwappedFrame) -> None:
            for role, write in writers.items():
                write(mask_overlay(frame.original, frame.face) if role == "mask" else frame.original)
            job.report(frame.index + 1, media.frame_count)

        target = target_faces(model, media, project.face)
        swap_by_each(model, media, target, {method: paths["after"]}, watch, consent=project.consent, overwrite=True)
    project.method = method
    project.show(**{role: paths[role] for role in ("before", "after", *writers)})


def use_model(job: Job, project: Project) -> None:
    """Swap the target with an uploaded model, without training."""
    shutil.copytree(project.uploads[0].path, project.model)
    render(job, project)


def copy_sample(job: Job, project: Project, shared: Project, lock: threading.Lock) -> None:
    """Copy the sample's model and result into `project`. The first call renders them into `shared`, under `lock`."""
    with lock:
        if "mask" not in shared.shown:
            job.exclusive = True  # a job that ran in its place could block on this lock
            shutil.copytree(sample_model().folder, shared.model, dirs_exist_ok=True)
            write_plain(open_media(demo_clip()), shared.target, *SAMPLE_SPAN, overwrite=True)
            render(job, shared)
    shutil.copytree(shared.folder, project.folder)
    project.method = shared.method
    project.rate = float(open_media(project.target).rate)
    project.show(**{role: project.folder / path.name for role, (path, _) in shared.shown.items()})


def _path(project: Project, name: str) -> Path:
    return project.folder / f"{name}{project.suffix}"
