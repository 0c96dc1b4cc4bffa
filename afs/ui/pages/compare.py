"""The Compare page."""

from functools import partial

import gradio as gr

from afs.consent import STATEMENT
from afs.methods.registry import METHODS, published_methods
from afs.ui import actions
from afs.ui.messages import in_words
from afs.ui.pages.compare_owner import Downloads, Study
from afs.ui.pages.compare_results import Results
from afs.ui.pages.footage import Files
from afs.ui.pages.needs_swap import NeedsSwap
from afs.ui.pages.page import Page, View, folding, heading, notice
from afs.ui.site import Site
from afs.ui.visitors import Visitor


def build(site: Site) -> None:
    """Add the page to the Blocks being built."""
    backend = site.backend
    page = Page(site, "Compare")
    heading("Compare methods", "Each method swaps the same clip, with the same tracking and blending, and is measured.")
    needs_swap = NeedsSwap("compare")
    with gr.Accordion("What to compare", visible=False) as setup:
        methods = gr.CheckboxGroup([], label="Methods", elem_classes="one-a-line")
        absent = gr.HTML()
        downloads = Downloads()
        with gr.Accordion("Add more clips, or another tool's results", open=False):
            with gr.Row():
                with gr.Column():
                    clips = Files("clips", "More clips of the same target")
                with gr.Column():
                    added = Files("added", "Another tool's result for each clip, in order")
                    tool = gr.Textbox("Other tool", label="The tool's name", max_length=40)
            consent = gr.Checkbox(label=STATEMENT)
        compare = gr.Button("Compare", variant="primary", elem_classes="needs-files")
    page.status()
    with gr.Column(visible=False) as outcome:
        results = Results()
        study = Study()
    page.footer()

    def view(visitor: Visitor) -> View:
        project = visitor.project
        can_choose = bool(project and project.is_ready and not visitor.busy)
        ready = actions.available_methods(visitor) if can_choose else {}
        ticked = project.ticked if project and project.ticked is not None else [n for n in ready if not ready[n]]
        unready = [name for name in published_methods() if name not in ready]
        return {
            **needs_swap.view(visitor),
            **clips.view(visitor),
            **added.view(visitor),
            **results.view(project),
            setup: folding(visitor, has_result=bool(project and project.compared)) | {"visible": can_choose},
            methods: {
                "choices": [(_label(name, seconds), name) for name, seconds in ready.items()],
                "value": [name for name in ticked if name in ready],
            },
            absent: notice(
                f"Not here until the app's owner downloads them: {', '.join(unready)}." if unready else None,
                kind="quiet",
            ),
            outcome: {"visible": bool(project and project.compared)},
        }

    page.start(view, lambda visitor: {setup: {"open": not (visitor.project and visitor.project.compared)}})
    for part in (needs_swap, clips, added, downloads, results, study):
        part.connect(page)
    page.run(compare.click, partial(actions.compare, backend), [methods, tool, consent])


def _label(name: str, seconds: float) -> str:
    training = f" Trains first, for {in_words(seconds)}." if seconds else ""
    return f"{name} – {METHODS[name].summary}{training}"
