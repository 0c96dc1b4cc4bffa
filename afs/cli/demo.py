"""`afs demo`."""

import argparse
from pathlib import Path

from afs.cli._options import Commands, add_device, positive, use_device


def register(commands: Commands) -> None:
    parser = commands.add_parser("demo", help="train on the sample and swap its clip")
    parser.add_argument("--out", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    parser.add_argument("--seconds", type=positive, default=60, metavar="N", help="how long to train; default: 60")
    add_device(parser)
    parser.set_defaults(run=demo)


def demo(args: argparse.Namespace) -> None:
    use_device(args.device)

    from afs.demo import run_demo

    print("Putting an invented person's face on a stock clip (video by Wolfgang Langer, Pexels).")
    clip, picture = run_demo(args.out, args.seconds)
    print(f"Wrote {clip} and {picture}")
