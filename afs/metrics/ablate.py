"""Train and score the rows of the paper's ablation tables. Run again on the same folder, it goes on where it was."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from afs.consent import require_consent
from afs.errors import AfsError
from afs.faces.extract import outline_masker, with_masks
from afs.faces.recognise import Recogniser
from afs.files import is_unused, writing
from afs.media.reader import media_files, open_media
from afs.methods.registry import find_method
from afs.metrics.ablation import RESULTS, Ablation, Run
from afs.metrics.heldout import HeldOut, split
from afs.metrics.judge import NO_JUDGE, find_judge, taught
from afs.metrics.rows import BUILT_IN_VARIANTS, CLASSROOM, Table, Variant, find_table, run_name
from afs.model.folder import Model
from afs.model.settings import INDEX
from afs.parts import Parts
from afs.presets import Preset
from afs.segment.occlude import read_cutout
from afs.training.loop import fit
from afs.training.task import MethodTask
from afs.training.train import create_pair

PAIR = "pair"  # the model folder with both people's faces, and the checkpoint of the run under way
FEWEST_FACES = 20


def ablate(
    tables: Sequence[str | Table],
    source: Sequence[Path],
    target: Sequence[Path],
    out: Path,
    *,
    consent: bool,
    budget: Preset = CLASSROOM,
    seeds: int = 3,
    judge: str | None = None,
    occluders: Sequence[Path] = (),
    progress: Callable[[float, str], object] | None = None,
) -> Ablation:
    """Train each distinct row of `tables` (keys of `TABLES`, or your own) from random weights, once for each seed."""
    require_consent(consent)
    variants = _variants([find_table(table) for table in tables], budget)
    files = [[open_media(path).path for path in media_files(group)] for group in (source, target, occluders)]
    cutouts, recogniser = [read_cutout(path) for path in files[-1]], find_judge(judge)
    inputs = _digest(*files, [recogniser.path] if recogniser else [])
    wanted = Ablation(budget=budget, inputs=inputs, judge=recogniser.path.name if recogniser else None)
    model = _start(out, source, target, wanted)
    with model.locked():
        ablation = Ablation.load(out)
        ablation.notes = _notes(recogniser, model)
        _record_definitions(out, ablation, variants)
        done = {(run.name, run.seed) for run in ablation.runs}
        left = [(name, seed) for seed in range(seeds) for name in variants if (name, seed) not in done]
        if not left:
            return ablation
        ablation.save(out)  # the definitions, before any checkpoint is made from them
        held_out = HeldOut(split(model.target)[1], cutouts)
        if recogniser:
            held_out.scorer.judge_by(recogniser, model.source)
        for number, (name, seed) in enumerate(left):
            if progress:
                progress(number / len(left), f"run {number + 1} of {len(left)}: {name}, seed {seed}")
            checkpoint = model.checkpoint(f"run-{hashlib.sha256(name.encode()).hexdigest()[:8]}-{seed}")
            preset = variants[name].preset(budget).scheduled(seed=seed)
            ablation.runs.append(_run(model, held_out, name, preset, variants[name].parts, checkpoint))
            ablation.save(out)
            checkpoint.unlink()
    return ablation


def _variants(tables: Sequence[Table], budget: Preset) -> dict[str, Variant]:
    """The variants to train, by the name of their runs."""
    variants: dict[str, Variant] = {}
    for row in (row for table in tables for row in table.rows):
        first = variants.setdefault(run_name(row.variant, budget), row.variant)
        if (first.preset(budget), first.parts) != (row.variant.preset(budget), row.variant.parts):
            raise AfsError(f"{first.name}: two different variants have this name")
    return variants


def _record_definitions(out: Path, ablation: Ablation, variants: dict[str, Variant]) -> None:
    """Refuse a custom variant whose name the folder already knows with other switches or parts."""
    for name, variant in variants.items():
        if variant not in BUILT_IN_VARIANTS:
            switches = (f"{key}={value}" for key, value in vars(variant).items() if key not in ("name", "parts"))
            definition = f"{', '.join(switches)}; {variant.parts.names()}"
            if ablation.definitions.setdefault(name, definition) != definition:
                raise AfsError(f"{out}: holds runs of another variant called {name}; give this one a new name")


def _digest(*groups: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for group in groups:
        for path in group:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        digest.update(b"/")
    return digest.hexdigest()[:16]


def _start(out: Path, source: Sequence[Path], target: Sequence[Path], wanted: Ablation) -> Model:
    """Both people's faces, extracted the first time only."""
    if (out / RESULTS).exists():
        found = Ablation.load(out)
        if (found.inputs, found.budget) != (wanted.inputs, wanted.budget):
            cause = "another budget" if found.budget != wanted.budget else "other footage, occluders or judge"
            raise AfsError(f"{out}: holds an ablation with {cause}; repeat that command, or name a new folder")
        if (out / PAIR / INDEX).exists():
            return Model(out / PAIR)
    with writing(out), TemporaryDirectory() as scratch:
        if not (out / RESULTS).exists() and not is_unused(out):
            raise AfsError(f"{out}: already exists and holds no ablation; name a new folder")
        model = create_pair(source, target, Path(scratch) / PAIR, consent=True, preset=wanted.budget, base=False)
        if (faces := len(model.target)) < FEWEST_FACES:
            raise AfsError(f"{target[0]}: an ablation needs {FEWEST_FACES} pictures of the target's face, not {faces}")
        if not (out / RESULTS).exists():
            wanted.save(out)
        return Model.write(out / PAIR, model.settings, model.people)


def _notes(judge: Recogniser | None, model: Model) -> list[str]:
    if not judge:
        return [NO_JUDGE]
    biased = any(taught(judge, model.settings, method) for method in model.settings.preset.generators)
    return [f"ID is not independent: {judge.path.name} may also give the identity loss."] * biased


def _run(model: Model, held_out: HeldOut, name: str, preset: Preset, parts: Parts, checkpoint: Path) -> Run:
    people = [model.source, split(model.target)[0]]
    if not preset.segmenter:
        people = [with_masks(faces, outline_masker) for faces in people]
    task = MethodTask(model, preset.method, people, preset, parts)
    fit(task, preset.schedule, checkpoint, resume=checkpoint.exists(), quiet=True)
    measures = held_out.score(find_method(preset.method).drawer(model, task.generator, people[1]), preset.segmenter)
    parameters = sum(parameter.numel() for parameter in task.generator.parameters())
    return Run(name=name, seed=preset.schedule.seed, parameters=parameters, measures=measures)
