"""Running tasks on a Dask cluster: results in order, and a bounded number in flight."""

import math
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, TypeVar

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker, get_worker

from unseen.errors import InputError
from unseen.limits import Limits
from unseen.parallel.sharing import received, share

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_PATIENCE = "20s"
_POLL_SECONDS = 0.25
# For each thread of the cluster. Finished tasks wait for earlier ones, so others run on past a hard task for a while.
_UNFINISHED, _IN_FLIGHT = 2, 8


def map_tasks(
    client: Client,
    work: Callable[[Shared, Item, Limits], Result],
    shared: Shared,
    items: Iterable[Item],
    limits: Limits,
    count: int | None = None,
) -> Generator[Result]:
    """`work(shared, item, limits)` for each item in turn, each on one thread of a worker.

    `shared` goes to each worker once. Closing the generator stops the tasks that are running.

    Args:
        count: The number of items, if they are to have equal shares of the time limit. Otherwise the first come first.

    Raises:
        ConnectionError: If the scheduler is lost, or stays without workers.
    """
    if not isinstance(client, Client) or client.asynchronous:
        raise InputError(f"client must be a distributed.Client that is not asynchronous, not {client!r}.")
    if client.status != "running":
        raise ConnectionError("The connection to the Dask scheduler is closed.")
    workers, name, batch = _Workers(client, limits), share(client, shared), uuid.uuid4().hex
    waiting, changed = enumerate(items), threading.Event()
    flying: deque[Future[Result]] = deque()
    try:
        while True:
            changed.clear()
            threads = max(workers.threads(), 1)
            # A task's clock starts when it does, so under a time limit none may queue.
            unfinished = threads * (_UNFINISHED if limits.time_limit is None else 1)
            room = min(unfinished - sum(not task.done() for task in flying), threads * _IN_FLIGHT - len(flying))
            for _, (number, item) in zip(range(room), waiting, strict=False):
                rounds = 1 if count is None else math.ceil((count - number) / threads)
                call = partial(_run, work, name, item, limits.seconds_left / rounds, limits.budget)
                flying.append(client.submit(call, key=f"unseen-{batch}-{number}"))
                flying[-1].add_done_callback(lambda _: changed.set())
            if not flying:
                return
            if not flying[0].done():
                changed.wait(_POLL_SECONDS)
                continue
            yield workers.result(flying[0])
            flying.popleft().release()
    finally:
        for task in flying:
            task.release()


class _Workers:
    """Watches the workers, so that nothing waits for ever on a cluster that has none."""

    def __init__(self, client: Client, limits: Limits) -> None:
        self._client, self._limits, self._address = client, limits, client.scheduler and client.scheduler.address
        self._patience = parse_timedelta(dask.config.get("distributed.scheduler.no-workers-timeout") or _PATIENCE)
        self._threads, self._asked, self._staffed = 0, -math.inf, time.monotonic()

    def threads(self) -> int:
        if time.monotonic() - self._asked < _POLL_SECONDS:
            return self._threads
        if self._client.status != "running":
            raise self._lost()
        had_workers = self._threads > 0
        try:
            self._threads, self._asked = sum(self._client.nthreads().values()), time.monotonic()
        except OSError:
            raise self._lost() from None
        if had_workers or self._threads:
            self._staffed = self._asked
        if not self._threads and (self._asked - self._staffed > self._patience or self._limits.expired):
            raise ConnectionError(
                f"The Dask scheduler at {self._address} has no workers. Start one with: dask worker {self._address}"
            )
        return self._threads

    def result(self, task: Future[Result]) -> Result:
        while True:
            try:
                return task.result(timeout=self._patience)
            except TimeoutError:  # The result died with its worker, and is being computed again.
                if task.status == "error":
                    raise
                self.threads()
            except KilledWorker:
                raise ConnectionError(
                    "Several workers died in turn on the same task. See their logs: they may lack memory."
                ) from None
            except CancelledError:
                raise self._lost() from None

    def _lost(self) -> ConnectionError:
        return ConnectionError(f"Lost the Dask scheduler at {self._address}: it stopped, or it was restarted.")


def _run(
    work: Callable[[Any, Item, Limits], Result], name: str, item: Item, seconds: float, steps: int | None
) -> Result:
    """One task. Machines' clocks differ, so it is told its seconds, which are negative once the time is up."""
    ends, worker = time.monotonic() + seconds, get_worker()
    state = worker.state.tasks[worker.get_current_task()]

    # Dask cannot stop a thread, but a search reports its progress many times a second and stops if that raises.
    def stop_if_cancelled(done: int = 0, total: int = 0) -> None:
        if state.state == "cancelled":
            raise CancelledError

    while (pickled := received(name)) is None:
        stop_if_cancelled()
        time.sleep(_POLL_SECONDS)
    limits = Limits(None if math.isinf(seconds) else 0, 1, steps, stop_if_cancelled, started=ends)
    return work(pickled.open(), item, limits)
