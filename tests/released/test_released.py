"""What the released commits stored opens whole. Each folder here was written by its commit's code, and is never edited.

The faces are the two sample portraits, and the raters are simulated. A comparison's report and pictures are left out.
"""

import json
import shutil
from pathlib import Path

import pytest

import afs
from afs.annotate.labels import load_labels
from afs.cli import main
from afs.demo import PORTRAITS
from afs.metrics.ablation import Ablation
from afs.metrics.comparison import Comparison
from afs.study.ratings import study_ratings, to_csv
from afs.study.studies import all_studies


@pytest.fixture(params=["bdeca99", "d37d68d"])
def stored(request, tmp_path, monkeypatch):
    folder = shutil.copytree(Path(__file__).parent / request.param, tmp_path / "stored")
    monkeypatch.setenv("AFS_STUDIES", str(folder / "studies"))
    monkeypatch.delenv("AFS_DATABASE_URL", raising=False)
    return folder


def test_a_model_swaps_and_trains_on(stored):
    model = afs.load(stored / "model")
    assert model.settings.method == "guided" and model.progress().step == 2
    assert model.swap(PORTRAITS[1], consent=True, quiet=True).swapped_counts[0] == 1
    assert model.train(consent=True, steps=1, quiet=True).progress().step == 3


def test_a_label_gives_its_mask(stored):
    (label,), errors = load_labels(stored / "labels")
    assert not errors and label.mask().sum() == 40 * 30 - 10 * 10


def test_a_study_keeps_its_clips_and_votes_and_its_export_can_be_read(stored, capsys):
    (study,) = all_studies()
    assert all((study.folder / stimulus.file).is_file() for stimulus in study.design.stimuli)
    assert to_csv(study_ratings(study)).splitlines() == (stored / "ratings.csv").read_bytes().splitlines()
    reports = []
    for ratings in (study.id, str(stored / "ratings.csv")):
        assert main(["study", "report", ratings, "--json"]) == 0
        reports.append(json.loads(capsys.readouterr().out))
    assert reports[0]["mos"] and reports[0]["mos"] == reports[1]["mos"]


def test_a_comparison_keeps_its_figures_and_makes_a_study(stored):
    before = json.loads((stored / "comparison/comparison.json").read_bytes())
    now = Comparison.load(stored / "comparison").model_dump(mode="json")
    assert all((now | now["clips"][0])[key] == value for key, value in before.items() if key != "format")
    assert main(["study", "create", str(stored / "comparison"), "--consent"]) == 0
    assert len(all_studies()) == 2


def test_an_ablation_keeps_its_runs(stored):
    runs = json.loads((stored / "ablation/ablation.json").read_bytes())["runs"]
    assert runs and [run.model_dump() for run in Ablation.load(stored / "ablation").runs] == runs


@pytest.mark.parametrize("name", ["swap.jpg", "comparison/warp.mp4"])
def test_a_result_has_its_marks(stored, name):
    marks = afs.verify(stored / name)
    assert marks.watermark and marks.c2pa == "valid" and marks.consent
