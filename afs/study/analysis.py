"""From a table of ratings to the report's figures."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import stats

from afs.errors import AfsError
from afs.study.design import REFERENCE
from afs.study.screening import repeat_gaps, screen, votes_of
from afs.study.statistics import Votes, fit_rater_model, holm, item_means, krippendorff_alpha, paired_p

ENOUGH_RATERS = 15  # BT.500's minimum
MAX_METHODS = 100  # methods; the number of pairs grows quadratically
MIN_STIMULI = 4  # for a correlation


class Cell(BaseModel):
    """One method's mean score on one scale, with the half-width of its 95% interval."""

    mean: float
    ci95: float
    raters: int


class Rater(BaseModel):
    """One rater's statistics, and the screening rules that they failed."""

    votes: int
    bias: float
    inconsistency: float
    repeat_gap: float
    rejected_for: list[str]


class PairedTest(BaseModel):
    """The difference between two methods on one scale. `p_holm` is `p` after Holm's correction."""

    scale: str
    higher: str
    lower: str
    difference: float
    ci95: float
    raters: int
    p: float
    p_holm: float


class Correlation(BaseModel):
    """How an objective measure correlates with the mean scores on one scale."""

    scale: str
    measure: str
    spearman: float
    pearson: float
    stimuli: int


class Report(BaseModel):
    """Each `ci95` is a half-width. What cannot be computed is NaN, and null in JSON."""

    format: int = 1
    scales: list[str]
    # By stimulus, over all raters. With several scales the keys are "stimulus:scale".
    mos: dict[str, float]
    ci95: dict[str, float]
    standard_error: dict[str, float]
    votes: dict[str, int]
    p910_quality: dict[str, float]
    p910_ci95: dict[str, float]
    raters: dict[str, Rater]
    rejected_raters: list[str]
    table_all_raters: dict[str, dict[str, Cell]]  # method -> scale -> cell
    # Over the raters who passed screening.
    table: dict[str, dict[str, Cell]]
    agreement: dict[str, float]
    paired_tests: list[PairedTest]
    correlations: list[Correlation]
    notes: list[str]


def scored(ratings: pd.DataFrame) -> pd.DataFrame:
    """The rows of `ratings` that are scored: test trials with a score, so no warm-ups, repeats or checks."""
    return ratings[(ratings.trial == "test") & ratings.score.notna()]


def analyse(ratings: pd.DataFrame, measures: Mapping[str, Mapping[str, float]] | None = None) -> Report:
    """Compute a study's report.

    Args:
        ratings: One score a row, as `study_ratings` or `read_csv` returns.
        measures: Objective measures to correlate with the scores, by stimulus and then by measure.
    """
    reading_notes = ratings.attrs.get("notes", [])
    if (tests := scored(ratings)).empty:
        raise AfsError("There are no votes yet, warm-ups aside")
    scales = list(ratings.scale[ratings.scale.isin(tests.scale)].unique())
    votes, stimuli, raters = votes_of(tests)
    items = [stimulus if len(scales) == 1 else f"{stimulus}:{scale}" for stimulus, scale in stimuli]
    means = item_means(votes)
    model = fit_rater_model(votes)
    reasons = screen(ratings)
    gaps = repeat_gaps(ratings).to_dict()
    kept = tests[~tests.rater.isin(reasons)]
    by_scale = {scale: kept[kept.scale == scale] for scale in scales if (kept.scale == scale).any()}

    def by_item(values: np.ndarray) -> dict:
        return dict(zip(items, values.tolist(), strict=True))

    return Report(
        scales=scales,
        mos=by_item(means.mean),
        ci95=by_item(means.ci95),
        standard_error=by_item(means.standard_error),
        votes=by_item(means.n),
        p910_quality=by_item(model.quality),
        p910_ci95=by_item(model.quality_ci95),
        raters={
            rater: Rater(
                votes=count,
                bias=bias,
                inconsistency=inconsistency,
                repeat_gap=gaps.get(rater, np.nan),
                rejected_for=reasons.get(rater, []),
            )
            for rater, count, bias, inconsistency in sorted(
                zip(raters, votes.rater_sum(), model.bias, model.inconsistency, strict=True)
            )
        },
        rejected_raters=[rater for rater in reasons if rater in raters],
        table_all_raters=_table(tests),
        table=_table(kept),
        agreement={
            # The hidden reference is easy to agree on, and would inflate the agreement.
            scale: krippendorff_alpha(votes_of(rows[rows.method != REFERENCE])[0])
            for scale, rows in by_scale.items()
        },
        paired_tests=_paired_tests(kept) if tests.method.nunique() <= MAX_METHODS else [],
        correlations=[c for scale, rows in by_scale.items() for c in _correlations(scale, rows, measures or {})],
        notes=[*reading_notes, *_notes(tests, kept)],
    )


def _table(tests: pd.DataFrame) -> dict[str, dict[str, Cell]]:
    """Table 2. One rater's votes are not independent, so each rater counts once, by their mean for the method."""
    votes, cells, _ = votes_of(tests, ("method", "scale"))
    means = item_means(votes)
    table: dict[str, dict[str, Cell]] = {}
    for (method, scale), mean, ci95, n in zip(cells, means.mean, means.ci95, means.n, strict=True):
        table.setdefault(method, {})[scale] = Cell(mean=mean, ci95=ci95, raters=n)
    return dict(sorted(table.items(), key=lambda row: (row[0] == REFERENCE, row[0])))


def _paired_tests(tests: pd.DataFrame) -> list[PairedTest]:
    """Test each pair of methods on each scale. A rater's difference uses the scenes where they saw both."""
    found = []
    for scale, rows in tests[tests.method != REFERENCE].groupby("scale", sort=False):
        scores = rows.pivot_table("score", ["rater", "scene"], "method")
        pairs = list(combinations(scores.columns, 2))
        if not pairs:
            continue
        means = item_means(_differences(scores))
        for pair, mean, ci95, n, p in zip(pairs, means.mean, means.ci95, means.n, paired_p(means), strict=True):
            if n > 1:
                higher, lower = pair if mean >= 0 else pair[::-1]
                names = {"scale": scale, "higher": higher, "lower": lower}
                found.append(PairedTest(**names, difference=abs(mean), ci95=ci95, raters=n, p=p, p_holm=p))
    for test, adjusted in zip(found, holm(np.array([test.p for test in found])).tolist(), strict=True):
        test.p_holm = adjusted
    return found


def _differences(scores: pd.DataFrame) -> Votes:
    """Each rater's mean difference for each pair of methods.

    Args:
        scores: A row for each (rater, scene), and a column for each method.

    Returns:
        An item for each pair of columns, in the order of `combinations`.
    """
    rater, raters = scores.index.get_level_values("rater").factorize()
    found = []
    for pair, (first, second) in enumerate(combinations(scores.to_numpy().T, 2)):
        both = np.isfinite(difference := first - second)
        who, place = np.unique(rater[both], return_inverse=True)
        found.append((np.bincount(place, difference[both]) / np.bincount(place), np.full(len(who), pair), who))
    score, item, who = map(np.concatenate, zip(*found, strict=True))
    return Votes(score, item, who, (len(found), len(raters)))


def _correlations(scale: str, tests: pd.DataFrame, measures: Mapping[str, Mapping[str, float]]) -> list[Correlation]:
    mos = tests.groupby("stimulus").score.mean()
    found = []
    for measure, values in pd.DataFrame.from_dict(dict(measures), orient="index").items():
        both = pd.concat([mos, values], axis=1).dropna().to_numpy(float)
        if len(both) >= MIN_STIMULI and np.ptp(both, axis=0).all():
            spearman = stats.spearmanr(*both.T).statistic
            pearson = stats.pearsonr(*both.T).statistic
            found.append(
                Correlation(scale=scale, measure=measure, spearman=spearman, pearson=pearson, stimuli=len(both))
            )
    return found


def _notes(tests: pd.DataFrame, kept: pd.DataFrame) -> list[str]:
    notes = []
    if (count := kept.rater.nunique()) < ENOUGH_RATERS:
        notes.append(f"Raters who passed screening: {count}. With fewer than {ENOUGH_RATERS}, a study is only a pilot.")
    if duplicates := tests.duplicated(["stimulus", "scale", "rater"]).sum():
        notes.append(
            f"Rows that repeat a rater's vote on a stimulus: {duplicates}. Such votes count once, as their mean."
        )
    if tests.method.nunique() > MAX_METHODS:
        notes.append(f"No paired tests: there are over {MAX_METHODS} things to compare. Add a `method` column.")
    return notes
