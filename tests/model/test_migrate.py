"""Model folders in every format. The samples beside this file are never edited."""

import json
import shutil
from pathlib import Path

import pytest

from afs.demo import PORTRAITS
from afs.errors import AfsError
from afs.methods.guided import GuidedGenerator
from afs.methods.load import missing, trained_network
from afs.model.checkpoint import read_checkpoint
from afs.model.folder import Model
from afs.model.settings import Settings
from afs.nets.generator import Generator
from afs.presets import PRESETS
from afs.swap.pipeline import swap
from afs.training.train import adapt_segmenter, create_pair, train

SAMPLES = Path(__file__).parent


def copy(name, tmp_path):
    return Model(shutil.copytree(SAMPLES / f"format-1-{name}", tmp_path / name))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def distance(first, second):
    a, b = (read_checkpoint(path, "generator.")[0] for path in (first, second))
    return max((a[name] - b[name]).abs().max() for name in a)


@pytest.mark.parametrize(
    ("sample", "method", "other", "kind"),
    [("guided", "guided", "amazingfs", GuidedGenerator), ("no-guide", "amazingfs", "guided", Generator)],
)
def test_it_opens_swaps_and_resumes_as_the_method_that_it_is(sample, method, other, kind, tmp_path):
    model = copy(sample, tmp_path)
    opened_earlier = Model(model.folder)
    before = contents(model.folder)
    model.folder.chmod(0o555)
    assert model.settings.method == method and type(trained_network(model, method)) is kind
    assert "not trained yet" in missing(model, other)
    assert swap(model, PORTRAITS[1], tmp_path / "out.png", consent=True).faces == 1
    assert contents(model.folder) == before

    model.folder.chmod(0o755)
    assert train(model, consent=True, method=other, steps=1).step == 1
    assert (model.folder / f"{method}.safetensors").read_bytes() == before[model.folder / "amazingfs.safetensors"]
    assert json.loads((model.folder / "model.json").read_text())["format"] == 2
    assert train(Model(model.folder), consent=True, steps=1).step == 3
    assert [opened_earlier.progress(name).step for name in (method, other)] == [3, 1]


def test_each_keeps_its_own_settings_and_a_guided_one_gets_the_current_amazingfs():
    guided, unguided = (Model(SAMPLES / f"format-1-{name}").settings.preset for name in ("guided", "no-guide"))
    assert (guided.guided.generator.latent, guided.guided.batch) == (4, 2)
    assert guided.amazingfs == PRESETS["quick"].amazingfs
    assert (unguided.amazingfs.generator.latent, unguided.amazingfs.teacher) == (6, True)
    assert not unguided.amazingfs.normalised
    assert unguided.amazingfs.losses.latent == 0.05


@pytest.mark.parametrize("sample", ["guided", "from-base"])
def test_a_crash_in_the_upgrade_loses_nothing(sample, tmp_path, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    model = copy(sample, tmp_path)
    before = sorted(contents(model.folder).values())
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Settings, "save", crash)
        train(model, consent=True, steps=1)
    assert sorted(filter(None, contents(model.folder).values())) == before
    model = Model(model.folder)
    assert model.progress("amazingfs") is None
    assert (model.checkpoint if sample == "guided" else model.base_checkpoint)("guided").exists()
    assert train(model, consent=True, steps=1).step == (3 if sample == "guided" else 1)


def test_adapting_the_segmenter_upgrades_the_files_with_the_index(tmp_path):
    model = adapt_segmenter(copy("guided", tmp_path), consent=True, seconds=0.01)
    assert model.progress("guided").step == 2 and model.progress("amazingfs") is None


def test_old_base_weights_start_a_guided_training(tmp_path):
    base = copy("base", tmp_path)
    before = contents(base.folder)
    options = {"consent": True, "preset": base.settings.preset, "base": base.folder}
    new = create_pair(PORTRAITS[:1], PORTRAITS[1:], tmp_path / "new", **options)
    for model in (new, copy("from-base", tmp_path)):
        train(model, consent=True, steps=1)
        assert 0 < distance(model.checkpoint("guided"), base.checkpoint("guided")) < 1e-3
    with pytest.raises(AfsError, match="holds no amazingfs weights; give --method guided"):
        create_pair(PORTRAITS[:1], PORTRAITS[1:], tmp_path / "other", method="amazingfs", **options)
    assert contents(base.folder) == before


def test_format_2_opens_and_resumes(tmp_path):
    model = Model(shutil.copytree(SAMPLES / "format-2-guided", tmp_path / "model"))
    assert train(model, consent=True, steps=1).step == 4


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text('{"format": 3}')
    with pytest.raises(AfsError, match="later release"):
        Model(tmp_path)
