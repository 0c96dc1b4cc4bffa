"""`afs grade`: check the exercises in a folder of students' notebooks."""

import argparse
from pathlib import Path

from afs.cli._options import Commands, positive


def register(commands: Commands) -> None:
    summary = "grade a folder of students' notebooks into a CSV; it runs their code with your rights"
    parser = commands.add_parser("grade", help=summary, description=summary)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="notebooks, or a folder of them for each student")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV to write")
    parser.add_argument("--seconds", type=positive, default=30, metavar="N", help="limit of each answer; default: 30")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from afs.course.grading.gradebook import grade_folder

    rows = grade_folder(args.folder, args.out, args.seconds, args.overwrite)
    ungraded = [row for row in rows if "correct" not in row]
    for row in ungraded:
        print(f"{row['file']}: {row['notes']}")
    print(f"{args.out}: {len(rows) - len(ungraded)} graded, {len(ungraded)} not")
