"""The AST annotation tool as a Gradio component."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from afs.annotate.editor import script
from afs.annotate.session import AnnotationSession
from afs.errors import AfsError

_HOST = """
const editor = mountEditor(element, (request) => trigger("input", request));
watch("value", () => editor.receive(props.value));
watch("opened", editor.reopen);
"""


def annotation_editor(
    session_for: Callable[..., AnnotationSession | None], inputs: Sequence[gr.components.Component] = ()
) -> gr.HTML:
    """Add the editor to the Blocks being built, and return its component.

    Args:
        session_for: Called with (request, *values of inputs) for each message. Returns this visitor's session, or None
            while they have no images. Return the same session each time, because it caches the model's ranking.
        inputs: The components whose values `session_for` receives.
    """
    editor = gr.HTML(html_template="", js_on_load=script() + _HOST, apply_default_css=False, opened="")

    def relay(request: gr.Request, event: gr.EventData, *values: Any) -> dict[str, Any]:
        try:
            session = session_for(request, *values)
            reply = session.handle(event.message) if session else {"error": "There are no images to annotate yet"}
        except AfsError as error:
            reply = {"error": str(error)}
        return {"ticket": event.ticket, "reply": reply}

    # Outside the queue, so that a save never waits behind a training run.
    editor.input(
        relay,
        list(inputs),
        editor,
        queue=False,
        trigger_mode="multiple",
        show_progress="hidden",
        api_visibility="private",
    )
    return editor


def reopen() -> dict[str, Any]:
    """Return this to the editor, as an event's output, when the visitor's images have changed."""
    return gr.update(opened=secrets.token_hex(8))
