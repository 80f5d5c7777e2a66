"""The map's back end on one machine, where all the core's threads search one block.

If blocks may overlap, two are busy at once, so that one is searched while the other holds Python's lock. A block with
fewer rows left to search than there are threads makes room for the next, and the caller reads and writes meanwhile.
Then neither a hard row nor a file leaves threads idle.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sized
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Generic, TypeAlias, TypeVar

from unseen.limits import Limits

Common = TypeVar("Common")
AnyBlock = TypeVar("AnyBlock", bound=Sized)
BlockResult = TypeVar("BlockResult")
Work: TypeAlias = Callable[[Common, AnyBlock, Limits], BlockResult]

# Results leave in order, so blocks pile up behind a hard row. This bounds their memory.
_MOST_BLOCKS = 16
_MOST_BUSY = 2
_POLL_SECONDS = 0.05


def map_in_turn(
    work: Work[Common, AnyBlock, BlockResult], shared: Common, blocks: Iterable[AnyBlock], limits: Limits
) -> Generator[BlockResult]:
    """One block at a time on the caller's thread, where Ctrl-C reaches even work that reports no progress."""
    done = 0
    for block in blocks:
        yield work(shared, block, limits.after(done))
        done += len(block)


def map_overlapping(
    work: Work[Common, AnyBlock, BlockResult], shared: Common, blocks: Iterable[AnyBlock], limits: Limits
) -> Generator[BlockResult]:
    """Each block on a thread of its own, which stops at its next report of progress once the generator is closed."""
    with ThreadPoolExecutor(_MOST_BLOCKS) as pool:
        queue: _Queue[BlockResult] = _Queue(limits, pool)
        try:
            for block in blocks:
                while not queue.has_room():
                    yield from queue.advance()
                queue.start(partial(work, shared, block), len(block))
                while queue.searches and queue.searches[0].result.done():
                    yield from queue.advance()
            while queue.searches:
                yield from queue.advance()
        finally:
            queue.abandoned = True


class _Queue(Generic[BlockResult]):
    """The blocks that have started and not yet left."""

    def __init__(self, limits: Limits, pool: Executor) -> None:
        self.limits, self.pool = limits, pool
        self.searches: deque[_RunningBlock[BlockResult]] = deque()
        self.changed = threading.Event()
        self.abandoned = False
        self._rows = 0

    def has_room(self) -> bool:
        busy = sum(not 0 < search.left < self.limits.threads for search in self.searches if not search.result.done())
        return busy < _MOST_BUSY and len(self.searches) < _MOST_BLOCKS

    def start(self, search: Callable[[Limits], BlockResult], rows: int) -> None:
        self._rows += rows
        self.searches.append(_RunningBlock(self, search, rows))

    def advance(self) -> Generator[BlockResult]:
        """Gives the first block's result if it is ready, and otherwise waits a moment."""
        if self.searches[0].result.done():
            yield self.searches.popleft().result.result()
        else:
            self.changed.wait(_POLL_SECONDS)
            self.changed.clear()
        self.limits.report(self._rows - self._rows_left(), self._rows)

    def _rows_left(self) -> int:
        return sum(search.left for search in self.searches if not search.result.done())


class _RunningBlock(Generic[BlockResult]):
    """One block, on a thread that only watches the core's."""

    def __init__(self, queue: _Queue[BlockResult], search: Callable[[Limits], BlockResult], rows: int) -> None:
        self._queue, self.left = queue, rows
        watched = replace(queue.limits, progress=self._watch)
        self.result = queue.pool.submit(copy_context().run, search, watched)
        self.result.add_done_callback(lambda _: queue.changed.set())

    def _watch(self, done: int, total: int) -> None:
        if self._queue.abandoned:
            raise CancelledError
        self.left = total - done
        self._queue.changed.set()
