"""The Swap page's jobs: a first look by `warp`, the whole result, and the sample."""

import shutil
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from afs.demo import demo_clip, sample_model
from afs.media.plain import unmarked_writer, write_plain
from afs.media.reader import open_media
from afs.model.folder import Model
from afs.presets import PRESETS
from afs.service.overlay import overlaid
from afs.service.turns import Job
from afs.service.visitors import Work
from afs.swap.pipeline import SwappedFrame, swap_by_each, target_faces
from afs.training.train import create_pair

GLIMPSE_SECONDS = 4.0  # of a longer clip, for the first look
SAMPLE_SPAN = (6.5, 11.5)  # seconds of the demo's clip: a hand on the face, then the face alone


def first_look(job: Job, work: Work, faces: tuple[int, int], count: int, seconds: float) -> None:
    """Make the model, and swap a few seconds without its network. This is never put off for another job."""
    source, target = work.uploads
    job.begin("Collecting the faces")
    model = create_pair(
        [source.path],
        [target.path],
        work.model,
        consent=work.consent,
        preset=replace(PRESETS["quick"].scheduled(seconds), faces=count),
        source_face=faces[0],
        face=faces[1],
    )
    job.begin("Making a first look")
    media, before, after = open_media(work.target), _path(work, "before"), _path(work, "warp")
    if (media.duration or 0) > 1.5 * GLIMPSE_SECONDS:
        before = _path(work, "glimpse")
        write_plain(media, before, target.seen_at, target.seen_at + GLIMPSE_SECONDS)
    else:
        write_plain(media, before)
    swap_by_each(model, open_media(before), model.target, {"warp": after}, lambda _: job.check(), consent=work.consent)
    work.method = "warp"
    work.show(before=before, after=after)


def render(job: Job, work: Work) -> None:
    """Swap the whole target with the network as it is now, or by `warp` if there is none yet.

    The original and its mask, as a browser can show them, are written in the same pass.
    """
    job.begin("Swapping")
    job.give_way()
    model, media = Model(work.model), open_media(work.target)
    method = model.settings.method if model.progress() else "warp"
    paths = {role: _path(work, role) for role in ("before", "after", "mask")}
    with ExitStack() as stack:
        wanted = {"before": not paths["before"].exists(), "mask": "mask" not in work.shown}
        writers = {role: stack.enter_context(unmarked_writer(paths[role], media)) for role in wanted if wanted[role]}

        def watch(frame: SwappedFrame) -> None:
            for role, write in writers.items():
                write(overlaid(frame.original, frame.face) if role == "mask" else frame.original)
            job.report(frame.index + 1, media.frame_count)

        target = target_faces(model, media, work.face)
        swap_by_each(model, media, target, {method: paths["after"]}, watch, consent=work.consent, overwrite=True)
    work.method = method
    work.show(**{role: paths[role] for role in ("before", "after", *writers)})


def use_model(job: Job, work: Work) -> None:
    shutil.copytree(work.uploads[0].path, work.model)
    render(job, work)


def give_sample(job: Job, work: Work, made: Work, lock: threading.Lock) -> None:
    """The ready-trained sample. Its result is made once, as `made`, and each visitor gets a copy."""
    with lock:
        if "mask" not in made.shown:
            job.keeps_turn = True  # whoever ran instead might wait for this lock
            shutil.copytree(sample_model().folder, made.model, dirs_exist_ok=True)
            write_plain(open_media(demo_clip()), made.target, *SAMPLE_SPAN, overwrite=True)
            render(job, made)
    shutil.copytree(made.folder, work.folder)
    work.method, work.rate = made.method, float(open_media(work.target).rate)
    work.show(**{role: work.folder / path.name for role, (path, _) in made.shown.items()})


def _path(work: Work, name: str) -> Path:
    return work.folder / f"{name}{work.suffix}"
