"""What Compare and Annotate show until the visitor has a swap."""

from functools import partial
from typing import Any

import gradio as gr

from afs.ui import actions
from afs.ui.pages.page import Page, View
from afs.ui.visitors import Visitor


class NeedsSwap:
    def __init__(self, verb: str) -> None:
        with gr.Column(visible=False, variant="panel", elem_classes="nothing-yet") as self.box:
            gr.Markdown(f"There is nothing to {verb} yet.")
            with gr.Row():
                self.sample = gr.Button("Try the sample", variant="primary")
                gr.Button("Swap your own clips", link="./")

    def view(self, visitor: Visitor) -> View:
        return {self.box: {"visible": not (visitor.busy or (visitor.project and visitor.project.is_ready))}}

    def connect(self, page: Page) -> Any:
        """Returns the event that lasts until the sample is ready."""
        return page.run(self.sample.click, partial(actions.sample, page.site.backend))
