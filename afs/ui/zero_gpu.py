"""Training on ZeroGPU, which lends a Space a GPU for one short call in a forked process.

Two rules follow from how the `spaces` package works:

- It reads the visitor's token, and so their quota, from the context of the Gradio event that calls it.
- torch refuses a backward pass in a process that was forked after one. So the app's own process never trains.
"""

import logging
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import afs
from afs.ui.jobs import SLICE_SECONDS, Job

CALL_SECONDS = 30  # requested for each call: one slice, plus time to load and save


def on_zero_gpu() -> bool:
    """Whether the app runs on a Space with ZeroGPU hardware."""
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


class ZeroGpu:
    """Runs functions that train. Make it before the app is launched and before anything else has used torch."""

    def __init__(self) -> None:
        import cv2
        import spaces
        import torch

        self._on_gpu = spaces.GPU(duration=CALL_SECONDS)(_call)
        self._on_cpu = _cpu_process()
        # `spaces` reports a GPU that only the fork has, and restores this function there. Everything else uses the CPU.
        torch.cuda.is_available = lambda: False
        cv2.setNumThreads(1)  # a fork would inherit OpenCV's thread pool without its threads

    def run(self, job: Job, function: Callable[..., None], *arguments: Any) -> None:
        """Call a module's `function` on the GPU, within the visitor's request. If none is granted, use the CPU."""
        try:
            job.request.copy().run(self._on_gpu, function, *arguments)
            job.remark = ""
            return
        except Exception as error:  # usually an exhausted quota; an error in the model is raised again below
            logging.getLogger(__name__).warning("no GPU for this call (%s); using the CPU", error)
        job.remark = "No GPU was granted, so this runs on the CPU."
        try:
            self._on_cpu.submit(function, *arguments).result()
        except BrokenProcessPool:  # it was killed, as for lack of memory; the next job gets a new one
            self._on_cpu = _cpu_process()
            raise


def train_slice(folder: Path, consent: bool, method: str, more: float | None) -> None:
    """Train the model in `folder` for one slice. `more` adds seconds to its budget."""
    began = time.monotonic()

    def slice_is_over(*_: Any) -> bool:
        return time.monotonic() - began >= SLICE_SECONDS

    afs.load(folder).train(consent=consent, method=method, seconds=more, watch=slice_is_over, quiet=True)


def fine_tune(folder: Path, consent: bool, labels: Path, seconds: float) -> None:
    """Fine-tune the segmenter of the model in `folder`."""
    from afs.training.train import adapt_segmenter

    adapt_segmenter(afs.load(folder), consent=consent, labels=labels, seconds=seconds)


def _call(function: Callable[..., None], *arguments: Any) -> None:
    function(*arguments)


def _cpu_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), afs.use_device, ("cpu",))
