"""Which raters to leave out of Table 2, and why."""

import pandas as pd

from afs.study.design import REFERENCE
from afs.study.scales import TOP
from afs.study.statistics import bt500_outliers

REPEAT_LIMIT = 1.5  # points between two answers to the same stimulus, on average


def vote_matrix(ratings: pd.DataFrame) -> pd.DataFrame:
    """(stimulus, scale) by rater. Several votes by one rater count as their mean."""
    return ratings.pivot_table("score", ["stimulus", "scale"], "rater", sort=False)


def repeat_gaps(ratings: pd.DataFrame) -> pd.Series:
    """For each rater, the mean distance between their first and second answers to repeated stimuli."""
    first, second = (ratings[ratings.trial == kind] for kind in ("test", "repeat"))
    both = first.merge(second, on=["rater", "stimulus", "scale"])
    return (both.score_x - both.score_y).abs().groupby(both.rater).mean().dropna()


def screen(ratings: pd.DataFrame) -> dict[str, list[str]]:
    """The reasons against each rater who fails a rule. A rule that a rater never met is not failed."""
    tests, checks = ratings[ratings.trial == "test"], ratings[ratings.trial == "check"]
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
