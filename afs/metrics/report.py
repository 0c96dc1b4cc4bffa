"""A comparison's figures as tables: for the terminal, as CSV, and in a page that needs no other file."""

from collections.abc import Sequence
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from afs.files import atomic, write_text
from afs.media.inline import data_url
from afs.metrics import lines, plots
from afs.metrics.comparison import Comparison
from afs.metrics.measures import MEASURES

REPORT = "report.html"
CSV = "measures.csv"
MEASURES_PLOT = "plot-measures.png"
TRADEOFF_PLOT = "plot-tradeoff.png"
FRAMES = "frames.csv"
CLIPS = "clips.csv"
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


def table(comparison: Comparison, intervals: bool = True) -> pd.DataFrame:
    """Text to show: a row for each measure, and a column for each method. * marks an ID that is not independent."""

    def shown(cell: lines.Cell) -> str:
        return cell.value + "*" * bool(cell.remark) + (f" ({cell.interval})" if intervals and cell.interval else "")

    rows = [[line.heading, line.unit, *map(shown, line.cells.values())] for line in lines.measure_lines(comparison)]
    return pd.DataFrame(rows, columns=["Measure", "Unit", *comparison.rows])


def means(comparison: Comparison) -> pd.DataFrame:
    """Numbers to compute with: a row for each method, a column for each measure, and NaN where one has no value."""
    rows = {method: {name: value.mean for name, value in row.items()} for method, row in comparison.rows.items()}
    index = pd.Index(list(rows), name="method")
    return pd.DataFrame(list(rows.values()), index, lines.shown_measures(comparison), dtype=float)


def remarks(comparison: Comparison) -> list[str]:
    """What the intervals cover and whom they show to be best, the notes, and the methods that could not run."""
    wins: dict[str, list[str]] = {}
    for line in lines.measure_lines(comparison):
        if line.best:
            wins.setdefault(line.best, []).append(MEASURES[line.key].title)
    return [
        lines.about_intervals(comparison),
        *(f"Best, with an interval clear of the others': {name} on {', '.join(won)}." for name, won in wins.items()),
        *comparison.unmeasured.values(),
        *comparison.notes,
        *(f"Not run: {method}: {how}." for method, how in comparison.missing.items()),
    ]


def as_text(comparison: Comparison) -> str:
    """The table, with each interval under its figure, and the remarks, for a terminal."""
    rows = []
    for row, line in zip(table(comparison, False).to_numpy().tolist(), lines.measure_lines(comparison), strict=True):
        intervals = [cell.interval for cell in line.cells.values()]
        rows += [row, ["", "", *intervals]] if any(intervals) else [row]
    text = pd.DataFrame(rows, columns=["Measure", "Unit", *comparison.rows]).to_string(index=False)
    return "\n".join([text, "", *remarks(comparison)])


def write_csv(path: Path, rows: pd.DataFrame) -> None:
    """Write `rows` atomically, in a UTF-8 that spreadsheets detect."""
    with atomic(path) as draft:
        rows.to_csv(draft, index=False, float_format="%.5g", encoding="utf-8-sig")


def _figures(comparison: Comparison) -> pd.DataFrame:
    """A row for each figure, and for each one whose absence is explained."""
    rows = []
    for method, row in comparison.rows.items():
        for key, measure in MEASURES.items():
            if key in row or key in comparison.unmeasured:
                numbers = (row[key].mean, *(row[key].ci95 or (None, None))) if key in row else (None, None, None)
                rows.append((method, key, measure.unit, *numbers, lines.remark(comparison, key, method)))
    return pd.DataFrame(rows, columns=["method", "measure", "unit", "value", "ci95_low", "ci95_high", "note"])


def _numbered(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([rows.assign(clip=number) for number, rows in enumerate(tables, 1)])


def tracking_file(clip: int) -> str:
    """The name of the plot of the mouth and the eyes through one clip, counting from 0."""
    return f"plot-tracking-{clip + 1}.png"


def _saved(figure: Figure, path: Path) -> str:
    """Write a figure as a PNG, and return that as a data URL."""
    with atomic(path) as draft:
        figure.savefig(draft, format="png", dpi=110)
    return data_url(path.read_bytes(), "image/png")


def write_reports(folder: Path, comparison: Comparison, readings: Sequence[dict[str, pd.DataFrame]]) -> None:
    """Write into `folder` the page, its plots, and as CSV the measures and each clip's `readings`, by method."""
    alone = [comparison.of_clip(index) for index in range(len(comparison.clips))]
    write_csv(folder / CSV, _figures(comparison))
    if len(alone) > 1:
        write_csv(folder / CLIPS, _numbered([*map(_figures, alone)]))
    write_csv(folder / FRAMES, _numbered([pd.concat(one, names=["method"]).reset_index("method") for one in readings]))
    clips = [
        {
            "strip": data_url((folder / clip.strip).read_bytes(), "image/jpeg"),  # byte for byte, to keep its manifest
            "about": lines.about_intervals(one),
            "measures": lines.measure_lines(one),
            "tracking": _saved(plots.tracking_plot(one), folder / tracking_file(index)) if clip.times[1:] else None,
        }
        for index, (clip, one) in enumerate(zip(comparison.clips, alone, strict=True))
    ]
    has_tradeoff = {"id", "mouth_gain"} <= {*plots.measured(comparison)}
    templates = jinja2.Environment(loader=jinja2.PackageLoader("afs.metrics", "."), autoescape=True)
    page = templates.get_template("report.html").render(
        comparison=comparison,
        about=lines.about_intervals(comparison),
        measures=lines.measure_lines(comparison),
        methods=lines.method_lines(comparison),
        clips=clips,
        points=_saved(plots.measures_plot(comparison), folder / MEASURES_PLOT),
        tradeoff=_saved(plots.tradeoff_plot(comparison), folder / TRADEOFF_PLOT) if has_tradeoff else None,
        published=PUBLISHED,
    )
    write_text(folder / REPORT, page)
