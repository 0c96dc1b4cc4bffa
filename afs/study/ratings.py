"""The table of ratings that the analysis takes, one score a row: read from a study, and written as CSV."""

import re

import pandas as pd
import sqlalchemy as sa

from afs.study.scales import SCALES
from afs.study.store import raters, votes
from afs.study.studies import Study

REQUIRED = ["stimulus", "rater", "score"]
ANALYSED = [*REQUIRED, "scale", "method", "scene", "trial", "asked"]
EXPORTED = [*ANALYSED, "position", "seconds", "comment"]
NAMES = ["stimulus", "rater", "scale", "method", "scene"]
FORMULA = r"""(?=[\s"']*[=+@-])"""  # matches just before a spreadsheet formula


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
    return pd.DataFrame(rows, columns=EXPORTED).astype({"score": float, "asked": float, "seconds": float})


def to_csv(ratings: pd.DataFrame) -> bytes:
    """The table from `study_ratings` as CSV, in UTF-8 with the byte order mark that spreadsheets need."""
    table = ratings.assign(**{column: ratings[column].map(as_text) for column in [*NAMES, "comment"]})
    return table.to_csv(index=False, float_format="%g", lineterminator="\r\n").encode("utf-8-sig")


def as_text(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would read as a formula, a number, a date or a boolean."""
    text = re.sub(rf"([;\t]){FORMULA}", r"\1'", text)  # with ; or tab as the delimiter, a new cell starts here
    months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    converted = re.fullmatch(rf"true|false|({months})[a-z]*[ ./-]*\d[\d ,./-]*", text, re.IGNORECASE)
    return f"'{text}" if text and (converted or not text[0].isalpha()) else text
