"""Times each feature through each of its interfaces, at its usual size and at ten times that.

    python -m benchmarks.scale [--parts methods compare annotate report app] [--sizes 1 10] [--seconds 20]

The usual sizes are 20 s of 720p, 100 frames to annotate, 25 raters, and a CSV of 10,000 scores. Needs ffmpeg and
../shared, and about half an hour of an idle machine.
"""

import argparse
import os
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import cv2
import pandas as pd

from afs.annotate.session import AnnotationSession
from afs.demo import PORTRAITS
from afs.methods.registry import learning_methods
from afs.metrics.compare import compare
from afs.model.folder import Model
from afs.presets import DEFAULT_METHOD
from afs.segment.segmenter import Segmenter
from afs.study.analysis import analyse
from afs.study.create import create_study
from afs.study.design import Trial
from afs.study.reader import read_csv
from afs.study.report import as_html
from afs.training.train import create_pair, train
from afs.ui.results.contents import details
from benchmarks.quality import METHODS
from benchmarks.timing import AFS, FFMPEG, run, signer_at_720p, timed, transcode
from tests.study.rig import careful, generated_comparison, sit
from tests.ui.rig import App, Guest, stage, until

FRAMES_A_SECOND = 5  # of the clip, to annotate
RATERS = 25
SCORES = 10_000
Timing = tuple[str, float] | tuple[str, float, float]  # what, its seconds, and a command's peak memory in GB


@dataclass
class Inputs:
    work: Path
    size: int
    seconds: float  # of the clip at size 1

    @cached_property
    def clip(self) -> Path:
        usual = signer_at_720p(self.work / "usual.mp4", self.seconds)
        run(*FFMPEG, "-stream_loop", self.size - 1, "-i", usual, "-c", "copy", self.work / "clip.mp4")
        return self.work / "clip.mp4"

    @cached_property
    def model(self) -> Model:
        model = create_pair(PORTRAITS, [self.clip], self.work / "model", consent=True)
        for method in learning_methods():
            train(model, consent=True, method=method, seconds=3, quiet=True)
        return model


def methods(given: Inputs) -> Iterator[Timing]:
    out = given.work / "out.mp4"
    people = ["--source", *PORTRAITS, "--target", given.clip]
    yield "baseline: ffmpeg transcodes the clip", transcode(given.clip, out)
    for name in METHODS:
        model = given.work / name
        options = ["--method", name, "--consent"]
        yield f"afs train, {name}, 100 steps", *run(*AFS, "train", *people, "--out", model, "--steps", 100, *options)
        yield f"afs swap, {name}", *run(*AFS, "swap", model, given.clip, "--out", out, "--overwrite", *options)
    yield "afs verify, a swap", *run(*AFS, "verify", out)
    yield "afs verify, an unmarked clip", *run(*AFS, "verify", given.clip)


def comparing(given: Inputs) -> Iterator[Timing]:
    model = given.model
    clip = given.clip
    out = given.work / "comparison"
    command = [*AFS, "compare", model.folder, clip, "--consent"]
    yield "baseline: ffmpeg transcodes the clip", transcode(clip, given.work / "out.mp4")
    yield "afs compare, four trained methods", *run(*command, "--methods", *learning_methods(), "--out", out)
    if given.size == 1:
        options = {"methods": learning_methods(), "lpips": False, "grid": False}
        yield (
            "compare(), the same without LPIPS or the grid",
            timed(compare, model, clip, given.work / "bare", consent=True, **options),
        )
        yield "afs study create", *run(*AFS, "study", "create", out, "--consent", "--url", "http://192.0.2.1")


def annotating(given: Inputs) -> Iterator[Timing]:
    (folder := given.work / "frames").mkdir()
    run(*FFMPEG, "-i", given.clip, "-vf", f"fps={FRAMES_A_SECOND}", "-q:v", 3, folder / "%04d.jpg")
    yield "baseline: decode the frames", sum(timed(cv2.imread, path) for path in folder.iterdir())

    def open_first() -> None:
        session.handle({"action": "open", "image": session.handle({"action": "list"})["images"][0]["key"]})

    def rank_rest() -> None:
        while session.handle({"action": "rank"})["unranked"]:
            pass

    session = AnnotationSession(folder, Segmenter().propose)
    yield "editor: until it shows the first frame", timed(open_first)
    yield "editor: rank the rest, in the background", timed(rank_rest)
    opens = []
    saves = []
    for image in session.handle({"action": "list"})["images"]:
        began = time.perf_counter()
        shown = session.handle({"action": "open", "image": image["key"]})
        opens.append(time.perf_counter() - began)
        saves.append(timed(session.handle, {"action": "save", "image": image["key"], "polygons": shown["polygons"]}))
    yield "editor: open a frame, 95th percentile", pd.Series(opens).quantile(0.95)
    yield "editor: save a change, 95th percentile", pd.Series(saves).quantile(0.95)
    yield "afs seg export, COCO", *run(*AFS, "seg", "export", folder, "--out", given.work / "coco.json")
    yield "afs seg export, PNG", *run(*AFS, "seg", "export", folder, "--format", "png", "--out", given.work / "masks")
    yield "afs seg eval", *run(*AFS, "seg", "eval", folder)


def reporting(given: Inputs) -> Iterator[Timing]:
    dice = random.Random(0)
    page = given.work / "report.html"
    table = given.work / "ratings.csv"

    def varied(trial: Trial, method: str) -> dict[str, int]:
        slip = int(trial.asked is None)
        return {s: min(5, max(0, v + dice.randint(-slip, slip))) for s, v in careful(trial, method).items()}

    study, _ = create_study([generated_comparison(given.work / name) for name in "abc"], consent=True)
    for _ in range(RATERS * given.size):
        sit(study, varied)
    yield "afs study report, a study", *run(*AFS, "study", "report", study.id, "--out", page)
    yield "afs study export", *run(*AFS, "study", "export", study.id, "--out", table)
    yield "app: the Results page", timed(details, study)
    votes = product(range(SCORES * given.size // 200), range(10), range(20))
    rows = [(f"s{scene}-{way}", f"r{rater}", dice.randint(1, 5), f"m{way}", scene) for rater, way, scene in votes]
    pd.DataFrame(rows, columns=["stimulus", "rater", "score", "method", "scene"]).to_csv(table, index=False)
    mean = f"import pandas; pandas.read_csv({str(table)!r}).groupby('stimulus').score.mean()"
    yield "baseline: pandas averages the CSV", *run(sys.executable, "-c", mean)
    yield "afs study report, a CSV", *run(*AFS, "study", "report", table, "--out", page, "--overwrite")
    yield "analyse() and as_html(), a CSV", timed(lambda: as_html(analyse(read_csv(table))))


def app(given: Inputs) -> Iterator[Timing]:
    def until_stage(*names: str) -> float:
        return timed(until, lambda: job.done() or stage(job).startswith(names), patience=3600)

    clip = given.clip
    with App() as running, Guest(running.url) as guest:
        job = guest.start_swap(PORTRAITS[0], clip, seconds=1)
        yield "app: start, upload and check the clip", until_stage("Starting", "Making", "Collecting")
        yield "app: the first look", until_stage("Collecting", "Training", "Swapping")
        yield "app: collect the faces, and train for 1 s", until_stage("Swapping")
        yield "app: the result, after training ends", timed(job.result)
        yield "app: compare two methods", timed(guest.call, "compare", methods=[DEFAULT_METHOD, "warp"], consent=True)


PARTS = {"methods": methods, "compare": comparing, "annotate": annotating, "report": reporting, "app": app}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 10], help="as multiples of the usual")
    parser.add_argument("--seconds", type=float, default=20, help="of the usual clip")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(AFS_STUDIES=f"{scratch}/studies", AFS_DATABASE_URL="")
        for size in args.sizes:
            (work := Path(scratch) / str(size)).mkdir()
            given = Inputs(work, size, args.seconds)
            for what, seconds, *peak in (timing for part in args.parts for timing in PARTS[part](given)):
                print(f"{size:2}x {what}: {seconds:.3g} s", *(f"{each:.2f} GB" for each in peak), sep=", ", flush=True)
            shutil.rmtree(work)


if __name__ == "__main__":
    main()
