"""Train and score the rows of the paper's ablation tables. Run again on the same folder, it goes on where it was."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from afs.consent import require_consent
from afs.errors import AfsError
from afs.faces.extract import extract, outline_masker, with_masks
from afs.faces.find import MeshFinder
from afs.faces.recognise import Recogniser
from afs.files import is_unused, writing
from afs.media.reader import files_by_person, media_files, open_media
from afs.media.writer import write_marked_picture
from afs.methods.registry import find_method
from afs.metrics.ablation import RESULTS, Ablation, Run
from afs.metrics.heldout import HeldOut, split
from afs.metrics.judge import NO_JUDGE, find_judge, was_trained_with
from afs.metrics.rows import BUILT_IN_VARIANTS, CLASSROOM, Table, Variant, find_table, run_name
from afs.model.folder import Model
from afs.model.settings import INDEX
from afs.nets.config import GeneratorConfig
from afs.parts import Parts
from afs.presets import Preset
from afs.segment.occlude import read_cutout
from afs.training.examples import Examples
from afs.training.loop import fit
from afs.training.task import MethodTask
from afs.training.train import BASE_FACES, create_pair

PAIR = "pair"  # the model folder with both people's faces, and the checkpoint of the run under way
STRIPS = "strips"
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
    others: Path | None = None,
    progress: Callable[[float, str], object] | None = None,
) -> Ablation:
    """Train each distinct row of `tables` from random weights, once for each seed, and score it.

    Args:
        tables: Keys of `TABLES`, or your own from `own_table`.
        source: Clips, photos and folders of the person whose face is put in.
        target: The same of the person whose face is replaced. The last fifth is kept for scoring.
        out: The folder for the results. The same call continues in it.
        consent: States that everyone shown is an adult who agreed.
        budget: The full model's settings, and the length of a run.
        seeds: Runs of each row.
        judge: The recogniser for ID.
        occluders: Cut-outs to cover the scored faces with. By default, drawn ones.
        others: A folder of more people to train on, so that `y` must tell many identities apart.
        progress: Called with the share that is done and a line of text.

    Returns:
        Every run in `out`.
    """
    require_consent(consent)
    variants = _variants([find_table(table) for table in tables], budget)
    files = [[open_media(path).path for path in media_files(group)] for group in (source, target, occluders)]
    cutouts = [read_cutout(path) for path in files[-1]]
    recogniser = find_judge(judge)
    people = files_by_person(others) if others else []
    inputs = _digest(*files, [recogniser.path] if recogniser else [], *(media_files([person]) for person in people))
    wanted = Ablation(budget=budget, inputs=inputs, judge=recogniser.path.name if recogniser else None)
    model = _start(out, source, target, people, wanted)
    with model.locked():
        ablation = Ablation.load(out)
        ablation.notes = _notes(recogniser, model)
        _record_definitions(out, ablation, variants)
        done = {(each.name, each.seed) for each in ablation.runs}
        left = [(name, seed) for seed in range(seeds) for name in variants if (name, seed) not in done]
        if not left:
            return ablation
        ablation.save(out)  # the definitions, before any checkpoint is made from them
        held_out = HeldOut(split(model.target)[1], cutouts)
        if recogniser:
            held_out.scorer.judge_by(recogniser, model.source)
        run = _Runner(model, held_out, out / STRIPS)
        for number, (name, seed) in enumerate(left):
            if progress:
                progress(number / len(left), f"run {number + 1} of {len(left)}: {name}, seed {seed}")
            checkpoint = model.checkpoint(f"run-{_short_digest(name)}-{seed}")
            preset = variants[name].preset(budget).scheduled(seed=seed)
            ablation.runs.append(run(name, preset, variants[name].parts, checkpoint))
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


def _start(out: Path, source: Sequence[Path], target: Sequence[Path], others: list[Path], wanted: Ablation) -> Model:
    """Everyone's faces, extracted the first time only."""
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
        finder = MeshFinder()
        people = model.people + [extract([one], model.masker(), limit=BASE_FACES, finder=finder) for one in others]
        if not (out / RESULTS).exists():
            wanted.save(out)
        return Model.write(out / PAIR, model.settings.model_copy(update={"people": len(people)}), people)


def _notes(judge: Recogniser | None, model: Model) -> list[str]:
    if not judge:
        return [NO_JUDGE]
    biased = any(was_trained_with(judge, model.settings, method) for method in model.settings.preset.generators)
    return [f"ID is not independent: {judge.path.name} may also give the identity loss."] * biased


class _Runner:
    """Trains and scores one run at a time. Runs with the same batches share them, and so share the teacher's work."""

    def __init__(self, model: Model, held_out: HeldOut, strips: Path) -> None:
        self.model = model
        self.held_out = held_out
        self.strips = strips
        self.people = [model.source, split(model.target)[0], *model.people[2:]]
        self._examples: dict[object, Examples] = {}

    def __call__(self, name: str, preset: Preset, parts: Parts, checkpoint: Path) -> Run:
        people = self.people if preset.segmenter else [with_masks(faces, outline_masker) for faces in self.people]
        settings = preset.generators[preset.method]
        batches = (preset.method, preset.segmenter, replace(settings, generator=GeneratorConfig()))
        task = MethodTask(self.model, preset.method, people, preset, parts, self._examples.get(batches))
        self._examples[batches] = task.examples
        fit(task, preset.schedule, checkpoint, resume=checkpoint.exists(), quiet=True)
        drawer = find_method(preset.method).drawer(self.model, task.generator, people[1])
        if preset.schedule.seed == 0:
            strip = self.held_out.strip(drawer, preset.segmenter)
            write_marked_picture(strip_path(self.strips, name), strip, self.model.settings.consent, overwrite=True)
        return Run(
            name=name,
            seed=preset.schedule.seed,
            parameters=sum(parameter.numel() for parameter in task.generator.parameters()),
            measures=self.held_out.score(drawer, preset.segmenter),
        )


def strip_path(folder: Path, name: str) -> Path:
    """Where the faces of the runs called `name` are shown. The digest keeps similar names apart."""
    return folder / f"{'-'.join(re.findall(r'[a-z0-9]+', name.lower()))[:60]}-{_short_digest(name)}.png"


def _short_digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:8]
