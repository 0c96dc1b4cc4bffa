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
from afs.study.hosting import on_space
from afs.ui import projector, rate, results
from afs.ui.access import Access
from afs.ui.backend import Backend
from afs.ui.content_filter import ContentFilter
from afs.ui.editor import annotation_editor, reopen
from afs.ui.policy import PUBLIC, launched_public
from afs.ui.routes import CacheGuard, routes

TITLE = "AmazingFS"
FIRST = "Swap"
_UNQUEUED: dict[str, Any] = {"queue": False, "show_progress": "hidden", "api_visibility": "private"}
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("afs.ui", "pages"), autoescape=True)


def _asset(name: str) -> str:
    return (files("afs.ui") / "pages" / name).read_text("utf-8")


def page(name: str, *scripts: str) -> gr.HTML:
    """The component for pages/NAME.html. It runs common.js, then each of `scripts`, then pages/NAME.js."""
    script = "\n".join(_asset(f"{part}.js") for part in ("common", *scripts, name))
    html = _TEMPLATES.get_template(f"{name}.html").render(statement=STATEMENT)
    return gr.HTML(html, js_on_load=script, apply_default_css=False, elem_id=f"afs-{name}")


def _annotate(backend: Backend) -> None:
    heading = page("annotate")
    token = gr.State("")
    with gr.Column(visible=False, elem_id="afs-editor") as frames:
        editor = annotation_editor(lambda _, token: backend.annotation(backend.visitors.find(token)), [token])
    page("footer")

    def open_editor(event: gr.EventData) -> tuple[str, object, gr.Column]:
        return str(event.token), reopen(), gr.Column(visible=True)

    heading.change(open_editor, None, [token, editor, frames], **_UNQUEUED)


def _results(app: gr.Blocks, access: Access) -> None:
    results.build(app, access.is_owner, refresh=[page("owner").change])


def build(backend: Backend, access: Access) -> gr.Blocks:
    """All the pages, as one Gradio app that is not yet launched."""
    app = gr.Blocks(title=TITLE, analytics_enabled=False, delete_cache=(60, 600))
    pages: dict[str, Callable[[], object]] = {
        FIRST: lambda: page("swap", "player", "slot", "curves"),
        "Compare": lambda: page("compare", "player", "slot"),
        "Annotate": lambda: _annotate(backend),
        "Rate": rate.build,
        "Results": lambda: _results(app, access),
        "Verify": lambda: page("verify"),
    }
    for name, fill in pages.items():
        with app if name == FIRST else app.route(name):
            gr.Navbar(main_page_name=FIRST)
            fill()
    with app.route("Project", show_in_navbar=False):
        gr.Navbar(main_page_name=FIRST)
        projector.build(app)
    return app


def serve(backend: Backend, access: Access, host: str, port: int | None, share: bool = False) -> gr.Blocks:
    """Start the server in the background, and return the running app. With no `port`, it takes a free one."""
    app = build(backend, access)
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
            max_file_size=PUBLIC.media.file_bytes if access.is_public else None,
            app_kwargs={
                "routes": routes(backend, access).routes,
                "middleware": [Middleware(CacheGuard, access=access)],
            },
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
    """Run the app until it is interrupted, and then delete its visitors' files.

    Args:
        host: The address to listen on. The default is loopback, except on a Space.
        port: The default is the first free one from 7860.
        share: Also make a public link through Gradio's relay.
        public: Apply the public policy to every request.
        jobs: How many heavy jobs run at once.
    """
    host = host or os.environ.get("GRADIO_SERVER_NAME") or ("0.0.0.0" if on_space() else "127.0.0.1")
    access = Access(public or launched_public(host, share))
    with closing(Backend(jobs, ContentFilter() if on_space() else None)) as backend:
        app = serve(backend, access, host, port, share)
        _announce(app, access, share)
        app.block_thread()


def _announce(app: gr.Blocks, access: Access, share: bool) -> None:
    print(f"{TITLE} is at {app.share_url or app.local_url}", flush=True)
    if share and not app.share_url:
        print("No share link could be made.", flush=True)
    if access.is_public and not on_space() and not os.environ.get("AFS_OWNER_SECRET", "").strip():
        print(f"It is open to others. The owner's secret, for the Results page: {access.secret}", flush=True)
