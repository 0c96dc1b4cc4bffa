"""`afs demo` and `afs download`."""

import argparse
import sys
from pathlib import Path

from afs.cli._options import Commands, positive
from afs.errors import AfsError

OPTIONAL = "sface.onnx"  # only the `paper` preset and the identity measure want a recogniser


def register(commands: Commands) -> None:
    parser = commands.add_parser("demo", help="train on the sample and swap its clip")
    parser.add_argument("--out", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    parser.add_argument("--seconds", type=positive, default=60, metavar="N", help="how long to train; default: 60")
    parser.set_defaults(run=demo)
    commands.add_parser("download", help="fetch every model, for use offline").set_defaults(run=download)


def demo(args: argparse.Namespace) -> None:
    from afs.swap.demo import run_demo

    print("Putting an invented person's face on a stock clip (video by Wolfgang Langer, Pexels).")
    clip, picture = run_demo(args.out, args.seconds)
    print(f"Wrote {clip} and {picture}")


def download(args: argparse.Namespace) -> int:
    from afs.downloads import DOWNLOADS, fetch

    failed = False
    for name in DOWNLOADS:
        try:
            print(f"{name}: {fetch(name)}")
        except AfsError as error:
            print(f"afs: {'optional: ' * (name == OPTIONAL)}{error}", file=sys.stderr)
            failed |= name != OPTIONAL
    return int(failed)
