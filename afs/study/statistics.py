"""The statistics of rating studies. `votes` is always (items, raters), with NaN where a rater gave none."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Means:
    """Statistics of each row, (items,). `ci95` is the half-width of Student's interval; NaN for a single value."""

    mean: Floats
    standard_error: Floats
    ci95: Floats
    n: NDArray[np.int64]


def row_means(votes: Floats) -> Means:
    """The mean of each row of `votes`, (items, raters), with its standard error and interval. NaN is ignored."""
    n = np.isfinite(votes).sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(votes, axis=1) / n
        error = np.sqrt(np.nansum((votes - mean[:, None]) ** 2, axis=1) / (n - 1) / n)
    return Means(mean, error, stats.t.ppf(0.975, n - 1) * error, n)


def bt500_outliers(votes: Floats) -> NDArray[np.bool_]:
    """ITU-R BT.500's screening: find raters who are often far from the others, both above and below.

    An item on which everyone agrees has no outliers. (Read literally, the rule makes everyone an outlier there.)

    Args:
        votes: The scores, (items, raters).

    Returns:
        True for each rejected rater, (raters,).
    """
    deviation = votes - np.nanmean(votes, axis=1, keepdims=True)
    variance = np.nanmean(deviation**2, axis=1, keepdims=True)
    variance[variance < 1e-18] = np.nan
    kurtosis = np.nanmean(deviation**4, axis=1, keepdims=True) / variance**2
    limit = np.where((kurtosis >= 2) & (kurtosis <= 4), 2, np.sqrt(20)) * np.sqrt(variance)
    above = (deviation >= limit).sum(axis=0)
    below = (deviation <= -limit).sum(axis=0)
    far = above + below
    outliers = (far > 0.05 * np.isfinite(votes).sum(axis=0)) & (abs(above - below) < 0.3 * far)
    return np.zeros_like(outliers) if outliers.all() else outliers


@dataclass(frozen=True)
class RaterModel:
    """The parameters that `fit_rater_model` estimates."""

    quality: Floats  # (items,)
    quality_ci95: Floats
    bias: Floats  # (raters,)
    inconsistency: Floats


def fit_rater_model(votes: Floats) -> RaterModel:
    """ITU-T P.910 Annex E: vote = the item's quality + the rater's bias + noise with the rater's own variance.

    The variance has a floor: that of rounding to the scale's steps. Without it, a small study's fit gives all the
    weight to one rater, whose estimated noise is then zero.

    Args:
        votes: The scores, (items, raters).

    Returns:
        The quality with its interval, (items,), and the bias and inconsistency, (raters,).
    """
    given = np.isfinite(votes)
    steps = np.diff(np.unique(votes[given]))
    min_variance = max(steps.min() ** 2 / 12 if steps.size else 0, 1e-8)
    quality = np.nanmean(votes, axis=1)
    bias = np.nanmean(votes - quality[:, None], axis=0)
    for _ in range(1000):
        inconsistency = np.nanstd(votes - quality[:, None] - bias, axis=0)
        weights = given / np.maximum(inconsistency**2, min_variance)
        previous = quality
        quality = np.nansum(weights * (votes - bias), axis=1) / weights.sum(axis=1)
        bias = np.nanmean(votes - quality[:, None], axis=0)
        if np.linalg.norm(quality - previous) < 1e-8:
            break
    ci95 = stats.norm.ppf(0.975) / np.sqrt(weights.sum(axis=1))
    return RaterModel(quality + bias.mean(), ci95, bias - bias.mean(), inconsistency)


def krippendorff_alpha(votes: Floats) -> float:
    """Interval-scale agreement of `votes`, (items, raters): 1 is perfect, 0 is chance, NaN if nothing varies."""
    votes = votes[np.isfinite(votes).sum(axis=1) > 1]
    values = votes[np.isfinite(votes)]
    if len(votes) < 2 or np.ptp(values) == 0:
        return np.nan
    within = np.average(np.nanvar(votes, axis=1, ddof=1), weights=np.isfinite(votes).sum(axis=1))
    return float(1 - within / values.var(ddof=1))


def paired_p(differences: Means) -> Floats:
    """The two-sided paired t-test. Where all raters give the same difference, t is undefined: use the sign test.

    Args:
        differences: `row_means` of the paired differences, (pairs, raters).

    Returns:
        The p-values, (pairs,).
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        p = 2 * stats.t.sf(abs(differences.mean / differences.standard_error), differences.n - 1)
    sign_test = np.where(abs(differences.mean) < 1e-12, 1, 0.5 ** (differences.n - 1))
    return np.where(differences.standard_error < 1e-12, sign_test, p)


def holm(p: Floats) -> Floats:
    """Holm's correction: adjust the p-values `p`, (tests,), to control the family-wise error rate. Same shape."""
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted
