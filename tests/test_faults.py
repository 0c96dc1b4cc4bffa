"""Commands that are killed, interrupted or out of room, as real processes: nothing is lost and nothing half made."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from afs import files
from afs.cli import main
from afs.demo import PORTRAITS
from afs.errors import AfsError
from afs.media.verify import verify
from afs.model.folder import Model

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

# Runs a command, and signals its own process on the Nth call of a function.
PROGRAM = """
import itertools, os, pkgutil, signal, sys
from afs.cli import main
from afs.training import loop

signal.signal(signal.SIGINT, signal.default_int_handler)  # as at a terminal; a background job inherits "ignore"
loop.REPORT_SECONDS = loop.SAVE_SECONDS = float(os.environ["EVERY"])
place, nth, number, *command = sys.argv[1:]
owner, name = pkgutil.resolve_name(place.rpartition(".")[0]), place.rpartition(".")[2]
real, calls = getattr(owner, name), itertools.count(1)

def struck(*args, **kwargs):
    if next(calls) == int(nth):
        os.kill(os.getpid(), int(number))
    return real(*args, **kwargs)

setattr(owner, name, struck)
sys.exit(main(command))
"""


def strike(place, nth, number, command, every=0):
    arguments = [sys.executable, "-c", PROGRAM, place, str(nth), str(int(number)), *command]
    done = subprocess.run(arguments, env=os.environ | {"EVERY": str(every)}, capture_output=True, text=True)
    assert done.returncode == (-number if number == signal.SIGKILL else 130), done.stderr
    return done.stderr


def words(*parts):
    return [*map(str, parts), "--consent"]


def hidden(folder):
    return [path.name for path in folder.rglob(".*")]


@pytest.fixture
def model(pair, tmp_path):
    return Model(shutil.copytree(pair.folder, tmp_path / "model"))


@pytest.mark.parametrize("flag", [[], ["--resume"]])
def test_a_training_killed_before_its_model_is_whole_can_be_repeated(flag, tmp_path):
    people = ["--source", PORTRAITS[0], "--target", PORTRAITS[1]]
    command = words("train", *people, "--out", tmp_path / "model", "--steps", 1)
    strike("os.fsync", 3, signal.SIGKILL, command)  # both people's faces are written, and the index is not
    assert main([*command, *flag]) == 0
    assert Model(tmp_path / "model").progress().step == 1 and not hidden(tmp_path)


def test_a_training_killed_while_saving_resumes_from_the_checkpoint_before(model, monkeypatch):
    command = words("train", "--resume", "--out", model.folder)
    strike("os.fsync", 5, signal.SIGKILL, [*command, "--steps", "5"])  # each step writes a checkpoint and a preview
    assert model.progress().step == 4 and len(hidden(model.folder)) == 1
    monkeypatch.setattr(files, "ABANDONED", 0)
    assert main(command) == 0
    assert model.progress().step == 7 and not hidden(model.folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_training_keeps_every_step(number, model):
    command = words("train", "--resume", "--out", model.folder, "--steps", 50)
    told = strike("afs.nets.losses.total_loss", 4, number, command, every=3600)
    assert model.progress().step == 2 + 3 and not hidden(model.folder)
    assert told == f"afs: {model.folder}: stopped; --resume goes on from here\n"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_swap_leaves_the_old_output_and_nothing_else(number, pair, short_clip, tmp_path):
    (out := tmp_path / "out.mp4").write_text("kept")
    command = words("swap", pair.folder, short_clip, "--out", out, "--overwrite")
    strike("afs.media.encode:ClipEncoder.finish", 1, number, command)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_a_killed_comparison_shows_no_files_and_can_be_repeated(pair, short_clip, tmp_path):
    command = words("compare", pair.folder, short_clip, "--out", tmp_path, "--methods", "warp", "--no-lpips")
    strike("afs.metrics.compare.write_reports", 1, signal.SIGKILL, command)
    assert files.is_unused(tmp_path)
    assert main(command) == 0
    assert verify(tmp_path / "warp.mp4").c2pa == "valid" and not hidden(tmp_path)


def test_a_folder_that_is_being_filled_is_left_to_its_owner(tmp_path):
    with files.new_folder(tmp_path, "index") as draft:
        (draft / "index").write_text("first")
        with pytest.raises(AfsError, match="another afs command is working"), files.new_folder(tmp_path, "index"):
            pytest.fail("entered")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_only_abandoned_drafts_of_the_same_file_are_removed(tmp_path):
    with files.atomic(tmp_path / "a.mp4") as live, files.atomic(tmp_path / "b.mp4") as other:
        dead, users = live.with_stem(f"{live.stem}0"), tmp_path / ".draft-of-my-thesis"
        for path in (live, other, dead, users):
            path.touch()
            os.utime(path, (time.time() - 60 * (path != live),) * 2)
        files.remove_drafts(tmp_path / "a.mp4")
        assert set(tmp_path.iterdir()) == {live, other, users}


def test_a_home_that_cannot_be_made_gets_one_line(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("AFS_HOME", str(tmp_path / "file/home"))
    assert main(["app"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("afs: ") and str(tmp_path / "file/home") in line
