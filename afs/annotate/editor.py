"""The editor's browser code, as one script for any host."""

import json
from pathlib import Path


def script() -> str:
    """JavaScript that defines `mountEditor(element, post)`; see editor.js."""
    style, surface, editor = (
        Path(__file__).with_name(name).read_text("utf-8") for name in ("editor.css", "surface.js", "editor.js")
    )
    return f"const STYLE = {json.dumps(style)};\n{surface}\n{editor}\n"
