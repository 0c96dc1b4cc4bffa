import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from afs.cli import main
from afs.errors import AfsError
from afs.media import manifest
from afs.media.reader import open_media
from afs.metrics.comparison import Comparison
from afs.study.analysis import analyse
from afs.study.create import Material, create_study, study_of
from afs.study.design import REFERENCE, Scene
from afs.study.ratings import study_ratings
from afs.study.studies import all_studies
from tests.study.rig import METHODS, generated_comparison, sit


@pytest.mark.parametrize("suffix", [".mp4", ".png"])
def test_stimuli_are_blind_and_the_reference_is_marked_like_them(suffix, tmp_path):
    folder = generated_comparison(tmp_path / "comparison", suffix)
    target = next(open_media(folder / f"target{suffix}").frames()).rgb()
    study, _ = create_study([folder, folder], consent=True)
    shutil.rmtree(folder)
    files = {stimulus.method: study.folder / stimulus.file for stimulus in study.design.stimuli}
    assert [stimulus.method for stimulus in study.design.stimuli] == [*METHODS, REFERENCE]
    for path in files.values():
        assert not [name for name in files if name.encode() in path.name.encode() + path.read_bytes()]
    (marks,) = {(path.suffix, manifest.read(path)) for path in files.values()}
    assert marks[1].state == "valid"
    assert np.median(abs(next(open_media(files[REFERENCE]).frames()).rgb() - target.astype(int))) < 5


@pytest.mark.parametrize("uploaded", [False, True])
def test_each_clip_of_a_comparison_is_a_scene(uploaded, tmp_path):
    folder = generated_comparison(tmp_path / "both", ".png", ["warp", "amazingfs"])
    other = generated_comparison(tmp_path / "other", ".png", ["amazingfs", "warp"])  # with other colours and measures
    for path in other.glob("*.png"):
        shutil.copy(path, folder / f"clip2-{path.name}")
    comparison = Comparison.load(folder)
    (second,) = Comparison.load(other).clips
    second.target = f"clip2-{second.target}"
    second.results = {method: f"clip2-{name}" for method, name in second.results.items()}
    comparison.clips.append(second)
    comparison.save(folder)

    study, _ = create_study([Material.of_upload(list(folder.iterdir())) if uploaded else folder], consent=True)
    warps = [study.folder / stimulus.file for stimulus in study.design.stimuli if stimulus.method == "warp"]
    assert [path.read_bytes() for path in warps] == [(each / "warp.png").read_bytes() for each in (folder, other)]
    assert [study.design.measures()[f"scene{number}/warp"] for number in (1, 2)] == [{"ssim": 1}, {"ssim": 0.9}]
    sit(study)
    report = analyse(study_ratings(study))
    assert set(report.table) == {"warp", "amazingfs", REFERENCE}
    assert report.votes["scene1/warp:details"] == report.votes["scene2/warp:details"] == 1


def test_a_study_needs_consent(stills):
    with pytest.raises(AfsError, match="Consent"):
        create_study([stills], consent=False)
    assert all_studies() == []


def test_an_unmarked_result_is_refused_and_nothing_is_left(stills, tmp_path):
    folder = shutil.copytree(stills, tmp_path / "copy")
    shutil.copy(folder / "source.png", folder / "warp.png")
    with pytest.raises(AfsError, match=r"warp\.png: its marks"):
        create_study([stills, folder], consent=True)
    assert all_studies() == [] and not any(path.is_dir() for path in (tmp_path / "studies").iterdir())


def test_an_upload_can_name_only_its_own_files(stills, tmp_path):
    folder = shutil.copytree(stills, tmp_path / "upload")
    outside = (folder / "source.png").rename(tmp_path / "private.png")
    Comparison.load(folder).model_copy(update={"source": str(outside)}).save(folder)
    with pytest.raises(AfsError, match=r"private\.png: the uploaded folder"):
        create_study([Material.of_upload(list(folder.iterdir()))], consent=True)


def test_asking_twice_makes_one_study(either_database, stills, tmp_path):
    upload = Material.of_upload(list(shutil.copytree(stills, tmp_path / "upload").iterdir()))
    with ThreadPoolExecutor(2) as threads:
        made = list(
            threads.map(lambda each: study_of([each], consent=True, title="7a", contact="Jo"), [stills, upload])
        )
    (study,) = all_studies()
    assert sorted(is_new for _, is_new in made) == [False, True] and {each.id for each, _ in made} == {study.id}
    assert (study.design.title, study.design.contact) == ("7a", "Jo")
    assert study_of([stills], consent=True, title="7b", contact="Jo")[1]
    study.set_open(False)
    assert study_of([stills], consent=True, title="7a", contact="Jo")[1]
    assert [each.design.title for each in all_studies()] == ["7a", "7b", "7a"]


def test_a_title_has_a_limit(stills):
    with pytest.raises(AfsError, match="over 200"):
        create_study([stills], consent=True, title="x" * 201)


def test_clips_that_a_killed_process_left_are_cleared_and_no_others(study, stills, tmp_path, monkeypatch, capsys):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    program = (
        "import os, sys, afs.cli, afs.study.create as c; c.Scene = lambda **_: os._exit(9); afs.cli.main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", program, "study", "create", stills, "--consent"]
    assert subprocess.run(command, env=os.environ | {"TMPDIR": str(scratch)}).returncode == 9
    (left,) = set(study.store.folder.glob("*/")) - {study.folder}
    assert list(left.glob("*.png")) and list(scratch.rglob("*.png"))
    (stray := study.store.folder / "abcdefghjk").mkdir()  # as of another database

    assert main(["study", "list"]) == 0
    assert set(study.store.folder.glob("*/")) == {study.folder, stray} and not list(scratch.rglob("*.png"))
    printed = capsys.readouterr()
    assert study.id in printed.out and str(stray) in printed.err


def test_a_deletion_that_was_cut_short_is_finished(study, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr("afs.study.studies._settle", lambda *_: None)
        study.delete()
    assert study.folder.exists()
    assert all_studies() == [] and not study.folder.exists()


def test_listing_spares_a_study_that_is_being_made(stills, monkeypatch):
    listed = []
    monkeypatch.setattr("afs.study.create.Scene", lambda **parts: listed.append(all_studies()) or Scene(**parts))
    study, _ = create_study([stills], consent=True)
    assert listed == [[]] and len(list(study.folder.iterdir())) == 6
