"""The inputs for one role's footage: files, the webcam, a gallery to pick the person, and the trim."""

from typing import Any

import gradio as gr

from afs.ui import actions
from afs.ui.pages.page import Page, View, notice, shown
from afs.ui.visitors import Visitor

CAMERA = gr.WebcamOptions(mirror=False)  # Gradio mirrors a clip by encoding it again with the ffmpeg program


class Files:
    """An upload box that hands each file to the backend, and lists those that passed its checks.

    While it holds a file, `events.js` disables the page's buttons of the class "needs-files".
    """

    def __init__(self, role: str, label: str) -> None:
        self.role = role
        self.add_inputs(label)
        with gr.Row(visible=False, elem_classes="centred") as self.listing:
            self.names = gr.HTML(scale=4)
            self.remove = gr.Button("Remove", size="sm", min_width=80, scale=0)

    def add_inputs(self, label: str) -> None:
        self.upload = gr.File(
            label=label,
            file_count="single" if self.role == "target" else "multiple",
            height=170,
            elem_id=f"{self.role}-files",
            elem_classes="receives",
        )

    def view(self, visitor: Visitor) -> View:
        footage = visitor.footage.get(self.role)
        names = [file.name for file in footage.files] if footage else []
        return {self.listing: {"visible": bool(footage)}, self.names: notice(", ".join(names), kind="quiet")}

    def connect(self, page: Page) -> None:
        self.receive(page, self.upload.upload, self.upload)
        page.on(self.remove.click, lambda visitor: visitor.set_footage(self.role, None))

    def receive(self, page: Page, trigger: Any, component: Any) -> None:
        """On `trigger`, take the files of `component`, and empty it."""

        def take(visitor: Visitor, value: str | list[str] | None) -> None:
            actions.receive(page.site.backend, visitor, self.role, [value] if isinstance(value, str) else value or [])

        options = {"show_progress": "full", "show_progress_on": component}
        page.on(trigger, take, [component], always={component: {"value": None}}, **options)


class Person(Files):
    """The same with the webcam, and a gallery of the faces that were found."""

    def __init__(self, role: str, label: str) -> None:
        super().__init__(role, label)
        self.faces = gr.Gallery(
            label="Faces found",
            columns=4,
            fit_columns=False,
            height="auto",
            allow_preview=False,
            buttons=[],
            visible=False,
            interactive=False,
            elem_id=f"{role}-faces",
            elem_classes="faces",
        )

    def add_inputs(self, label: str) -> None:
        with gr.Tab("Upload"):
            super().add_inputs(label)
        with gr.Tab("Record a clip"):
            self.clip = gr.Video(sources="webcam", webcam_options=CAMERA, include_audio=True, label="Webcam")
        with gr.Tab("Take a photo"):
            self.photo = gr.Image(
                sources="webcam", webcam_options=CAMERA, type="filepath", image_mode=None, label="Webcam"
            )

    def view(self, visitor: Visitor) -> View:
        faces: dict[str, Any] = shown(None)
        if footage := visitor.footage.get(self.role):
            numbered = enumerate(footage.faces, 1)
            items = [(face.picture, f"{'✓ ' * (number == footage.number)}Face {number}") for number, face in numbered]
            faces = shown(items, label="Click the person you mean" if items[1:] else "Face found")
        return super().view(visitor) | {self.faces: faces}

    def connect(self, page: Page) -> None:
        super().connect(page)
        self.receive(page, self.clip.change, self.clip)
        self.receive(page, self.photo.input, self.photo)

        def pick(visitor: Visitor, event: gr.EventData) -> None:
            actions.pick(visitor, self.role, event.index + 1)

        page.on(self.faces.select, pick, with_event=True)


class Trim:
    """Sliders for the part of the target to use."""

    def __init__(self) -> None:
        with gr.Accordion("Trim the clip", open=False, visible=False) as self.box:
            self.start = gr.Slider(0, 1, step=0.1, label="Start, in seconds", buttons=[])
            self.end = gr.Slider(0, 1, step=0.1, label="End, in seconds", buttons=[])
            self.ends = gr.Image(show_label=False, buttons=[], interactive=False, visible=False)

    def view(self, visitor: Visitor) -> View:
        target = visitor.footage.get("target")
        length = round(target.duration, 1) if target and target.duration else 0
        return {
            self.box: {"visible": bool(length)},
            self.start: {"maximum": length or 1, "value": (target and target.start) or 0},
            self.end: {"maximum": length or 1, "value": (target and target.end) or length},
            self.ends: shown(target and target.ends),
        }

    def connect(self, page: Page) -> None:
        def trim(visitor: Visitor, start: float, end: float) -> None:
            actions.trim(page.site.backend, visitor, start, end)

        for slider in (self.start, self.end):
            page.on(slider.release, trim, [self.start, self.end], trigger_mode="always_last")
