"""A report as text for the terminal, and as HTML that needs no other file."""

import math
from html import escape

import jinja2
import pandas as pd

from afs.media.inline import figure_url
from afs.study import plots
from afs.study.analysis import Cell, Report
from afs.study.scales import scale_title

SIGNIFICANT = 0.05
MAX_LISTED = 100  # paired tests in a table, or methods in a plot; the JSON has them all


def _number(value: float) -> str:
    return f"{value:z.2f}" if math.isfinite(value) else "–"


def _scores(table: dict[str, dict[str, Cell]], scales: list[str]) -> pd.DataFrame:
    def shown(cell: Cell | None) -> str:
        if not cell:
            return "–"
        return f"{cell.mean:.2f}{f' ± {cell.ci95:.2f}' if cell.raters > 1 else ''} ({cell.raters})"

    rows = [[method, *(shown(cells.get(scale)) for scale in scales)] for method, cells in table.items()]
    return pd.DataFrame(rows, columns=["", *map(scale_title, scales)])


def _tables(report: Report) -> dict[str, pd.DataFrame]:
    differing = sorted((test for test in report.paired_tests if test.p_holm < SIGNIFICANT), key=lambda t: t.p)
    listed = sorted(differing[:MAX_LISTED], key=lambda test: report.scales.index(test.scale))
    return {
        "scores": _scores(report.table, report.scales),
        "all": _scores(report.table_all_raters, report.scales),
        "agreement": pd.DataFrame([{scale_title(s): _number(alpha) for s, alpha in report.agreement.items()}]),
        "pairs": pd.DataFrame(
            [
                [scale_title(t.scale), t.higher, t.lower, f"{t.difference:.2f} ± {t.ci95:.2f}", f"{t.p_holm:.2g}"]
                for t in listed
            ],
            columns=["Scale", "Higher", "Lower", "Difference", "p (Holm)"],
        ),
        "raters": pd.DataFrame(
            [
                [name, r.votes, *map(_number, (r.bias, r.inconsistency, r.repeat_gap)), ", ".join(r.rejected_for)]
                for name, r in report.raters.items()
            ],
            columns=["Rater", "Scores", "Bias", "Inconsistency", "Gap on repeats", "Screened out by"],
        ),
    }


def _pairs_summary(report: Report) -> str:
    differing = sum(test.p_holm < SIGNIFICANT for test in report.paired_tests)
    return f"{differing} of {len(report.paired_tests)} paired tests show a difference at 5%, after Holm's correction."


def as_text(report: Report) -> str:
    """The report's main tables, for a terminal."""
    tables = _tables(report)
    rejected = [f"{name} ({', '.join(report.raters[name].rejected_for)})" for name in report.rejected_raters]
    lines = [f"Raters: {len(report.raters)}. Screened out: {', '.join(rejected) or 'none'}.", *report.notes]
    if report.table:
        lines += ["", "Mean score ± 95% interval (raters), after screening", tables["scores"].to_string(index=False)]
        lines += ["", "Agreement (Krippendorff's α)", tables["agreement"].to_string(index=False)]
    return "\n".join([*lines, "", _pairs_summary(report)])


def as_html(report: Report) -> str:
    """The report with its plots, as an HTML fragment."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader("afs.study", "."), autoescape=True)
    return templates.get_template("report.html").render(
        report=report,
        tables=_tables(report),
        pairs_summary=_pairs_summary(report),
        most_listed=MAX_LISTED,
        plot=lambda draw: figure_url(draw(report), 130),
        plots=plots,
    )


def as_page(title: str, body: str) -> str:
    """A complete HTML page with the heading `title`, around `body`, the result of `as_html`."""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta name="viewport" content="width=device-width, initial-scale=1"><title>{escape(title)}</title>'
        '<body style="font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem">'
        f"<h1>{escape(title)}</h1>{body}"
    )
