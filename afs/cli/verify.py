"""`afs verify`: look for the watermark and the manifest in a file."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

import afs
from afs.cli._options import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser("verify", help="look for the marks of a face swap in a clip or photo")
    parser.add_argument("file", type=Path, metavar="FILE", help="a clip or photo")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    marks = afs.verify(args.file)
    print(json.dumps(asdict(marks)) if args.json else marks.describe())
