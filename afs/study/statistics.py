"""The statistics of rating studies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Votes:
    """The votes that were given, as three arrays of shape (votes,). In a crowd, most raters see few of the items."""

    score: Floats
    item: Integers  # the index of what was rated
    rater: Integers
    shape: tuple[int, int]  # the numbers of items and of raters

    @classmethod
    def of_matrix(cls, matrix: Floats) -> "Votes":
        """From scores of shape (items, raters), with NaN where a rater gave none."""
        item, rater = np.nonzero(np.isfinite(matrix))
        return cls(matrix[item, rater], item, rater, (matrix.shape[0], matrix.shape[1]))

    def item_sum(self, values: np.ndarray | None = None) -> np.ndarray:
        """The sum of `values`, (votes,), for each item. Without them, the number of its votes."""
        return np.bincount(self.item, values, self.shape[0])

    def rater_sum(self, values: np.ndarray | None = None) -> np.ndarray:
        """Like `item_sum`, for each rater."""
        return np.bincount(self.rater, values, self.shape[1])


@dataclass(frozen=True)
class Means:
    """Statistics of each item, (items,). `ci95` is the half-width of Student's interval; NaN for a single value."""

    mean: Floats
    standard_error: Floats
    ci95: Floats
    n: Integers


def item_means(votes: Votes) -> Means:
    """The mean score of each item, with its standard error and interval."""
    n = votes.item_sum()
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = votes.item_sum(votes.score) / n
        error = np.sqrt(votes.item_sum((votes.score - mean[votes.item]) ** 2) / (n - 1) / n)
    return Means(mean, error, stats.t.ppf(0.975, n - 1) * error, n)


def row_means(votes: Floats) -> Means:
    """`item_means` of a matrix, (items, raters). NaN is ignored."""
    return item_means(Votes.of_matrix(votes))


def bt500_outliers(votes: Votes) -> NDArray[np.bool_]:
    """ITU-R BT.500's screening: find raters who are often far from the others, both above and below.

    An item on which everyone agrees has no outliers. (Read literally, the rule makes everyone an outlier there.)

    Returns:
        True for each rejected rater, (raters,).
    """
    n = votes.item_sum()
    deviation = votes.score - (votes.item_sum(votes.score) / n)[votes.item]
    variance = votes.item_sum(deviation**2) / n
    variance[variance < 1e-18] = np.nan
    kurtosis = votes.item_sum(deviation**4) / n / variance**2
    limit = np.where((kurtosis >= 2) & (kurtosis <= 4), 2, np.sqrt(20)) * np.sqrt(variance)
    above = votes.rater_sum(deviation >= limit[votes.item])
    below = votes.rater_sum(deviation <= -limit[votes.item])
    far = above + below
    outliers = (far > 0.05 * votes.rater_sum()) & (abs(above - below) < 0.3 * far)
    return np.zeros_like(outliers) if outliers.all() else outliers


@dataclass(frozen=True)
class RaterModel:
    """The parameters that `fit_rater_model` estimates."""

    quality: Floats  # (items,)
    quality_ci95: Floats
    bias: Floats  # (raters,)
    inconsistency: Floats


def fit_rater_model(votes: Votes) -> RaterModel:
    """ITU-T P.910 Annex E: vote = the item's quality + the rater's bias + noise with the rater's own variance.

    The variance has a floor: that of rounding to the scale's steps. Without it, a small study's fit gives all the
    weight to one rater, whose estimated noise is then zero.

    Returns:
        The quality with its interval, (items,), and the bias and inconsistency, (raters,).
    """
    steps = np.diff(np.unique(votes.score))
    min_variance = max(steps.min() ** 2 / 12 if steps.size else 0, 1e-8)
    given = votes.rater_sum()
    quality = votes.item_sum(votes.score) / votes.item_sum()
    bias = votes.rater_sum(votes.score - quality[votes.item]) / given
    for _ in range(1000):
        unbiased = votes.score - bias[votes.rater]
        variance = votes.rater_sum((unbiased - quality[votes.item]) ** 2) / given
        weights = (1 / np.maximum(variance, min_variance))[votes.rater]
        previous = quality
        quality = votes.item_sum(weights * unbiased) / votes.item_sum(weights)
        bias = votes.rater_sum(votes.score - quality[votes.item]) / given
        if np.linalg.norm(quality - previous) < 1e-8:
            break
    ci95 = stats.norm.ppf(0.975) / np.sqrt(votes.item_sum(weights))
    return RaterModel(quality + bias.mean(), ci95, bias - bias.mean(), np.sqrt(variance))


def krippendorff_alpha(votes: Votes) -> float:
    """Interval-scale agreement: 1 is perfect, 0 is chance, NaN if nothing varies."""
    means = item_means(votes)
    pairable = means.n > 1
    values = votes.score[pairable[votes.item]]
    if pairable.sum() < 2 or np.ptp(values) == 0:
        return np.nan
    variances = means.standard_error**2 * means.n
    within = np.average(variances[pairable], weights=means.n[pairable])
    return float(1 - within / values.var(ddof=1))


def paired_p(differences: Means) -> Floats:
    """The two-sided paired t-test. Where all raters give the same difference, t is undefined: use the sign test.

    Args:
        differences: The means of the raters' paired differences, with an item for each pair.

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
