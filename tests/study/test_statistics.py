from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sureal.dataset_reader import RawDatasetReader
from sureal.subjective_model import SubjectMLEModelProjectionSolver, SubjrejMosModel

from afs.study.analysis import analyse
from afs.study.reader import read_csv
from afs.study.statistics import Votes, bt500_outliers, fit_rater_model, holm, krippendorff_alpha, paired_p, row_means

# sureal divides by zero on its way to figures that are not used here.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:sureal", "ignore:Precision loss")


def vote_matrix(ratings):
    return ratings.pivot_table("score", "stimulus", "rater", sort=False)


def sureal(model, votes):
    videos = [{"content_id": 0, "asset_id": i, "os": list(row), "path": str(i)} for i, row in enumerate(votes)]
    dataset = SimpleNamespace(ref_videos=[{"content_id": 0, "path": "reference"}], dis_videos=videos, ref_score=5)
    return model(RawDatasetReader(dataset)).run_modeling()


def test_the_netflix_ratings_give_their_published_figures(shared):
    report = analyse(read_csv(shared / "data/ratings/nflx_public.csv"))
    assert np.mean(list(report.mos.values())) == pytest.approx(3.544791, abs=1e-6)
    assert np.mean(list(report.standard_error.values())) == pytest.approx(0.129866, abs=1e-6)
    assert report.mos["BigBuckBunny_25fps"] == pytest.approx(4.884615, abs=1e-6)


@pytest.mark.parametrize("name", ["nflx_public", "nflx_public_4outliers"])
def test_screening_agrees_with_sureal(shared, name):
    ratings = read_csv(shared / f"data/ratings/{name}.csv")
    votes = vote_matrix(ratings)
    rejected = votes.columns[sureal(SubjrejMosModel, votes.to_numpy())["observer_rejected"]]
    assert analyse(ratings).rejected_raters == list(rejected)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_the_rater_model_agrees_with_sureal(shared, missing):
    votes = vote_matrix(read_csv(shared / "data/ratings/nflx_public_4outliers.csv")).to_numpy(copy=True)
    votes[np.random.default_rng(0).random(votes.shape) < missing] = np.nan
    ours = fit_rater_model(Votes.of_matrix(votes))
    theirs = sureal(SubjectMLEModelProjectionSolver, votes)
    assert ours.quality == pytest.approx(theirs["quality_scores"], abs=1e-5)
    assert ours.quality_ci95 == pytest.approx(theirs["quality_scores_ci95"][0], abs=1e-5)
    assert ours.bias == pytest.approx(theirs["observer_bias"], abs=1e-5)
    assert ours.inconsistency == pytest.approx(theirs["observer_inconsistency"], abs=1e-5)


def test_no_rater_takes_all_the_weight_in_a_small_study():
    model = fit_rater_model(Votes.of_matrix(np.random.default_rng(0).integers(0, 6, (6, 3)).astype(float)))
    assert model.quality_ci95.min() > 0.3


def test_unanimous_items_make_no_outliers():
    votes = np.array([[0.0] * 4, [5, 5, 5, np.nan], [1, 2, 3, 4]] + [[np.nan, 2, 3, 4]] * 60)
    assert not bt500_outliers(Votes.of_matrix(votes)).any()


def test_alpha_is_that_of_its_definition():
    votes = np.array([[1, 2, 1, np.nan], [3, 3, 4, 5], [2, np.nan, np.nan, 4], [5, np.nan, np.nan, np.nan]])
    units = [row[np.isfinite(row)] for row in votes[:3]]
    values = np.concatenate(units)
    observed = sum((np.subtract.outer(unit, unit) ** 2).sum() / (len(unit) - 1) for unit in units) / 9
    expected = (np.subtract.outer(values, values) ** 2).sum() / (9 * 8)
    assert krippendorff_alpha(Votes.of_matrix(votes)) == pytest.approx(1 - observed / expected)


def test_intervals_and_paired_tests_are_students():
    means = row_means(np.array([[1, 0, 2, 1.5, np.nan], [1, 1, 1, np.nan, np.nan], [0.0] * 5]))
    test = stats.ttest_1samp([1, 0, 2, 1.5], 0)
    assert means.mean[0] + means.ci95[0] == pytest.approx(test.confidence_interval().high)
    assert paired_p(means) == pytest.approx([test.pvalue, 0.25, 1])


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6, 0.7])) == pytest.approx([0.12, 0.05, 0.12, 1, 1])
