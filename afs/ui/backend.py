"""The actions behind the pages and the endpoints, checked against the visitor's policy.

Modules that need torch load on first use, so that the first page does not wait for them.
"""

import importlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import afs
from afs.consent import SAMPLE_LICENCES, licensed, require_consent
from afs.downloads import fetch
from afs.errors import AfsError
from afs.media.reader import open_media
from afs.methods.registry import learning_methods, own_methods
from afs.presets import DEFAULT_METHOD
from afs.ui.content_filter import ContentFilter
from afs.ui.guard import require_room
from afs.ui.jobs import Job, JobQueue
from afs.ui.messages import in_words
from afs.ui.project import Footage, Project, Training, discard, new_path
from afs.ui.visitors import Visitor, Visitors
from afs.ui.zero_gpu import ZeroGpu, on_zero_gpu

if TYPE_CHECKING:
    from afs.annotate.session import AnnotationSession
    from afs.media.verify import Marks

SWEEP_SECONDS = 30
END_SECONDS = 0.051  # a trim this near the end keeps the end: the page rounds a length to a tenth of a second
CONCURRENT_CHECKS = 2  # uploads that are being opened and searched for faces

Uploads = Sequence[str | Path]  # files that Gradio received


class Backend:
    """The state of one running app. An action that starts a job returns at once, and the job outlives its request.

    Args:
        jobs: How many heavy jobs run at once.
        content_filter: Applied to every uploaded clip and photo, if given.
    """

    def __init__(self, jobs: int = 1, content_filter: ContentFilter | None = None) -> None:
        self.visitors = Visitors()
        self.queue = JobQueue(jobs)
        self.content_filter = content_filter
        self.page_served = threading.Event()
        self._zero_gpu = ZeroGpu() if on_zero_gpu() else None
        self._sample = _sample_project(self.visitors.root)
        self.visitors.lasting.add(self._sample.folder)
        self._sample_lock = threading.Lock()
        self._checks = threading.Semaphore(CONCURRENT_CHECKS)
        self._loading = threading.Lock()
        self._closed = threading.Event()
        for target in (self._sweep, self._warm_up):
            threading.Thread(target=target, daemon=True).start()

    def close(self) -> None:
        """Cancel all jobs and delete all visitors' files."""
        self._closed.set()
        self.visitors.close()

    # ---- Footage

    def receive(self, visitor: Visitor, role: str, uploads: Uploads) -> None:
        """Check uploads and add them to the footage for `role`. A file that is refused does not hold back the others.

        Args:
            role: "source" or "target"; for Compare, "clips" for more of the target, or "added" for a tool's results.
                A new target replaces the old one.
        """
        paths = [self.visitors.take(visitor, upload) for upload in uploads]
        refusals = []
        visitor.checking.update(paths)
        try:
            for path in paths:
                try:
                    self._add(visitor, role, path)
                except AfsError as error:
                    refusals.append(error)
        finally:
            visitor.checking.difference_update(paths)
        if refusals:
            more = f" ({len(refusals) - 1} more of the files were refused too)" if refusals[1:] else ""
            raise AfsError(f"{refusals[0]}{more}")

    @contextmanager
    def lent(self, visitor: Visitor, **uploads: Uploads) -> Iterator[None]:
        """Make uploads the visitor's footage, by role, for the block alone. A project that it starts keeps them."""
        try:
            for role, files in uploads.items():
                self.receive(visitor, role, files)
            yield
        finally:
            for role in uploads:
                visitor.set_footage(role, None)

    def pick(self, visitor: Visitor, role: str, number: int) -> None:
        """Pick the face with this number, from 1, in the footage for `role`."""
        with visitor.lock:
            footage = _footage(visitor, role)
            if not 1 <= number <= len(footage.faces):
                raise AfsError(f"{footage.files[0]}: face {number} was asked for, but it shows {len(footage.faces)}")
            visitor.set_footage(role, replace(footage, picked=number))

    def trim(self, visitor: Visitor, start: float | None, end: float | None) -> bool:
        """Use only the target's seconds from `start` to `end`. Returns whether that is a change."""
        footage = _footage(visitor, "target")
        start = start or None
        if end is not None and end >= (footage.duration or 0) - END_SECONDS:
            end = None
        if (start, end) == (footage.start, footage.end):
            return False
        from afs.ui import uploads

        with self._checks:
            trimmed = uploads.trim(footage, start, end, visitor.folder)
        with visitor.lock:
            if _footage(visitor, "target").files == footage.files:  # and not replaced meanwhile
                visitor.set_footage("target", trimmed)
        return True

    def marks(self, visitor: Visitor, upload: str | Path) -> "Marks":
        """The marks found in an upload, which is then deleted."""
        with self._borrowed(visitor, [upload]) as (path,):
            return afs.verify(path, visitor.policy.media)

    # ---- Swap

    def swap(self, visitor: Visitor, consent: bool, method: str, seconds: float) -> None:
        """Start a new project from the visitor's footage: a first look, the training, and the whole swap.

        Args:
            consent: Whether everyone shown is an adult who agreed.
            method: One of the methods that need only the two people's faces.
            seconds: The training time. Neither this nor `method` is used if the source is an uploaded model.
        """
        source, target = (_footage(visitor, role) for role in ("source", "target"))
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

            prepare = swapping.adopt_model if source.is_model else swapping.collect_faces
            prepare(job, project, visitor.policy.faces)
            if trains:
                swapping.first_look(job, project)
                training.train_with_preview(job, project, None, self._zero_gpu)
            swapping.swap_all(job, project)

        self._start(visitor, "Starting", run, project)

    def sample(self, visitor: Visitor) -> None:
        """Start a new project from the ready-trained sample."""
        project = _sample_project(visitor.folder)

        def run(job: Job) -> None:
            from afs.ui.swapping import copy_sample

            copy_sample(job, project, self._sample, self._sample_lock)

        self._start(visitor, "Preparing the sample", run, project)

    def train(self, visitor: Visitor, seconds: float) -> None:
        """Resume a training that was stopped, or add `seconds` to one that has finished. Then swap again."""
        project = swapped_project(visitor)
        if project.method not in learning_methods():
            raise AfsError(f"This model uses {project.method}, which has no network to train")
        more = None if project.training.left else seconds
        if more is not None:
            _check_allowance(more, visitor.policy.training_seconds - project.budget)

        def run(job: Job) -> None:
            from afs.ui import swapping, training

            training.train_with_preview(job, project, more, self._zero_gpu)
            swapping.swap_all(job, project)

        self._start(visitor, "Training", run, project, urgent=False)

    def swap_again(self, visitor: Visitor) -> None:
        """Swap the whole target with the model as it is, as after a swap that was stopped."""
        project = swapped_project(visitor)
        from afs.ui.swapping import swap_all

        self._start(visitor, "Swapping", lambda job: swap_all(job, project), project, urgent=False)

    def stop(self, visitor: Visitor) -> None:
        """Stop a training and swap with its current weights, or cancel any other job."""
        with visitor.lock:
            if job := visitor.job:
                (job.stop if visitor.project and visitor.project.training.is_active else job.cancel)()

    # ---- Annotate

    def annotation(self, visitor: Visitor) -> "AnnotationSession":
        """The visitor's annotation session."""
        project = swapped_project(visitor)
        from afs.ui.annotating import open_session

        with visitor.lock:
            project.annotation = project.annotation or open_session(project)
        return project.annotation

    def export_labels(self, visitor: Visitor) -> tuple[Path, ...]:
        """Archives of the visitor's labels. Earlier ones are deleted."""
        project = swapped_project(visitor)
        from afs.ui.annotating import export_labels

        discard(*project.exports)
        with self._checks:
            project.exports = export_labels(self.annotation(visitor), project.folder)
        return project.exports

    def import_labels(self, visitor: Visitor, uploads: Uploads) -> int:
        """Add uploaded LabelMe files to the visitor's labels, and return how many they were."""
        session = self.annotation(visitor)
        from afs.ui.annotating import import_labels

        def check(image: Path) -> None:
            media = open_media(image, visitor.policy.media)
            if self.content_filter:
                self.content_filter.check(media)

        with self._borrowed(visitor, uploads) as paths:
            return import_labels(session, paths, check)

    def fine_tune(self, visitor: Visitor) -> None:
        """Start fine-tuning AmazingSeg on the visitor's labels."""
        project = swapped_project(visitor)
        from afs.ui.annotating import fine_tune, saved_labels

        saved_labels(self.annotation(visitor))
        self._start(visitor, "Fine-tuning", lambda job: fine_tune(job, project, self._zero_gpu), project, urgent=False)

    # ---- Compare

    def methods(self, visitor: Visitor) -> dict[str, float]:
        """The methods that the visitor can compare, each with the seconds of training that it needs first."""
        project = swapped_project(visitor)
        from afs.ui.comparing import available

        return available(project, visitor.policy.training_seconds)

    def compare(self, visitor: Visitor, methods: list[str], tool: str, consent: bool) -> None:
        """Start a comparison on the visitor's target, and on their further clips.

        Args:
            methods: The names of the methods to run.
            tool: The name under which the "added" footage is shown, if there is any.
            consent: Covers the "clips" and the "added" footage, which may show other people.
        """
        project = swapped_project(visitor)
        from afs.ui import comparing

        project.ticked = methods
        clips, results = (visitor.footage[r].files if r in visitor.footage else () for r in ("clips", "added"))
        if clips or results:
            require_consent(consent)
        order = comparing.Order(methods, clips, {tool.strip(): results} if results else {})
        order.check(project, visitor.policy.training_seconds)

        def run(job: Job) -> None:
            comparing.run(job, project, order, visitor.policy.training_seconds, self._zero_gpu)

        self._start(visitor, "Comparing", run, project, urgent=False)

    # ---- Shared steps

    def _add(self, visitor: Visitor, role: str, path: Path) -> None:
        with ExitStack() as unless_kept:
            unless_kept.callback(discard, path)
            if role != "target" and role in visitor.footage and not visitor.footage[role].is_model:
                _check_total((*visitor.footage[role].files, path), visitor)
            new = self._inspect(visitor, role, path)
            unless_kept.callback(discard, *new.paths())
            with visitor.lock:
                old = visitor.footage.get(role)
                if old and role != "target" and not (old.is_model or new.is_model):
                    discard(*(face.picture for face in new.faces))
                    new = replace(old, files=old.files + new.files)
                visitor.set_footage(role, new)
            unless_kept.pop_all()

    def _inspect(self, visitor: Visitor, role: str, path: Path) -> Footage:
        self.load()
        from afs.ui import uploads

        with self._checks:
            if role != "source" or path.suffix.lower() != ".zip":
                return uploads.inspect(path, visitor.folder, visitor.policy, self.content_filter)
            if visitor.policy.is_public:
                raise AfsError(f"{path}: an app that is open to others takes no uploaded models")
            return uploads.inspect_model(path, visitor.folder)

    @contextmanager
    def _borrowed(self, visitor: Visitor, uploads: Uploads) -> Iterator[list[Path]]:
        """Yield uploads under the visitor's folder, when it is their turn to be checked. Then delete them."""
        paths = [self.visitors.take(visitor, upload) for upload in uploads]
        try:
            with self._checks:
                yield paths
        finally:
            discard(*paths)

    def _start(
        self, visitor: Visitor, stage: str, run: Callable[[Job], None], project: Project, urgent: bool = True
    ) -> None:
        def load_and_run(job: Job) -> None:
            self.load()
            with licensed(SAMPLE_LICENCES) if project.is_sample else nullcontext():
                run(job)

        require_room(self.visitors.root)
        with visitor.lock:
            if visitor.busy:
                raise AfsError("Your last job is still running. Wait for it, or stop it")
            if visitor.checking:
                raise AfsError("Wait until your files have been checked")
            if sum(other.busy for other in self.visitors.at(visitor.address)) >= visitor.policy.jobs:
                raise AfsError("Too many jobs from your network are waiting. Try again in a minute")
            visitor.job = self.queue.submit(stage, load_and_run, urgent)
            if project is not visitor.project:  # Compare's footage belongs to the previous target
                kept = {role: each for role, each in visitor.footage.items() if role in ("source", "target")}
                visitor.replace(kept, project)

    def load(self) -> None:
        """Import the modules that need torch, under a lock: concurrent imports can see a half-loaded module."""
        with self._loading:
            for name in ("annotating", "comparing", "uploads"):
                importlib.import_module(f"afs.ui.{name}")

    def _sweep(self) -> None:
        while not self._closed.wait(SWEEP_SECONDS):
            self.visitors.expire(time.time())

    def _warm_up(self) -> None:
        """Load the heavy modules and models. It waits for the first page, so as not to delay it."""
        self.page_served.wait()
        self.load()
        if self.content_filter:
            self.content_filter.load()
        try:
            fetch("facemesh.tflite")
        except AfsError as error:
            logging.getLogger(__name__).warning(error)


def swapped_project(visitor: Visitor) -> Project:
    """The visitor's project. Raises an `AfsError` until it has a result."""
    if not visitor.project or not visitor.project.swap:
        raise AfsError("Make a swap first, or take the sample")
    return visitor.project


def _sample_project(parent: Path) -> Project:
    return Project(new_path(parent), consent=True, method=DEFAULT_METHOD)


def _footage(visitor: Visitor, role: str) -> Footage:
    if role not in visitor.footage:
        raise AfsError(f"Add a clip or photo as the {role} first")
    return visitor.footage[role]


def _check_total(files: Sequence[Path], visitor: Visitor) -> None:
    policy = visitor.policy
    if len(files) > policy.files or sum(file.stat().st_size for file in files) > policy.media.file_bytes:
        limit = f"{policy.files} files and {policy.media.file_bytes / 1e6:,g} MB"
        raise AfsError(f"{files[-1]}: together with the others, it is over the limit of {limit}")


def _check_allowance(seconds: float, left: float) -> None:
    if not isinstance(seconds, int | float) or not seconds >= 1:
        raise AfsError("Train for one second or more")
    if seconds > left:
        raise AfsError(f"This model may train for at most {in_words(left)} more here")
