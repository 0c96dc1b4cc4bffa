"""From two people's footage to a trained model, or straight to a result."""

from dataclasses import replace
from numbers import Integral
from typing import Any

from afs.api.checks import PathLike, as_path, check_choice, check_counts, check_seconds, check_type
from afs.api.device import use_device
from afs.api.folders import PrivateFolder
from afs.api.model import SwapModel
from afs.api.result import Result
from afs.consent import require_consent
from afs.errors import AfsError
from afs.media.reader import MediaInput, Person, open_media
from afs.model.settings import INDEX
from afs.parts import BUILT_IN, Parts
from afs.presets import PRESETS, Preset
from afs.training.loop import Watcher
from afs.training.preview import check_signing
from afs.training.processes import Processes
from afs.training.train import adapt_segmenter, create_base, create_pair

BRIEF_SECONDS = 30.0  # the default training time of `face_swap`


def train(
    source: Person | None = None,
    target: Person | None = None,
    *,
    consent: bool,
    out: PathLike | None = None,
    seconds: float | None = None,
    steps: int | None = None,
    method: str | None = None,
    preset: str | Preset = "quick",
    parts: Parts = BUILT_IN,
    face: int | None = None,
    source_face: int | None = None,
    resume: bool = False,
    base: PathLike | bool = True,
    people: PathLike | None = None,
    segmenter: bool = True,
    adapt: float | None = None,
    labels: PathLike | None = None,
    finder: str = "facemesh",
    recogniser: str | None = None,
    seed: int | None = None,
    device: str | None = None,
    watch: Watcher | None = None,
    quiet: bool = False,
) -> SwapModel:
    """Extract two people's faces, and train a model that puts the source's face on the target.

    Args:
        source: The person whose face is put in: a path, a folder, a PIL image, a uint8 RGB array (H, W, 3), or a list.
        target: The person whose face is replaced, in the same forms.
        consent: States that everyone shown is an adult who agreed.
        out: A new or empty folder for the model. By default, a private one that is removed with the model.
        seconds: The training time. Without it or `steps`, the preset's budget.
        steps: The number of steps. Unlike a time, it repeats exactly.
        method: By default, the preset's. "warp" needs no training.
        preset: "quick", "studio", "paper", or a `Preset`.
        parts: Custom blocks and losses.
        face: The target's number, as `afs.find_people` gives it. By default, the person whom most files show.
        source_face: The same for the source.
        resume: Continue the model in `out`, with its own faces and settings. If there is none, make it.
        base: A base model's folder, True for the shipped weights where they fit, or False for random weights.
        people: Instead of a source and a target: a folder of three or more people, to train a base model on.
        segmenter: False treats everything within the landmarks as face, so that hands are painted over (Table 6).
        adapt: Seconds for which to fine-tune the segmenter on the target first.
        labels: A folder of annotated frames to fine-tune the segmenter on.
        finder: "facemesh", or "fan" for the paper's S3FD and 2DFAN.
        recogniser: "arcface", "sface", or an ONNX file.
        seed: By default, the preset's, which is 0.
        device: Passed to `afs.use_device`.
        watch: Called about once a second with the progress and the task. Returning True pauses the training.
        quiet: Print neither the device nor a progress bar.

    Returns:
        The trained model. Its `notes` on the footage are logged as warnings before the training starts.
    """
    require_consent(consent)
    check_seconds(seconds=seconds, adapt=adapt)
    check_counts(steps=steps, face=face, source_face=source_face)
    check_type("parts", parts, Parts, "an afs.Parts")
    check_choice("finder", finder, ("facemesh", "fan"))
    shared: dict[str, Any] = {
        "consent": consent,
        "preset": _preset(preset, seconds, steps, seed, segmenter),
        "method": method,
        "parts": parts,
        "finder": finder,
        "recogniser": recogniser,
    }
    labels = None if labels is None else as_path("labels", labels)
    use_device(device)
    private = None
    if out is None:
        if resume or Processes().several:
            raise AfsError("to resume, or to train in several processes, give the model's folder as out")
        private = PrivateFolder()
        out = private.path
    folder = as_path("out", out)

    has_footage = people is not None or (source is not None and target is not None)
    if resume and ((folder / INDEX).exists() or not has_footage):
        made = None  # a training that was killed during extraction has no model yet, so it starts again below
    elif people is not None and source is None and target is None:
        made = create_base(as_path("people", people), folder, **shared)
    elif people is None and source is not None and target is not None:
        check_signing()  # before the faces are extracted
        base = base if isinstance(base, bool) else as_path("base", base)
        made = create_pair(source, target, folder, face=face, source_face=source_face, base=base, **shared)
    else:
        raise AfsError("give a source and a target (--source and --target), or --people, or --resume")

    if adapt or labels:
        adapt_segmenter(SwapModel(folder, parts), consent=consent, labels=labels, seconds=adapt)
    model = SwapModel(folder, parts, private)
    if made:
        model.notes = made.notes
        model.left_out = made.left_out
    return model.train(consent=consent, method=method, seconds=seconds, steps=steps, watch=watch, quiet=quiet)


def face_swap(
    source: Person,
    target: MediaInput,
    *,
    consent: bool,
    start: float | None = None,
    end: float | None = None,
    seconds: float | None = None,
    steps: int | None = None,
    method: str | None = None,
    preset: str | Preset = "quick",
    parts: Parts = BUILT_IN,
    face: int | None = None,
    source_face: int | None = None,
    quiet: bool = False,
) -> Result:
    """Train briefly on one clip or photo, and swap it.

    The other arguments are those of `afs.train`.

    Args:
        source: The person whose face is put in: a path, a folder, a PIL image, a uint8 RGB array (H, W, 3), or a list.
        target: The one clip or photo to swap.
        consent: States that everyone shown is an adult who agreed.
        start: The second of the clip at which the training footage and the result begin.
        end: The second at which they end.
        seconds: The training time. Without it or `steps`, 30.

    Returns:
        The marked result. Its `model` can swap other clips, and can be saved.
    """
    require_consent(consent)
    media = open_media(target).trimmed(start, end)
    model = train(
        source,
        media,
        consent=consent,
        seconds=BRIEF_SECONDS if seconds is None and steps is None else seconds,
        steps=steps,
        method=method,
        preset=preset,
        parts=parts,
        face=face,
        source_face=source_face,
        quiet=quiet,
    )
    return model.swap(media, consent=consent, quiet=quiet)


def _preset(
    preset: str | Preset, seconds: float | None, steps: int | None, seed: int | None, segmenter: bool
) -> Preset:
    if not isinstance(preset, Preset):
        check_choice("preset", preset, PRESETS)
        preset = PRESETS[preset]
    seed = preset.schedule.seed if seed is None else seed
    check_type("seed", seed, Integral, "a whole number")
    return replace(preset.scheduled(seconds, steps, int(seed)), segmenter=preset.segmenter and segmenter)
