"""Streaming a table through a job and into the output, on this machine or on a Dask cluster."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from unseen.cli.console import note
from unseen.files.chunks import Record
from unseen.files.output import Sink
from unseen.files.read import read_blocks, read_table
from unseen.limits import Limits
from unseen.parallel.threads import block_rows, map_blocks
from unseen.tables import Table

if TYPE_CHECKING:
    from distributed import Client


class Mergeable(Protocol):
    def merge(self, later: Self) -> None:
        """Takes in the summary of the next rows."""


Summary = TypeVar("Summary", bound=Mergeable)
_Made = TypeVar("_Made", bound=Mergeable, covariant=True)


class Job(Protocol[_Made]):
    """What a command does with each block. It can be pickled, and called by several threads at once."""

    @property
    def width(self) -> int:
        """About how many columns a block will have."""

    def notes(self, block: Table) -> Sequence[str]:
        """What to tell the user, judging by the first block."""

    def prepare(self, limits: Limits) -> None:
        """Does the work that all blocks share, once and before the job is sent anywhere."""

    def __call__(self, block: Table, limits: Limits) -> tuple[Iterable[Record], _Made]:
        """A record for each row, and a small summary. Every search is over by the time that it returns."""


def run_blocks(
    job: Job[Summary],
    path: str,
    reading: Mapping[str, Any],
    sink: Sink,
    limits: Limits,
    client: "Client | None",
    *,
    overlap: bool = False,
) -> Summary:
    """Writes the job's records, with the rows numbered from 1, and returns the summary of them all.

    Args:
        overlap: Whether blocks may overlap on this machine. All the job's long work must then report its progress.
    """
    if client is None:
        blocks = started(job, path, reading, limits)
        summaries = _written((map_blocks if overlap else _in_turn)(job, blocks, limits), sink)
    else:
        from unseen.cli.tasks import run_tasks

        summaries = run_tasks(job, path, reading, sink, limits, client)
    with closing(summaries):
        return merged(summaries)


def merged(summaries: Iterable[Summary]) -> Summary:
    later = iter(summaries)
    whole = next(later)
    for summary in later:
        whole.merge(summary)
    return whole


def _written(results: Generator[tuple[Iterable[Record], Summary]], sink: Sink) -> Generator[Summary]:
    done = 0
    with closing(results):
        for records, summary in results:
            if sink.encoder.format is not None:
                rows = list(numbered(records, done))
                sink.put(sink.encoder.chunk(rows))
                done += len(rows)
            yield summary


def _in_turn(job: Job[Summary], blocks: Iterable[Table], limits: Limits) -> Generator[tuple[Iterable[Record], Summary]]:
    done = 0
    for block in blocks:
        yield job(block, limits.after(done))
        done += len(block)


def started(job: Job[Any], path: str, reading: Mapping[str, Any], limits: Limits) -> Iterator[Table]:
    """The table's blocks, with the job prepared. Bad input in the first block shows before that long work."""
    # A clock is shared fairly only among rows that are all at hand.
    if limits.time_limit is None:
        blocks = read_blocks(path, rows=block_rows(job.width), **reading)
    else:
        blocks = iter([read_table(path, **reading)])
    first = next(blocks)
    note(job.notes(first))
    job.prepare(limits)
    return chain([first], blocks)


def numbered(records: Iterable[Record], before: int) -> Iterator[Record]:
    return ({"row": row, **record} for row, record in enumerate(records, before + 1))
