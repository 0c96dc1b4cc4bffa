"""Makes a study from the folders that `afs compare` writes."""

import math
import secrets
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from afs.consent import Consent, require_consent
from afs.errors import AfsError
from afs.files import atomic, copy_file
from afs.media import manifest
from afs.media.reader import open_media
from afs.media.writer import MarkedWriter
from afs.metrics.comparison import INDEX, ComparedClip, Comparison
from afs.study.design import REFERENCE, Design, Scene, Stimulus
from afs.study.store import open_store
from afs.study.studies import Study, legible_token

TITLE = "Face swap ratings"
LONGEST_SECONDS = 60  # a rater watches each clip to its end
PORTRAIT_PIXELS = 512


def create_study(
    comparisons: Sequence[Path], *, consent: bool, title: str = "", contact: str = ""
) -> tuple[Study, str]:
    """Create and store a study.

    Args:
        comparisons: Folders written by `afs compare`. Each becomes a scene, and its files are copied.
        consent: The user's statement that everyone shown is an adult who agreed.
        title: Shown to raters.
        contact: Whom raters can ask, shown to them.

    Returns:
        The study, and its owner's key. Only the key's hash is stored.
    """
    record = require_consent(consent)
    folders = list(dict.fromkeys(Path(folder).resolve() for folder in comparisons))
    if not folders:
        raise AfsError("A study needs at least one comparison folder")
    loaded = [Comparison.load(folder) for folder in folders]
    design = Design(title=title.strip() or TITLE, contact=contact.strip(), consent=record, scenes=[], stimuli=[])
    study = Study(legible_token(10), design, True, open_store())
    key = f"afs-{legible_token(28)}"
    try:
        for folder, comparison in zip(folders, loaded, strict=True):
            for clip in comparison.clips:
                _add_scene(study, folder, comparison.source, clip)
        study.save(key)
    except BaseException:
        shutil.rmtree(study.folder, ignore_errors=True)
        raise
    return study, key


def create_demo_study(title: str = "", contact: str = "") -> tuple[Study, str]:
    """Like `create_study`, for the sample: an invented person on licensed footage. The study has no votes yet."""
    from afs.metrics.compare import demo_comparison

    open_store()  # fail before the slow comparison if there is no usable store
    with tempfile.TemporaryDirectory() as scratch:
        return create_study([demo_comparison(Path(scratch) / "sample")], consent=True, title=title, contact=contact)


def gather_upload(files: Sequence[Path], folder: Path) -> Path:
    """Rebuild an uploaded comparison folder.

    Args:
        files: The uploaded files. They keep only their base names, and the index may refer to no other file.
        folder: Where to rebuild it.

    Returns:
        `folder`.
    """
    uploaded = {file.name: file for file in files}
    if [file.name for file in files].count(INDEX) != 1:
        raise AfsError(f"Choose one folder written by `afs compare`: it has one {INDEX}")
    comparison = Comparison.load(uploaded[INDEX].parent)

    def copy_upload(name: str) -> str:
        name = Path(name).name
        if [file.name for file in files].count(name) != 1:
            raise AfsError(f"{name}: the uploaded folder must hold exactly one file of this name")
        copy_file(uploaded[name], folder / name)
        return name

    comparison.source = copy_upload(comparison.source)
    for clip in comparison.clips:
        clip.target = copy_upload(clip.target)
        clip.results = {method: copy_upload(name) for method, name in clip.results.items()}
    comparison.save(folder)
    return folder


def _add_scene(study: Study, folder: Path, source_file: str, clip: ComparedClip) -> None:
    if not clip.results or REFERENCE in map(str.casefold, clip.results):
        raise AfsError(f'{folder}: a comparison needs at least one result, and none may be called "{REFERENCE}"')
    target = open_media(folder / clip.target)
    if (seconds := target.duration or 0) > LONGEST_SECONDS:
        raise AfsError(f"{target.path}: {seconds:.0f} s is too long to rate. Compare at most {LONGEST_SECONDS} s")

    def random_path(suffix: str) -> Path:
        return study.folder / f"{secrets.token_hex(8)}{suffix.lower()}"

    design = study.design
    scene = len(study.design.scenes)
    for method, name in clip.results.items():
        result = open_media(folder / name)
        consent = _marked_consent(result.path)
        copy_file(result.path, copy := random_path(result.path.suffix))
        measures = {name: e.mean for name, e in clip.measures.get(method, {}).items() if math.isfinite(e.mean)}
        design.stimuli.append(Stimulus(scene=scene, method=method, file=copy.name, measures=measures))

    # The reference takes the results' format, marks and date of consent. It is also what is shown as the target.
    reference = random_path(copy.suffix)
    with (
        tempfile.TemporaryDirectory() as scratch
    ):  # the studies' folder may be a bucket, which stores only complete files
        with MarkedWriter(Path(scratch) / reference.name, target, consent) as writer:
            for frame in target.frames():
                writer.write(frame)
        copy_file(writer.path, reference)
    design.stimuli.append(Stimulus(scene=scene, method=REFERENCE, file=reference.name))

    portrait = Image.fromarray(next(open_media(folder / source_file).frames()).rgb())
    portrait.thumbnail((PORTRAIT_PIXELS, PORTRAIT_PIXELS))
    with atomic(source := random_path(".jpg")) as draft:
        portrait.save(draft, quality=92)
    # Scenes are numbered: folders are often named after the people in them, and may share a name.
    design.scenes.append(Scene(name=f"scene{scene + 1}", source=source.name, target=reference.name, seconds=seconds))


def _marked_consent(result: Path) -> Consent:
    if not (consent := manifest.read(result).consent):
        raise AfsError(f"{result}: its marks are missing or broken. Run `afs compare` again")
    return consent
