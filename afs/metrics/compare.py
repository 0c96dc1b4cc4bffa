"""Swap clips or photos by every method, measure the results, and write them into one folder with a report."""

import tempfile
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from types import MappingProxyType

import numpy as np

from afs.consent import SAMPLE_LICENCES, licensed, require_consent
from afs.demo import demo_clip, sample_model
from afs.errors import AfsError
from afs.faces.recognise import Recogniser
from afs.files import new_folder
from afs.media.encode import write_still
from afs.media.plain import write_plain
from afs.media.reader import Media, Person, open_media, person_inputs
from afs.metrics.added import check_names, lasts_as_long, match_added
from afs.metrics.comparison import INDEX, Comparison
from afs.metrics.entry import Entry
from afs.metrics.judge import NO_JUDGE, find_judge, read_gallery, trained_with
from afs.metrics.lineup import Lineup, training_notes, training_seconds
from afs.metrics.measures import pooled
from afs.metrics.perceptual import lpips_network
from afs.metrics.readings import MeasuredFace
from afs.metrics.report import write_reports
from afs.metrics.score import Scorer
from afs.metrics.stages import Reporter, Stages
from afs.model.folder import Model
from afs.presets import DEFAULT_METHOD
from afs.swap.targets import target_faces
from afs.training import train as training
from afs.warp.appearance import portrait

TRAINING_WEIGHT = 5  # of one method's training in the progress, beside 1 for its swap
DEMO_SECONDS = (6.5, 10.5)  # a hand leaves the face
NO_GALLERY = "Retrieval is left out: it needs a folder of other people (--gallery)."
OUR_MASKS = "Occluder kept finds occluders with the segmenter that our methods blend with, which favours them."


def compare(
    model: Model,
    path: Person,
    out: Path,
    *,
    consent: bool,
    methods: Sequence[str] | None = None,
    added: Mapping[str, Person] = MappingProxyType({}),
    progress: Reporter | None = None,
    train: bool = True,
    face: int | None = None,
    start: float | None = None,
    end: float | None = None,
    judge: str | None = None,
    gallery: Path | None = None,
    lpips: bool = True,
    grid: bool = True,
) -> Comparison:
    """Swap clips or photos by several methods, measure the results, and write the report.

    Args:
        model: Supplies the source, the target and the trained networks.
        path: A clip or photo, or a list of them.
        out: A new or empty folder. It is left as it was if the comparison fails.
        consent: States that everyone shown is an adult who agreed.
        methods: By default, all.
        added: Other tools' results, by name: one for each clip, in the same order.
        progress: See `Reporter`.
        train: First train each method that the model lacks into its folder, for as long as its own method was trained.
        face: Replace the face with this number from the left, instead of the trained target.
        start: The second of each clip at which to begin.
        end: The second at which to end.
        judge: The recogniser that scores ID.
        gallery: A folder of other people, for retrieval.
        lpips: Measure LPIPS.
        grid: Write the clip that shows all results side by side.

    Returns:
        The measures and the file names, as saved in comparison.json.
    """
    record = require_consent(consent)
    lineup = Lineup.of(model, methods, train)
    if not lineup.names and not added:
        reasons = [f"{name} cannot run: {how}." for name, how in lineup.absent.items()]
        raise AfsError(" ".join(reasons) or "Name a method to compare")
    check_names(added, lineup.names)
    whole = _open_each(path)
    originals = [media.trimmed(start, end) for media in whole]
    _check_distinct(originals)
    others = {name: _open_added(name, files, whole, start, end) for name, files in added.items()}
    per_clip = 2 * (len(lineup.names) + len(added)) + 4
    stages = Stages(progress, 2 + TRAINING_WEIGHT * len(lineup.to_train) + per_clip * len(originals))
    numbers = [f" clip {number}" if len(originals) > 1 else "" for number in range(1, len(originals) + 1)]

    with new_folder(Path(out), INDEX) as out:
        stages.begin("finding the judge")
        recogniser = find_judge(judge)
        people = read_gallery(recogniser, gallery) if recogniser and gallery else None
        no_lpips = _why_no_lpips() if lpips else None

        def scorer_for(original: list[MeasuredFace]) -> Scorer:
            scorer = Scorer(original, model.segmenter().visible, lpips and not no_lpips)
            if recogniser:
                scorer.judge_by(recogniser, model.source, people)
            return scorer

        entries = []
        for index, (media, which) in enumerate(zip(originals, numbers, strict=True)):
            stages.begin(f"checking{which or ' the input'}", 1 + len(added))
            matched = {name: match_added(files[index], media) for name, files in others.items()}
            prefix = f"clip{index + 1}-" if which else ""
            entries.append(Entry(model, media, target_faces(model, media, face), lineup.names, matched, prefix))
            if lineup.to_train or which:
                entries[-1].check_target()
        for name, seconds in lineup.to_train.items():
            stages.begin(f"training {name} for {seconds:.0f} s", TRAINING_WEIGHT)
            training.train(
                model, consent=True, method=name, seconds=seconds, watch=lambda p, _: stages.at(p.fraction), quiet=True
            )
        source = portrait(model.source)
        for entry, which in zip(entries, numbers, strict=True):
            stages.begin(f"swapping{which}", 1 + len(lineup.names))
            entry.swap(out, record, stages.at)
            stages.begin(f"measuring{which}", 1 + len(lineup.names) + len(added))
            entry.read_back(out, source, record, grid, stages.at)
            stages.begin(f"scoring{which}")
            entry.measure(scorer_for)

        stages.begin("writing the report")
        comparison = _gather(entries, model, lineup, list(added))
        _note_judge(comparison, model, recogniser, gallery)
        comparison.notes += [no_lpips] if no_lpips else []
        write_still(out / comparison.source, source)
        write_reports(out, comparison, [entry.readings for entry in entries])
        comparison.save(out)
    return comparison


def _open_each(clips: Person) -> list[Media]:
    return [open_media(clip) for clip in person_inputs(clips)]


def _check_distinct(originals: list[Media]) -> None:
    """A clip that is counted twice would narrow the intervals."""
    for first, second in combinations(originals, 2):
        frames = zip(first.frames(), second.frames(), strict=False)
        if first.frame_count == second.frame_count and all(np.array_equal(a.rgb(), b.rgb()) for a, b in frames):
            raise AfsError(f"{second.path}: is the same as {first.path.name}; give each clip once")


def _open_added(name: str, files: Person, whole: list[Media], start: float | None, end: float | None) -> list[Media]:
    """One tool's result for each of the clips `whole`. A result of a whole clip is trimmed as that clip is."""
    if len(results := _open_each(files)) != len(whole):
        raise AfsError(f"{name}: give one result for each clip, in the same order: {len(whole)}, not {len(results)}")
    pairs = zip(results, whole, strict=True)
    return [result.trimmed(start, end) if lasts_as_long(result, clip) else result for result, clip in pairs]


def _why_no_lpips() -> str | None:
    try:
        lpips_network()
    except AfsError as error:
        return f"LPIPS is left out: {error}."
    return None


def _gather(entries: list[Entry], model: Model, lineup: Lineup, added: list[str]) -> Comparison:
    """The comparison of the measured `entries`."""
    clips = [entry.clip for entry in entries]
    trained = training_seconds(model, lineup.names)
    comparison = Comparison(
        source="source.jpg",
        clips=clips,
        measures={name: pooled([clip.measures[name] for clip in clips]) for name in clips[0].results},
        no_swap=pooled([clip.no_swap for clip in clips]),
        added=added,
        missing={name: how for name, how in lineup.absent.items() if name not in added},
        training_seconds=trained,
        notes=training_notes(model, trained),
    )
    for number, entry in enumerate(entries, 1):
        comparison.notes += [f"Clip {number}: {note}" if len(entries) > 1 else note for note in entry.notes]
    if added and lineup.names and "occluder_kept" in comparison.no_swap:
        comparison.notes.append(OUR_MASKS)
    return comparison


def _note_judge(comparison: Comparison, model: Model, judge: Recogniser | None, gallery: Path | None) -> None:
    if not judge:
        comparison.unmeasured["id"] = NO_JUDGE
        return
    ours = [name for name in comparison.methods if name not in comparison.added]
    comparison.judge = judge.path.name
    comparison.not_independent = trained_with(judge, model.settings, ours)
    if comparison.not_independent:
        comparison.notes.append(
            f"* ID is not independent for {', '.join(comparison.not_independent)}: the judge, {comparison.judge}, "
            "may have helped to train it. Score with another recogniser (--judge)."
        )
    if not gallery:
        comparison.notes.append(NO_GALLERY)


@licensed(SAMPLE_LICENCES)
def demo_comparison(out: Path) -> Path:
    """Compare the default method and warp on a few seconds of the sample. Nothing is trained. Returns `out`."""
    with tempfile.TemporaryDirectory() as scratch:
        write_plain(open_media(demo_clip()), clip := Path(scratch) / "sample.mp4", *DEMO_SECONDS)
        compare(sample_model(), clip, out, consent=True, methods=[DEFAULT_METHOD, "warp"], train=False, lpips=False)
    return out
