"""`afs swap`."""

import argparse
from pathlib import Path

import afs
from afs.cli._options import Commands, add_consent, add_device, count, use_device
from afs.consent import require_consent


def register(commands: Commands) -> None:
    parser = commands.add_parser("swap", help="swap the face in a clip or a photo")
    parser.add_argument(
        "models", type=Path, nargs="+", metavar="MODEL", help="a folder made by afs train; one for each face to replace"
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="a clip or a photo of the target")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=".mp4, or .png or .jpg for a photo")
    add_consent(parser)
    parser.add_argument(
        "--method", metavar="NAME", help="default: the one the model was trained for; warp always works"
    )
    parser.add_argument(
        "--face",
        type=count,
        action="append",
        metavar="N",
        help="swap person N (from the left, then late entrants), not the trained target; once for each model",
    )
    parser.add_argument("--start", type=float, metavar="SECONDS", help="where in the clip the result begins")
    parser.add_argument("--end", type=float, metavar="SECONDS", help="where it ends")
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    require_consent(args.consent)  # before torch loads, which takes seconds
    use_device(args.device)
    result = afs.swap_together(
        [afs.load(folder) for folder in args.models],
        args.file,
        consent=args.consent,
        method=args.method,
        faces=args.face,
        start=args.start,
        end=args.end,
        out=args.out,
        overwrite=args.overwrite,
    )
    print(f"{args.out}: {result}")
