"""The Compare page's job: train the chosen methods for as long as the model's own, then swap and measure."""

import secrets
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import afs
from afs.files import atomic
from afs.media.reader import open_media
from afs.methods.load import missing
from afs.methods.registry import METHODS
from afs.metrics import plots
from afs.metrics.compare import compare
from afs.metrics.comparison import Comparison
from afs.metrics.lineup import seconds_owed
from afs.metrics.report import REPORT, table
from afs.model.checkpoint import Progress
from afs.ui.jobs import Job
from afs.ui.training import train_in_slices
from afs.ui.visitors import Project, for_visitor, remove
from afs.ui.zero_gpu import TrainSlice


def choices(project: Project, limit: float) -> list[dict[str, Any]]:
    """One entry for each method, with these keys:

    name: The method's name.
    trains: The seconds of training that it needs first, at most `limit`.
    missing: Why it cannot run, or None.
    """
    model = afs.load(project.model)
    listed = []
    for name in METHODS:
        owed = seconds_owed(model, name, limit)
        reason = None if owed >= 1 else missing(model, name)
        listed.append(
            {"name": name, "trains": owed if owed >= 1 else 0, "missing": reason and for_visitor(reason, None)}
        )
    return listed


def run(
    job: Job, project: Project, methods: Sequence[str], added: dict[str, Path], limit: float, on_gpu: TrainSlice | None
) -> None:
    """Compare methods on the project's target, and publish the clips, plots and table.

    Args:
        methods: The names of the methods to run.
        added: Other tools' results, by the name to show.
        limit: The most seconds to train any one method.
        on_gpu: Trains a slice on ZeroGPU, or None to train in this process.
    """

    def on_progress(progress: Progress, _: object) -> None:
        job.fraction = progress.fraction

    def report(share: float, stage: str) -> None:
        job.stage = stage[0].upper() + stage[1:]
        job.report(share, 1)

    for choice in choices(project, limit):
        if choice["name"] in methods and choice["trains"]:
            job.begin(f"Training {choice['name']}")
            train_in_slices(job, project, choice["name"], choice["trains"], lambda _: on_progress, on_gpu)
    folder = project.folder / secrets.token_hex(4)
    comparison = compare(  # `model.compare` always encodes the grid clip as well
        afs.load(project.model),
        project.target,
        folder,
        consent=project.consent,
        methods=methods,
        added=added,
        progress=report,
        train=False,
        face=project.face,
        lpips=False,  # a 553 MB download, and slower than all the rest
        grid=False,  # the page plays the clips side by side itself
    )
    _publish(project, folder, comparison)


def _divider(folder: Path, comparison: Comparison) -> list[float]:
    """Where the divider starts (the face's centre, as a share of the width), and the picture's aspect ratio."""
    media = open_media(folder / comparison.clips[0].target)
    return [statistics.median(view[0] for view in comparison.clips[0].views) / media.width, media.width / media.height]


def _publish(project: Project, folder: Path, comparison: Comparison) -> None:
    figures = {"measures": plots.measures_plot}
    if len(comparison.clips[0].times) > 1:
        figures["tracking"] = plots.tracking_plot
    for name, draw in figures.items():
        with atomic(folder / f"plot-{name}.png") as draft:
            draw(comparison).savefig(draft, dpi=110)
    clips = comparison.clips[0].files
    roles = {name: f"compared-{index}" for index, name in enumerate(clips)}
    project.show(**{roles[name]: folder / file for name, file in clips.items()}, report=folder / REPORT)
    project.show(**{name: folder / f"plot-{name}.png" for name in figures})
    shown = table(comparison)
    absent = [f"{name} was not run: {how}." for name, how in comparison.missing.items()]
    earlier = project.comparison_folder
    project.comparison_folder = folder
    project.comparison = {
        "id": folder.name,
        "clips": list(roles.items()),
        "divider": _divider(folder, comparison),
        "plots": list(figures),
        "table": [list(shown.columns), *shown.to_numpy().tolist()],
        "notes": [for_visitor(note, None) for note in (*comparison.unmeasured.values(), *comparison.notes, *absent)],
    }
    if earlier:
        remove(earlier)
