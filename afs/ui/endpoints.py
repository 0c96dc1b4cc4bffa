"""The named endpoints, for `gradio_client`. One client is one visitor, under the same limits as a browser."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import anyio
import gradio as gr

from afs.consent import STATEMENT, require_consent
from afs.errors import AfsError
from afs.methods.registry import METHODS, own_methods
from afs.presets import DEFAULT_METHOD
from afs.ui import actions
from afs.ui.jobs import CAPACITY
from afs.ui.messages import for_visitor
from afs.ui.site import Site
from afs.ui.visitors import Visitor


def build(site: Site) -> None:
    """Add /swap, /compare, /verify and /delete to the Blocks being built. Their components are never shown."""
    backend = site.backend
    checkers = anyio.CapacityLimiter(8)  # uploads that await their check must not use up the pages' threads

    @contextmanager
    def calling(request: gr.Request, *uploads: str) -> Iterator[Visitor]:
        try:
            with site.visit(request, _token(request)) as visitor:
                yield visitor
        except AfsError as error:
            raise gr.Error(for_visitor(error), print_exception=False) from error
        finally:
            backend.visitors.drop(*filter(None, uploads))

    async def finish(visitor: Visitor, progress: gr.Progress) -> None:
        job = visitor.job
        await site.wait(visitor, progress)
        if job and (job.error or job.cancelled):
            raise AfsError(job.error or "The job was stopped")

    async def swap(
        source: list[str],
        target: str,
        consent: bool = False,
        method: str = DEFAULT_METHOD,
        seconds: float = 30,
        source_face: int | None = None,
        target_face: int | None = None,
        start: float | None = None,
        end: float | None = None,
        request: gr.Request = None,  # type: ignore[assignment]
        progress: gr.Progress = gr.Progress(),  # noqa: B008
    ) -> tuple[str, str | None, list[str]]:
        """Train on two people's footage, and swap the target. Returns the marked file, the model and the notes."""

        def begin(visitor: Visitor) -> None:
            require_consent(consent)
            with actions.lent(backend, visitor, source=source or [], target=[target] if target else []):
                actions.trim(backend, visitor, start, end)
                for role, number in (("source", source_face), ("target", target_face)):
                    if number is not None:
                        actions.pick(visitor, role, number)
                actions.swap(backend, visitor, consent, method, seconds)

        with calling(request, *(source or []), target) as visitor:
            await anyio.to_thread.run_sync(begin, visitor, limiter=checkers)
            await finish(visitor, progress)
            project = visitor.swapped_project()
            assert project.swap
            notes = [for_visitor(note) for note in (*project.notes, *project.swap.notes)]
            return str(project.swap.after), str(project.archive) if project.archive else None, notes

    async def compare(
        methods: list[str],
        consent: bool = False,
        clips: list[str] | None = None,
        added: list[str] | None = None,
        tool: str = "Other tool",
        request: gr.Request = None,  # type: ignore[assignment]
        progress: gr.Progress = gr.Progress(),  # noqa: B008
    ) -> tuple[dict[str, Any], list[str]]:
        """Compare methods on the target of this client's last swap. Returns the measures and the files."""

        def begin(visitor: Visitor) -> None:
            require_consent(consent)
            visitor.swapped_project()
            if visitor.busy:
                raise AfsError("Your last job is still running. Wait for it")
            for role, files in (("clips", clips), ("added", added)):
                visitor.set_footage(role, None)
                actions.receive(backend, visitor, role, files or [])
            actions.compare(backend, visitor, methods or [], tool, consent)

        with calling(request, *(clips or []), *(added or [])) as visitor:
            await anyio.to_thread.run_sync(begin, visitor, limiter=checkers)
            await finish(visitor, progress)
            compared = visitor.swapped_project().compared
            assert compared
            return compared.details.model_dump(mode="json"), compared.downloads()

    def verify(file: str, request: gr.Request) -> dict[str, Any]:
        """Look for the watermark and the C2PA manifest in a clip or a photo, which is then deleted."""
        with calling(request, file) as visitor:
            if not file:
                raise AfsError("Give a clip or a photo")
            return asdict(actions.marks(backend, visitor, file))

    def delete(request: gr.Request) -> None:
        """Stop this client's job, and delete all its files."""
        backend.visitors.erase(_token(request))

    with gr.Column(visible=False):
        call = gr.Button().click
        consent = gr.Checkbox(label=STATEMENT)
        swap_inputs = [
            gr.File(label="Clips or photos of the new face, or a model", file_count="multiple"),
            gr.File(label="The clip or photo to swap"),
            consent,
            gr.Dropdown(own_methods(), value=DEFAULT_METHOD, label="Method"),
            gr.Number(30, label="Seconds of training"),
            gr.Number(None, label="The source's number", precision=0),
            gr.Number(None, label="The target's number", precision=0),
            gr.Number(None, label="The second at which to begin"),
            gr.Number(None, label="The second at which to end"),
        ]
        swap_outputs = [gr.File(label="The swap"), gr.File(label="The model"), gr.JSON(label="Notes")]
        compare_inputs = [
            gr.CheckboxGroup(list(METHODS), label="Methods"),
            consent,
            gr.File(label="More clips of the target", file_count="multiple"),
            gr.File(label="Another tool's result for each clip", file_count="multiple"),
            gr.Textbox("Other tool", label="That tool's name"),
        ]
        compare_outputs = [gr.JSON(label="comparison.json"), gr.File(label="Files", file_count="multiple")]
        call(swap, swap_inputs, swap_outputs, api_name="swap", concurrency_limit=CAPACITY)
        call(compare, compare_inputs, compare_outputs, api_name="compare", concurrency_limit=CAPACITY)
        call(verify, gr.File(label="A clip or a photo"), gr.JSON(label="Marks"), api_name="verify")
        call(delete, api_name="delete")


def _token(request: gr.Request) -> str:
    return hashlib.sha256(f"session {request.session_hash}".encode(errors="replace")).hexdigest()
