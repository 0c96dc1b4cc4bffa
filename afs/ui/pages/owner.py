"""The owner's sign-in, above the Results page. It has the app's one route, because an event cannot set a cookie."""

from typing import Annotated

import gradio as gr
from fastapi import APIRouter, Body, Request
from fastapi.responses import PlainTextResponse

from afs.errors import AfsError
from afs.ui.access import COOKIE, Access
from afs.ui.messages import for_visitor
from afs.ui.site import PRIVATE, Site

SIGN_IN = """async (secret) => {
  const headers = { "content-type": "application/json" };
  const reply = await fetch("afs/owner", { method: "POST", headers, body: JSON.stringify({ secret }) });
  return reply.ok ? (location.reload(), "") : await reply.text();
}"""


def build(site: Site) -> None:
    """Add the sign-in to the Blocks being built. The owner does not see it."""
    with gr.Accordion("Sign in as the app's owner", visible=False) as box:
        gr.Markdown(
            "This app is open to others, so making and listing studies needs its secret. "
            "Inside another site's page, browsers may refuse the sign-in: then [open this page on its own](results)."
        )
        with gr.Row(elem_classes="centred"):
            secret = gr.Textbox(label="Owner's secret", type="password", scale=4)
            button = gr.Button("Sign in", variant="primary")
        answer = gr.HTML(html_template='<p role="alert">{{value}}</p>')

    def offer(request: gr.Request) -> gr.Accordion:
        return gr.Accordion(visible=not site.access.is_owner(request))

    site.app.load(offer, None, box, **PRIVATE)
    gr.on([button.click, secret.submit], None, secret, answer, js=SIGN_IN)


def router(access: Access) -> APIRouter:
    """`POST /afs/owner`, which sets the owner's cookie."""
    routes = APIRouter(include_in_schema=False)

    @routes.post("/afs/owner")
    def sign_in(request: Request, secret: Annotated[str, Body(embed=True)]) -> PlainTextResponse:
        try:
            cookie = access.cookie_for(secret, request)
        except AfsError as error:
            return PlainTextResponse(for_visitor(error), 403)
        secure = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
        response = PlainTextResponse("")
        response.set_cookie(COOKIE, cookie, httponly=True, samesite="strict", secure=secure)
        return response

    return routes
