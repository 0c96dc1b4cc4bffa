"""Swap one clip or photo by every method, measure the results, and write them into one folder with a report."""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from types import MappingProxyType

import pandas as pd

from afs.consent import require_consent
from afs.demo import demo_clip, sample_model
from afs.errors import AfsError
from afs.faces.faceset import FaceSet
from afs.faces.recognise import ARCFACE, Recogniser
from afs.files import new_folder, own_model
from afs.media.encode import write_still
from afs.media.plain import unmarked_writer, write_plain
from afs.media.reader import Media, MediaInput, open_media
from afs.media.writer import MarkedWriter
from afs.methods.load import missing
from afs.methods.registry import METHODS, find_method, learning_methods
from afs.metrics import pictures
from afs.metrics.added import check_fit, check_names, file_stem, write_matched
from afs.metrics.comparison import INDEX, ORIGINAL, Comparison
from afs.metrics.judge import NO_JUDGE, find_judge, read_gallery, same_network, was_trained_with
from afs.metrics.measures import lag, summarise
from afs.metrics.perceptual import lpips_network
from afs.metrics.plots import TRACES
from afs.metrics.report import write_reports
from afs.metrics.score import Scorer, Track
from afs.model.checkpoint import Progress
from afs.model.folder import Model
from afs.presets import DEFAULT_METHOD
from afs.swap._frames import Plan, UnmarkedFrame, write_frames
from afs.swap.targets import TargetChooser, target_faces
from afs.training import train as training
from afs.training.base import starting_weights
from afs.warp.appearance import portrait

# Called with the fraction of the work that is done, and the stage's name. To stop the comparison, it may raise.
Reporter = Callable[[float, str], object]
DEMO_SECONDS = (6.5, 10.5)  # a hand leaves the face
NO_GALLERY = "Retrieval is left out: it needs a folder of other people (--gallery)."


def compare(
    model: Model,
    path: MediaInput,
    out: Path,
    *,
    consent: bool,
    methods: Sequence[str] | None = None,
    added: Mapping[str, Path] = MappingProxyType({}),
    progress: Reporter | None = None,
    train: bool = True,
    face: int | None = None,
    judge: str | None = None,
    gallery: Path | None = None,
    lpips: bool = True,
    grid: bool = True,
) -> Comparison:
    """Swap one clip or photo by several methods, measure the results, and write the report.

    Args:
        model: Supplies the source, the target and the trained networks.
        path: The clip or photo.
        out: A new or empty folder. It is left as it was if the comparison fails.
        consent: States that everyone shown is an adult who agreed.
        methods: By default, all.
        added: Other tools' results for the same clip, by name.
        progress: See `Reporter`.
        train: First train each method that the model lacks into its folder, for as long as its own method was trained.
        face: Replace the face with this number from the left, instead of the trained target.
        judge: The recogniser that scores ID.
        gallery: A folder of other people, for retrieval.
        lpips: Measure LPIPS.
        grid: Write the clip that shows all results side by side.

    Returns:
        The measures and the file names, as saved in comparison.json.
    """
    record = require_consent(consent)
    media = open_media(path)
    wanted = list(dict.fromkeys(METHODS if methods is None else methods))
    remaining = {name: seconds_owed(model, name) for name in wanted if train}
    to_train = {name: seconds for name, seconds in remaining.items() if seconds and not _is_trained(model, name)}
    absent = {name: how for name in wanted if (how := missing(model, name)) and name not in to_train}
    names = [name for name in wanted if name not in absent]
    if not names and not added:
        raise AfsError(" ".join([f"{n} cannot run: {how}." for n, how in absent.items()]) or "Name a method to compare")
    check_names(added, names)
    others = {name: open_media(file) for name, file in added.items()}
    suffix = ".png" if media.is_photo else ".mp4"
    comparison = Comparison(
        source="source.jpg",
        target=ORIGINAL + suffix,
        results={name: name + suffix for name in names} | {name: file_stem(name) + suffix for name in added},
        added=list(added),
        missing={name: how for name, how in absent.items() if name not in added},
        notes=[f"{name}: {note}" for name, other in others.items() if (note := check_fit(other, media))],
    )
    stages = _Stages(progress, 3 + 2 * len(comparison.results) + 5 * len(to_train))

    with new_folder(Path(out), INDEX) as out:
        stages.begin("finding the face")
        recogniser = find_judge(judge)
        target = target_faces(model, media, face)
        track = Track.of(media, TargetChooser(target, model.settings.load_recogniser()))
        comparison.times = [round(time, 4) for time in track.times]
        comparison.views = pictures.views(track)
        scorer = Scorer(track.faces_in(media.frames()), model.segmenter().visible, lpips and _has_lpips(comparison))
        if recogniser:
            scorer.judge_by(recogniser, model.source, read_gallery(recogniser, gallery) if gallery else None)
        _note_judge(comparison, model, recogniser, gallery)
        for name, other in others.items():
            stages.begin(f"matching {name}")
            write_matched(other, media, track.times, out / comparison.results[name], record)
        for name, seconds in to_train.items():
            stages.begin(f"training {name} for {seconds:.0f} s", 5)
            training.train(
                model, consent=True, method=name, seconds=seconds, watch=lambda p, _: stages.at(p.fraction), quiet=True
            )
        stages.begin("swapping", 1 + len(names))
        write_still(out / comparison.source, portrait(model.source))
        _write_clips(model, media, target, track, comparison, out, grid, stages.at)
        readings = {ORIGINAL: scorer(scorer.original)}
        for name, file in comparison.results.items():
            stages.begin(f"measuring {name}")
            readings[name] = scorer(track.faces_in(open_media(out / file).frames()))
        _add_measures(comparison, readings)
        _note_training(comparison, model, names)

        stages.begin("writing the report")
        write_reports(out, comparison, readings)
        comparison.save(out)
    return comparison


def _write_clips(
    model: Model,
    media: Media,
    target: FaceSet,
    track: Track,
    comparison: Comparison,
    out: Path,
    with_grid: bool,
    report: Callable[[float], None],
) -> None:
    """Write our results, the original, the grid and the strip in one pass. The added results must already exist."""
    files = {name: out / file for name, file in comparison.results.items()}
    record = require_consent(True)
    added = {name: open_media(files.pop(name)).frames() for name in comparison.added}
    strip = pictures.Strip(out, comparison, list(track.places))
    grid = pictures.Grid(out, comparison, media)
    with (
        unmarked_writer(original := out / comparison.target, media) as write_original,
        MarkedWriter(original.with_stem("grid"), media, record) if with_grid else nullcontext() as grid_writer,
    ):

        def watch(swapped: UnmarkedFrame) -> None:
            frames = {ORIGINAL: swapped.original, **swapped.results} | {
                name: next(clip) for name, clip in added.items()
            }
            write_original(swapped.original)
            if grid_writer:
                grid_writer.write(grid(frames))
            strip.add(swapped.index, frames)
            report((swapped.index + 1) / len(track.times))

        write_frames([Plan(model, target, {name: name for name in files})], media, files, watch, record)
    strip.write(record)


def demo_comparison(out: Path) -> Path:
    """Compare the default method and warp on a few seconds of the sample. Nothing is trained. Returns `out`."""
    with tempfile.TemporaryDirectory() as scratch:
        write_plain(open_media(demo_clip()), clip := Path(scratch) / "sample.mp4", *DEMO_SECONDS)
        compare(sample_model(), clip, out, consent=True, methods=[DEFAULT_METHOD, "warp"], train=False, lpips=False)
    return out


class _Stages:
    """Turns progress within weighted stages into one fraction for a `Reporter`."""

    def __init__(self, report: Reporter | None, total: int) -> None:
        self._report = report
        self._total = total
        self._done = 0
        self._weight = 0
        self._text = ""

    def begin(self, text: str, weight: int = 1) -> None:
        self._done = self._done + self._weight
        self._weight = weight
        self._text = text
        self.at(0)

    def at(self, fraction: float) -> None:
        if self._report:
            self._report((self._done + fraction * self._weight) / self._total, self._text)


def seconds_owed(model: Model, name: str, limit: float = math.inf) -> float:
    """The further seconds of training that the method `name` needs to match the model's own method, or `limit`."""
    if name not in learning_methods() or not (own := model.progress()):
        return 0
    return max(0, min(own.seconds, limit) - (model.progress(name) or Progress()).seconds)


def _is_trained(model: Model, name: str) -> bool:
    return (model.progress(name) or Progress()).fraction >= 1


def _has_lpips(comparison: Comparison) -> bool:
    try:
        lpips_network()
    except AfsError as error:
        comparison.notes.append(f"LPIPS is left out: {error}.")
        return False
    return True


def _note_judge(comparison: Comparison, model: Model, judge: Recogniser | None, gallery: Path | None) -> None:
    if not judge:
        comparison.notes.append(NO_JUDGE)
        return
    biased = [name for name in METHODS if was_trained_with(judge, model.settings, name)]
    if same_network(judge.path, own_model(ARCFACE)):
        biased += [name for name in METHODS if ARCFACE in dict(find_method(name).files)]
    comparison.judge = judge.path.name
    comparison.not_independent = [name for name in biased if name in comparison.results.keys() - comparison.added]
    if comparison.not_independent:
        comparison.notes.append(
            f"* ID is not independent for {', '.join(comparison.not_independent)}: the judge, {comparison.judge}, "
            "may have helped to make it. Score with another recogniser (--judge)."
        )
    if not gallery:
        comparison.notes.append(NO_GALLERY)


def _note_training(comparison: Comparison, model: Model, names: list[str]) -> None:
    trained = {name: done.seconds for name in names if name in learning_methods() and (done := model.progress(name))}
    comparison.training_seconds = {name: round(seconds, 1) for name, seconds in trained.items()}
    if trained and max(trained.values()) > 1.2 * min(trained.values()) + 2:
        times = ", ".join(f"{name} {seconds:.0f} s" for name, seconds in trained.items())
        comparison.notes.append(f"The methods were not trained equally long: {times}.")
    if "guided" in trained:
        comparison.notes.append("guided uses the guide, which is our addition to the paper.")
    if based := [name for name in trained if starting_weights(model, name)]:
        comparison.notes.append(f"{' and '.join(based)} may have started from a base model, which the others lack.")


def _add_measures(comparison: Comparison, readings: dict[str, pd.DataFrame]) -> None:
    comparison.measures = {name: summarise(table) for name, table in readings.items()}
    comparison.no_swap = comparison.measures.pop(ORIGINAL)
    for reading in TRACES:
        tables = {name: table[["time", reading]].dropna() for name, table in readings.items() if reading in table}
        comparison.traces[reading] = {name: [*map(tuple, t.round(3).values.tolist())] for name, t in tables.items()}
    for name in comparison.added:
        if frames := lag(readings[name]):
            comparison.notes.append(
                f"{name}: its mouth is {abs(frames)} frames {'behind' if frames > 0 else 'ahead of'} the original's, "
                "which counts against it. It may have been trimmed."
            )
