"""`afs train`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from afs.cli._options import Commands, add_consent, add_device, add_people, count, positive, use_device
from afs.consent import require_consent
from afs.errors import AfsError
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
    parser.add_argument("--face", type=count, metavar="N", help="the target is the Nth face from the left, from 1")
    parser.add_argument("--source-face", type=count, metavar="N", help="likewise for the source; default: the largest")
    parser.add_argument("--no-segmenter", action="store_true", help="paint over hands and glasses, to see what it does")
    parser.add_argument("--resume", action="store_true", help="go on from the model's last checkpoint")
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
    require_consent(args.consent)
    if not args.resume and (bool(args.people) == bool(args.source) or bool(args.source) != bool(args.target)):
        raise AfsError("give --source and --target, or --people, or --resume")
    use_device(args.device)

    from afs.model.folder import Model
    from afs.model.settings import INDEX, PRIVACY
    from afs.training.preview import check_signing, train_with_previews
    from afs.training.train import adapt_segmenter, create_base, create_pair

    if not (args.people or args.resume):
        check_signing()  # before the faces are extracted
    preset = PRESETS[args.preset].scheduled(args.seconds, args.steps, args.seed)
    preset = replace(preset, segmenter=not args.no_segmenter)
    shared = {"consent": args.consent, "preset": preset, "finder": args.finder, "recogniser": args.recogniser}
    # A training that was killed while it collected the faces has no model yet, and begins again.
    if args.resume and ((args.out / INDEX).exists() or not (args.people or (args.source and args.target))):
        model = Model(args.out)
    elif args.people:
        model = create_base(args.people, args.out, method=args.method, **shared)
    else:
        options = {"method": args.method, "face": args.face, "source_face": args.source_face}
        model = create_pair(args.source, args.target, args.out, base=args.base, **options, **shared)
    if args.adapt or args.labels:
        model = adapt_segmenter(model, consent=args.consent, labels=args.labels, seconds=args.adapt)
    budget = {"seconds": args.seconds, "steps": args.steps}
    try:
        progress = train_with_previews(model, consent=args.consent, method=args.method, **budget)
    except KeyboardInterrupt:
        print(f"afs: {model.folder}: stopped; --resume goes on from here", file=sys.stderr)
        raise
    print(f"{model.folder}: {progress.step} steps in {progress.seconds:.0f} s. {PRIVACY}")
