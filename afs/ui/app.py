"""The app: its pages, and how it is launched."""

import os
from contextlib import closing
from functools import partial
from importlib.resources import files

import gradio as gr
from starlette.middleware import Middleware

from afs.errors import AfsError
from afs.study.hosting import on_space
from afs.ui import endpoints, projector, rate
from afs.ui.access import Access
from afs.ui.backend import Backend
from afs.ui.content_filter import ContentFilter
from afs.ui.guard import Guard
from afs.ui.pages import annotate, compare, owner, swap, verify
from afs.ui.policy import PUBLIC, launched_public
from afs.ui.results import page as results
from afs.ui.site import Site

TITLE = "AmazingFS"
THEME = gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"]).set(
    body_text_color_subdued="*neutral_500",
    checkbox_border_color="*neutral_400",
    checkbox_border_color_dark="*neutral_400",
    button_primary_background_fill="*primary_600",
)
HEAD = ("style.css", "events.js", "players.js")  # on every page
EVENTS = 1500  # that may run at once: most only wait for a job, and hold no thread
PRIVATE_NETWORKS = "127.0.0.1,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16"


def build(backend: Backend, access: Access) -> gr.Blocks:
    """All the pages, as one Gradio app that is not yet launched."""
    app = gr.Blocks(title=TITLE, analytics_enabled=False)
    site = Site(app, backend, access)
    navbar = partial(gr.Navbar, main_page_name="Swap")
    with app:
        navbar()
        swap.build(site)
        endpoints.build(site)
    with app.route("Compare"):
        navbar()
        compare.build(site)
    with app.route("Annotate"):
        navbar()
        annotate.build(site)
    with app.route("Rate"):
        navbar()
        rate.build(partial(access.limit, "attempts to join"))
    with app.route("Results"):
        navbar()
        owner.build(site)
        results.build(app, access.is_owner)
    with app.route("Verify"):
        navbar()
        verify.build(site)
    with app.route("Project", show_in_navbar=False):
        navbar()
        projector.build(app)
    backend.visitors.lasting.update(backend.visitors.root.iterdir())
    # The heavy work has its own queue, in jobs.py. Gradio's only keeps a flood of events from using up the threads.
    return app.queue(max_size=EVENTS, default_concurrency_limit=16)


def serve(backend: Backend, access: Access, host: str, port: int | None, share: bool = False) -> gr.Blocks:
    """Start the server in the background, and return the running app. With no `port`, it takes a free one."""
    app = build(backend, access)
    style, *scripts = ((files("afs.ui.pages") / name).read_text("utf-8") for name in HEAD)
    if on_space():  # uvicorn then takes each visitor's address from the headers of the Space's proxies
        os.environ.setdefault("FORWARDED_ALLOW_IPS", PRIVATE_NETWORKS)
    try:
        app.launch(
            server_name=host,
            server_port=port,
            share=share,
            prevent_thread_lock=True,
            quiet=True,
            theme=THEME,
            head=f"<style>{style}</style><script>{''.join(scripts)}</script>",  # `css` would rewrite its selectors
            footer_links=["api"],
            max_threads=EVENTS,
            max_file_size=PUBLIC.media.file_bytes if access.is_public else None,
            app_kwargs={
                "routes": owner.router(access).routes,
                "middleware": [Middleware(Guard, access=access, cache=backend.visitors.root)],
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
