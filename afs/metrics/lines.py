"""A comparison in words: a line for each measure and for each method. All of it is plain text, for pages to escape."""

from dataclasses import dataclass

from afs.methods.registry import METHODS
from afs.metrics.captions import captions
from afs.metrics.comparison import Comparison, Estimate
from afs.metrics.measures import IDENTITY, MEASURES, Measure, best_of

NOT_INDEPENDENT = "not independent"
NO_RECOGNISER = "no recogniser"


@dataclass(frozen=True)
class Cell:
    """One method's figure for one measure."""

    value: str
    interval: str = ""
    remark: str = ""  # to be shown beside the value


@dataclass(frozen=True)
class MeasureLine:
    """One row of the table, with what it means and what it shows."""

    key: str
    heading: str
    unit: str
    meaning: str
    verdict: str  # what may be concluded, or why the row is empty
    best: str | None  # the method whose interval is clear of all the others'
    cells: dict[str, Cell]  # by the method's name


def shown_measures(comparison: Comparison) -> list[str]:
    """The keys of the measures that any method has, and of those whose absence is explained, in their usual order."""
    shown = set(comparison.unmeasured).union(*comparison.measures.values())
    return [key for key in MEASURES if key in shown]


def remark(comparison: Comparison, key: str, method: str) -> str:
    """What must be said beside the figure of `method` for the measure `key`, or in its place."""
    if key in comparison.unmeasured:
        return NO_RECOGNISER
    return NOT_INDEPENDENT if key in IDENTITY and method in comparison.not_independent else ""


def measure_lines(comparison: Comparison) -> list[MeasureLine]:
    """A line for each of `shown_measures`."""
    lines = []
    for key in shown_measures(comparison):
        measure = MEASURES[key]
        best, verdict = _verdict(comparison, key)
        cells = {
            name: _cell(measure, row.get(key), remark(comparison, key, name)) for name, row in comparison.rows.items()
        }
        lines.append(MeasureLine(key, measure.heading, measure.unit, measure.meaning, verdict, best, cells))
    return lines


def _cell(measure: Measure, value: Estimate | None, said: str) -> Cell:
    if value is None:
        return Cell(NO_RECOGNISER if said == NO_RECOGNISER else "–")
    number = f"{{:z.{measure.digits}f}}".format
    return Cell(number(value.mean), " to ".join(map(number, value.ci95 or ())), said)


def _verdict(comparison: Comparison, key: str) -> tuple[str | None, str]:
    if key in comparison.unmeasured:
        return None, comparison.unmeasured[key]
    values = {name: row[key] for name, row in comparison.measures.items() if key in row}
    if len(values) < 2:
        return None, ""
    if not all(value.ci95 for value in values.values()):
        return None, "Without intervals, no method is shown to be best."
    if not (best := best_of(MEASURES[key], values)):
        return None, "The intervals overlap: no method is shown to be best."
    if remark(comparison, key, best):
        return None, f"{best} scores best, but the judge may have helped to train it."
    return best, f"{best} is best."


def about_intervals(comparison: Comparison) -> str:
    """What the intervals of this comparison cover, and what they do not."""
    if (count := len(comparison.clips)) > 1:
        return (
            f"Each figure is the mean of {count} clips or photos, or of those that define it, with its 95% interval. "
            "That covers the variation between them, but not that between people or between trainings."
        )
    if any(value.ci95 for row in comparison.measures.values() for value in row.values()):
        return (
            "Each figure has its 95% interval, unless it comes from a single frame. "
            "That covers the variation within this clip, but not that between clips or between trainings."
        )
    return "These figures have no intervals, and so rank nothing. For those, compare a clip or several photos."


def method_lines(comparison: Comparison) -> dict[str, str]:
    """What each method is, and then why each of the others was not run, by name."""
    lines = {}
    for name, caption in captions(comparison.methods).items():
        is_ours = name in METHODS and name not in comparison.added
        lines[name] = METHODS[name].summary if is_ours else "Made by another tool, and matched frame by frame."
        if name in comparison.training_seconds:
            lines[name] += f" Trained for {comparison.training_seconds[name]:.0f} s."
        if caption != name:
            lines[name] += f' The pictures call it "{caption}".'
    return lines | {name: f"Not run: {how}." for name, how in comparison.missing.items()}
