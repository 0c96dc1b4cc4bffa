"""Sliders and menus that redraw a picture. Each saves a static image in the notebook, for readers with no kernel."""

import inspect
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets
from IPython.display import display

from afs.course.pictures import Chart, Sheet

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
Draw = Callable[..., Sheet | Chart]
_shown: dict[str, tuple[Draw, dict[str, Any]]] = {}


def live(widget: widgets.Widget, still: Sheet | Chart) -> None:
    """Show `widget` in a running notebook, and the image `still` in a saved one."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    display({WIDGET_VIEW: view, "image/jpeg": still._repr_jpeg_(), "text/plain": "<interactive>"}, raw=True)


def play(clip: Path, still: Sheet) -> None:
    """Show a video player for the file `clip`, with `still` as its static image."""
    live(widgets.Video(value=clip.read_bytes(), autoplay=False), still)


def control(**choices: Any) -> Callable[[Draw], Draw]:
    """A decorator that shows a function's picture under inputs for its arguments.

    The function's defaults are the initial values, and give the static image.

    Args:
        choices: For each argument, what `ipywidgets.interact` takes: (low, high, step), a list, or a bool.
    """

    def show(draw: Draw) -> Draw:
        parameters = inspect.signature(draw).parameters
        inputs = {
            name: widgets.interactive.widget_from_abbrev(c, parameters[name].default) for name, c in choices.items()
        }
        still = Sheet(draw().rgb)
        image = widgets.Image(value=still._repr_jpeg_(), format="jpeg", layout={"align_self": "flex-start"})

        def redraw(_change: object) -> None:
            image.value = draw(**{name: widget.value for name, widget in inputs.items()})._repr_jpeg_()

        for name, widget in inputs.items():
            widget.description = name.replace("_", " ")
            widget.style.description_width = "initial"
            widget.observe(redraw, "value")
        _shown[draw.__name__] = draw, inputs
        live(widgets.VBox([widgets.Box(list(inputs.values()), layout={"flex_flow": "row wrap"}), image]), still)
        return draw

    return show


def sweep() -> dict[str, float]:
    """Draw every control at both ends of each input. Returns each control's slowest redraw, in CPU milliseconds."""
    slowest = dict.fromkeys(_shown, 0.0)
    for title, (draw, inputs) in _shown.items():
        for name, widget in inputs.items():
            ends = (widget.min, widget.max) if hasattr(widget, "min") else getattr(widget, "options", (False, True))
            for value in ends:
                started = time.process_time()
                draw(**{name: value})._repr_jpeg_()
                slowest[title] = max(slowest[title], round(1000 * (time.process_time() - started)))
    return slowest
