"""`afs study`: rating studies."""

import argparse
import json
import sys
from pathlib import Path

from afs.cli._options import Commands, add_consent
from afs.errors import AfsError


def register(commands: Commands) -> None:
    study = commands.add_parser("study", help="collect and analyse volunteers' ratings")
    verbs = study.add_subparsers(required=True, metavar="VERB")

    create = verbs.add_parser("create", help="make a study, with its link and QR code")
    create.add_argument("folders", type=Path, nargs="*", metavar="DIR", help="folders written by `afs compare`")
    create.add_argument("--demo", action="store_true", help="use the sample instead")
    create.add_argument("--title", default="", help="shown to raters")
    create.add_argument("--contact", default="", help="whom raters can ask, shown to them")
    add_consent(create)
    create.set_defaults(run=_create)
    verbs.add_parser("list", help="list the studies").set_defaults(run=_list)

    def verb(name: str, text: str, metavar: str = "STUDY", **defaults: object) -> argparse.ArgumentParser:
        parser = verbs.add_parser(name, help=text)
        parser.add_argument("study", metavar=metavar)
        parser.set_defaults(**defaults)
        return parser

    link = verb("link", "show a study's link and QR code again", run=_link)
    for parser in (create, link):
        parser.add_argument("--url", help="the app's address (default: this machine's, on the local network)")
        parser.add_argument("--port", type=int, default=7860, help="the app's port (default: %(default)s)")

    report = verb("report", "analyse a study, or a CSV of ratings", "STUDY|FILE.csv", run=_report)
    report.add_argument("--json", action="store_true", help="print every figure as JSON")
    report.add_argument("--out", type=Path, metavar="FILE.html", help="also write a page with the plots")
    text = "the ends of a CSV's scale, where its scores leave them in doubt"
    report.add_argument("--range", type=float, nargs=2, metavar=("LOW", "HIGH"), help=text)
    export = verb("export", "write every answer as CSV", run=_export)
    export.add_argument("--out", type=Path, required=True, metavar="FILE.csv")
    for parser in (report, export):
        parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")

    verb("close", "accept no new raters", run=_set_open, is_open=False)
    verb("open", "accept raters again", run=_set_open, is_open=True)
    delete = verb("delete", "erase a study with its pictures and votes", run=_delete)
    delete.add_argument("--yes", action="store_true", help="confirm it")


def _create(args: argparse.Namespace) -> None:
    from afs.study.address import checked_address
    from afs.study.create import create_study

    if args.demo == bool(args.folders):
        raise AfsError("Give either folders written by `afs compare`, or --demo")
    if args.url:
        checked_address(args.url)
    consent = args.consent or args.demo  # the sample shows an invented person on licensed footage
    study, key = create_study(args.folders or None, consent=consent, title=args.title, contact=args.contact)
    print(f"Study: {study.id}\nOwner's key: {key}")
    print("The key opens this one study on the Results page, without the app's secret. It is not shown again.")
    try:
        _print_link(study.id, args)
    except AfsError as error:
        print(f"No link yet. {error}, then run `afs study link {study.id}`.")


def _link(args: argparse.Namespace) -> None:
    from afs.study.studies import find_study

    _print_link(find_study(args.study).id, args)


def _print_link(study_id: str, args: argparse.Namespace) -> None:
    import segno

    from afs.study.address import checked_address, phone_address, rating_link

    link = rating_link(checked_address(args.url) if args.url else phone_address("0.0.0.0", args.port), study_id)
    print(f"Link for raters: {link}")
    segno.make_qr(link).terminal(compact=True)
    print("It works while the app is running and open to the network: afs app --host 0.0.0.0")


def _list(args: argparse.Namespace) -> None:
    from afs.study.studies import all_studies, stray_folders

    for study in (known := all_studies()):
        print(study.id, study.design.consent.date, "open  " if study.is_open else "closed", study.design.title)
    for folder in stray_folders(known):
        print(f"{folder}: clips of no study in this database. Delete them, unless another uses them", file=sys.stderr)


def _report(args: argparse.Namespace) -> None:
    from afs.files import write_bytes
    from afs.study.analysis import analyse
    from afs.study.ratings import study_ratings
    from afs.study.reader import read_csv
    from afs.study.report import as_html, as_page, as_text
    from afs.study.studies import find_study

    if args.out:
        _check_output(args, ".html", ".htm")
    if (path := Path(args.study)).is_file() or not args.study.isalnum():
        title = path.name
        report = analyse(read_csv(path, args.range))
    else:
        study = find_study(args.study)
        title = study.design.title
        report = analyse(study_ratings(study), study.design.measures())
    if args.out:
        write_bytes(args.out, as_page(title, as_html(report)).encode())
    # pydantic writes NaN as null. json.dumps then escapes what is not ASCII, so any encoding of stdout keeps it.
    print(json.dumps(json.loads(report.model_dump_json()), indent=1) if args.json else as_text(report))


def _export(args: argparse.Namespace) -> None:
    from afs.files import write_bytes
    from afs.study.ratings import study_ratings, to_csv
    from afs.study.studies import find_study

    _check_output(args, ".csv")
    write_bytes(args.out, to_csv(study_ratings(find_study(args.study))))
    print(args.out)


def _check_output(args: argparse.Namespace, *suffixes: str) -> None:
    """--overwrite replaces an earlier output, never the ratings or a file of another kind."""
    from afs.files import check_replaceable

    check_replaceable(args.out, args.overwrite, [Path(args.study)])
    if args.out.exists() and args.out.suffix.lower() not in (*suffixes, ".txt", ""):
        raise AfsError(f"{args.out}: already exists, and is not a {suffixes[0]} file; choose another name")


def _set_open(args: argparse.Namespace) -> None:
    from afs.study.studies import find_study

    find_study(args.study).set_open(args.is_open)


def _delete(args: argparse.Namespace) -> None:
    from afs.study.studies import find_study

    study = find_study(args.study)
    if not args.yes:
        raise AfsError(f'{study.id}: this erases "{study.design.title}" and its votes permanently. Confirm with --yes')
    study.delete()
