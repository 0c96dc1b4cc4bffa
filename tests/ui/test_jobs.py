import threading

import pytest

from afs.errors import AfsError
from afs.ui.jobs import JobQueue


def blocked(queue):
    """A job that runs until the event is set."""
    running, release = threading.Event(), threading.Event()
    job = queue.submit("first", lambda job: (running.set(), release.wait()))
    assert running.wait(30)
    return job, release


def finish(*jobs):
    assert all(job.ended.wait(30) for job in jobs)


def test_everyone_gets_a_first_result_before_jobs_share_slices():
    queue, log = JobQueue(slice_seconds=0), []

    def work(name):
        def run(job):
            for step in range(3):
                log.append(f"{name}{step}")
                job.yield_if_due()

        return run

    first, release = blocked(queue)
    jobs = [queue.submit("", work("a"), urgent=False), queue.submit("", work("b")), queue.submit("", work("c"))]
    assert [queue.place(job) for job in (first, *jobs)] == [0, 3, 1, 2]
    release.set()
    finish(*jobs)
    assert log == ["b0", "c0", "a0", "b1", "c1", "a1", "b2", "c2", "a2"]


def test_the_queue_is_bounded_and_a_cancelled_job_frees_its_place_without_running():
    queue, ran = JobQueue(capacity=2), []
    _, release = blocked(queue)
    waiting = queue.submit("", ran.append)
    with pytest.raises(AfsError, match="queue is full"):
        queue.submit("", ran.append)
    waiting.cancel()
    finish(waiting)
    last = queue.submit("", ran.append)
    release.set()
    finish(last)
    assert ran == [last] and waiting.error is None


def test_two_at_once():
    queue, both = JobQueue(concurrency=2), threading.Barrier(2, timeout=30)
    jobs = [queue.submit("", lambda job: both.wait()) for _ in range(2)]
    finish(*jobs)
    assert [job.error for job in jobs] == [None, None]


def test_a_failure_is_reported_without_its_insides_and_the_next_job_runs():
    def refuse(job):
        raise AfsError("a.mp4: no face found")

    queue = JobQueue()
    jobs = [queue.submit("", work) for work in (refuse, lambda job: {}["/secret"], lambda job: None)]
    finish(*jobs)
    assert [job.error for job in jobs] == ["a.mp4: no face found", "The server failed at this job. Try again", None]
