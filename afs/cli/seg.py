"""`afs seg`: train and measure AmazingSeg, and import or export its labels."""

import argparse
import sys
from pathlib import Path

from afs.cli._options import Commands, add_consent, count, positive


def register(commands: Commands) -> None:
    parser = commands.add_parser("seg", help="train or measure the segmenter; import or export its labels")
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    train = actions.add_parser("train", help="train on folders of labelled images")
    _add_training(train)
    train.add_argument("--out", type=Path, required=True, metavar="FILE", help="the weights to write (.safetensors)")
    train.add_argument("--resume", action="store_true", help="continue a training that was interrupted")
    train.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    train.set_defaults(run=run_train)

    measure = actions.add_parser("eval", help="IoU and boundary F-score, beside the plain landmark outline")
    _add_training(measure)
    subject = measure.add_mutually_exclusive_group()
    subject.add_argument("--weights", type=Path, metavar="FILE", help="score these in place of the default weights")
    subject.add_argument(
        "--folds", type=count, metavar="K", help="cross-validate: train K times, which needs --consent"
    )
    measure.add_argument("--json", action="store_true", help="print the table as JSON")
    measure.set_defaults(run=run_eval)

    importing = actions.add_parser("import", help="turn DeepFaceLab's XSeg labels into LabelMe JSON")
    importing.add_argument("files", type=Path, nargs="+", metavar="FILE", help="JPEG faces, or folders of them")
    importing.add_argument("--out", type=Path, required=True, metavar="DIR", help="where the images and labels go")
    importing.set_defaults(run=run_import)

    exporting = actions.add_parser("export", help="write labels as COCO or as PNG masks")
    _add_labels(exporting)
    exporting.add_argument("--format", choices=["coco", "png"], default="coco", help="default: coco")
    exporting.add_argument("--out", type=Path, required=True, metavar="PATH", help="a file for coco, a folder for png")
    exporting.add_argument("--overwrite", action="store_true", help="replace the coco file if it exists")
    exporting.set_defaults(run=run_export)


def _add_labels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, nargs="+", metavar="DIR", help="folders of images with their labels")


def _add_training(parser: argparse.ArgumentParser) -> None:
    _add_labels(parser)
    text = "fine-tune the shipped weights (default), or train from scratch at the small size or the paper's"
    parser.add_argument("--recipe", choices=["tune", "small", "paper"], default="tune", help=text)
    parser.add_argument("--seconds", type=positive, metavar="N", help="train this long, in place of the recipe's limit")
    parser.add_argument("--steps", type=count, metavar="N", help="or for this many steps")
    parser.add_argument("--cutouts", type=Path, metavar="DIR", help="PNGs with transparency, as synthetic occluders")
    add_consent(parser)


def warn(line: str) -> None:
    print(f"afs: left out {line}", file=sys.stderr)


def run_train(args: argparse.Namespace) -> None:
    from afs.segment.folders import train_folders
    from afs.segment.train import SEGMENTER_PRESETS

    recipe = SEGMENTER_PRESETS[args.recipe].lasting(args.seconds, args.steps)
    options = {name: getattr(args, name) for name in ("consent", "cutouts", "resume", "overwrite")}
    segmenter = train_folders(args.labels, args.out, recipe, warn, **options)
    print(f"Wrote {args.out} after {segmenter.progress.step} steps.")
    print("To use it in every swap, name it segmenter.safetensors and set AFS_MODELS to its folder.")


def run_eval(args: argparse.Namespace) -> None:
    from afs.segment.folders import cross_validate_folders, score_folders
    from afs.segment.train import SEGMENTER_PRESETS

    if args.folds:
        recipe = SEGMENTER_PRESETS[args.recipe].lasting(args.seconds, args.steps)
        table = cross_validate_folders(
            args.labels, args.folds, recipe, warn, consent=args.consent, cutouts=args.cutouts
        )
    else:
        table = score_folders(args.labels, args.weights, warn)
    print(table.to_json(orient="index") if args.json else table.round(3).to_string(na_rep="-"))


def run_import(args: argparse.Namespace) -> int:
    from afs.annotate.xseg import import_xseg

    labels, errors = import_xseg(args.files, args.out)
    for error in errors:
        warn(error)
    print(f"Labels imported into {args.out}: {len(labels)}")
    return 1 if errors else 0


def run_export(args: argparse.Namespace) -> None:
    from afs.annotate.export import export_coco, export_masks
    from afs.annotate.labels import read_labels

    labels = read_labels(args.labels, warn)
    if args.format == "coco":
        export_coco(labels, args.out, overwrite=args.overwrite)
    else:
        export_masks(labels, args.out)
    print(f"Labels exported to {args.out}: {len(labels)}")
