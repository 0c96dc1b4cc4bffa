"""Everything that a visitor can ask for, checked against the rules. The heavy modules load on first need."""

import importlib
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from afs.consent import require_consent
from afs.downloads import fetch
from afs.errors import AfsError
from afs.media.verify import verify
from afs.service.gpu import gpu_turn, on_zero_gpu
from afs.service.rules import Rules
from afs.service.screen import CLOSED, Screen
from afs.service.turns import Job, Turns
from afs.service.visitors import Upload, Visitor, Visitors, Work, plain, remove
from afs.study.create import create_study
from afs.study.studies import Study

if TYPE_CHECKING:
    from afs.annotate.session import AnnotationSession

SWEEP_SECONDS = 30
CHECKS_AT_ONCE = 2  # uploads that are being opened and searched for faces


class Desk:
    def __init__(self, jobs: int = 1, screen: Screen | None = None) -> None:
        self.visitors, self.turns, self.screen = Visitors(), Turns(jobs), screen
        self._on_gpu = gpu_turn() if on_zero_gpu() else None
        self._sample, self._sample_lock = _sample_work(self.visitors.root / "sample"), threading.Lock()
        self._checks = threading.Semaphore(CHECKS_AT_ONCE)
        self._loading, self._wanted, self._closed = threading.Lock(), threading.Event(), threading.Event()
        for chore in (self._sweep, self._warm_up):
            threading.Thread(target=chore, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self.visitors.close()

    def state(self, visitor: Visitor | None, rules: Rules) -> dict[str, Any]:
        """All that the pages show."""
        self._wanted.set()
        state: dict[str, Any] = {"rules": asdict(rules), "starting": bool(self.screen and self.screen.pending)}
        state["closed"] = CLOSED if self.screen and self.screen.failed else None
        if not visitor:
            return state | {"uploads": {}, "job": None, "work": None}
        job = self._job_state(visitor)  # first: a job that is seen to have ended must be seen with its results
        shown = ("name", "kind", "faces", "largest")
        uploads = {role: {key: getattr(each, key) for key in shown} for role, each in visitor.uploads.items()}
        return state | {"uploads": uploads, "job": job, "work": visitor.work and _work_state(visitor.work, rules)}

    def receive(self, visitor: Visitor, role: str, path: Path, name: str) -> None:
        """Keep a file that has been written to `visitor.new_path()`, if it is fit for its role."""
        self.load()
        from afs.service import uploads

        folder = visitor.new_path()
        visitor.names[folder] = name
        try:
            with self._checks:
                if role != "source" or not name.lower().endswith(".zip"):
                    upload = uploads.inspect(path, name, visitor.rules, self.screen)
                elif visitor.rules.is_open:
                    raise AfsError(f"{path}: an app that is open to others takes no uploaded models")
                else:
                    upload = uploads.unpack_model(path, name, folder)
                    remove(path)
        except BaseException:
            remove(folder)
            raise
        with visitor.lock:
            visitor.replace(visitor.uploads | {role: upload}, visitor.work)

    def forget(self, visitor: Visitor, role: str) -> None:
        with visitor.lock:
            visitor.replace({key: each for key, each in visitor.uploads.items() if key != role}, visitor.work)

    def marks(self, visitor: Visitor, path: Path) -> dict[str, Any]:
        with self._checks:
            return asdict(verify(path, visitor.rules.media))

    def swap(
        self, visitor: Visitor, consent: bool, seconds: float, source_face: int | None, target_face: int | None
    ) -> None:
        require_consent(consent)
        _check_allowance(seconds, visitor.rules.training_seconds)
        with visitor.lock:
            source, target = (_uploaded(visitor, role) for role in ("source", "target"))
            faces = _chosen(source, source_face), _chosen(target, target_face)
            suffix = ".mp4" if target.kind == "clip" else ".jpg"
            work = Work(visitor.new_path(), consent, target.path, suffix, (source, target), rate=target.rate)
            if source.kind == "model":
                work.face = faces[1]
            else:
                work.granted, work.training = seconds, {"left": seconds}

            def run(job: Job) -> None:
                from afs.service import lessons, swapping

                if source.kind == "model":
                    return swapping.use_model(job, work)
                swapping.first_look(job, work, faces, visitor.rules.faces, seconds)
                lessons.train_on_show(job, work, None, self._on_gpu)
                swapping.render(job, work)

            self._start(visitor, "Starting", run, work)

    def sample(self, visitor: Visitor) -> None:
        work = _sample_work(visitor.new_path())

        def run(job: Job) -> None:
            from afs.service.swapping import give_sample

            give_sample(job, work, self._sample, self._sample_lock)

        self._start(visitor, "Preparing the sample", run, work)

    def train(self, visitor: Visitor, seconds: float) -> None:
        """Go on with a training that was stopped, or add `seconds` to one that has ended."""
        work = _swapped(visitor)
        more = None if work.training.get("left") else seconds
        if more is not None:
            _check_allowance(more, visitor.rules.training_seconds - work.granted)

        def run(job: Job) -> None:
            from afs.service import lessons, swapping

            lessons.train_on_show(job, work, more, self._on_gpu)
            swapping.render(job, work)

        self._start(visitor, "Training", run, work, urgent=False)

    def stop(self, visitor: Visitor) -> None:
        """A training ends with a result of what it has learnt. Any other job is dropped."""
        if job := visitor.job:
            training = visitor.work and visitor.work.training.get("active")
            (job.stop if training else job.cancel)()

    def annotation(self, visitor: Visitor | None) -> "AnnotationSession | None":
        if not visitor or not (work := visitor.work) or not work.method:
            return None
        from afs.service.annotating import open_session

        with visitor.lock:
            work.annotation = work.annotation or open_session(work)
        return work.annotation

    def fine_tune(self, visitor: Visitor) -> None:
        work = _swapped(visitor)
        from afs.service import annotating

        annotating.check_labels(work)
        self._start(visitor, "Fine-tuning", lambda job: annotating.fine_tune(job, work), work, urgent=False)

    def methods(self, visitor: Visitor) -> list[dict[str, Any]]:
        work = _swapped(visitor)
        from afs.service.comparing import choices

        return choices(work, visitor.rules.training_seconds)

    def compare(self, visitor: Visitor, methods: list[str], tool: str, consent: bool) -> None:
        """`consent` covers the other tool's result, if one was added: it may show other people."""
        work, limit = _swapped(visitor), visitor.rules.training_seconds
        from afs.service import comparing

        added = {tool: upload.path} if (upload := visitor.uploads.get("added")) else {}
        if added:
            require_consent(consent)
        elif not methods:
            raise AfsError("Tick a method to compare, or add another tool's result")

        def run(job: Job) -> None:
            comparing.run(job, work, methods, added, limit, self._on_gpu)

        self._start(visitor, "Comparing", run, work, urgent=False)

    def study(self, visitor: Visitor) -> tuple[Study, str]:
        """A rating study of the visitor's comparison, and its key."""
        if not (work := _swapped(visitor)).comparison_folder:
            raise AfsError("Compare some methods first")
        return create_study([work.comparison_folder], consent=work.consent)

    def model_archive(self, visitor: Visitor) -> bytes:
        work = _swapped(visitor)
        from afs.service.uploads import pack_model

        return pack_model(work.model)

    def load(self) -> None:
        """One thread imports torch while the others wait: two at once can meet half a module."""
        with self._loading:
            for name in ("annotating", "comparing"):
                importlib.import_module(f"afs.service.{name}")

    def _start(self, visitor: Visitor, stage: str, run: Callable[[Job], None], work: Work, urgent: bool = True) -> None:
        def loaded(job: Job) -> None:
            self.load()
            run(job)

        with visitor.lock:
            if visitor.busy:
                raise AfsError("Your last job is still running. Wait for it, or stop it")
            visitor.job = self.turns.submit(stage, loaded, urgent)
            if work is not visitor.work:  # another tool's result belongs to the last target
                visitor.replace({role: each for role, each in visitor.uploads.items() if role != "added"}, work)

    def _job_state(self, visitor: Visitor) -> dict[str, Any] | None:
        if not (job := visitor.job):
            return None
        return {
            "busy": visitor.busy,
            "stage": job.stage,
            "fraction": job.fraction,
            "place": self.turns.place(job),
            "sharing": max(len(self.turns) / self.turns.at_once, 1),
            "stopping": job.stopping or job.cancelled,
            "error": job.error and plain(job.error, visitor),
        }

    def _sweep(self) -> None:
        while not self._closed.wait(SWEEP_SECONDS):
            self.visitors.expire(time.time())

    def _warm_up(self) -> None:
        """Starts once the first page is up, which it would otherwise slow."""
        self._wanted.wait()
        self.load()
        if self.screen:
            self.screen.load()
        try:
            fetch("facemesh.tflite")
        except AfsError as error:
            logging.getLogger(__name__).warning(error)


def _work_state(work: Work, rules: Rules) -> dict[str, Any]:
    return {
        "id": work.folder.name,
        "method": work.method,
        "is_sample": not work.uploads,
        "is_worked_on": bool(work.training.get("step") or work.comparison or work.annotation),
        "rate": work.rate,
        "training": work.training,
        "allowance": rules.training_seconds - work.granted,
        "files": {role: {"version": version, "suffix": path.suffix} for role, (path, version) in work.shown.items()},
        "comparison": work.comparison,
    }


def _sample_work(folder: Path) -> Work:
    """Its people's consent is in their licences."""
    return Work(folder, consent=True, target=folder / "before.mp4", suffix=".mp4")


def _uploaded(visitor: Visitor, role: str) -> Upload:
    if role not in visitor.uploads:
        raise AfsError(f"Add a clip or photo as the {role} first")
    return visitor.uploads[role]


def _chosen(upload: Upload, number: int | None) -> int:
    if number is not None and not 1 <= number <= len(upload.faces):
        raise AfsError(f"{upload.path}: face {number} was asked for, but it shows {len(upload.faces)}")
    return number or upload.largest


def _swapped(visitor: Visitor) -> Work:
    if not visitor.work or not visitor.work.method:
        raise AfsError("Make a swap first, or take the sample")
    return visitor.work


def _check_allowance(seconds: float, left: float) -> None:
    if not 1 <= seconds <= left:
        raise AfsError(f"This model may train for {max(left, 0):,g} more seconds here, not for {seconds:,g}")
