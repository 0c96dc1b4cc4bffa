"""The Swap page's jobs: collect the faces, make a first look by `warp`, swap the whole target, and the sample."""

import shutil
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import afs
from afs.demo import demo_clip, sample_model
from afs.faces.extract import extract
from afs.faces.find import make_finder
from afs.files import copy_file
from afs.media.plain import unmarked_writer, write_plain
from afs.media.reader import Media
from afs.model.folder import Model
from afs.presets import PRESETS
from afs.swap.pipeline import SwappedFrame, swap_by_each
from afs.training.train import create_pair
from afs.ui.archives import pack_model
from afs.ui.jobs import Job
from afs.ui.overlay import mask_overlay
from afs.ui.project import Footage, Project, Swap, discard, new_file

EXCERPT_SECONDS = 4.0  # how much of a longer clip the first look covers
SAMPLE_SPAN = (6.5, 11.5)  # seconds of the demo's clip: a hand on the face, then the face alone


def collect_faces(job: Job, project: Project, count: int) -> None:
    """Create the untrained model, with `count` faces of each person."""
    assert project.source and project.target
    job.begin("Collecting the faces")
    model = create_pair(
        project.source.files,
        project.media(),
        project.model,
        consent=project.consent,
        preset=replace(PRESETS["quick"].scheduled(project.budget or None), faces=count),
        method=project.method,
        source_face=project.source.number if project.source.faces[1:] else None,
        face=project.target.picked,
    )
    project.notes = tuple(model.notes)


def adopt_model(job: Job, project: Project, count: int) -> None:
    """Copy an uploaded model, with `count` faces of the new target in place of its old one's."""
    assert project.source and project.target
    job.begin("Collecting the faces")
    shutil.copytree(project.source.files[0], project.model)
    model = afs.load(project.model)
    finder = make_finder(model.settings.finder)
    recogniser = model.settings.load_recogniser()
    target = extract(
        project.media(), model.masker(), limit=count, face=project.target.picked, finder=finder, recogniser=recogniser
    )
    with model.locked():
        Model.write(model.folder, model.settings, [model.source, target])
    project.method = model.settings.method


def first_look(job: Job, project: Project) -> None:
    """Swap a few seconds by `warp`, which needs no training. It never yields to another job."""
    assert project.target
    job.begin("Making a first look")
    model = afs.load(project.model)
    media = project.media()
    excerpt = None
    if media.duration and media.duration > 1.5 * EXCERPT_SECONDS:
        start = min(project.target.faces[project.target.number - 1].time, media.duration - 1.01 * EXCERPT_SECONDS)
        excerpt = (start, start + EXCERPT_SECONDS)
        media = media.trimmed(*excerpt)
    before = _new_result(project, media, "original")
    after = _new_result(project, media, "first-look")
    write_plain(media, before)
    done = swap_by_each(model, media, model.target, {"warp": after}, lambda _: job.check(), consent=project.consent)
    project.swap = Swap(before, after, None, "warp", project.version, tuple(done.notes), excerpt)


def swap_all(job: Job, project: Project) -> None:
    """Swap the whole target with the model's own method, or by `warp` if that has no checkpoint yet.

    The same pass writes the original and its mask overlay in a format that browsers can play, and yields to other
    jobs. Both need a callback for each frame, which `swap_by_each` has and `model.swap` has not.
    """
    offer_model(project)  # first, so that stopping the swap loses no training
    job.begin("Swapping")
    job.yield_if_due()
    model = afs.load(project.model)
    media = project.media()
    method = project.method if model.progress() else "warp"
    earlier = project.swap
    with ExitStack() as unless_done:
        after = _new_result(project, media, "face-swap")
        mask = _new_result(project, media, "mask")
        unless_done.callback(discard, after, mask)
        if earlier and not earlier.excerpt:
            before = earlier.before
        else:
            before = _new_result(project, media, "original")
            unless_done.callback(discard, before)
        with ExitStack() as writers:
            write_mask = writers.enter_context(unmarked_writer(mask, media))
            write_before = None if before.exists() else writers.enter_context(unmarked_writer(before, media))

            def watch(frame: SwappedFrame) -> None:
                write_mask(mask_overlay(frame.original, frame.face))
                if write_before:
                    write_before(frame.original)
                job.report(frame.index + 1, media.frame_count)

            done = swap_by_each(model, media, model.target, {method: after}, watch, consent=project.consent)
        unless_done.pop_all()
    project.swap = Swap(before, after, mask, method, project.version, tuple(done.notes))
    if earlier:
        discard(*{earlier.before, earlier.after, earlier.mask} - {before})


def offer_model(project: Project) -> None:
    """Pack the model for download, unless its network is still untrained."""
    if not project.archive and (project.method == "warp" or afs.load(project.model).progress()):
        project.archive = pack_model(project.model, new_file(project.folder, "afs-model.zip"))


def copy_sample(job: Job, project: Project, shared: Project, lock: threading.Lock) -> None:
    """Copy the sample's model and result into `project`. The first call renders them into `shared`, under `lock`."""
    with lock:
        if not shared.swap:
            job.exclusive = True  # a job that ran in its place could block on this lock
            shutil.copytree(sample_model().folder, shared.model, dirs_exist_ok=True)
            shared.method = afs.load(shared.model).settings.method
            shared.target = Footage((demo_clip(),), (), start=SAMPLE_SPAN[0], end=SAMPLE_SPAN[1])
            swap_all(job, shared)
    assert shared.swap and shared.swap.mask
    shutil.copytree(shared.model, project.model)
    project.method = shared.method
    offer_model(project)
    originals = (shared.swap.before, shared.swap.after, shared.swap.mask)
    before, after, mask = copies = [new_file(project.folder, path.name) for path in originals]
    for original, copy in zip(originals, copies, strict=True):
        copy_file(original, copy)
    project.target = Footage((before,), ())
    project.swap = replace(shared.swap, before=before, after=after, mask=mask)


def _new_result(project: Project, media: Media, stem: str) -> Path:
    return new_file(project.folder, f"{stem}{'.jpg' if media.is_photo else '.mp4'}")
