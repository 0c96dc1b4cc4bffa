"""The explicit-content filter that a Space runs over every face upload."""

import logging
import threading
from collections.abc import Callable
from typing import cast

import numpy as np
from PIL import Image

from afs.errors import AfsError
from afs.media.base import Media

MODEL = "Marqo/nsfw-image-detection-384"
REFUSED = "NSFW"
THRESHOLD = 0.5
CHECKS_PER_SECOND = 2
UNAVAILABLE = "The explicit-content filter could not be loaded, so uploads are off and only the sample works"


class ContentFilter:
    """An image classifier that refuses uploads of one class.

    Args:
        model: The name of a timm model on the Hugging Face Hub.
        refused: The name or index of the class to refuse.
    """

    def __init__(self, model: str = MODEL, refused: str | int = REFUSED) -> None:
        self.model = model
        self.refused = refused
        self.failed = False
        self._score: Callable[[np.ndarray], float] | None = None
        self._lock = threading.Lock()

    @property
    def pending(self) -> bool:
        """Whether the classifier has neither loaded nor failed to load."""
        return not (self._score or self.failed)

    def load(self) -> None:
        """Load the classifier once. A failure is logged, and sets `failed`."""
        with self._lock:
            if not self.pending:
                return
            try:
                self._score = self._classifier()
            except Exception:  # whatever the cause, no upload may skip the filter
                logging.getLogger(__name__).exception("%s could not be loaded", self.model)
                self.failed = True

    def check(self, media: Media) -> None:
        """Raise an `AfsError` if a sampled frame of `media` is refused, or if the classifier is unavailable."""
        self.load()
        if not self._score:
            raise AfsError(UNAVAILABLE)
        due = 0.0
        for frame in media.frames():
            if frame.time >= due:
                due = frame.time + 1 / CHECKS_PER_SECOND
                if self._score(frame.rgb()) > THRESHOLD:
                    raise AfsError(f"{media.path}: the explicit-content filter refused it")

    def _classifier(self) -> Callable[[np.ndarray], float]:
        import timm
        import torch

        network = timm.create_model(f"hf_hub:{self.model}", pretrained=True).eval()
        # Resize without cropping, so that the classifier sees the edges too.
        config = timm.data.resolve_model_data_config(network) | {"crop_pct": 1.0, "crop_mode": "squash"}
        prepare = timm.data.create_transform(**config)
        index = self.refused
        if isinstance(index, str):
            index = cast(dict, network.pretrained_cfg)["label_names"].index(index)

        def score(rgb: np.ndarray) -> float:
            with torch.inference_mode():
                return network(prepare(Image.fromarray(rgb))[None]).softmax(1)[0, index].item()

        return score
