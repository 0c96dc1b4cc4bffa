"""Which raters to leave out of Table 2, and why."""

import pandas as pd

from afs.study.design import REFERENCE
from afs.study.scales import TOP
from afs.study.statistics import Votes, bt500_outliers

REPEAT_LIMIT = 1.5  # points between two answers to the same stimulus, on average


def votes_of(ratings: pd.DataFrame, by: tuple[str, ...] = ("stimulus", "scale")) -> tuple[Votes, pd.Index, pd.Index]:
    """Each rater's mean score for each item, which is a combination of the columns `by`.

    Returns:
        The votes, and the names of their items and of their raters, in order of first appearance.
    """
    means = ratings.groupby([*by, "rater"], sort=False).score.mean().dropna()
    item, items = means.index.droplevel("rater").factorize()
    rater, raters = means.index.get_level_values("rater").factorize()
    return Votes(means.to_numpy(float), item, rater, (len(items), len(raters))), items, raters


def repeat_gaps(ratings: pd.DataFrame) -> pd.Series:
    """For each rater, the mean distance between their first and second answers to repeated stimuli."""
    first, second = (ratings[ratings.trial == kind] for kind in ("test", "repeat"))
    both = first.merge(second, on=["rater", "stimulus", "scale"])
    return (both.score_x - both.score_y).abs().groupby(both.rater).mean().dropna()


def screen(ratings: pd.DataFrame) -> dict[str, list[str]]:
    """Apply the screening rules to `ratings`, a table with one score a row.

    Returns:
        The names of the rules failed, for each rater who failed any. Where there are attention checks,
        a rater who met none has not passed. Any other rule with no data for a rater is passed.
    """
    tests = ratings[ratings.trial == "test"]
    checks = ratings[ratings.trial == "check"]
    reference = tests[tests.method == REFERENCE].pivot_table("score", "rater", "scale")
    reference = reference.reindex(columns=["identity", "fidelity"])
    gaps = repeat_gaps(ratings)
    has_checks = not checks.empty or "position" in ratings  # a study has them, even if nobody has reached one
    failed = {
        "no check reached": ratings.rater[has_checks & ~ratings.rater.isin(checks.rater)].unique(),
        "attention check": checks.rater[(checks.score - checks.asked).abs() > 0].unique(),
        "hidden reference": reference.index[(reference.identity > TOP / 2) | (reference.fidelity < TOP / 2)],
        "repeats": gaps.index[gaps > REPEAT_LIMIT],
    }
    # BT.500 comes last: careless raters would widen the spread that it measures against.
    votes, _, raters = votes_of(tests[~tests.rater.isin([rater for group in failed.values() for rater in group])])
    failed["BT.500"] = raters[bt500_outliers(votes)]
    reasons: dict[str, list[str]] = {}
    for reason, group in failed.items():
        for rater in group:
            reasons.setdefault(rater, []).append(reason)
    return dict(sorted(reasons.items()))
