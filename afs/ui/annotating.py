"""Behind the Annotate page: the target's faces for labelling, labels in and out, and fine-tuning AmazingSeg on them."""

import shutil
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np

import afs
from afs.annotate.export import export_coco, export_masks
from afs.annotate.labels import Label, files_in, label_path, load_labels
from afs.annotate.session import AnnotationSession
from afs.errors import AfsError
from afs.faces.aligned import aligned_faces
from afs.faces.faceset import FaceSet
from afs.files import copy_file
from afs.media.encode import write_still
from afs.media.frame import Frame
from afs.media.reader import PHOTO_SUFFIXES
from afs.ui import archives, zero_gpu
from afs.ui.jobs import Job
from afs.ui.overlay import mask_overlay
from afs.ui.project import Project, discard, new_file, new_path, remove
from afs.ui.swapping import swap_all

FRAMES = 12
SHOWN = 6
SECONDS = 10.0
MAX_IMAGES = 200  # in one visitor's editor
MAX_LABEL_BYTES = 20 * 10**6


def open_session(project: Project) -> AnnotationSession:
    """Write FRAMES of the target's faces to the project's folder, and open them for annotation."""
    model = afs.load(project.model)
    folder = new_path(project.folder)
    faces = model.target.spread(FRAMES)
    for index in range(len(faces)):
        write_still(folder / _name(faces, index), faces.crop(index))
    return AnnotationSession(folder, model.segmenter().propose)


def saved_labels(session: AnnotationSession) -> list[Label]:
    """The session's labels. Raises an `AfsError` if there are none."""
    if not (labels := load_labels(session.folder)[0]):
        raise AfsError("There are no labels yet. Correct or accept the outline on one frame or more")
    return labels


def export_labels(session: AnnotationSession, parent: Path) -> tuple[Path, ...]:
    """Write the labelled images to three archives under `parent`: with LabelMe files, a COCO file, and masks."""
    labels = saved_labels(session)
    with TemporaryDirectory(dir=parent) as scratch:
        folder = Path(scratch)
        images = [Path(shutil.copy(label.image, folder)) for label in labels]
        contents = {
            "labelme": [Path(shutil.copy(label.path, folder)) for label in labels],
            "coco": [export_coco(labels, folder / "annotations" / "coco.json")],
            "masks": export_masks(labels, folder / "masks"),
        }
        return tuple(
            archives.pack(folder, images + files, new_file(parent, f"labels-{kind}.zip"))
            for kind, files in contents.items()
        )


def import_labels(session: AnnotationSession, uploads: Sequence[Path], check: Callable[[Path], object]) -> int:
    """Add LabelMe files and their images to the session, all or none, and return the number of labels.

    Args:
        uploads: The files, loose or in ZIP archives. A label may come without an image that the session has.
        check: Called with each image. It raises an `AfsError` to refuse one.
    """
    with TemporaryDirectory(dir=session.folder.parent) as scratch:
        folder = Path(scratch)
        for upload in uploads:
            _unpack(upload, folder)
        known = files_in(session.folder, PHOTO_SUFFIXES)
        files = files_in(folder, {".json"})
        if len({path.stem for path in known + files}) > MAX_IMAGES:
            raise AfsError(f"The editor holds at most {MAX_IMAGES} images here")
        if not files:
            raise AfsError("There is no LabelMe file (.json) among these")
        for image in known:
            if not (folder / image.name).exists():
                copy_file(image, folder / image.name)
        for file in files:
            if file.stat().st_size > MAX_LABEL_BYTES:
                raise AfsError(f"{file}: is over the limit of {MAX_LABEL_BYTES / 1e6:g} MB")
        labels = [Label.load(file) for file in files]
        for label in labels:
            check(label.image)
        for label in labels:
            label.image.replace(session.folder / label.image.name)
            label.path.replace(session.folder / label.path.name)
    return len(labels)


def _unpack(upload: Path, folder: Path) -> None:
    def place(name: str) -> Path:
        if (folder / name).exists():
            raise AfsError(f"{name}: two of the files have this name")
        return folder / name

    if upload.suffix.lower() != ".zip":
        return copy_file(upload, place(upload.name))
    with archives.opened(upload, "an archive of labels") as archive:
        for entry in archive.namelist():
            name = PurePosixPath(entry.replace("\\", "/").replace(":", "_")).name
            if name.lower().endswith((".json", *PHOTO_SUFFIXES)) and not name.startswith("."):
                archives.extract(archive, entry, place(name))


def fine_tune(job: Job, project: Project, on_zero_gpu: zero_gpu.ZeroGpu | None) -> None:
    """Fine-tune a copy of the model, and keep it unless the job was stopped. Then show its masks, and swap again."""
    session = project.annotation
    assert session is not None
    before = afs.load(project.model).target.spread(FRAMES)
    spare = new_path(project.folder)
    try:
        shutil.copytree(project.model, spare)
        arguments = (spare, project.consent, session.folder, SECONDS)
        on_zero_gpu.run(job, zero_gpu.fine_tune, *arguments) if on_zero_gpu else zero_gpu.fine_tune(*arguments)
        job.check()
        project.model, spare = spare, project.model
    finally:
        remove(spare)
    project.version += 1
    discard(project.archive, *project.tuning)
    project.archive = None
    model = afs.load(project.model)
    session.propose = model.segmenter().propose
    after = model.target.spread(FRAMES)
    change = np.abs(after.visible.astype(int) - before.visible).mean((1, 2))
    is_labelled = [label_path(session.folder / _name(after, index)).exists() for index in range(len(after))]
    order = sorted(range(len(after)), key=lambda index: (not is_labelled[index], -change[index]))
    project.tuning = tuple(_strip(faces[order[:SHOWN]], project.folder) for faces in (before, after))
    job.urgent = False
    swap_all(job, project)


def _strip(faces: FaceSet, parent: Path, size: int = 256) -> Path:
    tiles = [mask_overlay(Frame.from_rgb(face.patch), face).rgb() for face in aligned_faces(faces, size)]
    write_still(path := new_file(parent, "masks.jpg"), np.hstack(tiles))
    return path


def _name(faces: FaceSet, index: int) -> str:
    """The checksum keeps a label that was made for another clip off this one's frame."""
    return f"frame{index + 1:02}-{zlib.crc32(faces.crop(index).tobytes()):08x}.png"
