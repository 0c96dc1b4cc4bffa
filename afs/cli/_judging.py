"""The options and the progress bar of `afs compare`, which other commands share."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def add_judge(parser: argparse.ArgumentParser) -> None:
    """Add `--judge`."""
    text = "the recogniser that scores ID: arcface, sface or an ONNX file; default: judge.onnx in AFS_MODELS, or SFace"
    parser.add_argument("--judge", metavar="NAME", help=text)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Yield a function of the fraction done and the stage's name. It draws a bar, or off a terminal prints stages."""
    from tqdm import tqdm

    last = None
    with tqdm(total=1.0, bar_format="{percentage:3.0f}% |{bar:20}| {elapsed} {desc}", disable=None, leave=False) as bar:

        def show(fraction: float, text: str) -> None:
            nonlocal last
            if not bar.disable:
                bar.n = fraction
                bar.set_description_str(text)
            elif text != last:
                print(last := text, file=sys.stderr)

        yield show
