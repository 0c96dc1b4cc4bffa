"""The Verify page."""

import secrets
from pathlib import Path
from typing import Any

import gradio as gr

from afs.errors import AfsError
from afs.ui import actions
from afs.ui.messages import for_visitor
from afs.ui.pages.page import heading, notice
from afs.ui.site import Site

MANIFESTS = {"valid": "Valid", "invalid": "Invalid: the file has changed since it was signed", "absent": "None"}


def build(site: Site) -> None:
    """Add the page to the Blocks being built."""
    heading("Check a file for marks", "Every swap made here carries an invisible watermark and a signed C2PA manifest.")
    upload = gr.File(label="A clip or a photo. It is deleted once it has been checked.", height=170)
    verdict = gr.HTML(visible=False)
    findings = gr.Dataframe(headers=["What", "Found"], column_widths=["35%", "65%"], wrap=True, visible=False)
    gr.Markdown("**No mark does not prove that a clip is real.** Other tools leave none, and editing can remove ours.")

    def check(request: gr.Request, file: str) -> tuple[Any, ...]:
        try:
            with site.visit(request, secrets.token_hex(16)) as visitor:
                marks = actions.marks(site.backend, visitor, file)
        except AfsError as error:
            return None, gr.update(**notice(for_visitor(error))), gr.Dataframe(visible=False)
        rows = {
            "File": Path(file).name,
            "Watermark": "Found" if marks.watermark else "Not found",
            "C2PA manifest": MANIFESTS[marks.c2pa],
            "Signer, by their own account": marks.signer,
            "Consent or licence, as stated": marks.consent and f"{marks.consent.statement} ({marks.consent.date})",
        }
        is_swap = marks.watermark or marks.consent
        said = "This file is marked as a face swap." if is_swap else "No mark of afs was found."
        table = [[name, text] for name, text in rows.items() if text]
        return None, gr.update(**notice(said, kind="verdict")), gr.Dataframe(table, visible=True)

    upload.upload(check, upload, [upload, verdict, findings], api_visibility="private", show_progress_on=upload)
