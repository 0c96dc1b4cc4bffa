"""A comparison's figures. They are drawn without pyplot, so a server's threads can draw at once."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from afs.metrics.captions import captions
from afs.metrics.comparison import ORIGINAL, Comparison, Estimate
from afs.metrics.measures import MEASURES

GREY = "#6b7280"
COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#56b4e9",
    "#7c3aed",
    "#000000",
)  # after Okabe and Ito
TRACES = {"mouth": "Mouth opening, % of eye span", "eyes": "Eye opening, % of eye span", "id": "ID, cosine"}


def colours(comparison: Comparison) -> dict[str, str]:
    """A colour for the original and for each result, by name."""
    return {ORIGINAL: GREY} | {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(comparison.methods)}


def measured(comparison: Comparison) -> list[str]:
    """The measures that any method has, in their usual order."""
    return [name for name in MEASURES if any(name in row for row in comparison.measures.values())]


def _errors(value: Estimate) -> list[list[float]] | None:
    return [[max(0, value.mean - value.ci95[0])], [max(0, value.ci95[1] - value.mean)]] if value.ci95 else None


def title_panel(panel: Axes, measure: str) -> None:
    """Give `panel` the title, unit and grid of the measure with the key `measure`."""
    panel.set_title(f"{MEASURES[measure].heading}\n{MEASURES[measure].unit}", fontsize=10)
    panel.locator_params(axis="x", nbins=4)
    panel.grid(axis="x", alpha=0.3)


def measures_plot(comparison: Comparison) -> Figure:
    """A panel for each measure: every method with its 95% interval, and a dashed line for no swap at all."""
    names = measured(comparison)
    methods = list(comparison.measures)
    colour = colours(comparison)
    rows = max(1, math.ceil(len(names) / 4))
    figure = Figure((10, rows * (1.0 + 0.25 * len(methods))), layout="constrained")
    panels = figure.subplots(rows, 4, sharey=True, squeeze=False).ravel()
    for panel, name in zip(panels, names, strict=False):
        for row, method in enumerate(methods):
            if value := comparison.measures[method].get(name):
                panel.errorbar(value.mean, row, xerr=_errors(value), fmt="o", color=colour[method], capsize=3)
        if name in comparison.no_swap:
            panel.axvline(comparison.no_swap[name].mean, color=GREY, linestyle="--", linewidth=1)
        title_panel(panel, name)
    for panel in panels[len(names) :]:
        panel.set_axis_off()
    panels[0].set_yticks(range(len(methods)), list(captions(methods).values()))
    panels[0].set_ylim(len(methods) - 0.5, -0.5)
    return figure


def tracking_plot(comparison: Comparison) -> Figure:
    """Mouth, eyes and ID through the first clip. A frozen face is a flat line, and a late one is shifted."""
    traces = comparison.clips[0].traces
    shown = [name for name in TRACES if traces.get(name)]
    colour = colours(comparison)
    caption = captions(comparison.methods)
    figure = Figure((10, 0.8 + 1.9 * len(shown)), layout="constrained")
    panels = figure.subplots(max(1, len(shown)), sharex=True, squeeze=False)[:, 0]
    for panel, name in zip(panels, shown, strict=False):
        for method, trace in traces[name].items():
            times, values = np.array(trace).T
            steps = np.diff(times)
            breaks = np.flatnonzero(steps > 4 * np.median(steps)) + 1 if len(steps) else steps.astype(int)
            style = {"color": colour[method], "linewidth": 3 if method == ORIGINAL else 1.3}
            style["label"] = caption.get(method, method)
            panel.plot(*np.insert([times, values], breaks, np.nan, axis=1), marker="" if len(steps) else "o", **style)
        panel.set_title(TRACES[name], fontsize=10, loc="left")
        panel.grid(alpha=0.3)
    panels[-1].set_xlabel("Seconds")
    lines = {str(line.get_label()): line for panel in panels for line in panel.lines}
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=5, frameon=False)
    return figure


def tradeoff_plot(comparison: Comparison, across: str = "mouth_gain", up: str = "id") -> Figure:
    """One measure against another: by default, similarity to the source against the target's mouth movement."""
    figure = Figure((7, 3.8), layout="constrained")
    colour = colours(comparison)
    caption = captions(comparison.methods)
    panel = figure.subplots()
    for method, row in {ORIGINAL: comparison.no_swap, **comparison.measures}.items():
        if (x := row.get(across)) and (y := row.get(up)):
            label = caption.get(method, method)
            panel.errorbar(x.mean, y.mean, _errors(y), _errors(x), "o", color=colour[method], capsize=3, label=label)
    panel.set(
        **{f"{axis}label": f"{MEASURES[m].heading}, {MEASURES[m].unit}" for axis, m in (("x", across), ("y", up))}
    )
    panel.grid(alpha=0.3)
    figure.legend(*panel.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure
