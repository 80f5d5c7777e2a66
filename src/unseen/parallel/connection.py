"""A command's connection to a Dask cluster that the user has started. Nothing here starts one, or listens."""

import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from unseen.errors import InputError, option

if TYPE_CHECKING:
    from distributed import Client

_CONNECT_SECONDS = 5


@contextmanager
def connected(address: str | None, note: Callable[[str], object]) -> Iterator["Client | None"]:
    """A client of the scheduler at this address, if there is one. Enter it before any long work.

    It turns off Dask's logging for the whole process, so it is for commands. In Python the user makes the client.
    """
    if address is None:
        yield None
        return
    client = _connect(address)
    try:
        if not client.nthreads():
            note(f"Waiting for a worker to join the Dask scheduler at {address}.")
        yield client
    finally:
        with suppress(OSError):
            client.close(timeout=1)


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise InputError(f"{option('scheduler')} needs Dask: pip install 'dask[dataframe]' distributed.") from None
    try:
        host, port = get_address_host_port(address, strict=False)
    except (ValueError, NotImplementedError):
        host, port = "", 0
    if not host or not 0 < port < 2**16:
        raise InputError(f"{address!r} is no scheduler's address. Write it as tcp://host:8786.")

    # Dask logs each failure with a traceback before it raises it, and the command gives one message.
    for name in ("distributed", "distributed.client", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", "Sending large graph")

    # Dask's own timeout does not cover a port that accepts the connection and then says nothing.
    attempt: Future[Client] = Future()

    def connect() -> None:
        try:
            attempt.set_result(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except Exception as error:  # What answers on the port, if it is no scheduler, can cause any error.
            attempt.set_exception(error)

    threading.Thread(target=connect, daemon=True).start()
    try:
        return attempt.result(_CONNECT_SECONDS)
    except Exception as error:
        cause = error.__cause__ or error
        detail = "" if isinstance(cause, OSError) else f" ({cause})"
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}{detail}. Check the address, and that `dask scheduler` runs."
        ) from None
