"""The part of the Compare page that shows a comparison. Its library, which needs torch, loads once there is one."""

from html import escape
from typing import Any

import gradio as gr

from afs.errors import AfsError
from afs.methods.registry import METHODS
from afs.ui.messages import for_visitor
from afs.ui.pages.page import Page, View, notice, shown
from afs.ui.pages.players import Players
from afs.ui.project import Compared, Project
from afs.ui.visitors import Visitor

OUTDATED = "The model has been trained or fine-tuned since this comparison. Compare again for its current figures."


class Results:
    def __init__(self) -> None:
        self.outdated = gr.HTML(visible=False)
        with gr.Row():
            self.clip = gr.Dropdown([], label="Clip", filterable=False, visible=False)
            self.enlarge = gr.Checkbox(True, label="Enlarge the face", visible=False)
        self.players = Players(len(METHODS) + 2, width=150)
        gr.Markdown("## Frame by frame")
        with gr.Row():
            self.slider = gr.ImageSlider(
                show_label=False, buttons=[], interactive=False, elem_id="slider", scale=2, min_width=300
            )
            with gr.Column(min_width=240):
                self.left = gr.Dropdown([], label="Left of the divider", filterable=False)
                self.right = gr.Dropdown([], label="Right of the divider", filterable=False)
                self.time = gr.Slider(0, 1, step=0.01, label="Time, in seconds", buttons=[])
        gr.Markdown("## Measures")
        self.about = gr.HTML()
        self.table = gr.Dataframe(wrap=True, interactive=False, max_height=1000, elem_classes="wide-only")
        self.lines = gr.HTML(elem_id="measure-lines")
        self.notes = gr.HTML()
        gr.Markdown("Each measure with its interval. The dashed line is no swap.", elem_classes="quiet")
        self.measures = gr.Image(show_label=False, buttons=["fullscreen"], interactive=False)
        self.tracking = gr.Image(show_label=False, buttons=["fullscreen"], interactive=False)
        self.files = gr.File(label="Downloads", file_count="multiple", interactive=False)

    def view(self, project: Project | None) -> View:
        if not project or not (compared := project.compared):
            parts = (self.outdated, self.clip, self.enlarge, self.slider, self.left, self.right, self.time, self.about)
            more = (self.table, self.lines, self.notes, self.measures, self.tracking, self.files)
            return {part: {} for part in (*parts, *more)} | self.players.view({})
        from afs.metrics import lines, report

        details = compared.details
        clip = details.clips[compared.clip]
        names = list(clip.files)
        numbers = [(f"Clip {index + 1}", index) for index in range(len(details.clips))]
        return {
            **self.players.view(compared.shown),
            self.outdated: notice(OUTDATED if compared.version != project.version else None),
            self.clip: {"choices": numbers, "value": compared.clip, "visible": len(numbers) > 1},
            self.enlarge: {"value": compared.is_enlarged, "visible": bool(clip.closeups)},
            self.slider: {"value": compared.stills, "slider_position": compared.face_position},
            self.left: {"choices": names, "value": compared.sides[0]},
            self.right: {"choices": names, "value": compared.sides[1]},
            self.time: {
                "maximum": compared.last_time or 1,
                "value": compared.time,
                "visible": bool(compared.last_time),
            },
            self.about: notice(lines.about_intervals(details), kind="quiet"),
            self.table: {"value": report.table(details)},
            self.lines: {"value": _lines(compared)},
            self.notes: notice(*map(for_visitor, details.notes), kind="quiet"),
            self.measures: shown(compared.files[report.MEASURES_PLOT]),
            self.tracking: shown(compared.files.get(report.tracking_file(compared.clip))),
            self.files: {"value": compared.downloads()},
        }

    def connect(self, page: Page) -> None:
        def choose(visitor: Visitor, clip: int, enlarge: bool, left: str, right: str, time: float) -> None:
            if not visitor.project or not (compared := visitor.project.compared):
                raise AfsError("Compare some methods first")
            from afs.ui.comparing import show_stills

            with visitor.lock:
                compared.clip = clip
                compared.is_enlarged = enlarge
                compared.sides = (left, right)
                compared.time = min(time, compared.last_time)
                show_stills(compared)

        inputs: list[Any] = [self.clip, self.enlarge, self.left, self.right, self.time]
        for component in inputs:
            page.on(component.input, choose, inputs, trigger_mode="always_last")


def _lines(compared: Compared) -> str:
    """A line for each measure and each method. On a phone, each measure's figures stand here and not in the table."""
    from afs.metrics.lines import measure_lines, method_lines

    html = "<dl>"
    for line in measure_lines(compared.details):
        rows = "".join(
            f"<tr><th>{escape(name)}</th><td>{escape(cell.value)} {escape(cell.remark)}</td>"
            f"<td>{escape(cell.interval)}</td></tr>"
            for name, cell in line.cells.items()
        )
        verdict = escape(for_visitor(line.verdict)) if line.verdict else ""
        html += (
            f"<dt>{escape(line.heading)}</dt><dd>{escape(line.meaning)} <em>{verdict}</em>"
            f'<table class="narrow-only"><caption>{escape(line.unit)}</caption>{rows}</table></dd>'
        )
    html += "</dl><h2>Methods</h2><dl>"
    for name, text in method_lines(compared.details).items():
        html += f"<dt>{escape(name)}</dt><dd>{escape(for_visitor(text))}</dd>"
    return f"{html}</dl>"
