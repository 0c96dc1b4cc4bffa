"""Run the stages of a stream in parallel threads."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def ahead(items: Iterable[T], depth: int = 2) -> Generator[T, None, None]:
    """Yield `items`, computed in another thread up to `depth` items ahead. That thread's errors are raised here."""
    iterator = iter(items)
    worker = ThreadPoolExecutor(1)
    try:
        pending = deque(worker.submit(next, iterator, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(worker.submit(next, iterator, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)
