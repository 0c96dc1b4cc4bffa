"""The paper's Tables 3-6, each above our own small run of it."""

from pathlib import Path

import numpy as np
from IPython.display import Markdown, display
from PIL import Image

from afs.course.pictures import Sheet, rendered
from afs.files import DATA
from afs.metrics.ablation import Ablation
from afs.metrics.findings import BETTER, LEVEL, WORSE, ablation_plot, findings
from afs.metrics.measures import MEASURES
from afs.metrics.rows import TABLES


def _published(number: str) -> str:
    table = TABLES[number]
    headings = [MEASURES[name].heading for name in table.measures[: len(table.rows[0].published)]]
    lines = [["Group", "Model", *headings], ["---"] * (2 + len(headings))]
    lines += [[row.group, row.variant.name, *(f"{value:.2f}" for value in row.published)] for row in table.rows]
    return f"**{table.title}, as published**\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _ours(ablation: Ablation, number: str) -> str:
    found = findings(ablation, number)
    budget = ablation.budget
    clear = found[found.verdict.isin([BETTER, WORSE])]
    differences = [
        f"{verdict} on {MEASURES[str(measure)].title} ({', '.join(lines.group)})"
        for (measure, verdict), lines in clear.groupby(["measure", "verdict"], sort=False)
    ]
    return (
        f"**Our run:** {budget.amazingfs.generator.size} px, {budget.schedule.steps} steps, "
        f"{found.seeds.min()} seeds a row. "
        f"A dot is one seed, and the grey band spans those of group {TABLES[number].control}. Groups that differ "
        f"from it beyond noise (Dunnett's test at {LEVEL:.0%}): {'; '.join(differences) or 'none'}."
    )


def faces_path(number: str) -> Path:
    """The shipped picture of each row's swaps in one table. `scripts/draw_ablations.py` draws it."""
    return DATA / "ablations" / f"table-{number}.jpg"


def show_table(number: str) -> None:
    """Display the paper's table with this `number` ("3" to "6"), our run of the same rows, and their faces."""
    ablation = Ablation.load()
    display(Markdown(f"{_published(number)}\n\n{_ours(ablation, number)}"))
    display(Sheet(rendered(ablation_plot(ablation, number))))
    display(Markdown("**The faces:** each row trained once on the sample pair, on frames that it was not trained on."))
    display(Sheet(np.asarray(Image.open(faces_path(number)))))
