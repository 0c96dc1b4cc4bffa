"""The report's figures. They are drawn without pyplot, so a server's threads can draw at once."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afs.study.analysis import Report
from afs.study.design import REFERENCE
from afs.study.scales import SCALES, TOP, scale_title

BLUE = "#2563eb"
GREY = "#6b7280"
RED = "#dc2626"


def _escape_tex(text: str) -> str:
    """Escape dollar signs, since Matplotlib reads the text between them as TeX."""
    return text.replace("$", r"\$")


def scores_plot(report: Report) -> Figure:
    """Table 2 as points with their 95% intervals, a panel for each scale."""
    table = report.table or report.table_all_raters
    figure = Figure((4 + 1.3 * len(report.scales), min(1.2 + 0.28 * len(table), 60)), layout="constrained")
    panels = figure.subplots(1, len(report.scales), sharey=True, squeeze=False)[0]
    for panel, scale in zip(panels, report.scales, strict=True):
        for row, (method, cells) in enumerate(table.items()):
            if cell := cells.get(scale):
                colour = GREY if method == REFERENCE else BLUE
                panel.errorbar(cell.mean, row, xerr=np.nan_to_num(cell.ci95), fmt="o", color=colour, capsize=3)
        if scale in SCALES:
            panel.set(xlim=(-0.3, TOP + 0.3), xticks=range(TOP + 1))
        panel.set_title(_escape_tex(scale_title(scale)), fontsize=11)
        panel.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(table)), [_escape_tex(method) for method in table])
    panels[0].set_ylim(len(table) - 0.5, -0.5)
    return figure


def raters_plot(report: Report) -> Figure:
    """Each rater's bias against their inconsistency."""
    figure = Figure((6, 3.4), layout="constrained")
    panel = figure.subplots()
    for label, rejected, colour, marker in (("kept", False, BLUE, "o"), ("screened out", True, RED, "x")):
        group = [rater for rater in report.raters.values() if bool(rater.rejected_for) == rejected]
        panel.scatter([r.bias for r in group], [r.inconsistency for r in group], c=colour, marker=marker, label=label)
    panel.axvline(0, color=GREY, linewidth=0.8)
    panel.margins(0.15)
    panel.set(xlabel="Bias, in points (harsh to generous)", ylabel="Inconsistency, in points", ylim=(0, None))
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def correlations_plot(report: Report) -> Figure:
    """Spearman's ρ between each objective measure and each scale."""
    rows = pd.DataFrame([correlation.model_dump() for correlation in report.correlations])
    rho = rows.pivot_table("spearman", "measure", "scale", sort=False)
    figure = Figure((7, 1 + 0.35 * len(rho)), layout="constrained")
    panel = figure.subplots()
    panel.imshow(rho, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(rho.to_numpy()):
        if np.isfinite(value):
            panel.text(column, row, f"{value:.2f}", ha="center", va="center", c="w" if abs(value) > 0.6 else "k")
    panel.set_xticks(range(rho.shape[1]), [_escape_tex(scale_title(scale)) for scale in rho.columns])
    panel.set_yticks(range(rho.shape[0]), [_escape_tex(measure) for measure in rho.index])
    return figure
