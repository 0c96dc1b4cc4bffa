"""Once the app is open to others, only whoever knows its secret may make studies or use the Results page."""

import functools
import hashlib
import hmac
import os
import secrets
from collections.abc import Callable
from typing import Any

import gradio as gr
from gradio.context import LocalContext
from starlette.requests import HTTPConnection

from afs.errors import AfsError
from afs.service.rules import OPEN, OWN, Rules, came_from_afar

COOKIE = "afs-owner"
REFUSAL = "Only the app's owner can do this. Sign in on the Results page first"


class Gate:
    """Tells which rules hold for a request, and whether it is the owner's."""

    def __init__(self, is_open: bool) -> None:
        self.is_open = is_open
        self.secret = os.environ.get("AFS_OWNER_SECRET", "").strip() or secrets.token_urlsafe(16)
        self._pass = secrets.token_hex(32)  # the cookie's value, good until the app stops

    def rules(self, request: HTTPConnection | gr.Request) -> Rules:
        return OPEN if self.is_open or came_from_afar(dict(request.headers)) else OWN

    def admits(self, request: HTTPConnection | gr.Request) -> bool:
        return not self.rules(request).is_open or _same(dict(request.cookies).get(COOKIE, ""), self._pass)

    def pass_for(self, secret: str) -> str:
        if not _same(secret.strip(), self.secret):
            raise AfsError("That is not the owner's secret")
        return self._pass

    def guard(self, listener: Callable[..., Any]) -> Callable[..., Any]:
        """A Gradio listener that runs only for the owner."""

        @functools.wraps(listener)
        def guarded(*arguments: Any) -> Any:
            request = LocalContext.request.get(None)
            if request is None or not self.admits(request):
                raise gr.Error(REFUSAL, print_exception=False)
            return listener(*arguments)

        return guarded


def _same(given: str, known: str) -> bool:
    return hmac.compare_digest(*(hashlib.sha256(text.encode(errors="replace")).digest() for text in (given, known)))
