"""A picture of how a model swaps, from its own training faces: quick enough to show while it trains."""

import numpy as np
from torch import nn

from afs.consent import require_consent
from afs.faces.aligned import aligned_faces
from afs.media.writer import write_marked_picture
from afs.methods.registry import METHODS, Method, trained_network
from afs.model.checkpoint import Progress
from afs.model.folder import Model
from afs.swap.blend import blend
from afs.training.train import train

PREVIEW_SECONDS = 10.0


class Preview:
    """Call it for a picture of the target's faces above their swaps. Mark the picture before anyone sees it."""

    def __init__(self, model: Model, method: str | None = None, count: int = 4, size: int = 192) -> None:
        self.model, self.name = model, method or model.settings.method
        self.shots = aligned_faces(model.target.spread(count), size)
        self._built: tuple[nn.Module | None, Method] | None = None

    def __call__(self, task: nn.Module | None = None) -> np.ndarray:
        """With the `task` that a training's watcher is given, as its network is now; without, as it was saved."""
        network = trained_network(self.model, self.name) if task is None else task.get_submodule("generator")
        if self._built is None or self._built[0] is not network:
            self._built = network, METHODS[self.name](self.model, network, self.model.target)
        swapped = map(blend, self.shots, self._built[1](self.shots))
        return np.vstack([np.hstack([shot.patch for shot in self.shots]), np.hstack(list(swapped))])


def train_with_previews(
    model: Model, *, consent: bool, method: str | None = None, seconds: float | None = None, steps: int | None = None
) -> Progress:
    """`train`, keeping a marked preview.png in the model's folder up to date."""
    record, shown = require_consent(consent), 0.0
    preview = None if model.settings.is_base else Preview(model, method)

    def watch(progress: Progress, task: nn.Module) -> None:
        nonlocal shown
        if preview and (progress.seconds - shown >= PREVIEW_SECONDS or progress.fraction >= 1):
            shown = progress.seconds
            write_marked_picture(model.folder / "preview.png", preview(task), record, overwrite=True)

    return train(model, consent=consent, method=method, seconds=seconds, steps=steps, watch=watch)
