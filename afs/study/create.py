"""Makes a study from the folders that `afs compare` writes."""

import hashlib
import math
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from afs.consent import Consent, require_consent
from afs.errors import AfsError
from afs.files import atomic, copy_file, writing
from afs.media import manifest
from afs.media.reader import open_media
from afs.media.writer import MarkedWriter
from afs.metrics.comparison import INDEX, ComparedClip, Comparison
from afs.study.design import REFERENCE, Design, Scene, Stimulus
from afs.study.store import open_store, studies
from afs.study.studies import Study, clear_unfinished, making_lock, new_study, random_key, select_studies

TITLE = "Face swap ratings"
TEXT_LENGTH = 200  # of a title or a contact
LONGEST_SECONDS = 60  # a rater watches each clip to its end
PORTRAIT_PIXELS = 512


@dataclass(frozen=True)
class Material:
    """A comparison, and a function that gives the path of each file that it names."""

    comparison: Comparison
    locate: Callable[[str], Path]

    @classmethod
    def of_folder(cls, folder: Path) -> "Material":
        return cls(Comparison.load(folder), folder.joinpath)

    @classmethod
    def of_upload(cls, files: Sequence[Path]) -> "Material":
        """A folder that a browser uploaded. Its files keep only their base names, and it may name no other file."""

        def locate(name: str) -> Path:
            found = [file for file in files if file.name == Path(name).name]
            if len(found) != 1:
                raise AfsError(f"{Path(name).name}: the uploaded folder must hold exactly one file of this name")
            return found[0]

        if [file.name for file in files].count(INDEX) != 1:
            raise AfsError(f"Choose the folder of one comparison: it has one file called {INDEX}")
        return cls(Comparison.load(locate(INDEX).parent), locate)

    def fingerprint(self) -> str:
        """A hash of the comparison and of its results' files."""
        hashed = hashlib.sha256(self.comparison.model_dump_json().encode())
        for name in (name for clip in self.comparison.clips for name in clip.results.values()):
            with open_media(self.locate(name)).path.open("rb") as file:
                hashed.update(hashlib.file_digest(file, "sha256").digest())
        return hashed.hexdigest()


def create_study(
    comparisons: Sequence[Path | Material] | None, *, consent: bool, title: str = "", contact: str = ""
) -> tuple[Study, str]:
    """Create and store a study.

    Args:
        comparisons: Folders written by `afs compare`. Each clip in them becomes a scene, and its files are copied.
            None stands for the sample, an invented person on licensed footage.
        consent: The user's statement that everyone shown is an adult who agreed.
        title: Shown to raters.
        contact: Whom raters can ask, shown to them.

    Returns:
        The study, and its key. Only the key's hash is stored.
    """
    key = random_key()
    return _make(comparisons, require_consent(consent), title, contact, key, reuse=False)[0], key


def study_of(
    comparisons: Sequence[Path | Material] | None, *, consent: bool, title: str = "", contact: str = ""
) -> tuple[Study, bool]:
    """Like `create_study`, but safe to call twice: an open study with the same clips, title and contact is reused.

    Returns:
        The study, and whether it is new.
    """
    return _make(comparisons, require_consent(consent), title, contact, random_key(), reuse=True)


def _make(
    comparisons: Sequence[Path | Material] | None, consent: Consent, title: str, contact: str, key: str, reuse: bool
) -> tuple[Study, bool]:
    materials = _materials(comparisons) if comparisons is not None else {}
    design = Design(
        title=_one_line(title, "title") or TITLE,
        contact=_one_line(contact, "contact"),
        consent=consent,
        scenes=[],
        stimuli=[],
        created=time.time(),
        origin=list(materials) or ["sample"],
    )
    store = open_store()
    with writing(store.folder):
        held = making_lock(store).acquire()
    with held:
        clear_unfinished(store)
        for study in select_studies(store, studies.c.is_open) if reuse else []:
            if all(getattr(study.design, part) == getattr(design, part) for part in ("origin", "title", "contact")):
                return study, False
        with new_study(store, design, key) as (study, scratch):
            for material in materials.values() or [_sample(scratch)]:
                for clip in material.comparison.clips:
                    _add_scene(study, material, clip, scratch)
    return study, True


def _materials(comparisons: Sequence[Path | Material]) -> dict[str, Material]:
    """The distinct comparisons, by their fingerprints."""
    if not comparisons:
        raise AfsError("A study needs at least one comparison folder")
    given = [each if isinstance(each, Material) else Material.of_folder(Path(each)) for each in comparisons]
    return {material.fingerprint(): material for material in given}


def _one_line(text: str, what: str) -> str:
    line = " ".join(text.encode(errors="replace").decode().replace("\0", "").split())
    if len(line) > TEXT_LENGTH:
        raise AfsError(f"The {what} is over {TEXT_LENGTH} characters long")
    return line


def _sample(scratch: Path) -> Material:
    from afs.metrics.compare import demo_comparison

    return Material.of_folder(demo_comparison(scratch / "sample"))


def _add_scene(study: Study, material: Material, clip: ComparedClip, scratch: Path) -> None:
    target = open_media(material.locate(clip.target))
    if not clip.results or REFERENCE in map(str.casefold, clip.results):
        raise AfsError(f'{target.path}: a study needs at least one result of it, and none may be called "{REFERENCE}"')
    if (seconds := target.duration or 0) > LONGEST_SECONDS:
        raise AfsError(f"{target.path}: {seconds:.0f} s is too long to rate. Compare at most {LONGEST_SECONDS} s")

    def random_path(suffix: str) -> Path:
        return study.folder / f"{secrets.token_hex(8)}{suffix.lower()}"

    design = study.design
    scene = len(design.scenes)
    for method, name in clip.results.items():
        result = material.locate(name)
        consent = _marked_consent(result)
        copy_file(result, copy := random_path(result.suffix))
        measures = {name: e.mean for name, e in clip.measures.get(method, {}).items() if math.isfinite(e.mean)}
        design.stimuli.append(Stimulus(scene=scene, method=method, file=copy.name, measures=measures))

    # The reference takes the results' format, marks and date of consent. It is also what is shown as the target.
    # It is written in `scratch`, since the studies' folder may be a bucket, which stores only complete files.
    reference = random_path(copy.suffix)
    with MarkedWriter(scratch / reference.name, target, consent) as writer:
        for frame in target.frames():
            writer.write(frame)
    copy_file(writer.path, reference)
    design.stimuli.append(Stimulus(scene=scene, method=REFERENCE, file=reference.name))

    portrait = Image.fromarray(next(open_media(material.locate(material.comparison.source)).frames()).rgb())
    portrait.thumbnail((PORTRAIT_PIXELS, PORTRAIT_PIXELS))
    with atomic(source := random_path(".jpg")) as draft:
        portrait.save(draft, quality=92)
    # Scenes are numbered: folders are often named after the people in them, and may share a name.
    design.scenes.append(Scene(name=f"scene{scene + 1}", source=source.name, target=reference.name, seconds=seconds))


def _marked_consent(result: Path) -> Consent:
    if not (consent := manifest.read(result).consent):
        raise AfsError(f"{result}: its marks are missing or broken. Make the comparison again")
    return consent
