"""The Results page: make a study, choose one, read its results, and close or delete it.

The app's owner sees every study. Anyone else sees only the one whose key they give.
Downloads travel in the reply itself, so no answers are left in Gradio's cache.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from afs.consent import STATEMENT
from afs.errors import AfsError
from afs.media.inline import data_url
from afs.study.create import TEXT_LENGTH, TITLE, Material, study_of
from afs.study.sitting import attendance, sittings
from afs.study.studies import Study, all_studies, find_study, owned_study
from afs.ui.projector import link_for_raters

Updates = dict[Any, Any]  # the new value of each component that changes
NOT_ALLOWED = "Sign in as the app's owner, or give the study's key"
DOWNLOADS = {"ratings.csv": "text/csv", "report.html": "text/html", "report.json": "application/json"}
_SAVE = "(file) => { if (file) Object.assign(document.createElement('a'), JSON.parse(file)).click() }"
# Puts the study into the URL, so that a reload shows it again.
_REMEMBER = "(id) => { if (id) history.replaceState(null, '', `${location.pathname}?study=${id}`) }"


def made_message(study: Study, is_new: bool) -> str:
    """Markdown that says what `study_of` did, with links to the study's pages."""
    said = "is ready" if is_new else "was made earlier from these clips. For a second one, change the title"
    links = f"[Project its QR code](project?study={study.id}), or [see its results](results?study={study.id})."
    return f"The study {_quoted(study)} {said}. {links}"


def details(study: Study) -> tuple[str, list[list[str]], list[list[str]]]:
    """A study's report as HTML, and its comments and its completion codes as rows of text."""
    # SciPy and Matplotlib are loaded now, not while the app starts.
    from afs.study.analysis import analyse, scored
    from afs.study.ratings import study_ratings
    from afs.study.report import as_html

    ratings = study_ratings(study)
    report = "" if scored(ratings).empty else as_html(analyse(ratings, study.design.measures()))
    comments = ratings[ratings.comment != ""].drop_duplicates(["rater", "position"])[["stimulus", "comment"]]
    codes = [[each.code, "finished" if each.finished else "ran out of time"] for each in sittings(study) if each.over]
    return report, comments.to_numpy().tolist(), codes


def _file(study: Study, name: str) -> bytes:
    """The contents of one of the `DOWNLOADS`."""
    from afs.study.analysis import analyse
    from afs.study.ratings import study_ratings, to_csv
    from afs.study.report import as_html, as_page

    ratings = study_ratings(study)
    if name == "ratings.csv":
        return to_csv(ratings)
    report = analyse(ratings, study.design.measures())
    text = as_page(study.design.title, as_html(report)) if name == "report.html" else report.model_dump_json(indent=1)
    return text.encode()


def _literal(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"&#{ord(mark[0])};", text)


def _quoted(study: Study) -> str:
    return f"“{_literal(study.design.title)}”"


def _notice() -> gr.Markdown:
    """A line for the answer to a click, beside its button."""
    return gr.Markdown(latex_delimiters=[])


class _Page:
    """The page's components, and a method for each thing that can be done on it."""

    def __init__(self, app: gr.Blocks, is_owner: Callable[[gr.Request], bool]) -> None:
        self.app = app
        self.is_owner = is_owner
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

    def listen(
        self,
        triggers: Sequence[Callable[..., Any]],
        action: Callable[[dict, gr.Request], Updates],
        notice: gr.Markdown,
        *inputs: gr.components.Component,
        is_slow: bool = False,
    ) -> Any:
        """Run `action` on the values of `inputs`. A refusal is written in `notice`, and leaves the page as it is."""
        notices = [self.not_made, self.notice, self.answer, self.new_key, self.refusal]

        def listener(values: dict, request: gr.Request) -> Updates:
            try:
                updates = action(values, request)
            except AfsError as error:
                updates = {notice: f"**{_literal(str(error))}**"}
            return dict.fromkeys(notices, "") | {self.file: ""} | updates

        outputs = [self.shown, self.shown_key, self.file, self.for_guest, self.key, self.maker, self.upload]
        outputs += [self.choice, self.panel, self.about, self.project, self.close, self.reopen, self.results]
        outputs += [self.report, self.downloads, self.with_comments, self.comments, self.with_codes, self.codes]
        return gr.on(
            list(triggers),
            listener,
            {self.shown, self.shown_key, *inputs},
            [*outputs, self.typed, *notices],
            api_visibility="private",
            concurrency_id="make-study" if is_slow else "results",
            show_progress_on=self.upload if is_slow else self.about,
            trigger_mode="always_last" if action in (self.load, self.choose) else "once",
        )

    def study(self, values: dict, request: gr.Request) -> Study:
        """The study on the page, if `request` may act on it."""
        if self.is_owner(request):
            return find_study(values[self.shown] or "none")
        with suppress(AfsError):
            if (study := owned_study(values[self.shown_key] or "")).id == values[self.shown]:
                return study
        raise AfsError(NOT_ALLOWED)

    def listing(self, wanted: str | None, request: gr.Request) -> Updates:
        """The owner's studies, newest first, with the one whose id is `wanted` shown, or else the newest."""
        if not self.is_owner(request):
            return {self.for_guest: gr.Column(visible=True), self.panel: gr.Column(visible=False)}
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
        raters = attendance(study)
        report, comments, codes = details(study)
        try:
            link = f"Link for raters: <{link_for_raters(study, self.app, request)}>"
        except AfsError as error:
            link = f"**No link for raters yet.** {error}. You can [rate on this computer](rate?study={study.id})."
        about = [
            f"## {_literal(study.design.title)}",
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

    def load(self, _: dict, request: gr.Request) -> Updates:
        return self.listing(request.query_params.get("study"), request)

    def choose(self, values: dict, request: gr.Request) -> Updates:
        return self.listing(values[self.choice], request)

    def open_by_key(self, values: dict, request: gr.Request) -> Updates:
        key = values[self.key] or ""
        return self.view(owned_study(key), request) | {self.shown_key: key, self.key: ""}

    def show_again(self, values: dict, request: gr.Request) -> Updates:
        study = self.study(values, request)
        return self.listing(study.id, request) if self.is_owner(request) else self.view(study, request)

    def create(self, values: dict, request: gr.Request) -> Updates:
        """Make a study from the upload, or from the sample if the upload is not among `values`."""
        if not self.is_owner(request):
            raise AfsError(NOT_ALLOWED)
        files = [Path(name) for name in values.get(self.upload) or []]
        try:
            study, is_new = study_of(
                [Material.of_upload(files)] if self.upload in values else None,
                consent=values.get(self.consent, True),  # the sample shows an invented person on licensed footage
                title=values[self.title] or "",
                contact=values[self.contact] or "",
            )
        except AfsError as error:  # without the cache's folders, and the command line's options
            text = re.sub(r" \(on the command line.*\)", "", str(error))
            for file in files:
                text = text.replace(str(file), file.name).replace(str(file.parent), "This folder")
            raise AfsError(text) from error
        for file in files:  # the study has its own copies
            file.unlink(missing_ok=True)
        emptied = {self.upload: None} if files else {}
        return self.listing(study.id, request) | emptied | {self.notice: made_message(study, is_new)}

    def set_open(self, is_open: bool, values: dict, request: gr.Request) -> Updates:
        (study := self.study(values, request)).set_open(is_open)
        said = "takes new raters again" if is_open else "is closed. Those who have begun may finish"
        return self.show_again(values, request) | {self.answer: f"**The study {_quoted(study)} {said}.**"}

    def download(self, name: str, values: dict, request: gr.Request) -> Updates:
        url = data_url(_file(self.study(values, request), name), DOWNLOADS[name])
        return {self.file: f'{{"download": "{name}", "href": "{url}"}}'}

    def replace_key(self, values: dict, request: gr.Request) -> Updates:
        key = self.study(values, request).replace_key()
        text = "Whoever has it can read, close and delete this study. Its earlier key no longer works."
        return {self.shown_key: key, self.new_key: f"The key is `{key}`. {text}"}

    def erase(self, values: dict, request: gr.Request) -> Updates:
        study = self.study(values, request)
        if (values[self.typed] or "").strip().lower() != study.id:
            raise AfsError(f"To delete the study, type its id: {study.id}")
        study.delete()
        return self.listing(None, request) | {self.notice: f"**The study {_quoted(study)} has been deleted.**"}


def build(app: gr.Blocks, is_owner: Callable[[gr.Request], bool], refresh: Sequence[Callable[..., Any]] = ()) -> None:
    """Add the page to `app`, which is being built.

    Args:
        app: The app.
        is_owner: Says whether a request comes from the app's owner.
        refresh: Events after which the page loads again, such as a sign-in.
    """
    page = _Page(app, is_owner)
    texts = (page.title, page.contact)
    page.listen([app.load, *refresh], page.load, page.notice)
    page.listen([page.choice.input], page.choose, page.notice, page.choice)
    page.listen([page.open.click, page.key.submit], page.open_by_key, page.notice, page.key)
    page.listen([page.make.click], page.create, page.not_made, page.upload, page.consent, *texts, is_slow=True)
    page.listen([page.make_sample.click], page.create, page.not_made, *texts, is_slow=True)
    page.listen([page.refresh.click], page.show_again, page.answer)
    page.listen([page.close.click], partial(page.set_open, False), page.answer)
    page.listen([page.reopen.click], partial(page.set_open, True), page.answer)
    page.listen([page.share.click], page.replace_key, page.new_key)
    page.listen([page.delete.click], page.erase, page.refusal, page.typed)
    for name, button in page.savers.items():
        page.listen([button.click], partial(page.download, name), page.answer).then(None, page.file, js=_SAVE)
    page.shown.change(None, page.shown, js=_REMEMBER)
