"""The rater's page. Its script calls `rater`, which bypasses Gradio's queue and so never waits for a heavy job.

Pictures are sent in those calls too, so they have no URL, no name and no copy in Gradio's cache.
"""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from typing import Any

import gradio as gr
import jinja2
from gradio_client.utils import encode_file_to_base64
from pydantic import ValidationError, validate_call

from afs.errors import AfsError
from afs.study import sitting
from afs.study.design import SITTING_SECONDS
from afs.study.scales import SCALES
from afs.study.store import StoreUnavailable

_STEPS: dict[str, Callable[..., Any]] = {
    step.__name__: validate_call(step)
    for step in (
        sitting.resume,
        sitting.join,
        sitting.cast,
        sitting.picture,
        sitting.withdraw,
        sitting.withdraw_by_code,
    )
}
_LIMITED = ("join", "withdraw_by_code")  # the steps that need no sitting
_THREADS = ThreadPoolExecutor(8, "rate")  # the page's own, so that other pages cannot use them up


def answer(message: Any, limit: Callable[[], object] = lambda: None) -> dict[str, Any]:
    """The reply to {"step": a function of `afs.study.sitting`, **its arguments}. `limit` may raise to refuse it."""
    try:
        match message:
            case {"step": str(step), **arguments} if step in _STEPS:
                if step in _LIMITED:
                    limit()
                reply = _STEPS[step](**{str(name): value for name, value in arguments.items()})
                if step == "picture":
                    return {"url": encode_file_to_base64(reply)}
                return reply or {}
        return {"error": "The page sent an unknown step. Reload it"}
    except ValidationError as error:
        first = error.errors()[0]
        return {"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}
    except StoreUnavailable as error:
        logging.getLogger(__name__).error("A rater is waiting: %s", error)
        return {"retry": True}
    except OSError:
        return {"error": "A picture of this study is missing on the server. Tell its organiser"}
    except AfsError as error:
        return {"error": str(error)}


def build(limit: Callable[[gr.Request], object] = lambda request: None) -> None:
    """Add the page to the Blocks being built.

    Args:
        limit: Called before a rater joins, or erases answers by their code. It raises an `AfsError` to refuse.
    """

    async def rater(message: Any, request: gr.Request) -> dict[str, Any]:
        return await asyncio.get_running_loop().run_in_executor(_THREADS, answer, message, partial(limit, request))

    html, css, script = ((files("afs.ui") / f"rate.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    page = jinja2.Template(html, autoescape=True).render(
        scales=SCALES, cap=SITTING_SECONDS // 60, comment_length=sitting.COMMENT_LENGTH
    )
    gr.HTML(
        f"<style>{css}</style>{page}",
        js_on_load=script,
        server_functions=[rater],
        apply_default_css=False,
        elem_id="afs-rate",
    )
