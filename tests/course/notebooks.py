"""Where the course's files are, and how a notebook is run."""

import copy
import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from afs.course.controls import WIDGET_VIEW

FOLDER = Path(__file__).resolve().parents[2] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
SWEEP = "from afs.course.controls import sweep\nprint('slowest redraw, CPU ms:', sweep())"


def read(path):
    return nbformat.read(path, as_version=4)


def code(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")


def exercises(notebook):
    return re.findall(r"^check\((\w+)\)$", code(notebook), re.MULTILINE)


def solutions(path):
    text = (FOLDER / "solutions" / f"{path.stem}.md").read_text(encoding="utf-8")
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def execute(notebook, folder, more=()):
    """Run it, then the sources in `more` in the same kernel. Returns the notebook, and those cells apart."""
    run, count = copy.deepcopy(notebook), len(notebook.cells)
    run.cells += map(nbformat.v4.new_code_cell, more)
    options = {"record_timing": False, "store_widget_state": False, "coalesce_streams": True}
    NotebookClient(run, timeout=900, startup_timeout=300, resources={"metadata": {"path": folder}}, **options).execute()
    run.cells, added, run.metadata = run.cells[:count], run.cells[count:], notebook.metadata
    for output in outputs(run.cells):
        output.get("data", {}).pop(WIDGET_VIEW, None)  # it dies with the kernel, and would hide its still
    return run, added


def outputs(cells):
    return [output for cell in cells for output in cell.get("outputs", [])]


def said(cells):
    """All the text in the cells' outputs."""
    parts = (o.get("text") or o.data.get("text/markdown") or o.data["text/plain"] for o in outputs(cells))
    return "\n".join(parts)
