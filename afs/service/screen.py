"""The explicit-content filter that a Space runs over every face upload."""

import logging
import threading
from collections.abc import Callable
from typing import cast

import numpy as np
from PIL import Image

from afs.errors import AfsError
from afs.media.base import Media

MODEL, REFUSED = "Marqo/nsfw-image-detection-384", "NSFW"
THRESHOLD = 0.5
LOOKS_A_SECOND = 2
CLOSED = "The explicit-content filter could not be loaded, so uploads are off and only the sample works"


class Screen:
    """A timm classifier from the Hugging Face Hub, and the name or number of the class to refuse."""

    def __init__(self, model: str = MODEL, refused: str | int = REFUSED) -> None:
        self.model, self.refused, self.failed = model, refused, False
        self._score: Callable[[np.ndarray], float] | None = None
        self._lock = threading.Lock()

    @property
    def pending(self) -> bool:
        return not (self._score or self.failed)

    def load(self) -> None:
        with self._lock:
            if not self.pending:
                return
            try:
                self._score = self._classifier()
            except Exception:  # whatever the cause, nothing may pass unscreened
                logging.getLogger(__name__).exception("%s could not be loaded", self.model)
                self.failed = True

    def check(self, media: Media) -> None:
        self.load()
        if not self._score:
            raise AfsError(CLOSED)
        due = 0.0
        for frame in media.frames():
            if frame.time >= due:
                due = frame.time + 1 / LOOKS_A_SECOND
                if self._score(frame.rgb()) > THRESHOLD:
                    raise AfsError(f"{media.path}: the explicit-content filter refused it")

    def _classifier(self) -> Callable[[np.ndarray], float]:
        import timm
        import torch

        network = timm.create_model(f"hf_hub:{self.model}", pretrained=True).eval()
        config = timm.data.resolve_model_data_config(network) | {"crop_pct": 1.0, "crop_mode": "squash"}  # no edge lost
        prepare, index = timm.data.create_transform(**config), self.refused
        if isinstance(index, str):
            index = cast(dict, network.pretrained_cfg)["label_names"].index(index)

        def score(rgb: np.ndarray) -> float:
            with torch.inference_mode():
                return network(prepare(Image.fromarray(rgb))[None]).softmax(1)[0, index].item()

        return score
