"""`afs train`."""

import argparse
import sys
from pathlib import Path

import afs
from afs.cli._options import Commands, add_consent, add_device, add_people, count, positive, use_device
from afs.consent import require_consent
from afs.methods.registry import own_methods
from afs.presets import DEFAULT_METHOD, PRESETS


def register(commands: Commands) -> None:
    parser = commands.add_parser("train", help="train a model to put one person's face on another")
    add_people(parser, required=False)
    parser.add_argument("--people", type=Path, metavar="DIR", help="train a base model instead: one subfolder a person")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the folder to keep the model in")
    add_consent(parser)
    parser.add_argument("--preset", choices=list(PRESETS), default="quick", help="default: quick")
    parser.add_argument("--seconds", type=positive, metavar="N", help="how long to train; with --resume, how much more")
    parser.add_argument("--steps", type=count, metavar="N", help="the same in steps, which repeats exactly")
    methods = f"{', '.join(own_methods())}; default: {DEFAULT_METHOD}, or {PRESETS['paper'].method} with --preset paper"
    parser.add_argument("--method", metavar="NAME", help=methods)
    parser.add_argument("--face", type=count, metavar="N", help="the target: from the left, then late entrants")
    parser.add_argument("--source-face", type=count, metavar="N", help="likewise; default: whom most files show")
    parser.add_argument(
        "--no-segmenter",
        dest="segmenter",
        action="store_false",
        help="paint over hands and glasses, to see what it does",
    )
    parser.add_argument("--resume", action="store_true", help="continue from the model's last checkpoint")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--base", type=Path, default=True, metavar="MODEL", help="start from this base model")
    start.add_argument("--no-base", dest="base", action="store_false", help="start from random weights")
    parser.add_argument("--adapt", type=positive, metavar="SECONDS", help="also fine-tune the segmenter on the target")
    parser.add_argument("--labels", type=Path, metavar="DIR", help="and on the frames annotated in this folder")
    parser.add_argument(
        "--finder", choices=("facemesh", "fan"), default="facemesh", help="fan: the paper's S3FD + 2DFAN"
    )
    parser.add_argument("--recogniser", metavar="NAME", help="arcface, sface, or an ONNX file in AFS_MODELS")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    require_consent(args.consent)  # before torch loads, which takes seconds
    use_device(args.device)

    from afs.model.checkpoint import Progress
    from afs.model.settings import INDEX, PRIVACY

    options = {name: value for name, value in vars(args).items() if name != "run"}  # named as in `afs.train`
    try:
        model = afs.train(**options)
    except KeyboardInterrupt:
        if (args.out / INDEX).exists():
            print(f"afs: {args.out}: stopped; --resume goes on from here", file=sys.stderr)
        raise
    progress = model.progress(args.method) or Progress()
    print(f"{model.folder}: {progress.step} steps in {progress.seconds:.0f} s. {PRIVACY}")
