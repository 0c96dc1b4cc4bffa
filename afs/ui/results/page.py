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

from afs.errors import AfsError
from afs.media.inline import data_url
from afs.study.create import Material, study_of
from afs.study.studies import Study, find_study, owned_study
from afs.ui.results.contents import DOWNLOADS, file_content, literal, made_message, quoted
from afs.ui.results.layout import Layout, Updates

NOT_ALLOWED = "Sign in as the app's owner, or give the study's key"
_SAVE = "(file) => { if (file) Object.assign(document.createElement('a'), JSON.parse(file)).click() }"
# Puts the study into the URL, so that a reload shows it again.
_REMEMBER = "(id) => { if (id) history.replaceState(null, '', `${location.pathname}?study=${id}`) }"


class _Page(Layout):
    """A method for each thing that can be done on the page."""

    def __init__(self, app: gr.Blocks, is_owner: Callable[[gr.Request], bool]) -> None:
        super().__init__(app)
        self.is_owner = is_owner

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
                updates = {notice: f"**{literal(str(error))}**"}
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
        """The owner's studies, or for anyone else the field for a key."""
        if self.is_owner(request):
            return self.owners_listing(wanted, request)
        return {self.for_guest: gr.Column(visible=True), self.panel: gr.Column(visible=False)}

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
        return self.show_again(values, request) | {self.answer: f"**The study {quoted(study)} {said}.**"}

    def download(self, name: str, values: dict, request: gr.Request) -> Updates:
        url = data_url(file_content(self.study(values, request), name), DOWNLOADS[name])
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
        return self.listing(None, request) | {self.notice: f"**The study {quoted(study)} has been deleted.**"}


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
