"""Which raters to leave out of Table 2, and why."""

import pandas as pd

from afs.study.design import REFERENCE
from afs.study.scales import TOP
from afs.study.statistics import bt500_outliers

REPEAT_LIMIT = 1.5  # points between two answers to the same stimulus, on average


def vote_matrix(ratings: pd.DataFrame) -> pd.DataFrame:
    """Pivot `ratings` to one row for each (stimulus, scale) and one column a rater. Repeated votes are averaged."""
    return ratings.pivot_table("score", ["stimulus", "scale"], "rater", sort=False)


def repeat_gaps(ratings: pd.DataFrame) -> pd.Series:
    """For each rater, the mean distance between their first and second answers to repeated stimuli."""
    first, second = (ratings[ratings.trial == kind] for kind in ("test", "repeat"))
    both = first.merge(second, on=["rater", "stimulus", "scale"])
    return (both.score_x - both.score_y).abs().groupby(both.rater).mean().dropna()


def screen(ratings: pd.DataFrame) -> dict[str, list[str]]:
    """Apply the screening rules to `ratings`, a table with one score a row.

    Returns:
        The names of the rules failed, for each rater who failed any. A rule with no data for a rater is passed.
    """
    tests = ratings[ratings.trial == "test"]
    checks = ratings[ratings.trial == "check"]
    reference = tests[tests.method == REFERENCE].pivot_table("score", "rater", "scale")
    reference = reference.reindex(columns=["identity", "fidelity"])
    gaps = repeat_gaps(ratings)
    failed = {
        "attention check": checks.rater[(checks.score - checks.asked).abs() > 0].unique(),
        "hidden reference": reference.index[(reference.identity > TOP / 2) | (reference.fidelity < TOP / 2)],
        "repeats": gaps.index[gaps > REPEAT_LIMIT],
    }
    # BT.500 comes last: careless raters would widen the spread that it measures against.
    votes = vote_matrix(tests[~tests.rater.isin([rater for group in failed.values() for rater in group])])
    if not votes.empty:
        failed["BT.500"] = votes.columns[bt500_outliers(votes.to_numpy())]
    reasons: dict[str, list[str]] = {}
    for reason, group in failed.items():
        for rater in group:
            reasons.setdefault(rater, []).append(reason)
    return dict(sorted(reasons.items()))
