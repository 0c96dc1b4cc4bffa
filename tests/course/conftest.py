import pytest

from afs.course.budget import SHORT_VARIABLE
from tests.annotate.driving import jupyterlab, page

__all__ = ["jupyterlab", "page"]


@pytest.fixture(autouse=True)
def short_budget(monkeypatch):
    monkeypatch.setenv(SHORT_VARIABLE, "1")
