"""Open, export and import a visitor's labels, and fine-tune on them."""

from pathlib import Path
from typing import TYPE_CHECKING

from afs.media.reader import open_media
from afs.ui.backend import Backend, Uploads
from afs.ui.project import discard
from afs.ui.visitors import Visitor

if TYPE_CHECKING:
    from afs.annotate.session import AnnotationSession


def annotation(visitor: Visitor) -> "AnnotationSession":
    """The visitor's annotation session."""
    project = visitor.swapped_project()
    from afs.ui.annotating import open_session

    with visitor.lock:
        project.annotation = project.annotation or open_session(project)
    return project.annotation


def export_labels(backend: Backend, visitor: Visitor) -> tuple[Path, ...]:
    """Archives of the visitor's labels. Earlier ones are deleted."""
    project = visitor.swapped_project()
    from afs.ui import annotating

    discard(*project.exports)
    with backend.checks:
        project.exports = annotating.export_labels(annotation(visitor), project.folder)
    return project.exports


def import_labels(backend: Backend, visitor: Visitor, uploads: Uploads) -> int:
    """Add uploaded LabelMe files to the visitor's labels, and return how many they were."""
    session = annotation(visitor)
    from afs.ui import annotating

    def check(image: Path) -> None:
        media = open_media(image, visitor.policy.media)
        if backend.content_filter:
            backend.content_filter.check(media)

    with backend.borrowed(visitor, uploads) as paths:
        return annotating.import_labels(session, paths, check)


def fine_tune(backend: Backend, visitor: Visitor) -> None:
    """Start fine-tuning AmazingSeg on the visitor's labels."""
    project = visitor.swapped_project()
    from afs.ui import annotating

    annotating.saved_labels(annotation(visitor))
    backend.start(
        visitor, "Fine-tuning", lambda job: annotating.fine_tune(job, project, backend.zero_gpu), project, urgent=False
    )
