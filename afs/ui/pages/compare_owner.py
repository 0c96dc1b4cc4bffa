"""The parts of the Compare page that only the app's owner can use: published methods' weights, and making a study."""

import gradio as gr

from afs.consent import licensed
from afs.errors import AfsError
from afs.methods import weights
from afs.methods.registry import published_methods
from afs.study.create import TITLE, study_of
from afs.ui.messages import for_visitor
from afs.ui.pages.page import Page, notice, warn
from afs.ui.results.contents import made_message
from afs.ui.site import PRIVATE


class Downloads:
    def __init__(self) -> None:
        with gr.Accordion("Download a published method", open=False, visible=False) as self.box:
            self.method = gr.Radio(published_methods(), label="Method")
            self.terms = gr.HTML(visible=False)
            self.agreed = gr.Checkbox(label=weights.AGREEMENT, visible=False)
            self.button = gr.Button("Download the weights", size="md", visible=False)
            self.outcome = gr.HTML(min_height=60)

    def connect(self, page: Page) -> None:
        access = page.site.access

        def offer(request: gr.Request) -> gr.Accordion:
            return gr.Accordion(visible=access.is_owner(request))

        def show_terms(name: str) -> tuple[object, ...]:
            page.site.backend.load()
            terms = notice(*weights.terms(name).splitlines(), kind="terms")
            return gr.update(**terms), gr.Checkbox(False, visible=True), gr.Button(visible=True), ""

        def download(request: gr.Request, name: str, agreed: bool, progress: gr.Progress = gr.Progress()) -> str:  # noqa: B008
            try:
                access.require_owner(request)
                weights.download(name, agreed=agreed, progress=progress)
            except AfsError as error:
                return notice(for_visitor(error))["value"]
            return notice(f"{name} is ready. Tick it above.", kind="quiet")["value"]

        page.site.app.load(offer, None, self.box, **PRIVATE)
        self.method.input(show_terms, self.method, [self.terms, self.agreed, self.button, self.outcome], **PRIVATE)
        inputs = [self.method, self.agreed]
        page.redraw_after(self.button.click(download, inputs, self.outcome, api_visibility="private"))


class Study:
    def __init__(self) -> None:
        with gr.Accordion("Have volunteers rate these clips", open=False):
            gr.Markdown(
                "A study keeps its own copy of the clips, until the app's owner deletes it on the Results page."
            )
            with gr.Row():
                self.title = gr.Textbox(
                    label="Title, shown to raters", placeholder=TITLE, max_length=200, min_width=260
                )
                self.contact = gr.Textbox(label="Whom raters can ask", max_length=200, min_width=260)
            self.button = gr.Button("Make a rating study", variant="primary")
            self.outcome = gr.Markdown(min_height=40)

    def connect(self, page: Page) -> None:
        def make(request: gr.Request, token: str, title: str, contact: str) -> str:
            try:
                page.site.access.require_owner(request)
                project = page.site.find(request, token).swapped_project()
                if not (compared := project.compared) or compared.version != project.version:
                    raise AfsError("Compare the methods with the model as it is now, and then make the study")
                if not (contact or "").strip():
                    raise AfsError("Say whom raters can ask, such as your name and e-mail address")
                with licensed(compared.statement):
                    made = study_of([compared.results], consent=project.consent, title=title or "", contact=contact)
            except AfsError as error:
                warn(error)
                return ""
            return made_message(*made)

        self.button.click(make, [page.token, self.title, self.contact], self.outcome, api_visibility="private")
