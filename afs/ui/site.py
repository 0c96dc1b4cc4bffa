"""What the pages and the endpoints are built on: from a Gradio request to its visitor, and waiting for their job."""

import asyncio
import contextvars
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import gradio as gr

from afs.ui.access import Access, address
from afs.ui.backend import Backend
from afs.ui.messages import in_words
from afs.ui.visitors import Visitor

PRIVATE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}  # for the pages' own listeners
TICK_SECONDS = 0.5
WATCHERS = 6  # events that may follow one job: two for each open page. Gradio lets those of a closed page run on.


@dataclass(frozen=True)
class Site:
    app: gr.Blocks
    backend: Backend
    access: Access

    def nobody(self) -> Visitor:
        """A visitor who has no files, and no place in the app."""
        return Visitor(self.backend.visitors.root)

    def find(self, request: gr.Request, token: str) -> Visitor:
        """The visitor with this token, or `nobody`. It is for reading only."""
        visitor = self.backend.visitors.find(str(token)) or self.nobody()
        visitor.policy = self.access.policy(request)
        return visitor

    def visit(self, request: gr.Request, token: str) -> AbstractContextManager[Visitor]:
        """A context with the visitor who has this token, who is admitted if new."""
        return self.backend.visitors.visit(str(token), self.access.policy(request), address(request))

    async def ticks(self, visitor: Visitor, is_page: bool = False) -> AsyncIterator[None]:
        """Yield while the visitor's job runs, and once after. A page also gives way to the visitor's newer pages."""
        if job := visitor.job:
            job.watchers += 1
            number = job.watchers
            while not job.ended.is_set():
                if is_page and job.watchers - number >= WATCHERS:
                    return
                yield
                await asyncio.sleep(TICK_SECONDS)
        yield

    async def wait(self, visitor: Visitor, progress: gr.Progress, is_page: bool = False) -> None:
        """Show the progress of the visitor's job until it ends. Meanwhile it makes its GPU calls in this request."""
        if job := visitor.job:
            job.request = contextvars.copy_context()
        async for _ in self.ticks(visitor, is_page):
            if job and not job.ended.is_set():
                progress(job.fraction or 0, desc=self._describe(visitor))

    def _describe(self, visitor: Visitor) -> str:
        job = visitor.job
        queue = self.backend.queue
        assert job
        if job.stopping or job.cancelled:
            return "Stopping"
        text = job.stage
        if visitor.project and (training := visitor.project.training).is_active and training.left:
            text += f", about {in_words(training.left * max(len(queue) / queue.concurrency, 1))} left"
        if place := queue.place(job):
            text += f". Waiting for a turn: you are number {place} in line"
        return f"{text}. {job.remark}" if job.remark else text
