import sys
from types import SimpleNamespace

import numpy as np
import pytest

from afs.cli import main
from afs.demo import PORTRAITS
from afs.faces.aligned import DrawnFace
from afs.methods.interface import Method
from afs.methods.registry import METHODS, Entry, find_method
from afs.presets import PRESETS
from afs.swap.pipeline import swap


@pytest.mark.parametrize("name", METHODS)
def test_an_entry_agrees_with_its_module(name):
    method = find_method(name)
    assert (METHODS[name].learns, METHODS[name].published) == (bool(method.training), bool(method.files))


def test_every_preset_names_a_generator():
    assert all(preset.method in preset.generators.keys() & METHODS for preset in PRESETS.values())


def test_one_module_and_one_entry_add_a_method(pair, tmp_path, monkeypatch, capsys):
    def drawer(model, network, target):
        return lambda faces: [DrawnFace(np.zeros((64, 64, 3), np.uint8)) for _ in faces]

    monkeypatch.setitem(sys.modules, "blackout", SimpleNamespace(METHOD=Method(drawer)))
    monkeypatch.setitem(METHODS, "blackout", Entry("blackout"))
    assert swap(pair, PORTRAITS[0], tmp_path / "out.png", consent=True, method="blackout", face=1).faces == 1
    for command in ("train", "compare"):
        with pytest.raises(SystemExit):
            main([command, "--help"])
        assert "blackout" in capsys.readouterr().out
