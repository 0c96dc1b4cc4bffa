"""What every request passes before Gradio sees it: limits on its size and its rate, and room on the disk."""

import json
import logging
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import anyio
from starlette.datastructures import MutableHeaders
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from afs.errors import AfsError
from afs.ui.access import Access, address
from afs.ui.project import new_file

BODY_BYTES = 2 * 10**6  # of any request but an upload
FORM_BYTES = 10**5  # that an upload may have beyond its files
RESERVE_BYTES = 500 * 10**6  # stay free on the disk, for votes and for the jobs that are running
STALL_SECONDS = 30  # an upload that sends under STALL_BYTES in this time is dropped
STALL_BYTES = 10**5
UNUSED_ROUTES = re.compile(r"/gradio_api/(proxy=|file[=/]https?:|process_recording|deep_link)", re.IGNORECASE)
UPLOAD_ROUTE = re.compile(r"/gradio_api/upload/?$")


def require_room(folder: Path, size: int = 0) -> None:
    """Raise an `AfsError`, and log it, unless `size` more bytes leave the reserve on the disk of `folder`."""
    if (free := shutil.disk_usage(folder).free) - size < RESERVE_BYTES:
        logging.getLogger(__name__).warning("refused work: the disk of %s has only %d MB free", folder, free / 1e6)
        raise AfsError("The server's disk is nearly full. Try again later")


class Refusal(Exception):
    """Raised with a message and an HTTP status."""


class Guard:
    """ASGI middleware.

    Args:
        access: Gives each request's policy and counts its rates.
        cache: Gradio's file cache.
    """

    def __init__(self, app: ASGIApp, access: Access, cache: Path) -> None:
        self.app = app
        self.access = access
        self.cache = cache
        self._arriving: Counter[str] = Counter()  # the bytes of the open uploads, by address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        try:
            if UNUSED_ROUTES.search(scope["path"]):
                raise Refusal("This app does not serve that", 403)
            if request.method in ("GET", "HEAD"):
                return await self.app(scope, receive, _uncached(send) if "/gradio_api/file" in scope["path"] else send)
            self._limit("requests", request)
            if UPLOAD_ROUTE.search(scope["path"]):
                return await (await self._upload(request))(scope, receive, send)
            await self.app(scope, _replayed(await _checked_body(request), receive), send)
        except Refusal as refusal:
            text, status = refusal.args
            await PlainTextResponse(f"{text}.", status)(scope, receive, send)
        except ClientDisconnect:
            pass

    def _limit(self, kind: str, request: Request, cost: int = 1) -> None:
        try:
            self.access.limit(kind, request, cost)
        except AfsError as error:
            raise Refusal(error, 429) from error

    async def _upload(self, request: Request) -> Response:
        """Let Gradio receive the files, and then give each a folder that cannot be guessed.

        Gradio names the folder after the file's contents, so two visitors who send the same file would share it.
        """
        sender = address(request)
        size = self._admit_upload(request)
        sent: list[Message] = []

        async def keep(message: Message) -> None:
            sent.append(message)

        self._arriving[sender] += size
        try:
            await self.app(request.scope, _watched(request.receive), keep)
        finally:
            self._arriving -= Counter({sender: size})
        body = b"".join(message.get("body", b"") for message in sent)
        if sent[0]["status"] != 200:
            return PlainTextResponse(body, sent[0]["status"])
        paths = json.loads(body)
        moved = {path: Path(path).rename(new_file(self.cache, Path(path).name)) for path in set(paths)}
        return JSONResponse([str(moved[path]) for path in paths])

    def _admit_upload(self, request: Request) -> int:
        """The upload's size, if it may begin."""
        policy = self.access.policy(request)
        if "transfer-encoding" in request.headers or not request.headers.get("content-length", "").isdecimal():
            raise Refusal("An upload must state its length", 411)
        size = int(request.headers["content-length"])
        if size > policy.media.file_bytes + FORM_BYTES:
            raise Refusal(f"The upload is over the limit of {policy.media.file_bytes / 1e6:,g} MB", 413)
        if self._arriving[address(request)] + size > policy.arriving_bytes:
            raise Refusal("Too many uploads from your network are under way. Try again in a minute", 429)
        try:
            require_room(self.cache, self._arriving.total() + size)
        except AfsError as error:
            raise Refusal(error, 507) from error
        self._limit("uploads", request, cost=1 + size // 10**6)
        return size


async def _checked_body(request: Request) -> bytes:
    too_large = Refusal(f"The request is over the limit of {BODY_BYTES / 1e6:g} MB", 413)
    if int(request.headers.get("content-length", 0)) > BODY_BYTES:
        raise too_large
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > BODY_BYTES:
            raise too_large
    try:
        json.loads(body, object_hook=_refuse_links)
    except ValueError:
        pass  # not JSON, so it names no file
    except RecursionError as error:
        raise Refusal("The request is nested too deeply", 400) from error
    return body


def _refuse_links(value: dict[str, Any]) -> None:
    """Gradio would download a file that is given as a link."""
    if re.match(r"\s*https?:", str(value.get("path")), re.IGNORECASE):
        raise Refusal("This app fetches nothing from links. Upload the file itself", 400)


def _replayed(body: bytes, receive: Receive) -> Receive:
    waiting = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


def _watched(receive: Receive) -> Receive:
    """`receive` for an upload. If that stalls or breaks off, it raises the error on which Gradio deletes the parts."""
    deadline = anyio.current_time() + STALL_SECONDS
    count = 0

    async def watch() -> Message:
        nonlocal deadline, count
        if count >= STALL_BYTES:
            deadline = anyio.current_time() + STALL_SECONDS
            count = 0
        with anyio.CancelScope(deadline=deadline):
            if (message := await receive())["type"] == "http.request":
                count += len(message.get("body", b""))
                return message
        raise MultiPartException("The upload stalled. Try again.")

    return watch


def _uncached(send: Send) -> Send:
    """`send` for a visitor's file, which no browser or proxy may show once it has been deleted."""

    async def mark(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)["cache-control"] = "private, no-cache"
        await send(message)

    return mark
