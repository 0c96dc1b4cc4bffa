import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

from afs.cli import main
from afs.study.studies import all_studies, owned_study
from tests.study.rig import generated_comparison, sit


def test_a_study_from_start_to_end(stills, tmp_path, capsys):
    def afs(*words, status=0):
        assert main(["study", *map(str, words)]) == status
        return "".join(capsys.readouterr())

    assert "Consent" in afs("create", stills, status=1)
    assert "cannot reach" in afs("create", stills, "--consent", "--url", "http://localhost:7860", status=1)
    assert all_studies() == []
    printed = afs("create", stills, "--consent", "--title", "Class 7", "--url", "https://school.example/")
    study = owned_study(re.search(r"key: (\S+)", printed)[1])
    assert f"https://school.example/rate?study={study.id}" in printed and "█" in printed
    assert "no votes yet" in afs("report", study.id, status=1)

    sit(study), sit(study)
    assert "3.00 ± 0.00 (2)" in afs("report", study.id, "--out", tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("data:image/png") == 3
    afs("export", study.id, "--out", tmp_path / "votes.csv")
    assert "--overwrite" in afs("export", study.id, "--out", tmp_path / "votes.csv", status=1)
    report = json.loads(afs("report", tmp_path / "votes.csv", "--json"))
    assert (report["mos"]["scene1/warp:identity"], report["rejected_raters"]) == (3, [])

    afs("close", study.id)
    assert "--yes" in afs("delete", study.id, status=1)
    assert "closed Class 7" in afs("list")
    afs("delete", study.id, "--yes")
    assert afs("list") == ""


@pytest.mark.parametrize("out", ["r.csv", "sub/../r.csv", "other.csv", "studies/studies.sqlite"])
def test_a_report_never_replaces_ratings(out, study, tmp_path, capsys):
    (tmp_path / "sub").mkdir()
    for name in ("r.csv", "other.csv"):
        (tmp_path / name).write_text("stimulus,rater,score\na,r,4\n")
    before = (tmp_path / out).read_bytes()
    assert main(["study", "report", str(tmp_path / "r.csv"), "--out", str(tmp_path / out), "--overwrite"]) == 1
    assert "another name" in capsys.readouterr().err and (tmp_path / out).read_bytes() == before


def test_the_range_of_a_scale_can_be_given(tmp_path, capsys):
    (file := tmp_path / "r.csv").write_text("stimulus,rater,score\na,r1,2\na,r2,5\na,r3,41\n")
    assert main(["study", "report", str(file)]) == 1 and "--range" in capsys.readouterr().err
    assert main(["study", "report", str(file), "--range", "0", "100"]) == 0 and "16.00" in capsys.readouterr().out
    assert main(["study", "report", str(file), "--range", "3", "100"]) == 1 and "line 2" in capsys.readouterr().err


def test_the_demo_study_starts_empty_and_keeps_its_key_without_a_network(monkeypatch, capsys):
    compare = SimpleNamespace(demo_comparison=lambda out: generated_comparison(out, ".png"))
    monkeypatch.setitem(sys.modules, "afs.metrics.compare", compare)
    monkeypatch.setattr("psutil.net_if_addrs", dict)
    assert main(["study", "create", "--demo"]) == 0
    printed = capsys.readouterr().out
    study = owned_study(re.search(r"key: (\S+)", printed)[1])
    assert "No link yet" in printed and len(list(study.folder.iterdir())) == 6
    assert main(["study", "report", study.id]) == 1


def test_a_report_goes_into_a_pipe_that_lacks_its_letters(tmp_path):
    (tmp_path / "r.csv").write_text("stimulus,rater,score\n课,a,1\n课,b,2\n", encoding="utf-8")
    command = [sys.executable, "-m", "afs", "study", "report", tmp_path / "r.csv"]
    assert b"Raters: 2" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})


def test_names_stay_apart_in_a_pipe_that_lacks_their_letters(tmp_path):
    (tmp_path / "r.csv").write_text("stimulus,rater,score\n公园,a,4\n教室,a,1\n", encoding="utf-8")
    command = [sys.executable, "-m", "afs", "study", "report", tmp_path / "r.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    report = json.loads(subprocess.check_output([*command, "--json"], env=environment))
    assert report["mos"] == {"公园": 4, "教室": 1}
    assert report["ci95"] == {"公园": None, "教室": None}
    assert "公园".encode("unicode_escape") in subprocess.check_output(command, env=environment)
