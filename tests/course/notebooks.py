"""Where the course's files are, and how a notebook is run."""

import copy
import hashlib
import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from afs.course.controls import WIDGET_VIEW

FOLDER = Path(__file__).resolve().parents[2] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
SETUP = '''\
# On Colab, this cell installs afs. Where afs is installed already, it does nothing.
from importlib.util import find_spec

PACKAGE = "afs-*.whl"  # the wheel that you upload to Colab, or your class's "git+URL"
if not find_spec("afs"):
    %pip install --quiet --prefer-binary {PACKAGE} anywidget
    assert find_spec("afs"), "Upload afs's wheel, or set PACKAGE. Then run this cell again."'''
SWEEP = "from afs.course.controls import sweep\nprint('slowest redraw, CPU ms:', sweep())"


def read(path):
    return nbformat.read(path, as_version=4)


def code(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")


def prose(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def exercises(notebook):
    return re.findall(r"^check\((\w+)\)$", code(notebook), re.MULTILINE)


def solutions(path):
    text = (FOLDER / "solutions" / f"{path.stem}.md").read_text(encoding="utf-8")
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def claims(path):
    file = Path(__file__).with_name("claims") / f"{path.stem}.py"
    return file.read_text(encoding="utf-8") if file.exists() else ""


def stamp(notebook):
    """A digest of the code that the outputs come from."""
    return hashlib.sha256(code(notebook).removeprefix(SETUP).encode()).hexdigest()[:16]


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
