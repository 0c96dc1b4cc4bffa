"""Every notebook and every solution runs, on the short budget. AFS_REFRESH=1 runs the full one, and keeps the outputs.

What a notebook's prose says of its results is asserted in `claims/`, in a file with the notebook's name.
"""

import os
import re

import nbformat
import pytest

from afs.course.budget import SHORT_VARIABLE
from afs.course.checks import RIGHT, UNSOLVED
from afs.course.exercises import EXERCISES
from afs.course.samples import SKIPPED
from afs.files import write_text
from tests.course.notebooks import (
    FOLDER,
    NOTEBOOKS,
    SWEEP,
    claims,
    code,
    execute,
    exercises,
    outputs,
    prose,
    read,
    said,
    solutions,
    stamp,
)

REFRESH = bool(os.environ.get("AFS_REFRESH"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def assert_fit_to_keep(notebook):
    text, cells = said(notebook.cells), [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert SKIPPED not in text
    assert not [output for output in outputs(cells) if output.get("name") == "stderr"]
    assert not re.search(r"(?<![\w.])/\w+/\w|[A-Z]:\\", text), "a path of this machine"
    assert text.count(UNSOLVED) == len(exercises(notebook)) >= 2
    for cell in cells:
        assert "@control" not in cell.source or "image/jpeg" in cell.outputs[-1].data
    assert len(nbformat.writes(notebook)) < 520_000


@each_notebook
def test_it_runs_and_so_do_its_solutions(path, recognisers, tmp_path, monkeypatch):
    monkeypatch.setenv("AFS_MODELS", str(recognisers))
    if REFRESH:
        monkeypatch.delenv(SHORT_VARIABLE)
    notebook = read(path)
    checks = [f"check({name})" for name in exercises(notebook)]
    run, added = execute(notebook, tmp_path, [claims(path), *solutions(path), *checks, SWEEP])
    print(said(added[-1:]))
    assert said(added[-1 - len(checks) : -1]).splitlines() == [RIGHT] * len(checks)
    assert_fit_to_keep(run)
    assert not list(tmp_path.iterdir()), "it wrote beside itself"
    if REFRESH:
        run.metadata["afs"] = {"outputs_of": stamp(run)}
        write_text(path, nbformat.writes(run) + "\n")


def test_it_runs_on_where_models_cannot_be_had(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    run, _ = execute(read(FOLDER / "05_losses.ipynb"), tmp_path, [SWEEP])
    text = said(run.cells)
    assert text.count(SKIPPED) == 3
    assert all(name in text for name in ("vgg16.safetensors", "sface.onnx", "judge.onnx"))


@each_notebook
def test_it_reads_well_without_a_kernel(path):
    notebook = read(path)
    assert_fit_to_keep(notebook)
    text = prose(notebook)
    assert len(text.split()) > len(code(notebook).split())
    assert "@control" in code(notebook) and "assert" in code(notebook)
    assert "minutes" in notebook.cells[0].source and "Wolfgang Langer" in text and "London Set" in text
    for link in re.findall(r"\]\((?!https:)([\w./-]+\.\w+)\)", text):
        assert (FOLDER / link).exists(), link


def test_each_exercise_is_set_once():
    assert sorted(name for path in NOTEBOOKS for name in exercises(read(path))) == sorted(EXERCISES)
