"""The Swap page's jobs: a first look by `warp`, collecting the faces, the whole swap, its mask, and the sample."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import afs
from afs.consent import require_consent
from afs.demo import demo_clip, sample_model
from afs.faces.extract import extract
from afs.faces.find import make_finder
from afs.faces.identity import REFERENCES
from afs.faces.recognise import own_recogniser
from afs.files import copy_file
from afs.media.plain import plays_as_it_is, unmarked_writer
from afs.media.reader import Media
from afs.model.folder import Model
from afs.model.settings import Settings
from afs.presets import PRESETS
from afs.segment.segmenter import Segmenter
from afs.swap.pipeline import SwappedFrame, swap_by_each
from afs.training.train import create_pair
from afs.ui.archives import pack_model
from afs.ui.jobs import Job
from afs.ui.overlay import mask_overlay
from afs.ui.project import Footage, Project, Swap, discard, new_file

EXCERPT_SECONDS = 2.0  # how much of a longer clip the first look covers
FEW_FACES = 8  # of each person, for the first look
SAMPLE_SPAN = (6.5, 11.5)  # seconds of the demo's clip: a hand on the face, then the face alone


def collect_faces(job: Job, project: Project, count: int) -> None:
    """Create the untrained model, with `count` faces of each person."""
    assert project.source and project.target
    job.begin("Collecting the faces")
    job.yield_if_due()
    model = create_pair(
        project.source.files,
        project.media(),
        project.model,
        consent=project.consent,
        preset=replace(PRESETS["quick"].scheduled(project.budget or None), faces=count),
        method=project.method,
        source_face=_number(project.source),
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
    """Swap a few seconds by `warp`, from a few faces of each person. It never yields to another job."""
    assert project.source and project.target
    job.begin("Making a first look")
    whole = media = project.media()
    excerpt = None
    if media.duration and media.duration > 1.5 * EXCERPT_SECONDS:
        start = min(project.target.faces[project.target.number - 1].time, media.duration - 1.01 * EXCERPT_SECONDS)
        excerpt = (start, start + EXCERPT_SECONDS)
        media = media.trimmed(*excerpt)
    settings = Settings(consent=require_consent(project.consent), method="warp", preset=PRESETS["quick"])
    few_faces = partial(extract, masker=Segmenter().visible, finder=make_finder(), recogniser=own_recogniser())
    source = few_faces(project.source.files, limit=FEW_FACES, face=_number(project.source))
    if project.target.faces[1:]:  # the people's numbers hold only for the whole clip
        target = few_faces(whole, limit=REFERENCES, face=project.target.picked)
    else:
        target = few_faces(media, limit=FEW_FACES)
    with TemporaryDirectory(dir=project.folder.parent) as scratch:
        model = Model.write(Path(scratch), settings, [source, target])
        done = _swap(project, model, media, "warp", "first-look", lambda _: job.check())
    project.swap = replace(done, excerpt=excerpt, is_first_look=True)


def swap_all(job: Job, project: Project) -> None:
    """Swap the whole target with the model's own method, or by `warp` if that has no checkpoint yet."""
    offer_model(project)  # first, so that stopping the swap loses no training
    job.begin("Swapping")
    job.yield_if_due()
    model = afs.load(project.model)
    media = project.media()
    method = project.method if model.progress() else "warp"
    earlier = project.swap
    project.swap = _swap(project, model, media, method, "face-swap", partial(job.report, total=media.frame_count))
    if earlier:
        discard(*{earlier.before, earlier.after, earlier.mask} - {project.swap.before})


def draw_mask(job: Job, project: Project) -> None:
    """Give the result its mask, which takes a pass that draws no face."""
    assert project.swap
    model = afs.load(project.model)
    media = project.media()
    with _unless_done(project, media) as new, unmarked_writer(mask := new("mask"), media) as write:

        def watch(frame: SwappedFrame) -> None:
            write(mask_overlay(frame.original, frame.face))
            job.report(frame.index + 1, media.frame_count)

        swap_by_each(model, media, model.target, {}, watch, consent=project.consent)
    project.swap = replace(project.swap, mask=mask)


def _swap(project: Project, model: Model, media: Media, method: str, stem: str, report: Callable[[int], None]) -> Swap:
    """Write a result called `stem`, and `report` the count of frames after each.

    The same pass writes the mask if the page shows it, and the original if browsers cannot play the upload. Both need a
    callback for each frame, which `swap_by_each` has and `model.swap` has not.
    """
    with _unless_done(project, media) as new, ExitStack() as writers:
        write_before = write_mask = mask = None
        if project.swap and not project.swap.excerpt:
            before = project.swap.before
        elif plays_as_it_is(media):
            copy_file(media.path, before := new("original"))
        else:
            write_before = writers.enter_context(unmarked_writer(before := new("original"), media))
        if project.shows_mask:
            write_mask = writers.enter_context(unmarked_writer(mask := new("mask"), media))

        def watch(frame: SwappedFrame) -> None:
            if write_before:
                write_before(frame.original)
            if write_mask:
                write_mask(mask_overlay(frame.original, frame.face))
            report(frame.index + 1)

        done = swap_by_each(model, media, model.target, {method: (after := new(stem))}, watch, consent=project.consent)
    return Swap(before, after, method, project.version, tuple(done.notes), mask=mask)


@contextmanager
def _unless_done(project: Project, media: Media) -> Iterator[Callable[[str], Path]]:
    """Yield a function from a stem to the path of a new clip or photo. If the block fails, those are deleted."""
    with ExitStack() as cleanup:

        def new(stem: str) -> Path:
            path = new_file(project.folder, f"{stem}{'.jpg' if media.is_photo else '.mp4'}")
            cleanup.callback(discard, path)
            return path

        yield new
        cleanup.pop_all()


def _number(footage: Footage) -> int | None:
    """The number of the person to use, if there is a choice."""
    return footage.number if footage.faces[1:] else None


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
    assert shared.swap
    shutil.copytree(shared.model, project.model)
    project.method = shared.method
    offer_model(project)
    before, after = (new_file(project.folder, path.name) for path in (shared.swap.before, shared.swap.after))
    copy_file(shared.swap.before, before)
    copy_file(shared.swap.after, after)
    project.target = Footage((before,), ())
    project.swap = replace(shared.swap, before=before, after=after)
