"""The owner's page: make a study, share it, and read its results with the key.

Downloads are written into the page itself, so no answers are left in Gradio's cache.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from importlib.resources import files
from pathlib import Path

import gradio as gr
import jinja2
import segno
from gradio.context import Context

from afs.consent import STATEMENT, require_consent
from afs.errors import AfsError
from afs.media.inline import data_url
from afs.study.address import phone_address, rating_link
from afs.study.create import TITLE, create_demo_study, create_study, gather_upload
from afs.study.sitting import sittings
from afs.study.studies import Study, owned_study


def overview(study: Study, app: gr.Blocks, request: gr.Request) -> str:
    """The study's link, QR code, results and downloads as HTML. For its owner only."""
    # SciPy and Matplotlib are loaded now, not while the app starts.
    from afs.study.analysis import analyse, scored
    from afs.study.ratings import study_ratings, to_csv
    from afs.study.report import as_html, as_page

    shown: dict[str, object] = {"study": study, "sittings": sittings(study)}
    try:
        known = app.share_url or request.headers.get("origin")
        link = rating_link(phone_address(app.server_name or "localhost", app.server_port, known), study.id)
        shown |= {"link": link, "qr": segno.make_qr(link).png_data_uri(scale=12)}
    except AfsError as error:
        shown["advice"] = str(error)
    if not scored(ratings := study_ratings(study)).empty:
        report = analyse(ratings, study.design.measures())
        shown["report"] = body = as_html(report)
        shown["comments"] = list(ratings[ratings.comment != ""].drop_duplicates(["rater", "position"]).itertuples())
        shown["downloads"] = {
            "ratings.csv": data_url(to_csv(ratings), "text/csv"),
            "report.html": data_url(as_page(study.design.title, body).encode(), "text/html"),
            "report.json": data_url(report.model_dump_json(indent=1).encode(), "application/json"),
        }
    return jinja2.Template((files("afs.ui") / "results.html").read_text("utf-8"), autoescape=True).render(shown)


@contextmanager
def _errors_as_toasts() -> Iterator[None]:
    try:
        yield
    except AfsError as error:
        raise gr.Error(escape(str(error)), print_exception=False) from error


def build() -> None:
    """Add the page to the Blocks being built."""
    app = Context.root_block
    assert app is not None, "build() must be called inside gr.Blocks"

    gr.Markdown("# Rating studies")
    with gr.Accordion("Make a study") as maker:
        folder = gr.File(label="A folder written by afs compare", file_count="directory", height=140)
        with gr.Row():
            title = gr.Textbox(label="Title, shown to raters", placeholder=TITLE, max_length=200)
            contact = gr.Textbox(label="Whom raters can ask", max_length=200)
        consent = gr.Checkbox(label=STATEMENT)
        with gr.Row():
            make = gr.Button("Make the study", variant="primary")
            demo = gr.Button("Make one from the sample")
    notice = gr.Markdown()
    with gr.Row(equal_height=True):
        key = gr.Textbox(label="Owner's key", type="password", scale=4)
        look = gr.Button("Show results", variant="primary")
    view = gr.HTML(elem_id="afs-results")
    with gr.Accordion("Close or delete", open=False):
        toggle = gr.Button("Close to new raters, or reopen")
        confirmation = gr.Textbox(label="To erase the study with all its votes, type its id")
        delete = gr.Button("Delete the study", variant="stop")

    def created(study: Study, secret: str, request: gr.Request) -> tuple[object, ...]:
        # The key is set apart from the QR code, and folded, because this page gets projected.
        text = (
            "<details><summary><strong>Keep your owner's key.</strong> It opens the results, and is not shown again. "
            f"Click to see it.</summary><code>{secret}</code></details>"
        )
        return gr.Accordion(open=False), text, secret, overview(study, app, request)

    def from_folder(uploads: list[str] | None, name: str, whom: str, agreed: bool, request: gr.Request) -> tuple:
        with _errors_as_toasts(), tempfile.TemporaryDirectory() as scratch:
            require_consent(agreed)
            gathered = gather_upload([Path(upload) for upload in uploads or []], Path(scratch))
            return created(*create_study([gathered], consent=agreed, title=name or "", contact=whom or ""), request)

    def from_sample(name: str, whom: str, request: gr.Request) -> tuple:
        with _errors_as_toasts():
            return created(*create_demo_study(name or "", whom or ""), request)

    def show(secret: str, request: gr.Request) -> str:
        with _errors_as_toasts():
            return overview(owned_study(secret or ""), app, request)

    def open_or_close(secret: str, request: gr.Request) -> str:
        with _errors_as_toasts():
            study = owned_study(secret or "")
            study.set_open(not study.is_open)
        return show(secret, request)

    def erase(secret: str, typed: str) -> tuple[str, str, str, str]:
        with _errors_as_toasts():
            study = owned_study(secret or "")
            if (typed or "").strip().lower() != study.id:
                raise AfsError(f"To delete the study, type its id: {study.id}")
            study.delete()
        return "The study has been deleted.", "", "", ""

    for triggers, action, inputs, outputs, group in (
        ([make.click], from_folder, [folder, title, contact, consent], [maker, notice, key, view], "make-study"),
        ([demo.click], from_sample, [title, contact], [maker, notice, key, view], "make-study"),
        ([look.click, key.submit], show, [key], [view], "results"),
        ([toggle.click], open_or_close, [key], [view], "results"),
        ([delete.click], erase, [key, confirmation], [notice, key, view, confirmation], "results"),
    ):
        gr.on(triggers, action, inputs, outputs, api_visibility="private", concurrency_id=group)
