"""The app: its pages, and how it is launched."""

import os
from collections.abc import Callable
from contextlib import closing
from importlib.resources import files
from typing import Any

import gradio as gr
import jinja2
from starlette.middleware import Middleware

from afs.consent import STATEMENT
from afs.errors import AfsError
from afs.service.desk import Desk
from afs.service.rules import OPEN, launched_open
from afs.service.screen import Screen
from afs.study.hosting import on_space
from afs.ui import rate, results
from afs.ui.api import ClosedCache, routes
from afs.ui.editor import annotation_editor, reopen
from afs.ui.owner import Gate

TITLE, FIRST = "AmazingFS", "Swap"
_AT_ONCE: dict[str, Any] = {"queue": False, "show_progress": "hidden", "api_visibility": "private"}
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("afs.ui", "pages"), autoescape=True)


def _asset(name: str) -> str:
    return (files("afs.ui") / "pages" / name).read_text("utf-8")


def page(name: str, *scripts: str) -> gr.HTML:
    """pages/NAME.html, run by pages/NAME.js after the scripts that it builds on."""
    script = "\n".join(_asset(f"{part}.js") for part in ("common", *scripts, name))
    html = _TEMPLATES.get_template(f"{name}.html").render(statement=STATEMENT)
    return gr.HTML(html, js_on_load=script, apply_default_css=False, elem_id=f"afs-{name}")


def _annotate(desk: Desk) -> None:
    heading, token = page("annotate"), gr.State("")
    with gr.Column(visible=False, elem_id="afs-editor") as frames:
        editor = annotation_editor(lambda _, token: desk.annotation(desk.visitors.find(token)), [token])
    page("footer")

    def arrive(event: gr.EventData) -> tuple[str, object, gr.Column]:
        return str(event.token), reopen(), gr.Column(visible=True)

    heading.change(arrive, None, [token, editor, frames], **_AT_ONCE)


def _results(app: gr.Blocks, gate: Gate) -> None:
    lock, before = page("owner"), set(app.fns)
    with gr.Column(visible=False) as inside:
        results.build()
    for key, listener in app.fns.items():
        if key not in before and listener.fn:
            listener.fn = gate.guard(listener.fn)
    lock.change(gate.guard(lambda: gr.Column(visible=True)), None, inside, **_AT_ONCE)


def build(desk: Desk, gate: Gate) -> gr.Blocks:
    app = gr.Blocks(title=TITLE, analytics_enabled=False, delete_cache=(60, 600))
    pages: dict[str, Callable[[], object]] = {
        FIRST: lambda: page("swap", "player", "slot", "curves"),
        "Compare": lambda: page("compare", "player", "slot"),
        "Annotate": lambda: _annotate(desk),
        "Rate": rate.build,
        "Results": lambda: _results(app, gate),
        "Verify": lambda: page("verify"),
    }
    for name, fill in pages.items():
        with app if name == FIRST else app.route(name):
            gr.Navbar(main_page_name=FIRST)
            fill()
    return app


def serve(desk: Desk, gate: Gate, host: str, port: int | None, share: bool = False) -> gr.Blocks:
    """Start the server in the background."""
    app = build(desk, gate)
    try:
        app.launch(
            server_name=host,
            server_port=port,
            share=share,
            prevent_thread_lock=True,
            quiet=True,
            theme=gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            head=f"<style>{_asset('common.css')}</style>",  # `css` would rewrite its selectors
            footer_links=[],
            max_file_size=OPEN.media.file_bytes if gate.is_open else None,
            app_kwargs={"routes": routes(desk, gate).routes, "middleware": [Middleware(ClosedCache, gate=gate)]},
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            mcp_server=False,
            pwa=False,
        )
    except OSError as error:
        raise AfsError(
            f"Could not listen on {host}:{port or 7860}. Is the port in use? Choose one with --port"
        ) from error
    return app


def launch(
    host: str | None = None, port: int | None = None, *, share: bool = False, public: bool = False, jobs: int = 1
) -> None:
    """Run the app until it is interrupted, and then delete its visitors' files."""
    host = host or os.environ.get("GRADIO_SERVER_NAME") or ("0.0.0.0" if on_space() else "127.0.0.1")
    gate = Gate(public or launched_open(host, share))
    with closing(Desk(jobs, Screen() if on_space() else None)) as desk:
        app = serve(desk, gate, host, port, share)
        _announce(app, gate, share)
        app.block_thread()


def _announce(app: gr.Blocks, gate: Gate, share: bool) -> None:
    print(f"{TITLE} is at {app.share_url or app.local_url}", flush=True)
    if share and not app.share_url:
        print("No share link could be made.", flush=True)
    if gate.is_open and not on_space() and not os.environ.get("AFS_OWNER_SECRET", "").strip():
        print(f"It is open to others. The owner's secret, for the Results page: {gate.secret}", flush=True)
