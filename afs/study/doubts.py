"""Checks for ratings that parse, but would give a wrong mean. Each takes one score a row, with its `line`."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from afs.study.headings import SUMMARIES, plain
from afs.study.ratings import NAMES
from afs.study.table import Doubt

# The usual scales end at 5, 10 or 100. Scores beyond such an end are taken for slips or codes if they are at most
# this share of all, and at least this far from the rest. The first two rules are for whole numbers only.
STRAYS = ((5, 0.01, 1), (5, 0.05, 2), (10, 1 / 3, 5), (100, 1 / 3, 50))
ROUNDING = 0.051  # of a mean that is given to one decimal


def check_names(ratings: pd.DataFrame) -> None:
    """Refuse two names that differ only in case, spacing or the punctuation around them."""
    for column in NAMES:
        spellings: dict[str, tuple[str, int]] = {}
        for name, line in ratings.drop_duplicates(column)[[column, "line"]].itertuples(index=False):
            key = re.sub(r"[\s_]+|(?<=\w)[-–](?=[^\W\d])", "", name.casefold().strip(" .,;:!?\"'“”‘’`´。"))
            other, first = spellings.setdefault(key, (name, line))
            if other != name:
                problem = f': is the {column} "{name}" the same as "{other}" on line {first}?'
                raise Doubt(line, f"{problem} Spell it one way, or rename one")


def check_totals(ratings: pd.DataFrame) -> None:
    """Refuse a rater or a stimulus that is a summary of the others, by its name or by its scores."""
    for column in ("rater", "stimulus"):
        firsts = ratings.drop_duplicates(column)
        for name, line in firsts[[column, "line"]].itertuples(index=False):
            if plain(name) in SUMMARIES:
                raise Doubt(line, f': is the {column} "{name}" a summary? Delete it, or rename it if not')

    given = ratings[ratings.score.notna()]
    for column, across in (("rater", "stimulus"), ("stimulus", "rater")):
        # Where a few have fractions among whole numbers, they may be means. Max and Min are people's names too.
        fractional = list(given[column][given.score % 1 != 0].unique())
        extremes = [name for name in given[column].unique() if plain(name) in ("max", "min")]
        if len(suspects := dict.fromkeys(fractional, "mean") | {name: plain(name) for name in extremes}) > 5:
            continue
        others = given[~given[column].isin(suspects)].groupby([across, "scale"]).score
        for name, summary in suspects.items():
            own = given[given[column] == name].join(others.agg(summary).rename("summary"), on=[across, "scale"])
            if len(own) < 2 or others.ngroups == 0 or others.size().max() < 2:
                continue
            if (abs(own.score - own.summary) < ROUNDING).all():
                problem = f': the scores of the {column} "{name}" are the {summary} of the others.'
                raise Doubt(own.line.iloc[0], f"{problem} Delete them, if they are a summary")
            if ((own.score * 20).round(6) % 1).any():
                problem = f': the {column} "{name}" has computed values, where the others have whole scores.'
                raise Doubt(own.line.iloc[0], f"{problem} Delete them, if they are a summary")


def check_range(ratings: pd.DataFrame, score_range: Sequence[float] | None) -> None:
    """Refuse a score outside `score_range`, or without it, one that seems to be off the scale of the others."""
    for _, rows in ratings[ratings.score.notna()].groupby("scale", sort=False):
        scores = rows.score.to_numpy()
        outside = (scores < min(score_range)) | (scores > max(score_range)) if score_range else _strays(scores)
        if outside.any():
            first = rows[outside].iloc[0]
            low, high = sorted(score_range or (scores[~outside].min(), scores[~outside].max()))
            problem = f': the score {first.score:g} of "{first.rater}" for "{first.stimulus}" is not within'
            advice = "" if score_range else ", as the others are. Correct or empty it, or give --range LOW HIGH"
            raise Doubt(first.line, f"{problem} {low:g} to {high:g}{advice}")


def _strays(scores: np.ndarray) -> np.ndarray:
    """True for each score that is a slip, such as 44 for 4, or a code for no answer, such as -99."""
    sizes = abs(scores)
    for end, share, gap in STRAYS:
        outside = sizes > end
        if outside.any() and not outside.all() and (end > 5 or not (scores % 1).any()):
            is_code = end > 5 and set(sizes[outside]) <= {99, 999, 9999}
            if (outside.mean() <= share or is_code) and sizes[outside].min() - sizes[~outside].max() >= gap:
                return outside
    negative = scores < 0
    if len(set(scores[negative])) == 1 and not negative.all() and scores[~negative].min() - scores.min() >= 2:
        return negative
    return np.zeros(len(scores), bool)
