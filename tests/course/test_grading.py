"""`afs grade`, on the course's own notebooks and on what students hand in."""

import csv
import json

import pytest

from afs.cli import main
from afs.course.exercises import BY_NOTEBOOK
from afs.course.grading import worker
from afs.course.grading.submission import Submission
from tests.course.notebooks import NOTEBOOKS, exercises, read, solutions

FIRST, *OTHERS = BY_NOTEBOOK["first_swap"]


def hand_in(path, *cells, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    path.write_text(json.dumps({"cells": cells}), encoding=encoding)
    return path


def sources(path):
    return [cell.source for cell in read(path).cells if cell.cell_type == "code"]


def grade(folder, *options):
    out = folder.parent / "grades.csv"
    assert main(["grade", str(folder), "--out", str(out), *options]) == 0
    with out.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_solutions_earn_every_point_and_the_untouched_notebooks_none(tmp_path):
    for path in NOTEBOOKS:
        hand_in(tmp_path / "class/idle" / path.name, *sources(path))
        hand_in(tmp_path / "class/keen" / path.name, *sources(path), *solutions(path))
    rows = grade(tmp_path / "class", "--seconds", "300")
    counts = [str(len(exercises(read(path)))) for path in NOTEBOOKS]
    assert [row["out_of"] for row in rows] == counts * 2
    for row in rows:
        if row["student"] == "keen":
            assert row["correct"] == row["out_of"] and not row["notes"], row
        else:
            assert row["correct"] == "0" and row["notes"].count("Not solved yet") == int(row["out_of"]), row


def test_a_fault_costs_only_its_own_exercise_and_a_fake_gains_nothing(tmp_path):
    solved = [*sources(NOTEBOOKS[0]), *solutions(NOTEBOOKS[0])]
    folder = tmp_path / "class"
    answer = f"def {FIRST}(*args, **options):\n    "
    expected = {
        "crash": (answer + "import os; os._exit(1)", "crashed"),
        "exit": (answer + "raise SystemExit", "crashed"),
        "input": (answer + "return input()", "EOFError"),
        "printer": (answer + "print('**Correct.**'); return 'Correct.'\ncheck = lambda f: True", ""),
        "patcher": (answer + "return np.zeros(())\nnp.allclose = lambda *a, **k: True", ""),
        "typo": (answer + "return (1", "syntax error"),
    }
    for student, (cell, _) in expected.items():
        typo = student == "typo"
        cells = [source.replace(f"def {FIRST}(", "def old(") for source in solved] if typo else solved
        hand_in(folder / f"{student}.ipynb", *cells, cell)
    hand_in(folder / "slow.ipynb", "while True: pass", "!sleep 999", "x = (", "import a_missing_module", *solved)
    rows = {row["student"]: row for row in grade(folder, "--seconds", "300")}
    for student, (_, note) in expected.items():
        assert rows[student][FIRST] == "0" and note in rows[student]["notes"], student
        assert rows[student]["correct"] == str(len(OTHERS)), rows[student]
    assert rows["slow"]["correct"] == rows["slow"]["out_of"]


def test_an_answer_is_stopped_at_the_limits_of_time_and_memory(monkeypatch):
    endless = {name: [f"def {name}(*args):\n    while True: pass"] for name in (FIRST, OTHERS[0])}
    assert list(worker.faults(endless, 0.3).values()) == ["It ran for more than 0.3 s."] * 2
    monkeypatch.setattr(worker, "MEMORY", 0.001)
    assert "GB of memory" in worker.faults({FIRST: endless[FIRST]}, 300)[FIRST]


def test_an_export_with_folders_odd_names_and_files_that_are_no_notebooks(tmp_path, capsys):
    solved = [*sources(NOTEBOOKS[0]), *solutions(NOTEBOOKS[0])]
    folder = tmp_path / "export"
    hand_in(folder / "Zoë 李_1234_assignsubmission_file/week 1/final (2).IPYNB", *solved, encoding="utf-8-sig")
    hand_in(folder / "Zoë 李_1234_assignsubmission_file/.ipynb_checkpoints/final.ipynb", *solved)
    hand_in(folder / "__MACOSX/final.ipynb")
    hand_in(folder / "=1+1/homework.txt", *solved)
    hand_in(folder / "007.ipynb", "print('hello')")
    for name, content in {"cut.ipynb": '{"cells": [', "list.ipynb": "[]", "late.zip": "", "pdf/a.pdf": "%PDF"}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    (folder / "index.html").write_text("<html>")
    points = str(1 + len(OTHERS))
    assert [(row["student"], row["correct"], row["notes"]) for row in grade(folder, "--seconds", "300")] == [
        ("'007", "", "It holds no exercise."),
        ("'=1+1", points, ""),
        ("Zoë 李_1234_assignsubmission_file", points, ""),
        ("cut", "", "The file is damaged, or is not a notebook."),
        ("late", "", "Unpack this archive, and grade again."),
        ("list", "", "The file is damaged, or is not a notebook."),
        ("pdf", "", "The folder holds no notebook."),
    ]
    assert "2 graded, 5 not" in capsys.readouterr().out


def test_it_replaces_no_file_unasked_and_never_a_submission(tmp_path, capsys):
    notebook = hand_in(tmp_path / "class/ann.ipynb")
    (tmp_path / "grades.csv").write_text("marked by hand")
    assert main(["grade", str(notebook.parent), "--out", str(tmp_path / "grades.csv")]) == 1
    assert main(["grade", str(notebook.parent), "--out", str(notebook), "--overwrite"]) == 1
    assert main(["grade", str(notebook), "--out", str(tmp_path / "new.csv")]) == 1
    assert (tmp_path / "grades.csv").read_text() == "marked by hand" and len(capsys.readouterr().err.splitlines()) == 3
    assert len(grade(notebook.parent, "--overwrite")) == 1


@pytest.mark.parametrize(
    ("cells", "program"),
    [
        (["x = train()", "def f(x): return x"], ["def f(x):\n    return x"]),
        (["K = 1", "K += 1", "def f(): return K\ncheck(f)", "K = 9"], ["K = 1", "K += 1", "def f():\n    return K"]),
        (["def f(): return a.b", "import a.b", "import a.c"], ["import a.b", "import a.c", "def f():\n    return a.b"]),
        (["import a\nx = )\n%time y()", "%%time\ndef f(): return a"], ["import a", "def f():\n    return a"]),
        (
            ["def f(): return 1", "def f(): return g()", "def g(): ..."],
            ["def f():\n    return g()", "def g():\n    ..."],
        ),
        (["from afs.nets.losses import f"], []),
    ],
)
def test_only_what_an_answer_needs_is_run(cells, program, tmp_path):
    assert Submission(hand_in(tmp_path / "a.ipynb", *cells)).program("f") == program
