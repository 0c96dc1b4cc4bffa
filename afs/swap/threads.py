"""Run the stages of a stream in parallel threads."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

STAGES = 3  # that run at once in a swap


@contextmanager
def ahead[T](items: Iterable[T], depth: int = 2) -> Iterator[Iterator[T]]:
    """An iterator over `items`, which another thread computes from now on, up to `depth` items ahead.

    That thread's errors are raised by the iterator.
    """
    iterator = iter(items)
    worker = ThreadPoolExecutor(1)

    def results() -> Iterator[T]:
        while (item := pending.popleft().result()) is not None:
            pending.append(worker.submit(next, iterator, None))
            yield item

    try:
        own = torch.get_num_threads()
        worker.submit(_share_cores).result()
        torch.set_num_threads(own)  # the latest setting is also the default of every thread that starts later
        pending = deque(worker.submit(next, iterator, None) for _ in range(depth))
        yield results()
    finally:
        worker.shutdown(cancel_futures=True)


def _share_cores() -> None:
    """Keep this thread's networks to one stage's share of the cores. Further threads would only spin."""
    torch.set_num_threads(max(1, torch.get_num_threads() // STAGES))
