"""An image of how a model swaps, from its own training faces: quick enough to show while it trains."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from torch import nn

from afs.consent import Consent, require_consent
from afs.faces.aligned import aligned_faces
from afs.media.keys import signing_identity
from afs.media.manifest import check_identity
from afs.media.writer import marked, write_marked_picture
from afs.methods.interface import Drawer
from afs.methods.load import trained_network
from afs.methods.registry import find_method
from afs.model.checkpoint import Progress
from afs.model.folder import Model
from afs.swap.blend import blend
from afs.training.loop import Watcher
from afs.training.train import train


class Preview:
    """Call it for a marked image of `count` of the target's faces above their swaps, each `size` pixels wide."""

    def __init__(self, model: Model, method: str | None = None, count: int = 4, size: int = 192) -> None:
        self.model = model
        self.method = method or model.settings.method
        self.faces = aligned_faces(model.target.spread(count), size)
        self._network: nn.Module | None = None
        self._drawer: Drawer | None = None

    def __call__(self, task: nn.Module | None = None) -> np.ndarray:
        """(2 size, count × size, 3) uint8 RGB, from the network of a `task` in training, or from the checkpoint."""
        return marked(self._draw(task))

    def save(self, path: Path, task: nn.Module | None, consent: Consent) -> None:
        """Write the image to a .png or .jpg with all three marks, replacing the file if it exists."""
        write_marked_picture(path, self._draw(task), consent, overwrite=True)

    def _draw(self, task: nn.Module | None) -> np.ndarray:
        network = trained_network(self.model, self.method) if task is None else task.get_submodule("generator")
        if self._drawer is None or network is not self._network:
            self._drawer = find_method(self.method).drawer(self.model, network, self.model.target)
            self._network = network
        swapped = map(blend, self.faces, self._drawer(self.faces))
        return np.vstack([np.hstack([face.patch for face in self.faces]), np.hstack(list(swapped))])


def check_signing() -> None:
    """Raise an `AfsError` now if no preview or swap could be signed later."""
    check_identity(signing_identity())


@contextmanager
def optional_preview() -> Iterator[None]:
    """Turn any failure of a preview into a warning. On Windows, a viewer that has the file open causes one."""
    try:
        yield
    except Exception as error:
        logging.getLogger(__name__).warning("No preview this time, but the training goes on: %s", error)


def train_with_previews(
    model: Model,
    *,
    consent: bool,
    method: str | None = None,
    seconds: float | None = None,
    steps: int | None = None,
    watch: Watcher | None = None,
    quiet: bool = False,
) -> Progress:
    """`train`, writing a marked preview.png into the model's folder after each checkpoint. A base model has none."""
    record = require_consent(consent)
    run = partial(train, model, consent=consent, method=method, seconds=seconds, steps=steps, watch=watch, quiet=quiet)
    if model.settings.is_base:
        return run()
    check_signing()
    preview = Preview(model, method)

    def write(progress: Progress, task: nn.Module) -> None:
        with optional_preview():
            preview.save(model.folder / "preview.png", task, record)

    return run(after_save=write)
