"""In a public app, only someone who knows the owner's secret may make studies or use the Results page."""

import hashlib
import hmac
import os
import secrets

import gradio as gr
from starlette.requests import HTTPConnection

from afs.errors import AfsError
from afs.ui.policy import LOCAL, PUBLIC, Policy, is_remote

COOKIE = "afs-owner"
REFUSAL = "Only the app's owner can do this. Sign in on the Results page first"


class Access:
    """Decides which policy applies to a request, and whether the request is the owner's.

    Args:
        is_public: Apply the public policy to every request, not only to those that came through a proxy.
    """

    def __init__(self, is_public: bool) -> None:
        self.is_public = is_public
        self.secret = os.environ.get("AFS_OWNER_SECRET", "").strip() or secrets.token_urlsafe(16)
        self._cookie = secrets.token_hex(32)  # valid until the app stops

    def policy(self, request: HTTPConnection | gr.Request) -> Policy:
        """The limits that apply to `request`."""
        return PUBLIC if self.is_public or is_remote(dict(request.headers)) else LOCAL

    def is_owner(self, request: HTTPConnection | gr.Request) -> bool:
        """Whether `request` is local, or carries the owner's cookie."""
        return not self.policy(request).is_public or _same(dict(request.cookies).get(COOKIE, ""), self._cookie)

    def cookie_for(self, secret: str) -> str:
        """The value of the owner's cookie. Raises an `AfsError` if `secret` is wrong."""
        if not _same(secret.strip(), self.secret):
            raise AfsError("That is not the owner's secret")
        return self._cookie


def _same(given: str, known: str) -> bool:
    return hmac.compare_digest(*(hashlib.sha256(text.encode(errors="replace")).digest() for text in (given, known)))
