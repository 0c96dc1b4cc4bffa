"""A model folder may come from anyone. Whatever is wrong with it, the error is one line that names the file."""

import json
import shutil
import struct
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from afs.errors import AfsError
from afs.methods.load import trained_network
from afs.model.checkpoint import load_checkpoint, read_checkpoint
from afs.model.folder import Model
from afs.presets import PRESETS


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format-2-guided", tmp_path / "model")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("people", 0),
        ("people", 1),
        ("preset.faces", -1),
        ("preset.guided.generator.size", 65536),
        ("preset.guided.generator.size", 48),
        ("preset.guided.generator.dim", 100_000),
        ("preset.guided.generator.dim", 1),
        ("preset.guided.generator.fold", 0),
        ("preset.guided.generator.latent", 0),
        ("preset.guided.generator.stam.expansion", 1e9),
        ("preset.guided.generator", {"size": 1024, "dim": 256, "latent": 4096}),
        ("preset.amazingfs.batch", 10**9),
        ("preset.guided.focus", float("nan")),
        ("preset.schedule.betas", [0.9, 1]),
        ("preset.schedule.seed", -1),
    ],
)
def test_a_number_out_of_range_is_named(field, value, folder):
    settings = json.loads((folder / "model.json").read_text())
    *parents, name = field.split(".")
    reduce(dict.get, parents, settings)[name] = value
    (folder / "model.json").write_text(json.dumps(settings))
    with pytest.raises(AfsError, match=f"model.json: {field} "):
        Model(folder)


@pytest.mark.parametrize("text", [{"notice": "\ud800"}, {"method": "a" * 5000}, {"method": "a\nb"}])
def test_text_that_cannot_be_saved_or_name_a_file_is_refused(text, folder):
    settings = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(settings | text))
    with pytest.raises(AfsError, match="is damaged"):
        Model(folder)


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_is_in_range(name, folder):
    assert Model(folder).settings.model_copy(update={"preset": PRESETS[name]}).fault() is None


def huge_first_crop(jpegs):
    data = jpegs.tobytes()
    at = data.index(b"\xff\xc0") + 5
    return np.frombuffer(data[:at] + struct.pack(">HH", 30_000, 30_000) + data[at + 4 :], np.uint8)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("points", lambda points: points[1:]),
        ("points", lambda points: points * np.nan),
        ("points", lambda points: points * 1e9),
        ("visible", lambda visible: visible[:, :9].copy()),
        ("ends", lambda ends: np.repeat(ends, 2)),
        ("ends", lambda ends: np.repeat(ends, 2).astype(float)),
        ("jpegs", huge_first_crop),
    ],
)
def test_damaged_faces_are_refused(name, change, folder):
    arrays = load_file(path := folder / "faces/0.safetensors")
    save_file(arrays | {name: change(arrays[name])}, path)
    with pytest.raises(AfsError, match=r"0\.safetensors: the training faces"):
        Model(folder).source  # noqa: B018


def change_checkpoint(folder, change):
    path = folder / "guided.safetensors"
    progress = read_checkpoint(path, None)[1].model_dump_json()
    save_file(change(load_file(path)), path, {"progress": progress})


def test_weights_that_are_not_finite_are_refused(folder):
    change_checkpoint(folder, lambda tensors: {name: np.asarray(value * np.nan) for name, value in tensors.items()})
    with pytest.raises(AfsError, match="not finite"):
        trained_network(Model(folder), "guided")


@pytest.mark.parametrize("name", ["adam/exp_avg", "adam/exp_avg/nobody"])
def test_moments_of_no_parameter_are_refused(name, folder):
    layer = torch.nn.PReLU()
    change_checkpoint(folder, lambda _: {"weight": np.ones(1, np.float32), name: np.zeros(1, np.float32)})
    load_checkpoint(folder / "guided.safetensors", layer)
    with pytest.raises(AfsError, match="another shape"):
        load_checkpoint(folder / "guided.safetensors", layer, torch.optim.Adam(layer.parameters()))
