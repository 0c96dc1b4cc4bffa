"""The Annotate page."""

from functools import partial

import gradio as gr

from afs.annotate.session import AnnotationSession
from afs.ui import actions
from afs.ui.editor import annotation_editor, reopen
from afs.ui.pages.needs_swap import NeedsSwap
from afs.ui.pages.page import Page, View, heading, notice, shown
from afs.ui.project import Project
from afs.ui.site import Site
from afs.ui.visitors import Visitor


def build(site: Site) -> None:
    """Add the page to the Blocks being built."""
    backend = site.backend
    page = Page(site, "Annotate")

    def session_for(request: gr.Request, token: str) -> AnnotationSession:
        return actions.annotation(site.find(request, token))

    with gr.Row(elem_classes="centred"):
        heading(
            "Teach it what covers the face",
            "Outline any hand or object that the mask misses, or accept the outline. Then fine-tune.",
        )
        tune = gr.Button(
            "Fine-tune", variant="primary", visible=False, scale=0, min_width=190, elem_classes="needs-files"
        )
    needs_swap = NeedsSwap("annotate")
    page.status()
    with gr.Column(visible=False) as tuned:
        before = gr.Image(label="Before", buttons=[], interactive=False, elem_classes="strip")
        after = gr.Image(label="After", buttons=[], interactive=False, elem_classes="strip")
        outcome = gr.HTML()
    with gr.Column(visible=False) as frames:
        editor = annotation_editor(session_for, [page.token])
        with gr.Accordion("Export or import labels", open=False), gr.Row():
            with gr.Column():
                gr.Markdown("Labels are deleted with your other files. Export them to keep them.")
                export = gr.Button("Export as LabelMe, COCO and masks", size="md")
                exported = gr.File(label="Each holds the images too", file_count="multiple", interactive=False)
            imported = gr.File(
                label="Import LabelMe files with their images, loose or in a ZIP",
                file_count="multiple",
                height=170,
                elem_id="labels-files",
                elem_classes="receives",
            )
    page.footer()

    def view(visitor: Visitor) -> View:
        project = visitor.project if visitor.project and visitor.project.is_ready else None
        strips = project.tuning if project else ()
        return {
            **needs_swap.view(visitor),
            tune: {"visible": bool(project) and not visitor.busy},
            tuned: {"visible": bool(strips)},
            before: {"value": strips[0] if strips else None},
            after: {"value": strips[1] if strips else None},
            outcome: _outcome(project, visitor.busy) if project else notice(),
            frames: {"visible": bool(project)},
            editor: {"opened": project.folder.name[:8] if project else ""},  # a change makes it list the images again
            exported: shown(None),
        }

    def export_labels(visitor: Visitor) -> View:
        return {exported: shown([str(path) for path in actions.export_labels(backend, visitor)])}

    def import_labels(visitor: Visitor, files: list[str] | None) -> View:
        gr.Info(f"Labels imported: {actions.import_labels(backend, visitor, files or [])}.")
        return {editor: {"opened": reopen()["opened"]}}

    page.start(view)
    needs_swap.connect(page)
    page.run(tune.click, partial(actions.fine_tune, backend))
    page.on(export.click, export_labels)
    page.on(imported.upload, import_labels, [imported], always={imported: {"value": None}})


def _outcome(project: Project, is_busy: bool) -> dict[str, object]:
    key = "Blue is replaced, and orange is kept. Your frames come first."
    if project.is_swapped:
        return notice(f"{key} The result on the Swap page now has the new masks.", kind="quiet")
    if is_busy:
        return notice(key, kind="quiet")
    return notice(key, "The swap did not finish, so the result still has the old masks. Swap again on the Swap page.")
