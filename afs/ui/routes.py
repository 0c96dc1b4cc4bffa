"""The HTTP calls behind the pages.

Gradio's file cache is shared, and open to anyone who has a URL, so visitors' files go through these routes instead.
Every visitor has the same URLs. A header with the browser's token decides whose files they return.
"""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Annotated, Any, Literal

import anyio
from fastapi import APIRouter, Body, Header, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, StrictBool
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from afs.errors import AfsError
from afs.files import writing
from afs.ui.access import COOKIE, REFUSAL, Access
from afs.ui.backend import Backend
from afs.ui.visitors import Visitor, for_visitor, remove

HEADER = "afs-visitor"
Token = Annotated[str, Header(alias=HEADER)]
Name = Annotated[str, Query(min_length=1, max_length=300)]
Role = Literal["source", "target", "added"]


class SwapRequest(BaseModel):
    consent: StrictBool = False
    seconds: float = 120
    source_face: int | None = None
    target_face: int | None = None


class CompareRequest(BaseModel):
    methods: list[str]
    tool: str = "Other tool"
    consent: StrictBool = False


def routes(backend: Backend, access: Access) -> APIRouter:
    """The routes under /afs, as listed in docs/app.md."""
    router = APIRouter(prefix="/afs", route_class=_route_class(backend), include_in_schema=False)
    upload_threads = anyio.CapacityLimiter(8)  # uploads that await their check must not use up the pages' threads

    def admit(request: Request, token: str) -> Visitor:
        return backend.visitors.admit(token, access.policy(request))

    @router.get("/state")
    async def state(request: Request, token: Token) -> Response:
        return JSONResponse(
            backend.state(backend.visitors.find(token), access.policy(request)) | {"owner": access.is_owner(request)}
        )

    @router.put("/uploads/{role}")
    async def upload(request: Request, token: Token, role: Role, name: Name) -> None:
        visitor = admit(request, token)
        path = visitor.new_path()
        try:
            await _store(request, visitor, path, name)
            await anyio.to_thread.run_sync(backend.receive, visitor, role, path, name, limiter=upload_threads)
        except BaseException:
            remove(path)
            raise

    @router.delete("/uploads/{role}")
    def forget(request: Request, token: Token, role: Role) -> None:
        backend.forget(admit(request, token), role)

    @router.put("/verify")
    async def marks(request: Request, token: Token, name: Name) -> dict[str, Any]:
        visitor = admit(request, token)
        path = visitor.new_path()
        try:
            await _store(request, visitor, path, name)
            return await anyio.to_thread.run_sync(backend.marks, visitor, path, limiter=upload_threads)
        finally:
            remove(path)

    @router.post("/swap")
    def swap(request: Request, token: Token, body: SwapRequest) -> None:
        backend.swap(admit(request, token), **body.model_dump())

    @router.post("/sample")
    def sample(request: Request, token: Token) -> None:
        backend.sample(admit(request, token))

    @router.post("/train")
    def train(request: Request, token: Token, seconds: Annotated[float, Body(embed=True)]) -> None:
        backend.train(admit(request, token), seconds)

    @router.post("/stop")
    def stop(request: Request, token: Token) -> None:
        backend.stop(admit(request, token))

    @router.post("/fine-tune")
    def fine_tune(request: Request, token: Token) -> None:
        backend.fine_tune(admit(request, token))

    @router.get("/methods")
    def methods(request: Request, token: Token) -> list[dict[str, Any]]:
        return backend.methods(admit(request, token))

    @router.post("/compare")
    def compare(request: Request, token: Token, body: CompareRequest) -> None:
        backend.compare(admit(request, token), **body.model_dump())

    @router.post("/study")
    def study(request: Request, token: Token) -> dict[str, str]:
        if not access.is_owner(request):
            raise HTTPException(403, REFUSAL)
        made, _ = backend.study(admit(request, token))
        return {"study": made.id}

    @router.get("/files/model")
    def model(request: Request, token: Token) -> Response:
        return Response(backend.model_archive(admit(request, token)), media_type="application/zip")

    @router.get("/files/{role}")
    def file(token: Token, role: str) -> Response:
        visitor = backend.visitors.find(token)
        if not (shown := visitor and visitor.project and visitor.project.shown.get(role)) or not shown[0].is_file():
            raise HTTPException(404, "You have no such file")
        return FileResponse(shown[0])

    @router.delete("/visitor")
    def erase(token: Token) -> None:
        backend.visitors.erase(token)

    @router.post("/owner")
    def sign_in(request: Request, response: Response, secret: Annotated[str, Body(embed=True)]) -> None:
        secure = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
        response.set_cookie(COOKIE, access.cookie_for(secret), httponly=True, samesite="strict", secure=secure)

    return router


async def _store(request: Request, visitor: Visitor, path: Path, name: str) -> None:
    visitor.names[path] = name
    limit = visitor.policy.media.file_bytes
    with writing(path), path.open("wb") as file:
        async for chunk in request.stream():
            if file.tell() + len(chunk) > limit:
                raise AfsError(f"{path}: the file is over the limit of {limit / 1e6:,g} MB")
            file.write(chunk)


def _route_class(backend: Backend) -> type[APIRoute]:
    """A route class that turns errors into {"detail": message}, and forbids caching of any response."""

    class Route(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def answer(request: Request) -> Response:
                try:
                    response = await handle(request)
                except AfsError as error:
                    visitor = backend.visitors.find(request.headers.get(HEADER, ""))
                    response = JSONResponse({"detail": for_visitor(str(error), visitor)}, 400)
                except RequestValidationError as error:
                    first = error.errors()[0]
                    response = JSONResponse({"detail": f"{first['loc'][-1]}: {first['msg']}"}, 400)
                except ClientDisconnect:
                    response = Response(status_code=400)
                response.headers.update({"cache-control": "no-store", "x-content-type-options": "nosniff"})
                return response

            return answer

    return Route


class CacheGuard:
    """Middleware that blocks reads of Gradio's file cache, and lets only the owner upload to it."""

    BLOCKED = ("file", "proxy", "process_recording", "deep_link")

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app = app
        self.access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        call = scope["path"].partition("/gradio_api/")[2] if scope["type"] == "http" else ""
        if call.startswith(self.BLOCKED) or (call.startswith("upload") and not self.access.is_owner(Request(scope))):
            await JSONResponse({"detail": REFUSAL if call.startswith("upload") else "Not served"}, 403)(
                scope, receive, send
            )
        else:
            await self.app(scope, receive, send)
