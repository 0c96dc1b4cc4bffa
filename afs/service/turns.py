"""A bounded line of heavy jobs that take turns.

Each job has a thread, and runs only while it holds a turn. So it is written from top to bottom, and calls `give_way`
wherever it can wait. A job is urgent until it first gives way: everyone gets a first result before anyone trains on.
"""

import itertools
import logging
import threading
import time
from collections.abc import Callable

from afs.errors import AfsError

TURN_SECONDS = 10.0
CAPACITY = 60


class Cancelled(Exception):
    """Unwinds a job that is no longer wanted."""


class Job:
    def __init__(self, turns: "Turns", stage: str, urgent: bool) -> None:
        self.turns, self.stage, self.urgent = turns, stage, urgent
        self.fraction: float | None = None
        self.error: str | None = None
        self.keeps_turn = self.stopping = self.cancelled = False
        self.ticket, self.began = 0, 0.0
        self.ended = threading.Event()

    def begin(self, stage: str) -> None:
        self.check()
        self.stage, self.fraction = stage, None

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def report(self, done: float, total: float | None) -> None:
        """Note how far the stage has come, and let others run if it is their turn."""
        self.fraction = min(done / total, 1) if total else None
        self.give_way()

    def turn_is_over(self) -> bool:
        if self.keeps_turn or not (line := self.turns.line()):
            return False
        return (line[0].urgent and not self.urgent) or time.monotonic() - self.began >= self.turns.turn_seconds

    def give_way(self) -> None:
        self.check()
        if self.turn_is_over():
            self.urgent = False
            self.turns.requeue(self)

    def stop(self) -> None:
        """Ask it to finish with what it has."""
        self.stopping = self.urgent = True
        self.turns.wake()

    def cancel(self) -> None:
        self.cancelled = True
        self.turns.wake()


class Turns:
    def __init__(self, at_once: int = 1, capacity: int = CAPACITY, turn_seconds: float = TURN_SECONDS) -> None:
        self.at_once, self.capacity, self.turn_seconds = at_once, capacity, turn_seconds
        self._waiting: set[Job] = set()
        self._running: set[Job] = set()
        self._tickets = itertools.count()
        self._changed = threading.Condition()

    def submit(self, stage: str, work: Callable[[Job], object], urgent: bool = True) -> Job:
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

    def line(self) -> list[Job]:
        """Those who have to wait, the next one first."""
        with self._changed:
            ordered = sorted(self._waiting, key=lambda job: (not job.urgent, job.ticket))
            return ordered[self.at_once - len(self._running) :]

    def place(self, job: Job) -> int:
        """1 for the next in line, and 0 for a job that is not waiting."""
        line = self.line()
        return line.index(job) + 1 if job in line else 0

    def requeue(self, job: Job) -> None:
        with self._changed:
            self._running.remove(job)
            self._enqueue(job)
        self._await_turn(job)

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _enqueue(self, job: Job) -> None:
        job.ticket = next(self._tickets)
        self._waiting.add(job)
        self.wake()

    def _await_turn(self, job: Job) -> None:
        with self._changed:
            self._changed.wait_for(lambda: job.cancelled or job not in self.line())
            job.check()
            self._waiting.remove(job)
            self._running.add(job)
        job.began = time.monotonic()

    def _run(self, job: Job, work: Callable[[Job], object]) -> None:
        try:
            self._await_turn(job)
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
