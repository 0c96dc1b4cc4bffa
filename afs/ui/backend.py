"""What one running app shares among its visitors: their folders, the queue, and the loaded modules."""

import importlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from afs.consent import SAMPLE_LICENCES, licensed
from afs.downloads import fetch
from afs.errors import AfsError
from afs.presets import DEFAULT_METHOD
from afs.ui.content_filter import ContentFilter
from afs.ui.guard import require_room
from afs.ui.jobs import Job, JobQueue
from afs.ui.project import Project, discard, new_path
from afs.ui.visitors import Visitor, Visitors
from afs.ui.zero_gpu import ZeroGpu, on_zero_gpu

SWEEP_SECONDS = 30
CONCURRENT_CHECKS = 2  # uploads that are being opened and searched for faces

Uploads = Sequence[str | Path]  # files that Gradio received


class Backend:
    """The state of one running app. The functions in `actions/` work on it.

    Args:
        jobs: How many heavy jobs run at once.
        content_filter: Applied to every uploaded clip and photo, if given.
    """

    def __init__(self, jobs: int = 1, content_filter: ContentFilter | None = None) -> None:
        self.visitors = Visitors()
        self.queue = JobQueue(jobs)
        self.content_filter = content_filter
        self.page_served = threading.Event()
        self.zero_gpu = ZeroGpu() if on_zero_gpu() else None
        self.sample = sample_project(self.visitors.root)
        self.visitors.lasting.add(self.sample.folder)
        self.sample_lock = threading.Lock()
        self.checks = threading.Semaphore(CONCURRENT_CHECKS)
        self._loading = threading.Lock()
        self._closed = threading.Event()
        for target in (self._sweep, self._warm_up):
            threading.Thread(target=target, daemon=True).start()

    def close(self) -> None:
        """Cancel all jobs and delete all visitors' files."""
        self._closed.set()
        self.visitors.close()

    @contextmanager
    def borrowed(self, visitor: Visitor, uploads: Uploads) -> Iterator[list[Path]]:
        """Yield uploads under the visitor's folder, when it is their turn to be checked. Then delete them."""
        paths = [self.visitors.take(visitor, upload) for upload in uploads]
        try:
            with self.checks:
                yield paths
        finally:
            discard(*paths)

    def start(
        self, visitor: Visitor, stage: str, run: Callable[[Job], None], project: Project, urgent: bool = True
    ) -> None:
        """Queue `run(job)` as the visitor's one job, described by `stage`, and make `project` theirs."""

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


def sample_project(parent: Path) -> Project:
    """An empty project for the sample, in a new folder under `parent`."""
    return Project(new_path(parent), consent=True, method=DEFAULT_METHOD)
