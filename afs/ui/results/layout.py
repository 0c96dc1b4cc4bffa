"""The Results page's components, and their values for a study."""

from typing import Any

import gradio as gr

from afs.consent import STATEMENT
from afs.errors import AfsError
from afs.study.create import TEXT_LENGTH, TITLE
from afs.study.sitting import attendance
from afs.study.studies import Study, all_studies
from afs.ui.projector import link_for_raters
from afs.ui.results.contents import DOWNLOADS, details, literal

Updates = dict[Any, Any]  # the new value of each component that changes


def _notice() -> gr.Markdown:
    """A line for the answer to a click, beside its button."""
    return gr.Markdown(latex_delimiters=[])


class Layout:
    """Adds the components to `app`, which is being built."""

    def __init__(self, app: gr.Blocks) -> None:
        self.app = app
        self.shown = gr.Textbox(visible="hidden", elem_id="afs-shown")  # the id of the study that the buttons act on
        self.shown_key = gr.Textbox(visible="hidden")  # the key that opened it, if any
        self.file = gr.Textbox(visible="hidden")  # a download on its way to the browser

        gr.Markdown("# Rating studies")
        with gr.Column(visible=False) as self.for_guest:
            self.key = gr.Textbox(
                label="A study's key", info="It opens that study without signing in.", type="password"
            )
            self.open = gr.Button("Open the study")
        with gr.Accordion("Make a study", visible=False) as self.maker:
            self.upload = gr.File(label="A comparison's folder", file_count="directory", height=140)
            with gr.Row():
                self.title = gr.Textbox(label="Title, shown to raters", placeholder=TITLE, max_length=TEXT_LENGTH)
                self.contact = gr.Textbox(label="Whom raters can ask", max_length=TEXT_LENGTH)
            self.consent = gr.Checkbox(label=STATEMENT)
            self.not_made = _notice()
            with gr.Row():
                self.make = gr.Button("Make the study", variant="primary")
                self.make_sample = gr.Button("Make one from the sample")
        self.notice = _notice()
        self.choice = gr.Radio(label="Your studies", visible=False, elem_id="afs-studies")

        with gr.Column(visible=False, elem_id="afs-results") as self.panel:
            self.about = gr.Markdown(latex_delimiters=[])
            with gr.Row():
                self.project = gr.Button("Project the QR code", variant="primary", link="project", link_target="_blank")
                self.refresh = gr.Button("Refresh")
                self.close = gr.Button("Close to new raters")
                self.reopen = gr.Button("Reopen", visible=False)
            self.answer = _notice()
            with gr.Accordion("Results", visible=False) as self.results:
                self.report = gr.HTML()
            with gr.Row(visible=False) as self.downloads:
                self.savers = {name: gr.Button(f"Download {name}", size="md") for name in DOWNLOADS}
            with gr.Accordion("Comments", open=False, visible=False) as self.with_comments:
                self.comments = gr.Dataframe(
                    headers=["Stimulus", "Comment"],
                    column_widths=["35%", "65%"],
                    wrap=True,
                    interactive=False,
                    buttons=[],
                )
            with gr.Accordion("Completion codes", open=False, visible=False) as self.with_codes:
                gr.Markdown("No table or download links a code to its answers.")
                self.codes = gr.Dataframe(headers=["Code", "Sitting"], interactive=False)
            with gr.Accordion("Share or delete", open=False):
                self.share = gr.Button("Make a key that opens this study alone")
                self.new_key = _notice()
                self.typed = gr.Textbox(label="To erase the study with its clips and votes, type its id")
                self.delete = gr.Button("Delete the study", variant="stop")
                self.refusal = _notice()

    def owners_listing(self, wanted: str | None, request: gr.Request) -> Updates:
        """The owner's studies, newest first, with the one whose id is `wanted` shown, or else the newest."""
        studies = {study.id: study for study in reversed(all_studies())}
        study = studies.get(wanted or "") or next(iter(studies.values()), None)
        choices = [
            (
                f"{each.design.title} · {each.design.consent.date} · {'open' if each.is_open else 'closed'} · {name}",
                name,
            )
            for name, each in studies.items()
        ]
        return {
            self.for_guest: gr.Column(visible=False),
            self.maker: gr.Accordion(visible=True, open=not studies),
            self.choice: gr.Radio(choices=choices, value=study.id if study else None, visible=bool(studies)),
        } | (self.view(study, request) if study else {self.panel: gr.Column(visible=False)})

    def view(self, study: Study, request: gr.Request) -> Updates:
        """The panel of one study."""
        raters = attendance(study)
        report, comments, codes = details(study)
        try:
            link = f"Link for raters: <{link_for_raters(study, self.app, request)}>"
        except AfsError as error:
            link = f"**No link for raters yet.** {error}. You can [rate on this computer](rate?study={study.id})."
        about = [
            f"## {literal(study.design.title)}",
            f"Study `{study.id}` is **{'open' if study.is_open else 'closed'}**. Scenes: {len(study.design.scenes)}. "
            f"Raters so far: {raters.begun}. Finished: {raters.finished}.",
            link if study.is_open else "",
            "" if report else "There are no votes yet, warm-ups aside.",
        ]
        label = f"Results so far (folded, as they could sway the {raters.active} still rating)"
        return {
            self.shown: study.id,
            self.panel: gr.Column(visible=True),
            self.about: "\n\n".join(about),
            self.project: gr.Button(link=f"project?study={study.id}"),
            self.close: gr.Button(visible=study.is_open),
            self.reopen: gr.Button(visible=not study.is_open),
            self.results: gr.Accordion(
                label if raters.active else "Results", open=not raters.active, visible=bool(report)
            ),
            self.report: report,
            self.downloads: gr.Row(visible=bool(report)),
            self.with_comments: gr.Accordion(f"Comments ({len(comments)})", visible=bool(comments)),
            self.comments: comments,
            self.with_codes: gr.Accordion(visible=bool(codes)),
            self.codes: codes,
            self.typed: "",
        }
