"""Searching blocks of rows on one machine, so that neither a hard row nor reading and writing leaves threads idle.

A block is searched by all the threads. The next one starts as soon as it has fewer rows left than threads, and the
caller reads and writes meanwhile.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from dataclasses import replace
from typing import Generic, TypeVar

from unseen.limits import Limits
from unseen.tables import Table

_BLOCK_ROWS, _BLOCK_CELLS = 2048, 500_000
_LEAST_ROWS = 32
_TASKS = 256

Result = TypeVar("Result")
Work = Callable[[Table, Limits], Result]

# Results leave in order, so blocks pile up behind a hard row. This bounds their memory.
_MOST_BLOCKS = 16
_POLL_SECONDS = 0.05


def block_rows(width: int) -> int:
    """Enough rows to spread the cost of each column, and few enough to be small beside the interpreter's memory."""
    return max(_LEAST_ROWS, min(_BLOCK_ROWS, _BLOCK_CELLS // max(width, 1)))


def task_rows(rows: int, most: int) -> int:
    """Few enough rows that a short table, whose rows may be hard, still keeps many workers busy."""
    return max(_LEAST_ROWS, min(most, rows // _TASKS))


def map_blocks(work: Work[Result], blocks: Iterable[Table], limits: Limits) -> Generator[Result]:
    """`work(block, limits)` for each block in turn. Closing the generator stops the searches that are running."""
    with ThreadPoolExecutor(_MOST_BLOCKS) as pool:
        line = _Queue(work, limits, pool)
        try:
            for block in blocks:
                while not line.has_room():
                    yield from line.advance()
                line.start(block)
                while line.searches and line.searches[0].result.done():
                    yield from line.advance()
            while line.searches:
                yield from line.advance()
        finally:
            line.abandoned = True


class _Queue(Generic[Result]):
    """The blocks that have started and not yet left."""

    def __init__(self, work: Work[Result], limits: Limits, pool: Executor) -> None:
        self.work, self.limits, self.pool = work, limits, pool
        self.searches: deque[_Search[Result]] = deque()
        self.changed, self.abandoned = threading.Event(), False
        self._rows = 0

    def has_room(self) -> bool:
        left = sum(search.left for search in self.searches if not search.result.done())
        return left < self.limits.threads and len(self.searches) < _MOST_BLOCKS

    def start(self, block: Table) -> None:
        self._rows += len(block)
        self.searches.append(_Search(self, block))

    def advance(self) -> Generator[Result]:
        """Gives the first block's result if it is ready, and otherwise waits a moment."""
        if self.searches[0].result.done():
            yield self.searches.popleft().result.result()
        else:
            self.changed.wait(_POLL_SECONDS)
            self.changed.clear()
        if self.limits.progress is not None:
            left = sum(search.left for search in self.searches if not search.result.done())
            self.limits.progress(self._rows - left, self._rows)


class _Search(Generic[Result]):
    """One block, on a thread that only watches the core's."""

    def __init__(self, line: _Queue[Result], block: Table) -> None:
        self._line, self.left = line, len(block)
        self.result = line.pool.submit(line.work, block, replace(line.limits, progress=self._watch))
        self.result.add_done_callback(lambda _: line.changed.set())

    def _watch(self, done: int, total: int) -> None:
        if self._line.abandoned:
            raise CancelledError
        self.left = total - done
        self._line.changed.set()
