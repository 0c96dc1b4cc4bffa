"""What the pages share. The server holds each visitor's state, so a reload loses nothing.

A page has a `view`: a function from the visitor to the properties of its components. An action changes the visitor,
and the page then sends the browser whatever has changed in the view.
"""

import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from html import escape
from typing import Any

import anyio
import gradio as gr
from gradio.components import Component

from afs.errors import AfsError
from afs.ui import actions
from afs.ui.messages import for_visitor, in_words
from afs.ui.site import PRIVATE, Site
from afs.ui.visitors import TOKEN, Visitor

View = dict[Any, dict[str, Any]]  # component -> its properties
Action = Callable[..., View | None]  # takes the visitor and the inputs' values; may return more properties to set
Trigger = Callable[..., Any]  # such as `button.click`


class Page:
    """Add components, then call `start` with the view, then add actions with `on` and `run`."""

    def __init__(self, site: Site, name: str) -> None:
        self.site = site
        self.name = name
        # The key and the secret are fixed so that the token outlasts a reload. Only the token itself is secret.
        self.token = gr.BrowserState("", storage_key="afs-token", secret="afs")
        self._views: list[Callable[[Visitor], View]] = []

    def status(self) -> None:
        """Add the progress of the visitor's job, its Stop button, and a place for its error."""
        with gr.Row(visible=False, elem_classes="centred") as row:
            self._progress = gr.HTML(container=True, elem_classes="job")
            self._stop = gr.Button("Stop", scale=0, min_width=100)
        error = gr.HTML(visible=False)

        def view(visitor: Visitor) -> View:
            job = visitor.job
            failure = job.error if job and job.page == self.name else None
            return {row: {"visible": visitor.busy}, error: notice(failure and for_visitor(failure))}

        self._views.append(view)

    def footer(self) -> None:
        """Add the note on how long files are kept, and the button that deletes them."""
        with gr.Row(elem_classes="page-end"):
            self._keeping = gr.Markdown(elem_classes="quiet")
            self._erase = gr.Button("Delete my data", size="md", scale=0, min_width=170)
        with gr.Row(visible=False, elem_classes="centred") as self._question:
            gr.Markdown("**Delete your uploads, your model, your labels and your results now?**")
            self._confirm = gr.Button("Yes, delete them", variant="stop", size="md", scale=0, min_width=170)
            self._cancel = gr.Button("Keep them", size="md", scale=0, min_width=170)

    def start(self, view: Callable[[Visitor], View], on_load: Action | None = None) -> Any:
        """Draw the page from `view` when it loads and while a job runs. Returns the event of its first drawing."""
        self._views.append(view)
        self._outputs = [*self._view(self.site.nobody()), self._question, self._keeping]

        def arrive(token: str) -> str:
            self.site.backend.page_served.set()
            return token if TOKEN.fullmatch(str(token)) else secrets.token_hex(24)

        def draw(request: gr.Request, token: str) -> dict[Any, Any]:
            visitor = self.site.find(request, token)
            kept = f"{in_words(visitor.policy.keep_seconds)} after your last visit, or when the app stops"
            keeping = {
                self._keeping: {"value": f"Your files are listed in this browser only. They are deleted {kept}."}
            }
            return _updates(self._view(visitor), keeping, on_load(visitor) if on_load else None)

        def erase(token: str) -> None:
            self.site.backend.visitors.erase(str(token))

        arrived = self.site.app.load(arrive, self.token, self.token, **PRIVATE)
        drawn = arrived.then(draw, self.token, self._outputs, **PRIVATE)
        self.redraw_after(drawn)
        self.on(self._stop.click, actions.stop)
        self._erase.click(lambda: gr.Row(visible=True), None, self._question, **PRIVATE)
        self._cancel.click(lambda: gr.Row(visible=False), None, self._question, **PRIVATE)
        self._confirm.click(erase, self.token, **PRIVATE).success(None, js="() => location.reload()")
        return drawn

    def on(
        self,
        trigger: Trigger,
        action: Action,
        inputs: Sequence[Component] = (),
        always: View | None = None,
        with_event: bool = False,
        **options: Any,
    ) -> Any:
        """Call `action(visitor, *inputs)` on an event, and redraw. An `AfsError` is shown as a warning.

        Args:
            always: Properties to set afterwards, whether or not the action was refused.
            with_event: Also pass the action the event's `gr.EventData`, last.
            options: For Gradio's listener.
        """

        def listener(request: gr.Request, event: gr.EventData, token: str, *values: Any) -> dict[Any, Any]:
            if with_event:
                values = (*values, event)
            visitor = self.site.find(request, token)
            before = {} if visitor.is_empty else self._view(visitor)  # their files may have expired
            if visitor.job:
                visitor.job.error = None
            more = None
            try:
                with self.site.visit(request, token) as visitor:
                    more = action(visitor, *values)
            except AfsError as error:
                warn(error)
            return _updates(_changes(before, self._view(visitor)), always, more) or gr.skip()

        outputs = list(dict.fromkeys([*self._outputs, *(always or {})]))
        return trigger(listener, [self.token, *inputs], outputs, **PRIVATE | options)

    def run(self, trigger: Trigger, action: Action, inputs: Sequence[Component] = ()) -> Any:
        """As `on`, for an action that starts a job. Returns the event that lasts until the job ends."""

        def start_job(visitor: Visitor, *values: Any) -> None:
            action(visitor, *values)
            assert visitor.job
            visitor.job.page = self.name

        return self.redraw_after(self.on(trigger, start_job, inputs))

    def redraw_after(self, event: Any) -> Any:
        """After `event`, draw the whole page, and keep it up to date until the visitor's job has ended."""

        async def show_progress(request: gr.Request, token: str, progress: gr.Progress = gr.Progress()) -> str:  # noqa: B008
            await self.site.wait(self.site.find(request, token), progress, is_page=True)
            return ""

        async def redraw(request: gr.Request, token: str) -> AsyncIterator[dict[Any, Any]]:
            visitor = self.site.find(request, token)
            drawn: View = {}
            async for _ in self.site.ticks(visitor, is_page=True):
                view = await anyio.to_thread.run_sync(self._view, visitor)
                if changes := _changes(drawn, view):
                    yield _updates(changes)
                drawn = view

        lasting = PRIVATE | {"concurrency_limit": None, "trigger_mode": "multiple"}
        event.then(show_progress, self.token, self._progress, **lasting | {"show_progress": "full"})
        return event.then(redraw, self.token, self._outputs, **lasting)

    def _view(self, visitor: Visitor) -> View:
        return {component: props for view in self._views for component, props in view(visitor).items()}


def heading(title: str, about: str) -> None:
    """Add a page's title, and a sentence below it."""
    gr.Markdown(f"# {title}\n{about}", elem_classes="heading")


def warn(error: AfsError) -> None:
    """Tell the visitor why their action was refused. Unlike `gr.Error`, this covers none of the page's components."""
    gr.Warning(escape(for_visitor(error)), title="Not done", duration=12)


def notice(*lines: str | None, kind: str = "warning") -> dict[str, Any]:
    """The properties of a `gr.HTML` that shows lines of plain text, or is hidden if there are none."""
    text = "".join(f"<p>{escape(line)}</p>" for line in lines if line)
    return {"value": f'<div class="notice {kind}" role="status">{text}</div>', "visible": bool(text)}


def folding(visitor: Visitor, has_result: bool) -> dict[str, Any]:
    """The properties of the accordion with a job's inputs. It folds for a job, and opens if that gave nothing."""
    if visitor.busy:
        return {"visible": False, "open": False}
    is_needed = not has_result or (visitor.job and visitor.job.error)
    return {"visible": True} | ({"open": True} if is_needed else {})


def shown(value: object, **props: Any) -> dict[str, Any]:
    """The properties of a component that shows `value`, or is hidden if there is none."""
    return {"value": value or None, "visible": bool(value), **props}


def _changes(before: View, after: View) -> View:
    return {component: props for component, props in after.items() if repr(props) != repr(before.get(component))}


def _updates(*views: View | None) -> dict[Any, Any]:
    merged: View = {}
    for view in filter(None, views):
        merged |= {component: merged.get(component, {}) | props for component, props in view.items()}
    return {component: gr.update(**props) for component, props in merged.items()}
