"""`afs download`."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from afs.cli._judging import progress_bar
from afs.cli._options import Commands
from afs.errors import AfsError
from afs.methods.registry import published_methods

FAN = "S3FD and 2DFAN"
OPTIONAL = {"sface.onnx": "telling people apart better, the paper preset and the ID measure", FAN: "--finder fan"}


def register(commands: Commands) -> None:
    parser = commands.add_parser("download", help="fetch every model, for use offline")
    text = "instead, fetch the weights of these published methods, after showing their licences"
    parser.add_argument("--method", nargs="+", action="extend", choices=published_methods(), help=text)
    parser.add_argument("--agree", action="store_true", help="agree to those licences without being asked")
    parser.add_argument("--arcface", action="store_true", help="ArcFace too, which is for non-commercial research only")
    parser.add_argument("--to", type=Path, metavar="DIR", help="also copy them here, as another machine's AFS_MODELS")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from afs.downloads import DOWNLOADS, fetch
    from afs.faces.fan import fetch_weights
    from afs.faces.recognise import ARCFACE, fetch_arcface

    for method in args.method or []:
        _download_method(method, args.agree, args.to)
    wanted: dict[str, Callable[[], Path]] = {}
    if not args.method:
        wanted |= {name: partial(fetch, name) for name in DOWNLOADS} | {FAN: fetch_weights}
    if args.arcface:
        wanted[ARCFACE] = fetch_arcface
    failed = False
    for name, get in wanted.items():
        try:
            path = get()
        except AfsError as error:
            note = f"optional, for {OPTIONAL[name]}: " if name in OPTIONAL else ""
            print(f"afs: {note}{error}", file=sys.stderr)
            failed |= name not in OPTIONAL
            continue
        _deliver(name, path, args.to)
    return int(failed)


def _download_method(name: str, agreed: bool, folder: Path | None) -> None:
    from afs.downloads import local_model
    from afs.methods import weights

    print(weights.terms(name), end="\n\n", flush=True)
    if not weights.is_downloaded(name):
        agreed = agreed or _says_yes(weights.AGREEMENT)
        with progress_bar() as progress:
            weights.download(name, agreed=agreed, progress=progress)
    for file in weights.files(name):
        if path := local_model(file):
            _deliver(file, path, folder)
    print(f"{name} is ready: afs compare and the app now offer it.")


def _says_yes(statement: str) -> bool:
    try:
        return input(f"{statement} Do you agree? [y/N] ").strip().casefold() in ("y", "yes")
    except EOFError:
        print()
        return False


def _deliver(name: str, path: Path, folder: Path | None) -> None:
    from afs.files import copy_file

    print(f"{name}: {path}", flush=True)
    if folder and path.is_file() and not (folder / name).exists():
        copy_file(path, folder / name)
