"""A comparison's figures as tables: for the terminal, as CSV, and in a page that needs no other file."""

from pathlib import Path

import jinja2
import pandas as pd

from afs.files import atomic, write_text
from afs.media.inline import data_url, figure_url
from afs.metrics import plots
from afs.metrics.comparison import Comparison, Estimate
from afs.metrics.measures import MEASURES
from afs.metrics.pictures import STRIP

REPORT = "report.html"
CSV = "measures.csv"
FRAMES = "frames.csv"
NO_SWAP = "no swap"
# Table 1 of Electronics 13(15), 2986 (2024): FaceForensics++, the authors' models, and units that it does not state.
PUBLISHED = pd.DataFrame(
    [
        ("FaceSwap", 0.68, 75.61, 4.85, 40.54, 49.52),
        ("DeepFaceLab", 0.76, 89.56, 2.65, 30.26, 45.29),
        ("SimSwap", 0.79, 92.25, 3.56, 27.18, 46.16),
        ("Inswapper", 0.80, 93.52, 2.68, 23.73, 45.95),
        ("BlendSwap", 0.77, 91.79, 2.81, 25.82, 47.27),
        ("AmazingFS", 0.82, 95.12, 2.35, 23.45, 44.61),
    ],
    columns=["Method", "SSIM ↑", "ID ↑", "Pose ↓", "Expression ↓", "Shape ↓"],
)


def _rows(comparison: Comparison) -> dict[str, dict[str, Estimate]]:
    return comparison.measures | ({NO_SWAP: comparison.no_swap} if comparison.no_swap else {})


def table(comparison: Comparison, intervals: bool = True) -> pd.DataFrame:
    """Text to show: a row for each measure, and a column for each method. * marks an ID that is not independent."""

    def shown(name: str, method: str, value: Estimate | None) -> str:
        if value is None:
            return "–"
        number = f"{{:z.{MEASURES[name].digits}f}}".format
        flag = "*" if name in ("id", "retrieval", "id_target") and method in comparison.not_independent else ""
        span = f" ({number(value.ci95[0])} to {number(value.ci95[1])})" if intervals and value.ci95 else ""
        return f"{number(value.mean)}{flag}{span}"

    methods = _rows(comparison)
    rows = [
        [MEASURES[name].heading, MEASURES[name].unit, *(shown(name, m, row.get(name)) for m, row in methods.items())]
        for name in plots.measured(comparison)
    ]
    return pd.DataFrame(rows, columns=["Measure", "Unit", *methods])


def means(comparison: Comparison) -> pd.DataFrame:
    """Numbers to compute with: a row for each method, a column for each measure, and NaN where one has no value."""
    rows = {method: {name: value.mean for name, value in row.items()} for method, row in _rows(comparison).items()}
    index = pd.Index(list(rows), name="method")
    return pd.DataFrame(list(rows.values()), index, plots.measured(comparison), dtype=float)


def remarks(comparison: Comparison) -> list[str]:
    """The comparison's notes, and a line for each method that could not run."""
    return [*comparison.notes, *(f"Not run: {method}: {how}." for method, how in comparison.missing.items())]


def as_text(comparison: Comparison) -> str:
    """The table without intervals, and the remarks, for a terminal."""
    return "\n".join([table(comparison, intervals=False).to_string(index=False), "", *remarks(comparison)]).strip()


def write_csv(path: Path, rows: pd.DataFrame) -> None:
    """Write `rows` atomically, in a UTF-8 that spreadsheets detect."""
    with atomic(path) as draft:
        rows.to_csv(draft, index=False, float_format="%.5g", encoding="utf-8-sig")


def write_reports(folder: Path, comparison: Comparison, readings: dict[str, pd.DataFrame]) -> None:
    """Write into `folder` the page, the measures as CSV, and each method's per-frame `readings` as CSV."""
    rows = [
        (method, name, MEASURES[name].unit, value.mean, *(value.ci95 or (None, None)))
        for method, row in _rows(comparison).items()
        for name, value in row.items()
    ]
    write_csv(folder / CSV, pd.DataFrame(rows, columns=["method", "measure", "unit", "value", "ci95_low", "ci95_high"]))
    write_csv(folder / FRAMES, pd.concat(readings, names=["method"]).reset_index("method"))
    names = plots.measured(comparison)
    figures = {"measures": plots.measures_plot}
    if len(comparison.times) > 1:
        figures["tracking"] = plots.tracking_plot
    if {"id", "mouth_gain"} <= {*names}:
        figures["tradeoff"] = plots.tradeoff_plot
    templates = jinja2.Environment(loader=jinja2.PackageLoader("afs.metrics", "."), autoescape=True)
    page = templates.get_template("report.html").render(
        comparison=comparison,
        results=table(comparison),
        published=PUBLISHED.map(lambda cell: f"{cell:.2f}" if isinstance(cell, float) else cell),
        measures=[MEASURES[name] for name in names],
        strip=data_url((folder / STRIP).read_bytes(), "image/jpeg"),  # byte for byte, to keep its manifest
        figures={name: figure_url(draw(comparison), 110) for name, draw in figures.items()},
    )
    write_text(folder / REPORT, page)
