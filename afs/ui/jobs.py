"""A bounded queue of heavy jobs, which share the machine in time slices.

Each job has a thread, and runs only during its slice. It calls `yield_if_due` wherever it can pause. An urgent job goes
before all others until it first yields, so every visitor gets a first result before anyone continues training.
"""

import contextvars
import itertools
import logging
import threading
import time
from collections.abc import Callable

from afs.errors import AfsError

SLICE_SECONDS = 10.0
CAPACITY = 120


class Cancelled(Exception):
    """Raised inside a cancelled job, to unwind it."""


class Job:
    """One piece of work in a `JobQueue`, and the progress that its page shows.

    Attributes:
        stage: What it is doing, in words.
        fraction: The progress of that stage from 0 to 1, or None if unknown.
        remark: A sentence to show after the stage.
        page: The name of the page that started it, which alone shows its error.
        request: The context of the latest Gradio event that waits for it. ZeroGPU's calls are made in it.
        watchers: How many events have waited for it.
        error: The message for the visitor, if it failed.
        urgent: Whether it goes before the jobs that are not.
        exclusive: If set, it never yields.
        ticket: Its order among the waiting jobs.
        ended: Set once it has finished, failed or been cancelled.
    """

    def __init__(self, queue: "JobQueue", stage: str, urgent: bool) -> None:
        self.queue = queue
        self.stage = stage
        self.urgent = urgent
        self.fraction: float | None = None
        self.remark = self.page = ""
        self.request = contextvars.copy_context()
        self.watchers = 0
        self.error: str | None = None
        self.exclusive = self.stopping = self.cancelled = False
        self.ticket = 0
        self.began = 0.0
        self.ended = threading.Event()

    def begin(self, stage: str) -> None:
        """Start the stage with this description."""
        self.check()
        self.stage = stage
        self.fraction = None

    def check(self) -> None:
        """Raise `Cancelled` if the job was cancelled."""
        if self.cancelled:
            raise Cancelled

    def report(self, done: float, total: float | None) -> None:
        """Record that `done` of the stage's `total` is finished, and yield if the slice is over."""
        self.fraction = min(done / total, 1) if total else None
        self.yield_if_due()

    def slice_is_over(self) -> bool:
        """Whether another job is waiting, and either outranks this one or has waited out its slice."""
        if self.exclusive or not (waiting := self.queue.blocked()):
            return False
        return (waiting[0].urgent and not self.urgent) or time.monotonic() - self.began >= self.queue.slice_seconds

    def yield_if_due(self) -> None:
        """If the slice is over, go to the back of the queue and block until the next one."""
        self.check()
        if self.slice_is_over():
            self.urgent = False
            self.queue.requeue(self)

    def stop(self) -> None:
        """Ask the job to finish early, with the result that it has so far."""
        self.stopping = self.urgent = True
        self.queue.wake()

    def cancel(self) -> None:
        """End the job at its next check, with no result."""
        self.cancelled = True
        self.queue.wake()


class JobQueue:
    """Runs jobs in round-robin order.

    Args:
        concurrency: How many jobs run at once.
        capacity: How many may be running or waiting.
        slice_seconds: How long a job runs while others wait.
    """

    def __init__(self, concurrency: int = 1, capacity: int = CAPACITY, slice_seconds: float = SLICE_SECONDS) -> None:
        self.concurrency = concurrency
        self.capacity = capacity
        self.slice_seconds = slice_seconds
        self._waiting: set[Job] = set()
        self._running: set[Job] = set()
        self._tickets = itertools.count()
        self._changed = threading.Condition()

    def submit(self, stage: str, work: Callable[[Job], object], urgent: bool = True) -> Job:
        """Queue `work(job)` under the description `stage`, and return its job. Fails if the queue is full."""
        job = Job(self, stage, urgent)
        with self._changed:
            if len(self) >= self.capacity:
                raise AfsError(f"The queue is full, with {self.capacity} jobs. Try again in a minute")
            self._enqueue(job)
        threading.Thread(target=self._run, args=(job, work), name="job", daemon=True).start()
        return job

    def __len__(self) -> int:
        with self._changed:
            return len(self._waiting) + len(self._running)

    def blocked(self) -> list[Job]:
        """The waiting jobs for which there is no free slot, the next one first."""
        with self._changed:
            ordered = sorted(self._waiting, key=lambda job: (not job.urgent, job.ticket))
            return ordered[self.concurrency - len(self._running) :]

    def place(self, job: Job) -> int:
        """The job's position in the queue: 1 for the next to run, and 0 if it is not waiting."""
        waiting = self.blocked()
        return waiting.index(job) + 1 if job in waiting else 0

    def requeue(self, job: Job) -> None:
        """Move a running job to the back of the queue, and block until it may run again."""
        with self._changed:
            self._running.remove(job)
            self._enqueue(job)
        self._wait_to_run(job)

    def wake(self) -> None:
        """Make the waiting jobs check again whether they may run."""
        with self._changed:
            self._changed.notify_all()

    def _enqueue(self, job: Job) -> None:
        job.ticket = next(self._tickets)
        self._waiting.add(job)
        self.wake()

    def _wait_to_run(self, job: Job) -> None:
        with self._changed:
            self._changed.wait_for(lambda: job.cancelled or job not in self.blocked())
            job.check()
            self._waiting.remove(job)
            self._running.add(job)
        job.began = time.monotonic()

    def _run(self, job: Job, work: Callable[[Job], object]) -> None:
        try:
            self._wait_to_run(job)
            work(job)
        except Exception as error:
            if job.cancelled:  # its files may have been deleted under it
                return
            if not isinstance(error, AfsError):
                logging.getLogger(__name__).exception("a job failed")
            job.error = str(error) if isinstance(error, AfsError) else "The server failed at this job. Try again"
        finally:
            with self._changed:
                self._waiting.discard(job)
                self._running.discard(job)
                self.wake()
            job.ended.set()
