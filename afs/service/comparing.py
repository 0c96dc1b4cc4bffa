"""The Compare page's job: train the chosen methods for as long as the visitor's own, then swap and measure."""

import secrets
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from afs.files import atomic
from afs.media.reader import open_media
from afs.methods.load import missing
from afs.methods.registry import METHODS
from afs.metrics import plots
from afs.metrics.compare import compare, seconds_owed
from afs.metrics.comparison import ORIGINAL, Comparison
from afs.metrics.report import REPORT, table
from afs.model.checkpoint import Progress
from afs.model.folder import Model
from afs.service.gpu import Turn
from afs.service.lessons import train_in_turns
from afs.service.turns import Job
from afs.service.visitors import Work, plain, remove


def choices(work: Work, limit: float) -> list[dict[str, Any]]:
    """Every method, with the seconds for which it would be trained first, or else why it cannot run."""
    model, listed = Model(work.model), []
    for name in METHODS:
        owed = seconds_owed(model, name, limit)
        reason = None if owed >= 1 else missing(model, name)
        listed.append({"name": name, "trains": owed if owed >= 1 else 0, "missing": reason and plain(reason, None)})
    return listed


def run(
    job: Job, work: Work, methods: Sequence[str], added: dict[str, Path], limit: float, on_gpu: Turn | None
) -> None:
    def note(progress: Progress, _: object) -> None:
        job.fraction = progress.fraction

    def report(share: float, stage: str) -> None:
        job.stage = stage[0].upper() + stage[1:]
        job.report(share, 1)

    for choice in choices(work, limit):
        if choice["name"] in methods and choice["trains"]:
            job.begin(f"Training {choice['name']}")
            train_in_turns(job, work, choice["name"], choice["trains"], lambda _: note, on_gpu)
    folder = work.folder / secrets.token_hex(4)
    comparison = compare(
        Model(work.model),
        work.target,
        folder,
        consent=work.consent,
        methods=methods,
        added=added,
        progress=report,
        train=False,
        face=work.face,
        lpips=False,  # a 553 MB download, and slower than all the rest
        grid=False,  # the page plays the clips side by side itself
    )
    _publish(work, folder, comparison)


def _across(folder: Path, comparison: Comparison) -> list[float]:
    """The middle of the face as a share of the picture's width, and the picture's aspect ratio."""
    media = open_media(folder / comparison.target)
    return [statistics.median(view[0] for view in comparison.views) / media.width, media.width / media.height]


def _publish(work: Work, folder: Path, comparison: Comparison) -> None:
    figures = {"measures": plots.measures_plot}
    if len(comparison.times) > 1:
        figures["tracking"] = plots.tracking_plot
    for name, draw in figures.items():
        with atomic(folder / f"plot-{name}.png") as draft:
            draw(comparison).savefig(draft, dpi=110)
    clips = {ORIGINAL: comparison.target} | comparison.results
    roles = {name: f"compared-{index}" for index, name in enumerate(clips)}
    work.show(**{roles[name]: folder / file for name, file in clips.items()}, report=folder / REPORT)
    work.show(**{name: folder / f"plot-{name}.png" for name in figures})
    shown, absent = table(comparison), [f"{name} was not run: {how}." for name, how in comparison.missing.items()]
    earlier, work.comparison_folder = work.comparison_folder, folder
    work.comparison = {
        "id": folder.name,
        "clips": list(roles.items()),
        "divider": _across(folder, comparison),
        "plots": list(figures),
        "table": [list(shown.columns), *shown.to_numpy().tolist()],
        "notes": [plain(note, None) for note in (*comparison.notes, *absent)],
    }
    if earlier:
        remove(earlier)
