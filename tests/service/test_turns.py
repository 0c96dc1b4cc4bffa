import threading

import pytest

from afs.errors import AfsError
from afs.service.turns import Turns


def blocked(turns):
    """A job that holds the turn until the event is set."""
    running, release = threading.Event(), threading.Event()
    job = turns.submit("first", lambda job: (running.set(), release.wait()))
    assert running.wait(30)
    return job, release


def finish(*jobs):
    assert all(job.ended.wait(30) for job in jobs)


def test_everyone_gets_a_first_result_before_the_turns_go_round():
    turns, log = Turns(turn_seconds=0), []

    def work(name):
        def run(job):
            for step in range(3):
                log.append(f"{name}{step}")
                job.give_way()

        return run

    first, release = blocked(turns)
    jobs = [turns.submit("", work("a"), urgent=False), turns.submit("", work("b")), turns.submit("", work("c"))]
    assert [turns.place(job) for job in (first, *jobs)] == [0, 3, 1, 2]
    release.set()
    finish(*jobs)
    assert log == ["b0", "c0", "a0", "b1", "c1", "a1", "b2", "c2", "a2"]


def test_the_queue_is_bounded_and_a_cancelled_job_frees_its_place_without_running():
    turns, ran = Turns(capacity=2), []
    _, release = blocked(turns)
    waiting = turns.submit("", ran.append)
    with pytest.raises(AfsError, match="queue is full"):
        turns.submit("", ran.append)
    waiting.cancel()
    finish(waiting)
    last = turns.submit("", ran.append)
    release.set()
    finish(last)
    assert ran == [last] and waiting.error is None


def test_two_at_once():
    turns, both = Turns(at_once=2), threading.Barrier(2, timeout=30)
    jobs = [turns.submit("", lambda job: both.wait()) for _ in range(2)]
    finish(*jobs)
    assert [job.error for job in jobs] == [None, None]


def test_a_failure_is_reported_without_its_insides_and_the_next_job_runs():
    def refuse(job):
        raise AfsError("a.mp4: no face found")

    turns = Turns()
    jobs = [turns.submit("", work) for work in (refuse, lambda job: {}["/secret"], lambda job: None)]
    finish(*jobs)
    assert [job.error for job in jobs] == ["a.mp4: no face found", "The server failed at this job. Try again", None]
