"""Base weights, from which a pair's training starts (section 4.1): the user's own, or the shipped ones."""

from pathlib import Path

from afs.errors import AfsError
from afs.files import DATA, copy_file
from afs.methods.registry import find_method
from afs.model.checkpoint import load_checkpoint
from afs.model.folder import Model
from afs.model.settings import Settings
from afs.parts import PartNames, Parts
from afs.presets import PRESETS


def shipped_base(method: str) -> Path:
    """The path of the shipped base weights for `method` at the `quick` preset, whether or not there are any."""
    return DATA / f"base-{method}.safetensors"


def starting_weights(model: Model, method: str) -> Path | None:
    """The checkpoint that the first training of `method` starts from, or None for random weights."""
    settings = model.settings
    if (own := model.base_checkpoint(method)).exists():
        return own
    if not settings.from_base or method not in settings.preset.generators or settings.parts.blocks != PartNames():
        return None
    fits = settings.preset.generators[method].generator == PRESETS["quick"].generators[method].generator
    return shipped_base(method) if fits and shipped_base(method).exists() else None


def copy_base(base: Model, folder: Path, settings: Settings, parts: Parts) -> None:
    """Copy into the new model's `folder` each generator of `base` that fits. That of its own method must."""
    generators = settings.preset.generators
    trained = [method for method in generators if base.checkpoint(method).exists()]
    if not trained:
        raise AfsError(f"{base.folder}: is not trained yet, so it cannot be a base model")
    needed = settings.method if settings.method in generators else trained[0]
    if needed not in trained:
        raise AfsError(f"{base.folder}: holds no {needed} weights; give --method {trained[0]}, or another base model")
    if base.settings.parts.blocks != settings.parts.blocks:
        raise AfsError(f"{base.folder}: was made with {base.settings.parts.blocks}, not {settings.parts.blocks}")
    for method in trained:
        training = find_method(method).training
        assert training
        try:
            load_checkpoint(base.checkpoint(method), training.network(settings.preset, parts), prefix="generator.")
        except AfsError:
            if method == needed:
                raise
        else:
            copy_file(base.checkpoint(method), folder / f"base-{method}.safetensors")
