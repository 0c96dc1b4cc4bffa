"""The Annotate page's jobs: export the target's faces for labelling, and fine-tune AmazingSeg on the labels."""

import numpy as np

import afs
from afs.annotate.labels import label_path, load_labels
from afs.annotate.session import AnnotationSession
from afs.errors import AfsError
from afs.faces.aligned import aligned_faces
from afs.faces.faceset import FaceSet
from afs.media.encode import write_still
from afs.media.frame import Frame
from afs.training.train import adapt_segmenter
from afs.ui.jobs import Job
from afs.ui.overlay import mask_overlay
from afs.ui.swapping import render
from afs.ui.visitors import Project

FRAMES = 12
SHOWN = 6
SECONDS = 10.0


def open_session(project: Project) -> AnnotationSession:
    """Write FRAMES of the target's faces to the project's folder, and open them for annotation."""
    model = afs.load(project.model)
    folder = project.folder / "labels"
    faces = model.target.spread(FRAMES)
    for index in range(len(faces)):
        write_still(folder / _name(index), faces.crop(index))
    return AnnotationSession(folder, model.segmenter().propose)


def check_labels(project: Project) -> None:
    """Raise an `AfsError` unless at least one frame is labelled."""
    if not project.annotation or not load_labels(project.annotation.folder)[0]:
        raise AfsError("There is nothing to learn from yet. Correct or accept the outline on one frame or more")


def fine_tune(job: Job, project: Project, seconds: float = SECONDS) -> None:
    """Fine-tune for `seconds`, publish the masks before and after (labelled frames first), and swap again."""
    session = project.annotation
    model = afs.load(project.model)
    assert session is not None
    before = model.target.spread(FRAMES)
    adapted = adapt_segmenter(model, consent=project.consent, labels=session.folder, seconds=seconds)
    after = adapted.target.spread(FRAMES)
    session.propose = adapted.segmenter().propose
    change = np.abs(after.visible.astype(int) - before.visible).mean((1, 2))
    order = sorted(range(len(after)), key=lambda i: (not label_path(session.folder / _name(i)).exists(), -change[i]))
    pictures = {role: project.folder / f"{role}.jpg" for role in ("untuned", "tuned")}
    for path, faces in zip(pictures.values(), (before, after), strict=True):
        write_still(path, _strip(faces[order[:SHOWN]]))
    project.show(**pictures)
    project.hide("mask")
    job.urgent = False
    render(job, project)


def _strip(faces: FaceSet, size: int = 256) -> np.ndarray:
    return np.hstack([mask_overlay(Frame.from_rgb(face.patch), face).rgb() for face in aligned_faces(faces, size)])


def _name(index: int) -> str:
    return f"frame{index + 1:02}.png"
