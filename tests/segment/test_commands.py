import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from afs.cli import main
from afs.segment.segmenter import Segmenter
from afs.segment.task import SegTask
from afs.training import loop
from tests.annotate.test_xseg import face_jpeg, pickled


@pytest.fixture
def folder(labels, tmp_path):
    """Three labelled images under two names."""
    (tmp_path / "labels").mkdir()
    for name, label in zip(("a_1", "a_2", "b_1"), labels[4:], strict=False):
        replace(label, image=shutil.copy(label.image, tmp_path / f"labels/{name}.png")).save()
    return tmp_path / "labels"


def seg(*args):
    return main(["seg", *map(str, args)])


def test_training_needs_consent(folder, tmp_path, capsys):
    assert seg("train", folder, "--out", tmp_path / "s.safetensors") == seg("eval", folder, "--folds", 2) == 1
    assert capsys.readouterr().err.count("Consent is needed") == 2 and not list(tmp_path.glob("s.*"))


def test_train_then_eval(folder, tmp_path, capsys):
    out = tmp_path / "s.safetensors"
    assert seg("train", folder, "--out", out, "--steps", 2, "--consent") == 0
    assert Segmenter(out).progress.step == 2 and list(tmp_path.glob("s.*")) == [out]
    assert seg("train", folder, "--out", out, "--steps", 2, "--consent") == 1
    assert "already exists" in capsys.readouterr().err
    assert seg("eval", folder, "--weights", out, "--json") == 0
    row = json.loads(capsys.readouterr().out)["all"]
    assert row["faces"] == 3 and row["iou"] > 0.88 > row["outline_iou"]


def test_an_interrupted_training_resumes(folder, tmp_path, monkeypatch, capsys):
    command = "train", folder, "--out", tmp_path / "s.safetensors", "--recipe", "small", "--steps", 3, "--consent"
    forward = SegTask.forward
    fractions = []

    def interrupt_once(task, rng, fraction):
        fractions.append(fraction)
        if len(fractions) == 3:
            raise KeyboardInterrupt
        return forward(task, rng, fraction)

    monkeypatch.setattr(SegTask, "forward", interrupt_once)
    monkeypatch.setattr(loop, "REPORT_SECONDS", 0)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    assert seg(*command) == 130
    assert seg(*command) == 1 and "--resume" in capsys.readouterr().err
    assert seg(*command, "--resume") == 0 and fractions == [0, 1 / 3, 2 / 3, 2 / 3]


def test_cross_validation(folder, capsys):
    assert seg("eval", folder, "--folds", 2, "--steps", 1, "--consent", "--json") == 0
    table = json.loads(capsys.readouterr().out)
    assert [table[row]["faces"] for row in ("all", "fold 1", "fold 2")] == [3, 2, 1]


def test_bad_labels_are_named_and_the_rest_are_used(folder, capsys):
    (folder / "broken.json").write_text("{")
    Image.new("RGB", (640, 360)).save(folder / "a_1.png")
    assert seg("eval", folder, "--json") == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["all"]["faces"] == 2 and "broken.json" in err and "a_1.png: no face" in err
    assert seg("eval", folder.parent) == 1 and "holds no labels" in capsys.readouterr().err


def test_import_then_export(tmp_path):
    face_jpeg(tmp_path / "aligned/a.jpg", pickled())
    assert seg("import", tmp_path / "aligned", "--out", tmp_path / "labels") == 0
    assert seg("export", tmp_path / "labels", "--out", tmp_path / "coco.json") == 0
    assert seg("export", tmp_path / "labels", "--format", "png", "--out", tmp_path / "masks") == 0
    area = json.loads((tmp_path / "coco.json").read_text())["annotations"][0]["area"]
    assert np.count_nonzero(Image.open(tmp_path / "masks/a.png")) == area == 40 * 30 - 10 * 10
