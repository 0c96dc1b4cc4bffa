import json
import tracemalloc
from random import Random

import pytest

from afs.study import sitting
from afs.study.analysis import analyse
from afs.study.design import REFERENCE
from afs.study.ratings import study_ratings, to_csv
from afs.study.reader import read_csv
from afs.study.report import as_html, as_text
from tests.study.rig import METHODS, careful, row_of, sit


def but(change):
    """A careful rater, except for what `change(trial, method)` returns."""
    return lambda trial, method: careful(trial, method) | (change(trial, method) or {})


def test_table_2_and_its_tests_count_only_scored_trials(study):
    for _ in range(12):
        sit(study, but(lambda trial, _: trial.kind == "warm-up" and {"identity": 5}))
    report = analyse(study_ratings(study), study.design.measures())
    assert {method: row["identity"].mean for method, row in report.table.items()} == METHODS | {REFERENCE: 0}
    assert report.rejected_raters == [] and report.votes["scene1/warp:details"] == 12
    assert set(report.agreement.values()) == {1}
    assert len(report.paired_tests) == 6 * 5
    for test in report.paired_tests:
        assert test.difference == METHODS[test.higher] - METHODS[test.lower] > 0
        assert test.p_holm == pytest.approx(30 / 2**11)
    assert [correlation.spearman for correlation in report.correlations] == pytest.approx([1] * 5)


def test_each_kind_of_careless_rater_is_left_out(study):
    careless = {
        "attention check": but(lambda t, _: t.kind == "check" and {"details": (t.asked + 1) % 6}),
        "hidden reference": but(lambda t, method: t.kind != "check" and method == REFERENCE and {"identity": 5}),
        "repeats": but(lambda t, m: t.kind == "repeat" and {s: (v + 3) % 6 for s, v in careful(t, m).items()}),
    }
    expected = {row_of(study, sit(study, scores)).id: [reason] for reason, scores in careless.items()}
    nobody_left = analyse(study_ratings(study))
    assert nobody_left.table == {} and "3 of 3" in as_html(nobody_left) and "screening: 0" in as_text(nobody_left)
    sit(study)
    report = analyse(study_ratings(study))
    assert {name: report.raters[name].rejected_for for name in report.rejected_raters} == expected
    assert (report.table[REFERENCE]["identity"].mean, report.table_all_raters[REFERENCE]["identity"].mean) == (0, 1.25)


def test_a_rater_who_leaves_before_any_check_has_not_passed(study, tmp_path):
    def reports():
        (tmp_path / "export.csv").write_bytes(to_csv(study_ratings(study)))
        return analyse(study_ratings(study)), analyse(read_csv(tmp_path / "export.csv"))

    def harsh(trial, method):
        return careful(trial, method) if method == REFERENCE else dict.fromkeys(careful(trial, method), 0)

    leavers = sorted(row_of(study, sit(study, harsh, until=lambda t: t.kind == "check")).id for _ in range(6))
    for report in reports():
        assert report.table == {} and report.rejected_raters == leavers
    sit(study)
    for report in reports():
        assert {method: row["details"].mean for method, row in report.table.items()} == METHODS | {REFERENCE: 5}
        assert [report.raters[name].rejected_for for name in leavers] == [["no check reached"]] * 6
    assert sitting.attendance(study) == sitting.Attendance(begun=7, finished=1, active=6)


def test_a_crowds_analysis_grows_with_its_votes_and_not_with_stimuli_times_raters(tmp_path):
    random = Random(0)
    rows = [f"s{s},r{r},{random.randint(1, 5)}" for r in range(2000) for s in random.sample(range(2000), 5)]
    (tmp_path / "r.csv").write_text("\n".join(["stimulus,rater,score", *rows]))
    ratings = read_csv(tmp_path / "r.csv")
    tracemalloc.start()
    report = analyse(ratings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 2000 * 8 / 2  # half of one full matrix
    assert report.mos == pytest.approx(ratings.groupby("stimulus").score.mean().to_dict())


def test_nothing_covers_the_face_is_no_score(study):
    sit(study), sit(study, but(lambda *_: {"occlusion": None}))
    report = analyse(study_ratings(study))
    assert (report.table["warp"]["occlusion"].mean, report.table["warp"]["occlusion"].raters) == (3, 1)
    assert json.loads(report.model_dump_json())["ci95"]["scene1/warp:occlusion"] is None


def test_an_export_gives_the_same_report_as_its_study(study, tmp_path):
    sit(study, comment='=1+1, "quoted"; -2'), sit(study, but(lambda *_: {"occlusion": None, "details": 1}))
    (tmp_path / "export.csv").write_bytes(to_csv(study_ratings(study)))
    reports = analyse(read_csv(tmp_path / "export.csv")), analyse(study_ratings(study))
    assert reports[0].model_dump_json() == reports[1].model_dump_json()


def test_methods_are_paired_within_scenes(tmp_path):
    # b also has an easy scene, which lifts its mean but says nothing about a.
    rows = [f"{m}{s},{m},{s},r{r},{v}" for r in range(3) for m, s, v in (("a", 1, 2 + r), ("b", 1, 1), ("b", 2, 5))]
    (tmp_path / "r.csv").write_text("\n".join(["stimulus,method,scene,rater,score", *rows]))
    (test,) = analyse(read_csv(tmp_path / "r.csv")).paired_tests
    assert (test.higher, test.difference, test.raters) == ("a", 2, 3)


def test_names_stay_text_in_the_page_and_its_plots(tmp_path):
    (tmp_path / "r.csv").write_text("stimulus,rater,score\n<i>$\\x$,<u>,1\n")
    page = as_html(analyse(read_csv(tmp_path / "r.csv")))
    assert "&lt;i&gt;$\\x$" in page and "<i>" not in page and "<u>" not in page
