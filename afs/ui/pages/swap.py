"""The Swap page."""

from functools import partial
from typing import Any

import gradio as gr
import pandas as pd

from afs.consent import STATEMENT
from afs.errors import AfsError
from afs.files import DATA
from afs.methods.registry import METHODS, learning_methods, own_methods
from afs.presets import DEFAULT_METHOD
from afs.ui import actions
from afs.ui.content_filter import UNAVAILABLE
from afs.ui.messages import for_visitor, in_words
from afs.ui.pages.footage import Person, Trim
from afs.ui.pages.page import Page, View, folding, heading, notice, shown
from afs.ui.pages.players import Players
from afs.ui.project import Project, Swap, Training
from afs.ui.site import PRIVATE, Site
from afs.ui.visitors import Visitor

BUDGETS = (30, 120, 300, 1200)  # seconds
MORE_SECONDS = 60
REPLACES = "A new swap replaces your result, its model and its labels."
MASK_KEY = "In the mask, blue is replaced. Orange covers the face, and is kept."
HOLDS_FACES = "The model holds pictures of both faces. Share it only as you would share them."
SAMPLE = (
    "The sample has no sound. Its new face is an invented person, averaged from the Face Research Lab London Set. "
    "Video by Wolfgang Langer, Pexels."
)

EXAMPLE = DATA / "portrait-smiling.jpg"


def build(site: Site) -> None:
    """Add the page to the Blocks being built."""
    backend = site.backend
    page = Page(site, "Swap")
    with gr.Row(elem_classes="centred"):
        heading(
            "Swap a face", "Hands and objects in front of the face stay in front. Every result is marked as a swap."
        )
        sample = gr.Button("Try the sample", scale=0, min_width=190)

    with gr.Accordion("New swap") as setup:
        with gr.Row():
            with gr.Column():
                gr.Markdown("### 1. The new face\nThe source: photos, or better, a clip of them talking.")
                source = Person("source", "Clips or photos")
                portrait = gr.Image(type="filepath", image_mode=None, visible=False)
                examples = gr.Examples([EXAMPLE], portrait, label="Or use an invented person")
            with gr.Column():
                gr.Markdown("### 2. The clip to put it in\nThe target: the clip or photo whose face is replaced.")
                target = Person("target", "A clip or a photo")
                trim = Trim()
        limits = gr.HTML()
        with gr.Row() as settings:
            about = METHODS[DEFAULT_METHOD].summary
            method = gr.Dropdown(own_methods(), value=DEFAULT_METHOD, label="Method", info=about, filterable=False)
            seconds = gr.Radio(_budgets(max(BUDGETS)), value=120, label="Train for", info="You can stop early.")
        consent = gr.Checkbox(label=STATEMENT)
        replaces = gr.HTML(visible=False)
        swap = gr.Button("Swap", variant="primary", elem_classes="needs-files")
    page.status()

    footage_notes = gr.HTML(visible=False)
    with gr.Column(visible=False) as result:
        players = Players(2, width=320)
        caption = gr.HTML()
        warnings = gr.HTML(visible=False)
        with gr.Row(elem_classes="centred"):
            download = gr.DownloadButton("Download the swap", variant="primary", size="md")
            again = gr.Button("Swap with the model as it is", size="md")
            train = gr.Button("Train more", size="md")
            archive = gr.DownloadButton("Download the model", size="md")
            mask = gr.Checkbox(label="Show the mask", container=False)
        archive_note = gr.HTML()
        with gr.Row(visible=False) as learning:
            with gr.Column(min_width=320):
                preview = gr.Image(show_label=False, buttons=[], interactive=False)
                step = gr.HTML()
            curves = gr.LinePlot(x="step", y="value", color="loss", label="Losses: lower is better", min_width=320)
    page.footer()

    def view(visitor: Visitor) -> View:
        project = visitor.project
        done = project.swap if project and (project.is_ready or visitor.busy) else None
        training = project.training if project else Training()
        has_model = "source" in visitor.footage and visitor.footage["source"].is_model
        is_idle = not visitor.busy
        is_closed = backend.content_filter and backend.content_filter.failed
        return {
            **source.view(visitor),
            **target.view(visitor),
            **trim.view(visitor),
            **players.view(_sides(project, done) if project and done else {}),
            sample: {"visible": is_idle and not (project and done and (project.is_sample or _is_worked_on(project)))},
            setup: folding(visitor, has_result=bool(done)),
            limits: notice(for_visitor(UNAVAILABLE)) if is_closed else notice(_limits(visitor), kind="quiet"),
            settings: {"visible": not has_model},
            seconds: {"choices": _budgets(visitor.policy.training_seconds)},
            replaces: notice(REPLACES if done else None, kind="quiet"),
            footage_notes: notice(*map(for_visitor, project.notes if project else ())),
            result: {"visible": bool(done)},
            caption: notice(*(_caption(project, done) if project and done else ()), kind="quiet"),
            warnings: notice(*(_warnings(project, done, is_idle) if project and done else ())),
            download: shown(done and done.after, label=_download_label(done)),
            again: {"visible": bool(is_idle and project and not project.is_swapped)},
            train: shown(is_idle and project and _train_label(visitor, project)),
            archive: shown(project and project.archive),
            archive_note: notice(HOLDS_FACES if project and project.archive else None, kind="quiet"),
            mask: _mask_box(project, done, is_idle) if project and done else {"visible": False, "value": False},
            learning: {"visible": bool(training.previews)},
            preview: shown(training.previews and training.previews[-1]),
            step: notice(f"The target above, and the network's swap below. Step {training.step}.", kind="quiet"),
            curves: {"value": _losses(training)},
        }

    def start_swap(visitor: Visitor, agreed: bool, name: str, budget: float, start: float, end: float) -> None:
        if actions.trim(backend, visitor, start, end) and visitor.footage["target"].faces[1:]:  # set by keyboard
            raise AfsError("The trim has changed. Check which person is picked, and press Swap again")
        actions.swap(backend, visitor, agreed, name, budget)

    def show_mask(visitor: Visitor, wanted: bool) -> None:
        project = visitor.swapped_project()
        if wanted and project.swap and not project.swap.mask:
            actions.draw_mask(backend, visitor)
        project.shows_mask = wanted

    def describe(name: str) -> tuple[gr.Dropdown, gr.Radio]:
        return gr.Dropdown(info=METHODS[name].summary), gr.Radio(interactive=name in learning_methods())

    page.start(view, on_load=lambda visitor: {setup: {"open": not (visitor.project and visitor.project.swap)}})
    source.connect(page)
    target.connect(page)
    page.on(examples.dataset.click, lambda visitor: actions.receive(backend, visitor, "source", [EXAMPLE]))
    trim.connect(page)
    page.run(mask.input, show_mask, [mask])
    page.run(swap.click, start_swap, [consent, method, seconds, trim.start, trim.end])
    page.run(sample.click, partial(actions.sample, backend))
    page.run(train.click, lambda visitor: actions.train(backend, visitor, _more_seconds(visitor)))
    page.run(again.click, partial(actions.swap_again, backend))
    method.input(describe, method, [method, seconds], **PRIVATE)
    # The statement is about these files, so new ones need it again. A trip to the server could undo a later tick.
    gr.on([source.names.change, target.names.change], None, None, consent, js="() => false")


def _budgets(limit: float) -> list[tuple[str, int]]:
    return [(in_words(seconds), seconds) for seconds in BUDGETS if seconds <= limit]


def _limits(visitor: Visitor) -> str:
    media = visitor.policy.media
    if visitor.policy.is_public:
        return f"Clips can be up to {in_words(media.seconds)} long, and {media.file_bytes / 1e6:g} MB."
    return "A model that you downloaded earlier can stand in for the new face."


def _is_worked_on(project: Project) -> bool:
    return bool(project.version or project.compared or project.annotation)


def _sides(project: Project, done: Swap) -> dict[str, Any]:
    left = {"Mask": done.mask} if project.shows_mask and done.mask else {"Original": done.before}
    return left | {"First look" if done.is_first_look else f"Swap by {done.method}": done.after}


def _mask_box(project: Project, done: Swap, is_idle: bool) -> dict[str, bool]:
    return {
        "visible": not done.is_first_look,
        "interactive": bool(done.mask) or (is_idle and project.is_swapped),
        "value": project.shows_mask and bool(done.mask or not is_idle),
    }


def _caption(project: Project, done: Swap) -> list[str | None]:
    part = f", from {done.excerpt[0]:.1f} to {done.excerpt[1]:.1f} s" if done.excerpt else ""
    return [
        f"A first look{part}: the plain warp, with no network." if done.is_first_look else METHODS[done.method].summary,
        MASK_KEY if project.shows_mask and done.mask else None,
        SAMPLE if project.is_sample else None,
    ]


def _warnings(project: Project, done: Swap, is_idle: bool) -> list[str]:
    lines = [for_visitor(note) for note in done.notes]
    if is_idle and not project.is_swapped:
        lines.append("The last swap did not finish, so this result is an earlier one. Your model is kept.")
    return lines


def _download_label(done: Swap | None) -> str:
    return "Download the first look" if done and done.is_first_look else "Download the swap"


def _more_seconds(visitor: Visitor) -> float:
    return min(MORE_SECONDS, visitor.policy.training_seconds - (visitor.project.budget if visitor.project else 0))


def _train_label(visitor: Visitor, project: Project) -> str | None:
    if project.training.left:
        return "Continue training"
    if project.method in learning_methods() and _more_seconds(visitor) >= 1:
        return f"Train {in_words(_more_seconds(visitor))} more"
    return None


def _losses(training: Training) -> pd.DataFrame:
    return pd.DataFrame(list(training.history) or {"step": []}).melt("step", var_name="loss")
