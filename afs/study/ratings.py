"""The table of ratings that the analysis takes, one score a row: from a study, to a CSV file, and from one."""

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
FORMULA = r"""(?=[\s"']*[=+@-])"""  # one follows
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")


def study_ratings(study: Study) -> pd.DataFrame:
    """Every answer, those of warm-ups and checks too. The score is NaN for "nothing covers the face"."""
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
    """UTF-8 with the mark by which spreadsheets know it."""
    table = ratings.assign(**{column: ratings[column].map(_as_text) for column in [*NAMES, "comment"]})
    return table.to_csv(index=False, float_format="%g", lineterminator="\r\n").encode("utf-8-sig")


def _as_text(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would take for a formula, a number, a date or a truth value."""
    text = re.sub(rf"([;\t]){FORMULA}", r"\1'", text)  # where semicolons part cells, one starts here
    months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    converted = re.fullmatch(rf"true|false|({months})[a-z]*[ ./-]*\d[\d ,./-]*", text, re.IGNORECASE)
    return f"'{text}" if text and (converted or not text[0].isalpha()) else text


def read_csv(path: Path) -> pd.DataFrame:
    """The ratings in a file with `stimulus`, `rater` and `score` columns, and any others of `ANALYSED`."""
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
    return cell[2:-1] if re.fullmatch(r'=".*"', cell) else cell.removeprefix("'")  # two ways to say "this is text"


def _column(cell: str) -> str:
    return SYNONYMS.get(cell.casefold(), cell.casefold())


def _table(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, wherever it is, and the numbered lines under it. The header also shows what parts the cells."""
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
    """None for a line that is no rating: an empty one, a note, or the header again."""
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
    """No rating scale runs into thousands, so a comma can only be a decimal one."""
    text = cell.casefold().replace("−", "-")
    if text in NO_SCORE:
        return math.nan
    if not NUMBER.fullmatch(text) or not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(f'line {line}: the score "{cell}" is not a number')
    return number
