"""`afs ablate`."""

import argparse
from pathlib import Path

from afs.cli._judging import add_judge, progress_bar
from afs.cli._options import Commands, add_consent, add_device, add_people, count, use_device
from afs.consent import require_consent


def register(commands: Commands) -> None:
    parser = commands.add_parser("ablate", help="rerun one of the paper's ablation tables on your own footage")
    parser.add_argument(
        "table",
        choices=("3", "4", "5", "6", "gan", "teacher", "parts", "all"),
        metavar="TABLE",
        help="3, 4, 5 or 6 of the paper; gan; teacher, for our additions; parts, for STAM and AdaIN+ alone; or all",
    )
    add_people(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="repeat the command to go on in it")
    add_consent(parser)
    parser.add_argument(
        "--budget",
        choices=("classroom", "paper"),
        default="classroom",
        help="classroom (default): 64 px and about 20 s a run; paper: 256 px and 300,000 steps",
    )
    parser.add_argument("--steps", type=count, metavar="N", help="train each run for this many steps instead")
    parser.add_argument("--seeds", type=count, default=3, metavar="N", help="runs of each row; default: 3")
    add_judge(parser)
    parser.add_argument(
        "--occluders", type=Path, nargs="+", default=[], metavar="FILE", help="cut-outs to cover the scored faces with"
    )
    parser.add_argument("--others", type=Path, metavar="DIR", help="also train on these people: a subfolder for each")
    add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    require_consent(args.consent)
    use_device(args.device)

    from afs.metrics.ablate import PAIR, ablate
    from afs.metrics.findings import write_findings
    from afs.metrics.rows import BUDGETS, TABLES
    from afs.model.settings import PRIVACY
    from afs.training.processes import Processes

    Processes().announce()
    tables = list(TABLES) if args.table == "all" else [args.table]
    options = {"consent": args.consent, "seeds": args.seeds, "judge": args.judge, "occluders": args.occluders}
    options["others"] = args.others
    budget = BUDGETS[args.budget].scheduled(steps=args.steps)
    with progress_bar() as progress:
        ablation = ablate(tables, args.source, args.target, args.out, budget=budget, progress=progress, **options)
    print(f"{write_findings(args.out, ablation, tables)}\n{args.out / PAIR}: {PRIVACY}")
