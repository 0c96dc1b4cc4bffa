"""The table of ratings that the analysis takes, one score a row: read from a study, and to and from CSV."""

import csv
import io
import math
import re
import unicodedata
from pathlib import Path

import pandas as pd
import sqlalchemy as sa

from afs.errors import AfsError
from afs.study.scales import SCALES
from afs.study.store import raters, votes
from afs.study.studies import Study

REQUIRED = ["stimulus", "rater", "score"]
ANALYSED = [*REQUIRED, "scale", "method", "scene", "trial", "asked"]
EXPORTED = [*ANALYSED, "position", "seconds", "comment"]
NAMES = ["stimulus", "rater", "scale", "method", "scene"]
SYNONYMS = {"content": "scene"}
TRIALS = ("test", "warm-up", "repeat", "check")
NO_SCORE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"}
FORMULA = r"""(?=[\s"']*[=+@-])"""  # matches just before a spreadsheet formula
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")


def study_ratings(study: Study) -> pd.DataFrame:
    """Every answer in a study, including warm-ups and checks.

    Returns:
        One row for each score, with the columns `EXPORTED`. The score is NaN for "nothing covers the face".
    """
    with study.store.transaction() as db:
        query = sa.select(votes, raters.c.plan).join(raters).where(raters.c.study == study.id)
        stored = db.execute(query.order_by(votes.c.rater, votes.c.position)).all()
    rows = []
    for vote in stored:
        trial = vote.plan[vote.position]
        stimulus = study.design.stimuli[trial["stimulus"]]
        shared = {
            "stimulus": study.design.name(stimulus),
            "rater": vote.rater,
            "method": stimulus.method,
            "scene": study.design.scenes[stimulus.scene].name,
            "trial": trial["kind"],
            "asked": trial.get("asked"),
            "position": vote.position + 1,
            "seconds": round(vote.seconds),
            "comment": vote.comment,
        }
        rows += [{**shared, "scale": scale, "score": vote.scores[scale]} for scale in SCALES]
    return pd.DataFrame(rows, columns=EXPORTED).astype({"score": float, "asked": float})


def to_csv(ratings: pd.DataFrame) -> bytes:
    """The table from `study_ratings` as CSV, in UTF-8 with the byte order mark that spreadsheets need."""
    table = ratings.assign(**{column: ratings[column].map(_as_text) for column in [*NAMES, "comment"]})
    return table.to_csv(index=False, float_format="%g", lineterminator="\r\n").encode("utf-8-sig")


def _as_text(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would read as a formula, a number, a date or a boolean."""
    text = re.sub(rf"([;\t]){FORMULA}", r"\1'", text)  # with ; or tab as the delimiter, a new cell starts here
    months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    converted = re.fullmatch(rf"true|false|({months})[a-z]*[ ./-]*\d[\d ,./-]*", text, re.IGNORECASE)
    return f"'{text}" if text and (converted or not text[0].isalpha()) else text


def read_csv(path: Path) -> pd.DataFrame:
    """Read ratings from a CSV file with `stimulus`, `rater` and `score` columns, and any others of `ANALYSED`.

    Returns:
        One row for each score, with the columns `ANALYSED`.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
        header, lines = _table(text)
        rows = [_rating(header, cells, number) for number, cells in lines]
    except OSError as error:
        raise AfsError(f"{path}: could not be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise AfsError(f'{path}: not UTF-8 text. In the spreadsheet, save it as "CSV UTF-8"') from error
    except (ValueError, csv.Error) as error:
        raise AfsError(f"{path}: {error}") from error
    ratings = pd.DataFrame([row for row in rows if row], columns=ANALYSED)
    if not ratings.score.notna().any():
        raise AfsError(f"{path}: there are no scores under the header")
    for column in NAMES:
        spellings: dict[str, str] = {}
        for name in ratings[column].unique():
            if (other := spellings.setdefault(name.casefold(), name)) != name:
                raise AfsError(
                    f'{path}: is the {column} "{name}" the same as "{other}"? Spell it one way, or rename one'
                )
    return ratings


def _clean(cell: str) -> str:
    cell = " ".join(re.sub("[\0\u200b\ufeff]", "", unicodedata.normalize("NFC", cell)).split())
    cell = re.sub(f";'{FORMULA}", ";", cell) if ";'" in cell else cell
    return cell[2:-1] if re.fullmatch(r'=".*"', cell) else cell.removeprefix("'")  # both mark a cell as text


def _column(cell: str) -> str:
    return SYNONYMS.get(cell.casefold(), cell.casefold())


def _table(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Find the header and its delimiter. Return the header, and the rows below it with their line numbers."""
    lines = io.StringIO(text).readlines()
    for start, line in enumerate(lines):
        for delimiter in ",;\t|":
            header = [_column(_clean(c)) for c in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
            if not set(REQUIRED) <= set(header):
                continue
            if twice := [name for name in ANALYSED if header.count(name) > 1]:
                raise ValueError(f'line {start + 1} has two "{twice[0]}" columns')
            reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
            return header, [(start + 1 + reader.line_num, [_clean(cell) for cell in cells]) for cells in reader]
    raise ValueError("no line names the columns stimulus, rater and score (one score a row)")


def _rating(header: list[str], cells: list[str], line: int) -> dict[str, str | float] | None:
    """Parse one row. Return None for an empty line, a note or a repeated header."""
    row = dict.fromkeys(ANALYSED, "") | dict(zip(header, cells, strict=False))
    if not (row["rater"] or row["score"]) or all(_column(row[name]) == name for name in REQUIRED):
        return None
    if any(cells[len(header) :]):
        raise ValueError(f"line {line} has more cells than the header. Is there a comma in a name or a score?")
    if missing := [name for name in NAMES if name in header and not row[name]]:
        raise ValueError(f"line {line} has no {missing[0]}. Fill it in, or delete the line if it is a total")
    if (trial := row["trial"].casefold()) not in TRIALS:
        trial = "test"  # other tools number their trials
    return {
        **{name: row[name] for name in NAMES},
        "scale": row["scale"] or "score",
        "method": row["method"] or row["stimulus"],
        "trial": trial,
        "score": _number(row["score"], line),
        "asked": _number(row["asked"], line) if trial == "check" else math.nan,
    }


def _number(cell: str, line: int) -> float:
    """Parse a score. No rating scale reaches the thousands, so a comma is always a decimal separator."""
    text = cell.casefold().replace("−", "-")
    if text in NO_SCORE:
        return math.nan
    if not NUMBER.fullmatch(text) or not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(f'line {line}: the score "{cell}" is not a number')
    return number
