"""Behind the Compare page: train the chosen methods for as long as the model's own, then swap and measure."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import afs
from afs.consent import STATEMENT, licensed, require_consent
from afs.errors import AfsError
from afs.media.plain import write_plain
from afs.media.reader import MediaInput, open_media
from afs.methods.load import missing
from afs.methods.registry import METHODS
from afs.metrics.added import check_names, match_added
from afs.metrics.compare import compare
from afs.metrics.comparison import ORIGINAL
from afs.metrics.lineup import seconds_owed
from afs.model.checkpoint import Progress
from afs.ui.jobs import Job
from afs.ui.project import Compared, Project, discard, new_file, new_path, remove
from afs.ui.swapping import offer_model
from afs.ui.training import train_in_slices
from afs.ui.zero_gpu import ZeroGpu


def available(project: Project, limit: float) -> dict[str, float]:
    """The methods that can be compared, each with the seconds of training that it needs first, at most `limit`."""
    model = afs.load(project.model)
    owed = {name: seconds_owed(model, name, limit) for name in METHODS}
    return {name: left if left >= 1 else 0 for name, left in owed.items() if left >= 1 or not missing(model, name)}


@dataclass(frozen=True)
class Order:
    """What to compare."""

    methods: Sequence[str]
    clips: Sequence[Path]  # of the target, after the project's own
    added: Mapping[str, Sequence[Path]]  # another tool's results by its name, one for each clip

    def check(self, project: Project, limit: float) -> None:
        """Raise an `AfsError` for any fault that shows without reading the files."""
        if not self.methods and not self.added:
            raise AfsError("Tick a method to compare, or add another tool's result")
        if unknown := set(self.methods) - set(ready := available(project, limit)):
            raise AfsError(f"{min(unknown)} cannot run here. Choose from {', '.join(ready)}")
        check_names(self.added, self.methods)
        for name, files in self.added.items():
            if len(files) != (count := 1 + len(self.clips)):
                raise AfsError(f"{name} needs one result for each clip, in the same order: {count}, not {len(files)}")


def run(job: Job, project: Project, order: Order, limit: float, zero_gpu: ZeroGpu | None) -> None:
    """Compare methods, and keep the outcome in `project.compared`.

    Args:
        limit: The most seconds to train any one method.
        zero_gpu: Where to train, or None for this process.
    """

    def on_progress(progress: Progress, _: object) -> None:
        job.fraction = progress.fraction

    def report(share: float, stage: str) -> None:
        job.stage = stage[0].upper() + stage[1:]
        job.report(share, 1)

    clips: list[MediaInput] = [project.media(), *order.clips]
    with ExitStack() as stack:
        stack.callback(offer_model, project)
        owed = {name: seconds for name, seconds in available(project, limit).items() if name in order.methods}
        if any(owed.values()):
            job.begin("Checking the files")
            for files in order.added.values():
                for file, clip in zip(files, clips, strict=True):
                    match_added(file, clip)
        for name in filter(owed.get, owed):
            job.begin(f"Training {name}")
            train_in_slices(job, project, name, owed[name], lambda _: on_progress, zero_gpu)
        if order.clips or order.added:  # the sample's licences do not cover these
            stack.enter_context(licensed(STATEMENT))
        statement = require_consent(project.consent).statement
        folder = new_path(project.folder)
        results = new_path(folder)
        details = compare(  # `model.compare` always encodes the grid clip as well
            afs.load(project.model),
            clips,
            results,
            consent=project.consent,
            methods=order.methods,
            added=order.added,
            progress=report,
            train=False,
            lpips=False,  # a 553 MB download, and slower than all the rest
            grid=False,  # the page plays the clips side by side itself
        )
    widths = [open_media(results / clip.target).width for clip in details.clips]
    sides = (ORIGINAL, details.methods[0])
    links = {file.name: Path(shutil.copyfile(file, new_file(folder, file.name))) for file in sorted(results.iterdir())}
    compared = Compared(folder, results, details, project.version, links, sides, widths, statement)
    show_stills(compared)
    earlier = project.compared
    project.compared = compared
    if earlier:
        remove(earlier.folder)


def show_stills(compared: Compared) -> None:
    """Write the frames that the slider shows: those of the two chosen sides, at the chosen time."""
    earlier = compared.stills
    stills = []
    for name in compared.sides:
        media = open_media(compared.shown[name])
        time = None if media.is_photo else min(compared.time, compared.last_time)
        write_plain(media, path := new_file(compared.folder, "frame.jpg"), time)
        stills.append(path)
    compared.stills = tuple(stills)
    discard(*earlier)
