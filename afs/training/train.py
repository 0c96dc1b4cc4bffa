"""Make a model from people's footage, and train it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from afs.annotate.labels import load_labels
from afs.consent import require_consent
from afs.errors import AfsError
from afs.faces.extract import extract, outline_masker, with_masks
from afs.faces.faceset import MASK_SIZE
from afs.faces.find import make_finder
from afs.faces.recognise import Recogniser, named_recogniser, own_recogniser
from afs.files import DATA, copy_file, new_folder
from afs.media.reader import files_by_person
from afs.methods.trainable import TRAINABLE
from afs.model.checkpoint import Progress, load_checkpoint
from afs.model.folder import INDEX, Model, Settings
from afs.presets import PRESETS, Preset
from afs.segment.adapt import adapt
from afs.segment.segmenter import Segmenter
from afs.training.loop import Task, Watcher, fit

SHIPPED_BASE = DATA / "base.safetensors"
BASE_FACES = 120  # of each person in a base model
Person = tuple[Sequence[Path], int | None]  # their files, and their number from the left


def create_pair(
    source: Sequence[Path],
    target: Sequence[Path],
    out: Path,
    *,
    consent: bool,
    preset: Preset = PRESETS["quick"],
    method: str = "amazingfs",
    face: int | None = None,
    source_face: int | None = None,
    base: Path | bool = True,
    finder: str = "facemesh",
    recogniser: str | None = None,
) -> Model:
    """A new model folder with both people's faces. It can swap by `warp` at once.

    `base` is a model to start from, True for the shipped one where it fits the preset, or False for none.
    """
    record = require_consent(consent)
    settings = Settings(
        consent=record, method=method, preset=preset, from_base=bool(base), finder=finder, recogniser=recogniser
    )
    return _create(out, settings, [(source, source_face), (target, face)], base)


def create_base(
    folder: Path,
    out: Path,
    *,
    consent: bool,
    preset: Preset = PRESETS["quick"],
    finder: str = "facemesh",
    recogniser: str | None = None,
) -> Model:
    """Section 4.1's first stage. Each subfolder of `folder` is one person, and so is each loose file."""
    record = require_consent(consent)
    if len(entries := files_by_person(folder)) < 3:
        raise AfsError(f"{folder}: a base model needs three or more people, a subfolder or a file for each")
    preset = replace(preset, faces=BASE_FACES)
    settings = Settings(
        consent=record,
        method="amazingfs",
        preset=preset,
        is_base=True,
        from_base=False,
        finder=finder,
        recogniser=recogniser,
    )
    return _create(out, settings, [([entry], None) for entry in entries], base=False)


def _create(out: Path, settings: Settings, people: list[Person], base: Path | bool) -> Model:
    from accelerate import Accelerator

    _check_trainable(settings.method)
    processes = Accelerator()
    if processes.is_main_process:
        if (out / INDEX).exists():
            raise AfsError(f"{out}: already holds a model; continue it with --resume, or name a new folder")
        with new_folder(out, INDEX) as draft:
            _fill(draft, settings, people, base)
    processes.wait_for_everyone()
    return Model(out)


def _fill(folder: Path, settings: Settings, people: list[Person], base: Path | bool) -> None:
    preset = settings.preset
    if not isinstance(base, bool):
        start = Model(base).checkpoint("amazingfs")
        load_checkpoint(start, TRAINABLE["amazingfs"].network(preset), prefix="generator.")  # to see that it fits
        copy_file(start, folder / SHIPPED_BASE.name)
    finder, recogniser = make_finder(settings.finder), recogniser_for(settings)
    masker = Segmenter().visible if preset.generator.segmenter else outline_masker
    faces = [
        extract(paths, masker, limit=preset.faces, face=number, finder=finder, recogniser=recogniser)
        for paths, number in people
    ]
    Model.write(folder, settings.model_copy(update={"people": len(faces)}), faces)


def _check_trainable(method: str) -> None:
    if method not in (*TRAINABLE, "warp"):
        raise AfsError(f"{method}: not a method that can be trained; choose from {', '.join(TRAINABLE)}, warp")


def recogniser_for(settings: Settings) -> Recogniser | None:
    """The recogniser that tells a model's people apart, if there is one."""
    return named_recogniser(settings.recogniser) if settings.recogniser else own_recogniser()


def identity_teacher(settings: Settings, preset: Preset) -> Recogniser | None:
    """The recogniser behind Eq. 12, if the preset has that loss: the model's own, or else SFace."""
    return (recogniser_for(settings) or named_recogniser("sface")) if preset.losses.identity else None


def train(
    model: Model,
    *,
    consent: bool,
    method: str | None = None,
    seconds: float | None = None,
    steps: int | None = None,
    watch: Watcher | None = None,
    quiet: bool = False,
) -> Progress:
    """Train one of the model's methods, or go on from its checkpoint.

    Without `seconds` or `steps` it runs to the end of its budget. With them, it trains for that much more.
    """
    require_consent(consent)
    method, preset = method or model.settings.method, model.settings.preset
    _check_trainable(method)
    if method == "warp":
        return Progress()
    checkpoint = model.checkpoint(method)
    resume = checkpoint.exists()
    torch.manual_seed(preset.schedule.seed)
    teacher = identity_teacher(model.settings, preset) if method == "amazingfs" else None
    task = TRAINABLE[method].task(model.people, preset, teacher)
    if method == "amazingfs" and not resume:
        _start_from_base(task, model)
    schedule = preset.schedule.lasting(seconds, steps)
    return fit(task, schedule, checkpoint, resume=resume, extend=bool(seconds or steps), watch=watch, quiet=quiet)


def adapt_segmenter(model: Model, *, consent: bool, labels: Path | None = None, seconds: float | None = None) -> Model:
    """Fine-tune AmazingSeg on the target's faces and on the frames annotated in `labels`, and mask both people anew."""
    require_consent(consent)
    annotated, faults = load_labels(labels) if labels else ([], [])
    for fault in faults:
        logging.getLogger(__name__).warning(fault)
    if labels and not annotated:
        raise AfsError(f"{labels}: holds no readable labels")
    target = model.target
    segmenter = adapt(model.segmenter(), target.crops(MASK_SIZE), target.points, annotated, seconds=seconds or 10)
    segmenter.save(model.checkpoint("segmenter"))
    return Model.write(model.folder, model.settings, [with_masks(faces, segmenter.visible) for faces in model.people])


def _start_from_base(task: Task, model: Model) -> None:
    own = model.folder / SHIPPED_BASE.name
    fits = replace(model.settings.preset.generator, segmenter=True) == PRESETS["quick"].generator
    if own.exists() or (fits and model.settings.from_base):
        load_checkpoint(own if own.exists() else SHIPPED_BASE, task.get_submodule("generator"), prefix="generator.")
