"""Sliders and menus that redraw a picture. Each leaves a still in the saved notebook, for readers with no kernel."""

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
    """Show `widget` where it can run, and `still` elsewhere."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    display({WIDGET_VIEW: view, "image/jpeg": still._repr_jpeg_(), "text/plain": "<interactive>"}, raw=True)


def play(clip: Path, still: Sheet) -> None:
    live(widgets.Video(value=clip.read_bytes(), autoplay=False), still)


def control(**choices: Any) -> Callable[[Draw], Draw]:
    """Decorates a function that returns a picture. Its defaults are the first values, and give the still.

    Each choice is as `ipywidgets.interact` takes it: (low, high, step), a list, or a truth value.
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
            widget.description, widget.style.description_width = name.replace("_", " "), "initial"
            widget.observe(redraw, "value")
        _shown[draw.__name__] = draw, inputs
        live(widgets.VBox([widgets.Box(list(inputs.values()), layout={"flex_flow": "row wrap"}), image]), still)
        return draw

    return show


def sweep() -> dict[str, float]:
    """Draw every control at each end of each input. Returns the most CPU milliseconds that each one took."""
    slowest = dict.fromkeys(_shown, 0.0)
    for title, (draw, inputs) in _shown.items():
        for name, widget in inputs.items():
            ends = (widget.min, widget.max) if hasattr(widget, "min") else getattr(widget, "options", (False, True))
            for value in ends:
                started = time.process_time()
                draw(**{name: value})._repr_jpeg_()
                slowest[title] = max(slowest[title], round(1000 * (time.process_time() - started)))
    return slowest
