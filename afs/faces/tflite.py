"""Runs MediaPipe's models in LiteRT, which is three times as fast on them as OpenCV."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from afs.downloads import damaged, fetch

_LOADING = threading.Lock()  # standard error belongs to the whole process


class TFLiteModel:
    """The model `name` of `DOWNLOADS`, fetched if need be. Threads that share it take turns.

    Args:
        name: Its file's name.
        low: The input value of a black pixel. That of a white one is 1.
    """

    def __init__(self, name: str, low: float = 0.0) -> None:
        content = fetch(name).read_bytes()  # on Windows, LiteRT may not open a path that is not ASCII
        try:
            self._interpreter = Interpreter(model_content=content, num_threads=1)
            with _LOADING, _without_native_stderr():
                self._interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise damaged(name) from error
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self._low = np.float32(low)
        self._running = threading.Lock()

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        """The model's outputs for a uint8 RGB image (S, S, 3) of its own size."""
        pixels = image[None] * ((1 - self._low) / 255) + self._low
        with self._running:
            self._interpreter.set_tensor(self._input, pixels)
            self._interpreter.invoke()
            return [self._interpreter.get_tensor(output) for output in self._outputs]


@contextmanager
def _without_native_stderr() -> Iterator[None]:
    """LiteRT announces its CPU kernels on standard error, and has no setting that stops it."""
    saved = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
