"""`afs compare`."""

import argparse
from pathlib import Path

import afs
from afs.cli._judging import add_judge, progress_bar
from afs.cli._options import Commands, add_consent, add_device, count, use_device
from afs.consent import require_consent
from afs.methods.registry import METHODS


def register(commands: Commands) -> None:
    parser = commands.add_parser("compare", help="swap by every method, measure the results, and write a report")
    parser.add_argument("model", type=Path, metavar="MODEL", help="a folder made by afs train")
    parser.add_argument(
        "files", type=Path, nargs="+", metavar="FILE", help="clips or photos of the target, best ones not trained on"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add_consent(parser)
    parser.add_argument("--methods", nargs="*", metavar="NAME", help=f"default: all of {', '.join(METHODS)}")
    parser.add_argument(
        "--add",
        type=named_file,
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="another tool's result; with several clips, repeat it for each, in their order",
    )
    parser.add_argument("--no-train", action="store_true", help="skip the methods that are not trained yet")
    parser.add_argument("--face", type=count, metavar="N", help="the Nth face from the left, not the trained target")
    add_judge(parser)
    parser.add_argument(
        "--gallery", type=Path, metavar="DIR", help="other people, for retrieval: a file or folder each"
    )
    parser.add_argument("--no-lpips", action="store_true", help="leave out LPIPS, which downloads VGG16 (553 MB)")
    add_device(parser)
    parser.set_defaults(run=run)


def named_file(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not name.strip() or not file:
        raise argparse.ArgumentTypeError(f"{text} is not NAME=FILE")
    return name.strip(), Path(file).expanduser()  # a shell leaves ~ alone after the equals sign


def run(args: argparse.Namespace) -> None:
    require_consent(args.consent)
    added: dict[str, list[Path]] = {}
    for name, file in args.add:
        added.setdefault(name, []).append(file)
    use_device(args.device)

    from afs.training.processes import Processes

    if not args.no_train:
        Processes().announce()
    with progress_bar() as progress:
        comparison = afs.load(args.model).compare(
            args.files,
            consent=args.consent,
            methods=args.methods,
            added=added,
            train=not args.no_train,
            face=args.face,
            judge=args.judge,
            gallery=args.gallery,
            lpips=not args.no_lpips,
            out=args.out,
            progress=progress,
        )
    print(f"{comparison}\n\nPictures and plots: {comparison.report}")
