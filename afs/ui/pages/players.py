"""Clips that play in step, or photos, side by side."""

from collections.abc import Mapping
from pathlib import Path

import gradio as gr

from afs.ui.pages.page import View, shown


class Players:
    """Room for `count` clips or photos, each at least `width` pixels wide. `players.js` keeps them in step."""

    def __init__(self, count: int, width: int) -> None:
        with gr.Row(elem_classes="in-step"):
            self.clips = [
                gr.Video(loop=True, buttons=[], interactive=False, visible=False, min_width=width) for _ in range(count)
            ]
            self.photos = [
                gr.Image(buttons=["fullscreen"], interactive=False, visible=False, min_width=width)
                for _ in range(count)
            ]

    def view(self, labelled: Mapping[str, Path]) -> View:
        """Show these files, under their labels."""
        view = {component: shown(None) for component in (*self.clips, *self.photos)}
        for (label, path), clip, photo in zip(labelled.items(), self.clips, self.photos, strict=False):
            view[clip if path.suffix == ".mp4" else photo] = shown(path, label=label)
        return view
