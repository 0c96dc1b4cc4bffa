"""The actions behind the pages, checked against the visitor's policy. Modules that need torch load on first use."""

import importlib
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from afs import verify
from afs.consent import require_consent
from afs.downloads import fetch
from afs.errors import AfsError
from afs.study.create import study_of
from afs.study.studies import Study
from afs.ui.content_filter import UNAVAILABLE, ContentFilter
from afs.ui.jobs import Job, JobQueue
from afs.ui.policy import Policy
from afs.ui.visitors import Project, Upload, Visitor, Visitors, for_visitor, remove
from afs.ui.zero_gpu import gpu_trainer, on_zero_gpu

if TYPE_CHECKING:
    from afs.annotate.session import AnnotationSession

SWEEP_SECONDS = 30
CONCURRENT_CHECKS = 2  # uploads that are being opened and searched for faces


class Backend:
    """The state of one running app. An action that starts a job returns at once; `state` reports its progress.

    Args:
        jobs: How many heavy jobs run at once.
        content_filter: Applied to every uploaded clip and photo, if given.
    """

    def __init__(self, jobs: int = 1, content_filter: ContentFilter | None = None) -> None:
        self.visitors = Visitors()
        self.queue = JobQueue(jobs)
        self.content_filter = content_filter
        self._on_gpu = gpu_trainer() if on_zero_gpu() else None
        self._sample = _sample_project(self.visitors.root / "sample")
        self._sample_lock = threading.Lock()
        self._checks = threading.Semaphore(CONCURRENT_CHECKS)
        self._loading = threading.Lock()
        self._page_served = threading.Event()
        self._closed = threading.Event()
        for target in (self._sweep, self._warm_up):
            threading.Thread(target=target, daemon=True).start()

    def close(self) -> None:
        """Cancel all jobs and delete all visitors' files."""
        self._closed.set()
        self.visitors.close()

    def state(self, visitor: Visitor | None, policy: Policy) -> dict[str, Any]:
        """Everything that the pages show, as JSON values. `visitor` is None for a browser that is not known yet."""
        self._page_served.set()
        state: dict[str, Any] = {
            "policy": asdict(policy),
            "starting": bool(self.content_filter and self.content_filter.pending),
        }
        state["closed"] = UNAVAILABLE if self.content_filter and self.content_filter.failed else None
        if not visitor:
            return state | {"uploads": {}, "job": None, "work": None}
        job = self._job_state(visitor)  # read first, so that a finished job is never reported without its results
        shown = ("name", "kind", "faces", "largest")
        uploads = {role: {key: getattr(each, key) for key in shown} for role, each in visitor.uploads.items()}
        return state | {
            "uploads": uploads,
            "job": job,
            "work": visitor.project and _project_state(visitor.project, policy),
        }

    def receive(self, visitor: Visitor, role: str, path: Path, name: str) -> None:
        """Check an uploaded file, and keep it as the visitor's upload for `role`.

        Args:
            role: "source", "target", or "added" for another tool's result.
            path: Where it was written, from `visitor.new_path()`.
            name: The visitor's name for the file.
        """
        self.load()
        from afs.ui import uploads

        folder = visitor.new_path()
        visitor.names[folder] = name
        try:
            with self._checks:
                if role != "source" or not name.lower().endswith(".zip"):
                    upload = uploads.inspect(path, name, visitor.policy, self.content_filter)
                elif visitor.policy.is_public:
                    raise AfsError(f"{path}: an app that is open to others takes no uploaded models")
                else:
                    upload = uploads.unpack_model(path, name, folder)
                    remove(path)
        except BaseException:
            remove(folder)
            raise
        with visitor.lock:
            visitor.replace(visitor.uploads | {role: upload}, visitor.project)

    def forget(self, visitor: Visitor, role: str) -> None:
        """Remove the visitor's upload for `role`."""
        with visitor.lock:
            visitor.replace({key: each for key, each in visitor.uploads.items() if key != role}, visitor.project)

    def marks(self, visitor: Visitor, path: Path) -> dict[str, Any]:
        """The marks found in the file at `path`, with the keys of `afs verify --json`."""
        with self._checks:
            return asdict(verify(path, visitor.policy.media))

    def swap(
        self, visitor: Visitor, consent: bool, seconds: float, source_face: int | None, target_face: int | None
    ) -> None:
        """Start a new project from the visitor's uploads: a quick swap, the training, and the full swap.

        Args:
            consent: Whether everyone shown is an adult who agreed.
            seconds: The training time. It is not used if the source is an uploaded model.
            source_face: The face's number from the left, starting at 1, or None for the largest.
            target_face: The same for the target.
        """
        require_consent(consent)
        _check_allowance(seconds, visitor.policy.training_seconds)
        with visitor.lock:
            source, target = (_uploaded(visitor, role) for role in ("source", "target"))
            faces = _face_number(source, source_face), _face_number(target, target_face)
            suffix = ".mp4" if target.kind == "clip" else ".jpg"
            project = Project(visitor.new_path(), consent, target.path, suffix, (source, target), rate=target.rate)
            if source.kind == "model":
                project.face = faces[1]
            else:
                project.budget = seconds
                project.training = {"left": seconds}

            def run(job: Job) -> None:
                from afs.ui import swapping, training

                if source.kind == "model":
                    return swapping.use_model(job, project)
                swapping.quick_swap(job, project, faces, visitor.policy.faces, seconds)
                training.train_with_preview(job, project, None, self._on_gpu)
                swapping.render(job, project)

            self._start(visitor, "Starting", run, project)

    def sample(self, visitor: Visitor) -> None:
        """Start a new project from the ready-trained sample."""
        project = _sample_project(visitor.new_path())

        def run(job: Job) -> None:
            from afs.ui.swapping import copy_sample

            copy_sample(job, project, self._sample, self._sample_lock)

        self._start(visitor, "Preparing the sample", run, project)

    def train(self, visitor: Visitor, seconds: float) -> None:
        """Resume a training that was stopped, or add `seconds` to one that has finished. Then swap again."""
        project = _project_with_result(visitor)
        more = None if project.training.get("left") else seconds
        if more is not None:
            _check_allowance(more, visitor.policy.training_seconds - project.budget)

        def run(job: Job) -> None:
            from afs.ui import swapping, training

            training.train_with_preview(job, project, more, self._on_gpu)
            swapping.render(job, project)

        self._start(visitor, "Training", run, project, urgent=False)

    def stop(self, visitor: Visitor) -> None:
        """Stop a training and swap with its current weights, or cancel any other job."""
        if job := visitor.job:
            training = visitor.project and visitor.project.training.get("active")
            (job.stop if training else job.cancel)()

    def annotation(self, visitor: Visitor | None) -> "AnnotationSession | None":
        """The visitor's annotation session, or None until they have a swap."""
        if not visitor or not (project := visitor.project) or not project.method:
            return None
        from afs.ui.annotating import open_session

        with visitor.lock:
            project.annotation = project.annotation or open_session(project)
        return project.annotation

    def fine_tune(self, visitor: Visitor) -> None:
        """Start fine-tuning AmazingSeg on the visitor's labels."""
        project = _project_with_result(visitor)
        from afs.ui import annotating

        annotating.check_labels(project)
        self._start(visitor, "Fine-tuning", lambda job: annotating.fine_tune(job, project), project, urgent=False)

    def methods(self, visitor: Visitor) -> list[dict[str, Any]]:
        """The methods that the Compare page offers: see `comparing.choices`."""
        project = _project_with_result(visitor)
        from afs.ui.comparing import choices

        return choices(project, visitor.policy.training_seconds)

    def compare(self, visitor: Visitor, methods: list[str], tool: str, consent: bool) -> None:
        """Start a comparison on the visitor's target.

        Args:
            methods: The names of the methods to run.
            tool: The name under which the "added" upload is shown, if there is one.
            consent: Covers that upload, which may show other people.
        """
        project = _project_with_result(visitor)
        limit = visitor.policy.training_seconds
        from afs.ui import comparing

        added = {tool: upload.path} if (upload := visitor.uploads.get("added")) else {}
        if added:
            require_consent(consent)
        elif not methods:
            raise AfsError("Tick a method to compare, or add another tool's result")

        def run(job: Job) -> None:
            comparing.run(job, project, methods, added, limit, self._on_gpu)

        self._start(visitor, "Comparing", run, project, urgent=False)

    def study(self, visitor: Visitor) -> tuple[Study, bool]:
        """The rating study of the visitor's comparison, and whether it is new."""
        if not (project := _project_with_result(visitor)).comparison_folder:
            raise AfsError("Compare some methods first")
        return study_of([project.comparison_folder], consent=project.consent)

    def model_archive(self, visitor: Visitor) -> bytes:
        """The visitor's model, as the bytes of a ZIP archive."""
        project = _project_with_result(visitor)
        from afs.ui.uploads import pack_model

        return pack_model(project.model)

    def load(self) -> None:
        """Import the modules that need torch, under a lock: concurrent imports can see a half-loaded module."""
        with self._loading:
            for name in ("annotating", "comparing"):
                importlib.import_module(f"afs.ui.{name}")

    def _start(
        self, visitor: Visitor, stage: str, run: Callable[[Job], None], project: Project, urgent: bool = True
    ) -> None:
        def load_and_run(job: Job) -> None:
            self.load()
            run(job)

        with visitor.lock:
            if visitor.busy:
                raise AfsError("Your last job is still running. Wait for it, or stop it")
            visitor.job = self.queue.submit(stage, load_and_run, urgent)
            if project is not visitor.project:  # another tool's result belongs to the previous target
                visitor.replace({role: each for role, each in visitor.uploads.items() if role != "added"}, project)

    def _job_state(self, visitor: Visitor) -> dict[str, Any] | None:
        if not (job := visitor.job):
            return None
        return {
            "busy": visitor.busy,
            "stage": job.stage,
            "fraction": job.fraction,
            "place": self.queue.place(job),
            "sharing": max(len(self.queue) / self.queue.concurrency, 1),
            "stopping": job.stopping or job.cancelled,
            "error": job.error and for_visitor(job.error, visitor),
        }

    def _sweep(self) -> None:
        while not self._closed.wait(SWEEP_SECONDS):
            self.visitors.expire(time.time())

    def _warm_up(self) -> None:
        """Load the heavy modules and models. It waits for the first page, so as not to delay it."""
        self._page_served.wait()
        self.load()
        if self.content_filter:
            self.content_filter.load()
        try:
            fetch("facemesh.tflite")
        except AfsError as error:
            logging.getLogger(__name__).warning(error)


def _project_state(project: Project, policy: Policy) -> dict[str, Any]:
    return {
        "id": project.folder.name,
        "method": project.method,
        "is_sample": not project.uploads,
        "is_worked_on": bool(project.training.get("step") or project.comparison or project.annotation),
        "rate": project.rate,
        "training": project.training,
        "allowance": policy.training_seconds - project.budget,
        "files": {role: {"version": version, "suffix": path.suffix} for role, (path, version) in project.shown.items()},
        "comparison": project.comparison,
    }


def _sample_project(folder: Path) -> Project:
    """An empty project for the sample, whose people consented through their licences."""
    return Project(folder, consent=True, target=folder / "before.mp4", suffix=".mp4")


def _uploaded(visitor: Visitor, role: str) -> Upload:
    if role not in visitor.uploads:
        raise AfsError(f"Add a clip or photo as the {role} first")
    return visitor.uploads[role]


def _face_number(upload: Upload, number: int | None) -> int:
    if number is not None and not 1 <= number <= len(upload.faces):
        raise AfsError(f"{upload.path}: face {number} was asked for, but it shows {len(upload.faces)}")
    return number or upload.largest


def _project_with_result(visitor: Visitor) -> Project:
    if not visitor.project or not visitor.project.method:
        raise AfsError("Make a swap first, or take the sample")
    return visitor.project


def _check_allowance(seconds: float, left: float) -> None:
    if not 1 <= seconds <= left:
        raise AfsError(f"This model may train for {max(left, 0):,g} more seconds here, not for {seconds:,g}")
