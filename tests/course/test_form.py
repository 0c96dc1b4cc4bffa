"""The form that every notebook shares."""

import re
from contextlib import nullcontext
from unittest.mock import Mock

import pytest
from IPython.core.inputtransformer2 import TransformerManager

from tests.course.notebooks import FOLDER, NOTEBOOKS, SETUP, code, prose, read, stamp

PAPER = "https://doi.org/10.3390/electronics13152986"
KINDS = {"derivation", "implementation", "experiment"}
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@each_notebook
def test_it_opens_with_its_goals_time_and_paper_and_ends_with_a_recap(path):
    notebook = read(path)
    opening, setup = (cell.source for cell in notebook.cells[:2])
    assert opening.startswith(f"# {int(path.name[:2])}. ")
    assert all(part in opening for part in ("You will be able to", PAPER, "docs/symbols.md", "**Time:**"))
    assert setup == SETUP and not notebook.cells[1].outputs
    assert re.findall(r"(?m)^## (.*)", prose(notebook))[-1] == "Recap"


@each_notebook
def test_it_has_each_kind_of_exercise_with_its_solution_apart(path):
    headings = re.findall(r"(?m)^### Exercise (\S+) \((\w+)\): \S", prose(read(path)))
    numbers = [number for number, _ in headings]
    assert numbers == [f"{int(path.name[:2])}.{k + 1}" for k in range(prose(read(path)).count("### Exercise"))]
    assert {kind for _, kind in headings} == KINDS
    worked = (FOLDER / "solutions" / f"{path.stem}.md").read_text(encoding="utf-8")
    assert re.findall(r"(?m)^#+ Exercise (\d+\.\d+)", worked) == numbers


@each_notebook
def test_its_outputs_are_those_of_its_present_code(path):
    notebook = read(path)
    advice = f"AFS_REFRESH=1 pytest tests/course -k 'its_solutions and {path.stem}'"
    assert notebook.metadata.get("afs", {}).get("outputs_of") == stamp(notebook), advice


@each_notebook
def test_it_uses_no_widget_or_script_that_colab_may_lack(path):
    assert not re.search(r"ipywidgets|Javascript|%%(javascript|html)|%matplotlib", code(read(path)))


def test_every_diagram_is_shown():
    text = "\n".join(prose(read(path)) for path in NOTEBOOKS)
    shown = set(re.findall(r"!\[[^]]+\]\(\.\./assets/(\w+)\.svg\)", text))
    assert shown == {path.stem for path in FOLDER.parent.glob("assets/*.svg")} - {"overview"}  # the README's


@pytest.mark.parametrize("installs", [True, False])
def test_where_afs_is_missing_the_first_cell_installs_it_or_says_what_to_do(installs, monkeypatch):
    shell = Mock()
    monkeypatch.setattr("importlib.util.find_spec", lambda name: installs and shell.run_line_magic.called)
    with nullcontext() if installs else pytest.raises(AssertionError, match="Upload afs's wheel"):
        exec(TransformerManager().transform_cell(SETUP), {"get_ipython": lambda: shell})
    shell.run_line_magic.assert_called_once_with("pip", "install --quiet --prefer-binary {PACKAGE} anywidget")
