"""A student's parts travel from one notebook to another, and into the generator."""

import nbformat
import pytest
import torch

from afs.course import lesson, own
from afs.nets.adain import AdaINPlus
from tests.course.notebooks import NOTEBOOKS, execute, said, solutions

FIRST_CELL = """
import torch
import torch.nn.functional as F
from torch import nn

from afs.course.own import keep

HALF = 0.5
f = "a global that the parts' arguments hide"


def gate(logits):
    return HALF + HALF * torch.tanh(HALF * F.layer_norm(logits, logits.shape[1:]))


def dice_loss(prediction, truth, weight): ...
"""


@pytest.fixture
def told(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    messages = []
    monkeypatch.setattr(own, "_say", messages.append)
    return messages


def test_kept_parts_stand_alone_and_draw_what_ours_draw(told, tmp_path):
    blocks = [block for path in NOTEBOOKS[3:5] for block in solutions(path) if "print(" not in block]
    cells = [FIRST_CELL, *(block for block in blocks if "scipy" not in block), "keep(STAM, AdaINPlus, dice_loss)"]
    _, added = execute(nbformat.v4.new_notebook(), tmp_path, cells)
    assert said(added).splitlines() == ["Saved `my_parts/STAM.py`.", "Saved `my_parts/AdaINPlus.py`."]

    ours = lesson.lesson_generator()
    theirs = lesson.with_parts(ours, own.kept("STAM"), own.kept("AdaINPlus"))
    assert told == ["Using **your** `STAM`.", "Using **your** `AdaINPlus`."]
    assert not [layer for layer in theirs.modules() if isinstance(layer, AdaINPlus)]
    x = torch.rand(2, 3, 128, 128, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(*(each(x, each.identity(x[:1]))[-1] for each in (ours, theirs)), atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (None, "there is no `my_parts/dice_loss.py`"),
        ("def dice_loss(:", "SyntaxError"),
        ("", "KeyError"),
        ("def dice_loss(p, m, weight): return p.sum()", "does not pass its check"),
    ],
)
def test_ours_stands_in_for_a_missing_or_wrong_part(source, reason, told, tmp_path):
    if source is not None:
        own.FOLDER.mkdir()
        (own.FOLDER / "dice_loss.py").write_text(source, encoding="utf-8")
    assert own.kept("dice_loss") is own.ours("dice_loss")
    assert told[0].startswith("Using **our**") and reason in told[0]
