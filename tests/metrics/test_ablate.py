import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from afs.cli import main
from afs.demo import PORTRAITS
from afs.errors import AfsError
from afs.faces.aligned import DrawnFace
from afs.files import copy_file
from afs.media.verify import verify
from afs.metrics.ablate import ablate
from afs.metrics.ablation import Ablation, Run
from afs.metrics.findings import findings, table_of, write_findings
from afs.metrics.heldout import HeldOut, split
from afs.metrics.rows import BUDGETS, CLASSROOM, TABLES, Variant, own_table, run_name
from afs.model.folder import Model
from afs.parts import Parts
from tests.training.test_parts import Gate, OtherGate

ROWS = [row for table in TABLES.values() for row in table.rows]


@pytest.mark.parametrize("budget", BUDGETS.values())
def test_each_model_is_run_once_and_no_table_repeats_one(budget):
    names = {row.variant.preset(budget): run_name(row.variant, budget) for row in ROWS}
    assert len(names) == len(set(names.values())) == (28 if budget == CLASSROOM else 29)
    for key, table in TABLES.items():
        presets = {row.variant.preset(budget) for row in table.rows}
        assert len(presets) == len(table.rows)
        assert key == "gan" or not any(preset.method == "guided" for preset in presets)


def test_only_differences_beyond_the_seeds_noise_are_claimed():
    errors = {"full model": 3.0, "no AdaIN": 5.0, "plain AdaIN": 3.1, "dynamic AdaIN": 1.0}
    runs = [
        Run(name=name, seed=seed, parameters=1, measures={"pose": error + noise, "id": error + noise})
        for name, error in errors.items()
        for seed, noise in enumerate((-0.2, 0, 0.2))
    ]
    runs.append(Run(name="unregularised AdaIN+", seed=0, parameters=1, measures={"pose": 9}))
    ablation = Ablation(budget=CLASSROOM, inputs="", judge=None, runs=runs)
    verdicts = findings(ablation, "5").groupby("measure").verdict.apply(list)
    assert verdicts["pose"] == ["worse", "within noise", "better", "too few seeds", "control"]
    assert verdicts["id"] == ["better", "within noise", "worse", "control"]
    assert table_of(ablation, "5")["Pose ↓"][0] == "5.00 ± 0.50 −"  # t is 4.30, and the standard error 0.115


def test_the_scored_faces_are_not_trained_on_and_amazingseg_saves_occluders(pair):
    trained, scored = split(pair.target)
    assert np.array_equal(np.concatenate([trained.points, scored.points]), pair.target.points)
    held_out = HeldOut(scored)

    def paint_blue(faces):
        return [DrawnFace(np.full((64, 64, 3), (0, 0, 255), np.uint8)) for _ in faces]

    with_it, without = (held_out.score(paint_blue, segmenter)["occluder_kept"] for segmenter in (True, False))
    assert with_it > 70 and without < 20


def test_an_interrupted_ablation_goes_on_where_it_was(short_clip, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(TABLES, "gan", replace(TABLES["gan"], rows=TABLES["gan"].rows[:2]))
    people, options = (PORTRAITS, [short_clip]), {"consent": True, "budget": CLASSROOM.scheduled(steps=2), "seeds": 1}

    def interrupt(share, text):
        if share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ablate(["gan"], *people, tmp_path, progress=interrupt, **options)
    [first] = Ablation.load(tmp_path).runs
    command = ["ablate", "gan", "--source", *PORTRAITS, "--target", short_clip, "--out", tmp_path, "--consent"]
    assert main(list(map(str, [*command, "--steps", 2, "--seeds", 1]))) == 0
    printed = capsys.readouterr()
    assert "run 1 of 1: with GAN" in printed.err and "ID is left out" in printed.out
    assert Ablation.load(tmp_path).runs[0] == first
    assert list(pd.read_csv(tmp_path / "table-gan.csv").query("measure == 'ssim'").group) == ["i", "ii"]
    assert [verify(strip).c2pa for strip in (tmp_path / "strips").iterdir()] == ["valid"] * 2
    with pytest.raises(AfsError, match="another budget"):
        ablate(["gan"], *people, tmp_path, consent=True)
    with pytest.raises(AfsError, match="other footage"):
        ablate(["gan"], PORTRAITS[:1], [short_clip], tmp_path, **options)


def test_a_custom_variant_gets_its_own_runs(short_clip, tmp_path):
    def run(*variants):
        table = own_table("My blocks", *variants)
        budget = CLASSROOM.scheduled(steps=1)
        return table, ablate([table], PORTRAITS, [short_clip], tmp_path, consent=True, budget=budget, seeds=1)

    gate = Variant("gate", parts=Parts(attention=Gate))
    table, ablation = run(gate)
    assert [each.name for each in ablation.runs] == ["full model", "gate"]
    assert ablation.runs[0].parameters != ablation.runs[1].parameters
    assert "gate" in write_findings(tmp_path, ablation, [table]) and (tmp_path / "table-my-blocks.csv").exists()
    assert run_name(Variant("a copy"), CLASSROOM) == "a copy"
    assert run(gate)[1].runs == ablation.runs
    other = replace(gate, parts=Parts(attention=OtherGate))
    for variants, words in (
        ([other], "another variant called gate"),
        ([gate, other], "two different variants"),
        ([replace(gate, name="full model")], "a built-in row has this name"),
    ):
        with pytest.raises(AfsError, match=words):
            run(*variants)


def test_other_people_join_the_training(short_clip, tmp_path):
    for number, portrait in enumerate(PORTRAITS):
        copy_file(portrait, tmp_path / "others" / f"{number}.jpg")
    options = {"consent": True, "budget": CLASSROOM.scheduled(steps=1), "seeds": 1}
    table, out = own_table("Many people"), tmp_path / "out"
    assert len(ablate([table], PORTRAITS, [short_clip], out, others=tmp_path / "others", **options).runs) == 1
    assert len(Model(out / "pair").people) == 4
    with pytest.raises(AfsError, match="other footage"):
        ablate([table], PORTRAITS, [short_clip], out, **options)


def test_refusals_leave_nothing(tmp_path):
    with pytest.raises(AfsError, match="Consent is needed"):
        ablate(["3"], PORTRAITS, PORTRAITS, tmp_path / "out", consent=False)
    with pytest.raises(AfsError, match="needs 20 pictures of the target's face, not 2"):
        ablate(["3"], PORTRAITS, PORTRAITS, tmp_path / "out", consent=True)
    assert not list(tmp_path.iterdir())


def test_the_shipped_results_hold_three_seeds_of_every_row():
    shipped = Ablation.load()
    assert shipped.budget == CLASSROOM
    wanted = {(run_name(row.variant, CLASSROOM), seed) for row in ROWS for seed in range(3)}
    assert sorted((run.name, run.seed) for run in shipped.runs) == sorted(wanted)


@pytest.mark.parametrize("sample", ["format-1", "format-2"])
def test_every_format_opens(sample):
    folder = Path(__file__).parent / sample
    ablation = Ablation.load(folder)
    assert (ablation.budget.amazingfs.generator.dim, ablation.budget.schedule.steps) == (16, 400)
    assert not ablation.budget.amazingfs.teacher
    assert [run.model_dump() for run in ablation.runs] == json.loads((folder / "ablation.json").read_text())["runs"]
