"""Resuming, sharing a folder, and previews that fail."""

from dataclasses import replace
from pathlib import Path

import pytest

from afs.cli import main
from afs.demo import PORTRAITS
from afs.errors import AfsError
from afs.model.checkpoint import Progress
from afs.model.folder import Model
from afs.nets.generator import Generator
from afs.training import loop
from afs.training.preview import Preview, train_with_previews
from afs.training.train import adapt_segmenter, train
from tests.training.tiny import SMALL, TINY, fresh

# The smallest scale, 4 px, is below the tile of the structure loss.
GROWING = replace(TINY, amazingfs=replace(SMALL, progressive=True, losses=replace(SMALL.losses, structure=0)))


@pytest.fixture(autouse=True)
def report_every_step(monkeypatch):
    monkeypatch.setattr(loop, "REPORT_SECONDS", 0)


@pytest.fixture
def sizes(monkeypatch):
    """The side of the largest image of each training step."""
    seen, decode = [], Generator.decode

    def recording(*arguments):
        images = decode(*arguments)
        seen.append(images[-1].shape[-1])
        return images

    monkeypatch.setattr(Generator, "decode", recording)
    return seen


def test_more_steps_do_not_undo_progressive_growth(pair, tmp_path, sizes):
    model = fresh(pair, tmp_path, GROWING.scheduled(steps=6), method="amazingfs")
    train(model, consent=True)
    train(model, consent=True, steps=100, watch=lambda progress, task: True)
    train(model, consent=True, watch=lambda progress, task: True)
    assert sizes == [4, 8, 16, 32, 32, 32, 32, 32]


@pytest.mark.parametrize("more", [{"seconds": 1e-6}, {"steps": 1}])
def test_an_instalment_keeps_the_step_budget_and_its_timetable(more, pair, tmp_path, sizes):
    model = fresh(pair, tmp_path, GROWING.scheduled(steps=12), method="amazingfs")
    train(model, consent=True, watch=lambda progress, task: True)
    assert train(model, consent=True, **more).step == 2
    assert train(model, consent=True).step == 12
    assert sizes == [4, 4, 8, 8, 16, 16, *[32] * 6]


def test_more_seconds_end_at_the_step_limit_and_follow_a_finished_budget():
    unfinished, finished = Progress(step=5, step_limit=9), Progress(step=9, step_limit=9)
    for progress in (unfinished, finished):
        progress.extend(60, None)
    assert (unfinished.step_limit, finished.step_limit, finished.fraction) == (9, None, 0)


def test_a_second_training_in_the_folder_is_refused(pair, tmp_path):
    def intrude(progress, task):
        with pytest.raises(AfsError, match="another afs command is training"):
            train(Model(tmp_path), consent=True, steps=5)
        with pytest.raises(AfsError, match="another afs command is training"):
            adapt_segmenter(Model(tmp_path), consent=True)

    train(fresh(pair, tmp_path), consent=True, steps=2, watch=intrude)
    assert train(Model(tmp_path), consent=True, steps=1).step == 3


def test_a_bad_signing_key_is_found_before_any_work(pair, tmp_path, monkeypatch, capsys):
    (key := tmp_path / "key.pem").write_text("not a key")
    monkeypatch.setenv("AFS_C2PA_CERT", str(key))
    monkeypatch.setenv("AFS_C2PA_KEY", str(key))
    people = ["--source", str(PORTRAITS[0]), "--target", str(PORTRAITS[1])]
    assert main(["train", *people, "--out", str(tmp_path / "new"), "--consent"]) == 1
    assert "key.pem" in capsys.readouterr().err and not (tmp_path / "new").exists()
    with pytest.raises(AfsError, match=r"key\.pem"):
        train_with_previews(model := fresh(pair, tmp_path / "model"), consent=True, steps=1)
    assert model.progress() is None


def test_a_preview_follows_its_checkpoint_and_cannot_end_the_training(pair, tmp_path, monkeypatch, caplog):
    model, saved = fresh(pair, tmp_path), []

    def fail(self, task):
        saved.append(model.progress().step)
        raise RuntimeError("out of memory")

    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    monkeypatch.setattr(Preview, "_draw", fail)
    assert train_with_previews(model, consent=True, steps=2).step == 2
    assert saved == [1, 2] and "out of memory" in caplog.text


def test_a_preview_that_a_viewer_holds_open_does_not_end_the_training(pair, tmp_path, monkeypatch, caplog):
    rename = Path.replace

    def as_on_windows(draft, path):
        if path.name == "preview.png":
            raise PermissionError(13, "Access is denied")
        return rename(draft, path)

    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    monkeypatch.setattr(Path, "replace", as_on_windows)
    assert train_with_previews(fresh(pair, tmp_path), consent=True, steps=2).step == 2
    assert "Access is denied" in caplog.text and not list(tmp_path.glob(".*"))


def test_a_watcher_that_raises_loses_no_step(pair, tmp_path):
    with pytest.raises(ZeroDivisionError):
        train(fresh(pair, tmp_path), consent=True, steps=5, watch=lambda progress, task: 0 / (progress.step - 2))
    assert Model(tmp_path).progress().step == 2
