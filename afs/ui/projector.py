"""The view to project in class: a study's link, its QR code and the count of raters. It names no method."""

import gradio as gr
import jinja2
import segno

from afs.errors import AfsError
from afs.study.address import phone_address, rating_link
from afs.study.sitting import attendance
from afs.study.studies import Study, find_study

REFRESH_SECONDS = 3
_INVITATION = jinja2.Template(
    """<div style="text-align: center; overflow-wrap: anywhere">
    <h1 style="font-size: clamp(1.4rem, 5vmin, 3rem)">{{ title }}</h1>
    {% if link %}
    <img alt="QR code of the link for raters" src="{{ qr }}"
      style="width: min(100%, 50vh); margin: 1vh auto; image-rendering: pixelated">
    <p style="font-size: clamp(1rem, 4vmin, 2.4rem)">{{ link }}</p>
    {% else %}<p style="font-size: 1.2rem">{{ problem }}.</p>{% endif %}
    </div>""",
    autoescape=True,
)


def link_for_raters(study: Study, app: gr.Blocks, request: gr.Request) -> str:
    """The URL at which phones reach the study. Raises an `AfsError` with advice if there is none."""
    known = app.share_url or request.headers.get("origin")
    return rating_link(phone_address(app.server_name or "localhost", app.server_port, known), study.id)


def build(app: gr.Blocks) -> None:
    """Add the page to `app`, which is being built. Like a rater, it needs only the study's id, in its URL."""
    invitation = gr.HTML(elem_id="afs-project")
    count = gr.HTML(elem_id="afs-count")

    def show(request: gr.Request) -> tuple[str, str]:
        try:
            study = find_study(request.query_params.get("study") or "none")
        except AfsError:
            return _INVITATION.render(title="No study", problem="Open this view from the Results page"), ""
        raters = attendance(study)
        line = f"Raters so far:&nbsp;{raters.begun}. Finished:&nbsp;{raters.finished}."
        line = f'<p style="text-align: center; font-weight: 600; font-size: clamp(1.2rem, 5vmin, 3rem)">{line}</p>'
        try:
            if not study.is_open:
                raise AfsError("This study is closed")
            link = link_for_raters(study, app, request)
        except AfsError as error:
            return _INVITATION.render(title=study.design.title, problem=error), line
        qr = segno.make_qr(link).png_data_uri(scale=12)
        return _INVITATION.render(title=study.design.title, link=link, qr=qr), line

    triggers = [app.load, gr.Timer(REFRESH_SECONDS).tick]
    gr.on(triggers, show, None, [invitation, count], queue=False, show_progress="hidden", api_visibility="private")
