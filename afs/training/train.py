"""Make a model from people's footage, and train it."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from afs.annotate.labels import load_labels
from afs.consent import require_consent
from afs.errors import AfsError
from afs.faces.extract import collect, outline_masker, with_masks
from afs.faces.faceset import MASK_SIZE
from afs.faces.find import make_finder
from afs.faces.footage import Footage, left_out_notes, pair_notes
from afs.files import new_folder
from afs.media.reader import Person, files_by_person
from afs.methods.registry import METHODS, own_methods
from afs.model.checkpoint import Progress, load_checkpoint
from afs.model.folder import Model
from afs.model.settings import INDEX, Settings
from afs.parts import BUILT_IN, Parts
from afs.presets import PRESETS, Preset
from afs.segment.adapt import adapt
from afs.segment.segmenter import Segmenter
from afs.training.base import copy_base, starting_weights
from afs.training.loop import Task, Watcher, fit
from afs.training.processes import Processes
from afs.training.task import MethodTask

BASE_FACES = 120  # of each person in a base model
Given = tuple[Person, int | None]  # one person's clips and photos, and their number from the left


def create_pair(
    source: Person,
    target: Person,
    out: str | Path,
    *,
    consent: bool,
    preset: Preset = PRESETS["quick"],
    method: str | None = None,
    parts: Parts = BUILT_IN,
    face: int | None = None,
    source_face: int | None = None,
    base: Path | bool = True,
    finder: str = "facemesh",
    recogniser: str | None = None,
) -> Model:
    """Extract two people's faces into a new model folder. It can swap by `warp` at once.

    Args:
        source: The person whose face is put in: a path, a folder, a PIL image, a uint8 RGB array, or a list of those.
        target: The same of the person whose face is replaced.
        out: A new or empty folder.
        consent: States that everyone shown is an adult who agreed.
        preset: Sizes, losses and budget.
        method: The model's own method. By default, the preset's.
        parts: Custom blocks and losses.
        face: The target's number, as `afs.find_people` gives it. By default, the person whom most files show.
        source_face: The same for the source.
        base: A model to start from, True for the shipped weights where they fit, or False for random weights.
        finder: "facemesh", or "fan" for the paper's S3FD and 2DFAN.
        recogniser: "arcface", "sface", or an ONNX file.

    Returns:
        The untrained model. Its `notes` on the footage are also logged as warnings.
    """
    settings = Settings(
        consent=require_consent(consent),
        method=method or preset.method,
        preset=preset,
        parts=parts.names(),
        from_base=bool(base),
        finder=finder,
        recogniser=recogniser,
    )
    return _create(Path(out), settings, parts, [(source, source_face), (target, face)], base)


def create_base(
    folder: Path,
    out: str | Path,
    *,
    consent: bool,
    preset: Preset = PRESETS["quick"],
    method: str | None = None,
    parts: Parts = BUILT_IN,
    finder: str = "facemesh",
    recogniser: str | None = None,
) -> Model:
    """Section 4.1's first stage: extract many people's faces into a new, untrained base model.

    Each subfolder of `folder` is one person, and so is each loose file. The other arguments are `create_pair`'s.
    """
    settings = Settings(
        consent=require_consent(consent),
        method=method or preset.method,
        preset=replace(preset, faces=BASE_FACES),
        parts=parts.names(),
        is_base=True,
        from_base=False,
        finder=finder,
        recogniser=recogniser,
    )
    if settings.method not in preset.generators:
        raise AfsError(f"{settings.method}: a base model trains {' or '.join(preset.generators)}")
    if len(entries := files_by_person(folder)) < 3:
        raise AfsError(f"{folder}: a base model needs three or more people, a subfolder or a file for each")
    return _create(Path(out), settings, parts, [([entry], None) for entry in entries], base=False)


def train(
    model: Model,
    *,
    consent: bool,
    method: str | None = None,
    parts: Parts | None = None,
    seconds: float | None = None,
    steps: int | None = None,
    watch: Watcher | None = None,
    after_save: Callable[[Progress, Task], None] | None = None,
    quiet: bool = False,
) -> Progress:
    """Train one of the model's methods, or continue from its checkpoint. One folder takes one training at a time.

    Args:
        model: From `create_pair`, `create_base` or `Model`.
        consent: States that everyone shown is an adult who agreed.
        method: By default, the model's own.
        parts: Custom blocks and losses. By default, those that the model was made or opened with. Once a generator
            has weights, they must be the same.
        seconds: Train for this much longer. Without it or `steps`, train to the end of the budget.
        steps: The same in steps, which repeats exactly.
        watch: Called about once a second. Returning True pauses the training.
        after_save: Called after each checkpoint.
        quiet: Print neither the device nor a progress bar.

    Returns:
        How far the method has been trained, with its loss history.
    """
    require_consent(consent)
    method = method or model.settings.method
    _check_method(method, model.settings.preset, parts or BUILT_IN)
    if not METHODS[method].learns:
        return Progress()
    processes = Processes()
    with model.locked() if processes.is_main else nullcontext():
        if parts is not None:
            _adopt(model, parts, save=processes.is_main)
        processes.wait()
        checkpoint = model.checkpoint(method)
        resume = checkpoint.exists()
        task = MethodTask(model, method, parts=model.parts_for(method, training=True))
        if not resume and (start := starting_weights(model, method)):
            load_checkpoint(start, task.generator, prefix="generator.")
        return fit(
            task,
            model.settings.preset.schedule.lasting(seconds, steps),
            checkpoint,
            resume=resume,
            extend=bool(seconds or steps),
            watch=watch,
            after_save=after_save,
            quiet=quiet,
        )


def adapt_segmenter(model: Model, *, consent: bool, labels: Path | None = None, seconds: float | None = None) -> Model:
    """Fine-tune AmazingSeg on the target's faces and on the frames annotated in `labels`, for `seconds` or 10.

    Returns:
        The model, opened again, with both people's masks made by the new segmenter.
    """
    require_consent(consent)
    annotated, faults = load_labels(labels) if labels else ([], [])
    for fault in faults:
        logging.getLogger(__name__).warning(fault)
    if labels and not annotated:
        raise AfsError(f"{labels}: holds no readable labels")
    target = model.target
    processes = Processes()
    with model.locked() if processes.is_main else nullcontext():
        segmenter = adapt(model.segmenter(), target.crops(MASK_SIZE), target.points, annotated, seconds=seconds or 10)
        if processes.is_main:
            segmenter.save(model.checkpoint("segmenter"))
            Model.write(model.folder, model.settings, [with_masks(faces, segmenter.visible) for faces in model.people])
    processes.wait()
    return Model(model.folder, model.parts)


def _create(out: Path, settings: Settings, parts: Parts, people: list[Given], base: Path | bool) -> Model:
    _check_method(settings.method, settings.preset, parts)
    processes = Processes()
    footage = []
    if processes.is_main:
        if (out / INDEX).exists():
            raise AfsError(f"{out}: already holds a model; continue it with --resume, or name a new folder")
        with new_folder(out, INDEX) as draft:
            if not isinstance(base, bool):
                copy_base(Model(base), draft, settings, parts)
            footage = _extract_into(draft, settings, people)
    processes.wait()
    model = Model(out, parts)
    if footage:
        model.left_out = [path for one in footage for path in one.left_out]
        model.notes = left_out_notes(footage, "the people") if settings.is_base else pair_notes(*footage)
    for note in model.notes:
        logging.getLogger(__name__).warning(note)
    return model


def _extract_into(folder: Path, settings: Settings, people: list[Given]) -> list[Footage]:
    finder = make_finder(settings.finder)
    recogniser = settings.load_recogniser()
    masker = Segmenter().visible if settings.preset.segmenter else outline_masker
    footage = [
        collect(person, masker, limit=settings.preset.faces, face=number, finder=finder, recogniser=recogniser)
        for person, number in people
    ]
    Model.write(folder, settings.model_copy(update={"people": len(footage)}), [one.faces for one in footage])
    return footage


def _check_method(method: str, preset: Preset, parts: Parts) -> None:
    if method not in own_methods():
        raise AfsError(f"{method}: not a method that can be trained; choose from {', '.join(own_methods())}")
    if parts != BUILT_IN and method not in preset.generators:
        raise AfsError(f"{method}: takes no custom parts; they are for {' and '.join(preset.generators)}")


def _adopt(model: Model, parts: Parts, save: bool) -> None:
    """Use `parts` from now on. A model whose weights were made with other parts refuses them."""
    methods = model.settings.preset.generators
    has_weights = any(model.checkpoint(name).exists() for name in methods)
    has_base = any(model.base_checkpoint(name).exists() for name in methods)
    if has_weights or has_base:
        model.check_parts(parts, losses=has_weights)
    model.parts = parts
    model.settings.parts = parts.names()
    if save:
        model.settings.save(model.folder)
