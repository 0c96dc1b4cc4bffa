"""Who is calling: their policy, whether they are the app's owner, and how often their address may do things."""

import hashlib
import hmac
import ipaddress
import os
import secrets
from contextlib import suppress

import gradio as gr
import limits
from starlette.requests import HTTPConnection

from afs.errors import AfsError
from afs.ui.policy import LOCAL, PUBLIC, RATES, Policy, is_remote

COOKIE = "afs-owner"
REFUSAL = "Only the app's owner can do this. Sign in on the Results page first"

Request = HTTPConnection | gr.Request


class Access:
    """Decides which policy applies to a request, and whether the request is the owner's.

    Args:
        is_public: Apply the public policy to every request, not only to those that came through a proxy.
    """

    def __init__(self, is_public: bool) -> None:
        self.is_public = is_public
        self.secret = os.environ.get("AFS_OWNER_SECRET", "").strip() or secrets.token_urlsafe(16)
        self._cookie = secrets.token_hex(32)  # valid until the app stops
        self._limiter = limits.strategies.MovingWindowRateLimiter(limits.storage.MemoryStorage())

    def policy(self, request: Request) -> Policy:
        """The limits that apply to `request`."""
        return PUBLIC if self.is_public or is_remote(dict(request.headers)) else LOCAL

    def is_owner(self, request: Request) -> bool:
        """Whether `request` is local, or carries the owner's cookie."""
        return not self.policy(request).is_public or _same(dict(request.cookies).get(COOKIE, ""), self._cookie)

    def require_owner(self, request: Request) -> None:
        """Raise an `AfsError` unless `request` is the owner's."""
        if not self.is_owner(request):
            raise AfsError(REFUSAL)

    def limit(self, kind: str, request: Request, cost: int = 1) -> None:
        """Count `request` towards one of `RATES`, or raise an `AfsError` if its address has used that up."""
        if not self.is_owner(request) and not self._limiter.hit(RATES[kind], kind, address(request), cost=cost):
            raise AfsError(f"Too many {kind} have come from your network. Try again later")

    def cookie_for(self, secret: str, request: Request) -> str:
        """The value of the owner's cookie. Raises an `AfsError` if `secret` is wrong, or after too many tries."""
        self.limit("sign-ins", request)
        if not _same(secret.strip(), self.secret):
            raise AfsError("That is not the owner's secret")
        return self._cookie


def address(request: Request) -> str:
    """The caller's network address. One IPv6 subscriber has 2^64 addresses, which count as one."""
    host = request.client.host if request.client else ""
    with suppress(ValueError):
        parsed = ipaddress.IPv6Address(host)
        return str(parsed.ipv4_mapped or ipaddress.IPv6Network((parsed, 64), strict=False))
    return host


def _same(given: str, known: str) -> bool:
    return hmac.compare_digest(*(hashlib.sha256(text.encode(errors="replace")).digest() for text in (given, known)))
