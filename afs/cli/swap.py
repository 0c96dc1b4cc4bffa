"""`afs swap`."""

import argparse
from pathlib import Path

from afs.cli._options import Commands, add_consent, add_device, count, use_device
from afs.consent import require_consent


def register(commands: Commands) -> None:
    parser = commands.add_parser("swap", help="swap the face in a clip or a photo")
    parser.add_argument("model", type=Path, metavar="MODEL", help="a folder made by afs train")
    parser.add_argument("file", type=Path, metavar="FILE", help="a clip or a photo of the target")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=".mp4, or .png or .jpg for a photo")
    add_consent(parser)
    parser.add_argument(
        "--method", metavar="NAME", help="default: the one the model was trained for; warp always works"
    )
    parser.add_argument(
        "--face", type=count, metavar="N", help="swap the Nth face from the left, not the trained target"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    require_consent(args.consent)
    use_device(args.device)

    from afs.model.folder import Model
    from afs.swap.pipeline import swap

    options = {"method": args.method, "face": args.face, "overwrite": args.overwrite}
    done = swap(Model(args.model), args.file, args.out, consent=args.consent, quiet=False, **options)
    print(f"{args.out}: the face was swapped in {done.faces} of {done.frames} frames")
