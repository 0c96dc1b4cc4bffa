"""The Annotate page's work: the target's faces to draw on, and the fine-tune that learns from the drawings."""

import numpy as np

from afs.annotate.labels import label_path, load_labels
from afs.annotate.session import AnnotationSession
from afs.errors import AfsError
from afs.faces.aligned import aligned_faces
from afs.faces.faceset import FaceSet
from afs.media.encode import write_still
from afs.media.frame import Frame
from afs.model.folder import Model
from afs.service.overlay import overlaid
from afs.service.swapping import render
from afs.service.turns import Job
from afs.service.visitors import Work
from afs.training.train import adapt_segmenter

FRAMES, SHOWN = 12, 6
SECONDS = 10.0


def open_session(work: Work) -> AnnotationSession:
    model, folder = Model(work.model), work.folder / "labels"
    faces = model.target.spread(FRAMES)
    for index in range(len(faces)):
        write_still(folder / _name(index), faces.crop(index))
    return AnnotationSession(folder, model.segmenter().propose)


def check_labels(work: Work) -> None:
    if not work.annotation or not load_labels(work.annotation.folder)[0]:
        raise AfsError("There is nothing to learn from yet. Correct or accept the outline on one frame or more")


def fine_tune(job: Job, work: Work, seconds: float = SECONDS) -> None:
    """Shows the masks before and after, the annotated frames first, and swaps again with the new ones."""
    session, model = work.annotation, Model(work.model)
    assert session is not None
    before = model.target.spread(FRAMES)
    model = adapt_segmenter(model, consent=work.consent, labels=session.folder, seconds=seconds)
    after, session.propose = model.target.spread(FRAMES), model.segmenter().propose
    change = np.abs(after.visible.astype(int) - before.visible).mean((1, 2))
    order = sorted(range(len(after)), key=lambda i: (not label_path(session.folder / _name(i)).exists(), -change[i]))
    pictures = {role: work.folder / f"{role}.jpg" for role in ("untuned", "tuned")}
    for path, faces in zip(pictures.values(), (before, after), strict=True):
        write_still(path, _strip(faces[order[:SHOWN]]))
    work.show(**pictures)
    work.hide("mask")
    job.urgent = False
    render(job, work)


def _strip(faces: FaceSet, size: int = 256) -> np.ndarray:
    return np.hstack([overlaid(Frame.from_rgb(face.patch), face).rgb() for face in aligned_faces(faces, size)])


def _name(index: int) -> str:
    return f"frame{index + 1:02}.png"
