"""What an ablation shows: each row's mean over its seeds, and whether it differs from the full model beyond noise."""

import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from afs.files import atomic
from afs.metrics.ablation import Ablation, Run
from afs.metrics.measures import MEASURES
from afs.metrics.plots import COLOURS, GREY, title_panel
from afs.metrics.report import write_csv
from afs.metrics.rows import Table, find_table, run_name

LEVEL = 0.05
BETTER = "better"
WORSE = "worse"
NOISE = "within noise"
CONTROL = "control"
UNTESTED = "too few seeds"
SIGNS = {BETTER: "+", WORSE: "−"}
KEY = (
    f"Mean ± its {1 - LEVEL:.0%} interval over the seeds. "
    f"+ and − mark a row that is better or worse than the control at {LEVEL:.0%}."
)
COLUMNS = ["group", "model", "measure", "seeds", "mean", "sd", "ci95", "p", "verdict", "published"]


def runs_of(ablation: Ablation, table: str | Table) -> dict[str, list[Run]]:
    """The finished runs of each of the table's groups."""
    names = {row.group: run_name(row.variant, ablation.budget) for row in find_table(table).rows}
    return {group: [run for run in ablation.runs if run.name == name] for group, name in names.items()}


def _values(runs: dict[str, list[Run]], measure: str) -> dict[str, list[float]]:
    found = {group: [run.measures[measure] for run in own if measure in run.measures] for group, own in runs.items()}
    return {group: values for group, values in found.items() if values}


def p_values(values: dict[str, list[float]], control: str) -> dict[str, float]:
    """Dunnett's test of each group against the control. It pools the seeds' noise, and allows for the many rows."""
    groups = {group: seeds for group, seeds in values.items() if group != control and len(seeds) > 1}
    if not groups or len(values.get(control, [])) < 2:
        return {}
    if not any(np.ptp(seeds) for seeds in (*groups.values(), values[control])):
        return {group: float(seeds[0] == values[control][0]) for group, seeds in groups.items()}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # SciPy's, where a row's seeds all agree
        test = stats.dunnett(*groups.values(), control=values[control], random_state=0)
    return dict(zip(groups, test.pvalue, strict=True))


def findings(ablation: Ablation, table: str | Table) -> pd.DataFrame:
    """A row for each group and measure, with `COLUMNS`.

    `ci95` is half the width of the mean's t interval. `published` is the paper's figure, in other units.
    """
    plan = find_table(table)
    runs = runs_of(ablation, table)
    lines = []
    for column, measure in enumerate(plan.measures):
        values = _values(runs, measure)
        tested = p_values(values, plan.control)
        merit = MEASURES[measure].merit
        for row in (row for row in plan.rows if row.group in values):
            seeds = pd.Series(values[row.group])
            p = tested.get(row.group, math.nan)
            verdict = CONTROL if row.group == plan.control else UNTESTED if math.isnan(p) else NOISE
            if p < LEVEL:
                verdict = BETTER if merit(seeds.mean()) > merit(float(np.mean(values[plan.control]))) else WORSE
            published = row.published[column] if column < len(row.published) else math.nan
            interval = stats.t.ppf(1 - LEVEL / 2, len(seeds) - 1) * seeds.sem()
            figures = (len(seeds), seeds.mean(), seeds.std(), interval, p)
            lines.append((row.group, row.variant.name, measure, *figures, verdict, published))
    return pd.DataFrame(lines, columns=COLUMNS)


def table_of(ablation: Ablation, table: str | Table) -> pd.DataFrame:
    """The findings as text, laid out like the paper's table. See `KEY`."""
    rows = {row.group: {"Group": row.group, "Model": row.variant.name} for row in find_table(table).rows}
    rows[find_table(table).control]["Model"] += " (control)"
    for line in findings(ablation, table).to_dict("records"):
        measure = MEASURES[line["measure"]]
        spread = f" ± {line['ci95']:.{measure.digits}f}" * (line["seeds"] > 1)
        cell = f"{line['mean']:z.{measure.digits}f}{spread} {SIGNS.get(line['verdict'], ' ')}"
        rows[line["group"]][measure.heading] = cell
    return pd.DataFrame(rows.values()).fillna("–")


def ablation_plot(ablation: Ablation, table: str | Table) -> Figure:
    """A dot for each seed and a bar for their mean. The band spans the control's seeds."""
    plan = find_table(table)
    runs = runs_of(ablation, table)
    measures = [measure for measure in plan.measures if _values(runs, measure)]
    figure = Figure((2.5 + 1.9 * len(measures), 1.4 + 0.3 * len(plan.rows)), layout="constrained")
    panels = figure.subplots(1, max(1, len(measures)), sharey=True, squeeze=False)[0]
    for panel, measure in zip(panels, measures, strict=False):
        for group, seeds in _values(runs, measure).items():
            line = list(runs).index(group)
            panel.plot(seeds, [line] * len(seeds), "o", color=COLOURS[0], alpha=0.6, markersize=5)
            panel.plot(np.mean(seeds), line, "k|", markersize=14)
            if group == plan.control:
                panel.axvspan(min(seeds), max(seeds), color=GREY, alpha=0.15, linewidth=0)
        title_panel(panel, measure)
    panels[0].set_yticks(range(len(plan.rows)), [f"{row.group}: {row.variant.name}" for row in plan.rows])
    panels[0].set_ylim(len(plan.rows) - 0.5, -0.5)
    figure.suptitle(plan.title)
    return figure


def write_findings(folder: Path, ablation: Ablation, tables: Sequence[str | Table]) -> str:
    """Write a CSV file and a plot for each table, and return them all as text."""
    parts = []
    for table in tables:
        key = table if isinstance(table, str) else re.sub(r"\W+", "-", table.title.lower())
        write_csv(folder / f"table-{key}.csv", findings(ablation, table))
        with atomic(folder / f"table-{key}.png") as draft:
            ablation_plot(ablation, table).savefig(draft, dpi=110)
        parts.append(f"{find_table(table).title}\n{table_of(ablation, table).to_string(index=False)}")
    return "\n\n".join([*parts, "\n".join([KEY, *ablation.notes])])
