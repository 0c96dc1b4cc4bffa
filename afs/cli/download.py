"""`afs download`."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from afs.cli._options import Commands
from afs.errors import AfsError

FAN = "S3FD and 2DFAN"
OPTIONAL = {"sface.onnx": "the paper preset and the ID measure", FAN: "--finder fan"}


def register(commands: Commands) -> None:
    parser = commands.add_parser("download", help="fetch every model, for use offline")
    parser.add_argument("--arcface", action="store_true", help="ArcFace too, which is for non-commercial research only")
    parser.add_argument("--to", type=Path, metavar="DIR", help="also copy them here, as another machine's AFS_MODELS")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from afs.downloads import DOWNLOADS, fetch
    from afs.faces.fan import fetch_weights
    from afs.faces.recognise import ARCFACE, fetch_arcface
    from afs.files import copy_file

    wanted: dict[str, Callable[[], Path]] = {name: partial(fetch, name) for name in DOWNLOADS}
    wanted |= {FAN: fetch_weights} | ({ARCFACE: fetch_arcface} if args.arcface else {})
    failed = False
    for name, get in wanted.items():
        try:
            path = get()
        except AfsError as error:
            note = f"optional, for {OPTIONAL[name]}: " if name in OPTIONAL else ""
            print(f"afs: {note}{error}", file=sys.stderr)
            failed |= name not in OPTIONAL
            continue
        print(f"{name}: {path}", flush=True)
        if args.to and path.is_file() and not (args.to / name).exists():
            copy_file(path, args.to / name)
    return int(failed)
