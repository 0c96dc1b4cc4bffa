"""Checking one notebook's answers in a process of its own, with limits on time and memory. It is not a sandbox."""

import multiprocessing
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from afs.course.budget import SHORT_VARIABLE
from afs.course.checks import check
from afs.errors import AfsError

Programs = Mapping[str, list[str]]  # an answer's name -> the statements that define it
MEMORY = 4  # GB that a worker may hold
STARTUP = 300  # seconds for a worker to import torch
# A fork server imports torch once for all workers. Only on Linux is it safe to fork after that.
CONTEXT = multiprocessing.get_context("forkserver") if sys.platform == "linux" else multiprocessing.get_context("spawn")


class Stopped(Exception):
    """The worker died, or passed a limit."""


def faults(programs: Programs, seconds: float) -> dict[str, str]:
    """Check each answer for at most `seconds`. After one that stops its worker, a new worker takes the rest.

    Returns:
        What is wrong with each answer: "" for a correct one.
    """
    found: dict[str, str] = {}
    while remaining := {name: program for name, program in programs.items() if name not in found}:
        with _worker(remaining) as (pid, pipe):
            for name in remaining:
                try:
                    found[name] = _receive(pid, pipe, seconds)
                except Stopped as stop:
                    found[name] = str(stop)
                    break
    return found


@contextmanager
def _worker(programs: Programs) -> Iterator[tuple[int | None, Connection]]:
    CONTEXT.set_forkserver_preload([__name__])
    pipe, their_end = CONTEXT.Pipe(duplex=False)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, pipe:
        worker = CONTEXT.Process(target=_work, args=(programs, folder, their_end))
        worker.start()
        their_end.close()
        try:
            if not _has_started(pipe):
                raise AfsError("the process that checks the answers did not start")
            yield worker.pid, pipe
        finally:
            with suppress(psutil.Error):
                for child in psutil.Process(worker.pid).children(recursive=True):
                    child.kill()
            worker.kill()
            worker.join()


def _has_started(pipe: Connection) -> bool:
    with suppress(EOFError, OSError):
        return pipe.poll(STARTUP) and bool(pipe.recv_bytes())
    return False


def _receive(pid: int | None, pipe: Connection, seconds: float) -> str:
    deadline = time.monotonic() + seconds
    try:
        while not pipe.poll(0.05):
            if time.monotonic() > deadline:
                raise Stopped(f"It ran for more than {seconds:g} s.")
            with suppress(psutil.Error):  # the pipe tells whether it has died
                if psutil.Process(pid).memory_info().rss > MEMORY * 10**9:
                    raise Stopped(f"It took more than {MEMORY} GB of memory.")
        return pipe.recv_bytes().decode()
    except (EOFError, OSError) as error:
        raise Stopped("It ended or crashed Python.") from error


def _work(programs: Programs, folder: str, pipe: Connection) -> None:
    os.chdir(folder)
    os.environ[SHORT_VARIABLE] = "1"
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    pipe.send_bytes(b"ready")
    for name, program in programs.items():
        pipe.send_bytes(_fault(name, program).encode(errors="replace"))
    time.sleep(STARTUP)  # stay to be killed, together with any process that an answer started


def _fault(name: str, program: list[str]) -> str:
    namespace: dict[str, Any] = {"__name__": "__main__"}
    errors = []
    for statement in program:
        try:
            exec(statement, namespace)
        except Exception as error:  # whatever a student's code may raise; the answer may do without this statement
            errors.append(f"`{statement.splitlines()[0]}` raised `{type(error).__name__}: {error}`.")
    if getattr(namespace.get(name), "__name__", None) != name:
        return " ".join(errors) or "It is not a function or class of that name."
    verdict = check(namespace[name])
    return "" if verdict else " ".join([*errors, repr(verdict).partition(" Hint: ")[0]])
