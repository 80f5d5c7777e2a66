"""Streaming a table through a job on a Dask cluster.

Workers read Parquet for themselves, and then write an output folder too. Any other rows go through the client.
"""

from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Generic, NamedTuple

from distributed import Client

from unseen.cli.blocks import Job, Summary, merged, numbered, started
from unseen.cli.console import note
from unseen.errors import InputError
from unseen.files.chunks import Chunk, Encoder
from unseen.files.output import Sink
from unseen.files.parquet_writer import parquet_file
from unseen.files.pieces import Piece, Pieces
from unseen.files.write import PART_ROWS
from unseen.limits import Limits
from unseen.parallel.cluster import map_tasks
from unseen.parallel.threads import block_rows, task_rows
from unseen.tables import Table

_LEAST_PIECE_ROWS = 256
# Output that comes back to the client waits there for its turn.
_MOST_RETURNED_ROWS = 16_384


class _Task(NamedTuple):
    """Some rows, how many come before them, and the file to write, if their output is not to be returned."""

    rows: Table | Piece
    before: int
    target: Path | None = None


@dataclass(frozen=True, eq=False)
class _Plan(Generic[Summary]):
    """All that the tasks have in common, which goes to each worker once."""

    job: Job[Summary]
    encoder: Encoder
    pieces: Pieces | None

    def notes(self, piece: Piece, limits: Limits) -> list[str]:
        return list(self.job.notes(next(self._blocks(piece, block_rows(self.job.width)))))

    def run(self, task: _Task, limits: Limits) -> tuple[list[Chunk], Summary, int]:
        chunks: list[Chunk] = []
        summaries: list[Summary] = []
        done = task.before
        # A clock is shared fairly only among rows that are all at hand.
        size = block_rows(self.job.width) if limits.time_limit is None else len(task.rows)
        with ExitStack() as stack:
            if task.target is not None and not task.target.parent.is_dir():
                raise InputError(f"A worker cannot see {task.target.parents[1]}. It must be on a shared file system.")
            put = chunks.append if task.target is None else stack.enter_context(parquet_file(task.target)).write
            for block in self._blocks(task.rows, size):
                records, summary = self.job(block, limits)
                put(self.encoder.chunk(numbered(records, done)))
                summaries.append(summary)
                done += len(block)
                if limits.progress is not None:
                    limits.progress(done, done)  # This is where a cancelled task of easy rows stops.
        return chunks, merged(summaries), done

    def _blocks(self, rows: Table | Piece, size: int) -> Iterator[Table]:
        if isinstance(rows, Table):
            return iter([rows])
        assert self.pieces is not None
        return self.pieces.blocks(rows, size)


def run_tasks(
    job: Job[Summary],
    path: str,
    reading: Mapping[str, Any],
    sink: Sink,
    limits: Limits,
    client: Client,
) -> Generator[Summary]:
    """Writes the job's records, and gives each task's summary in the order of the rows."""
    plan = _Plan(job, sink.encoder, Pieces.open(path, **reading))
    tasks: Iterable[_Task]
    if plan.pieces is None:
        tasks = _split(started(job, path, reading, limits), block_rows(job.width), even=limits.time_limit is not None)
        tasks = tasks if limits.time_limit is None else list(tasks)
    else:
        job.prepare(limits)
        first = islice(plan.pieces.split(block_rows(job.width)), 1)
        for notes in map_tasks(client, _Plan.notes, plan, first, limits):
            note(notes)
        size = task_rows(plan.pieces.rows, PART_ROWS if sink.parts else _MOST_RETURNED_ROWS)
        pieces = plan.pieces.split(max(size, _LEAST_PIECE_ROWS))
        tasks = [_Task(piece, piece.before, sink.parts.add() if sink.parts else None) for piece in pieces]

    count, total = (len(tasks), tasks[-1].before + len(tasks[-1].rows)) if isinstance(tasks, list) else (None, 0)
    with closing(map_tasks(client, _Plan.run, plan, tasks, limits, count)) as results:
        for chunks, summary, done in results:
            for chunk in chunks:
                sink.put(chunk)
            if limits.progress is not None:
                limits.progress(done, max(done, total))
            yield summary


def _split(blocks: Iterable[Table], most: int, *, even: bool) -> Iterator[_Task]:
    """Tasks that grow with the rows read so far, since a stream's length is not known; or else even ones."""
    before = 0
    for block in blocks:
        size = task_rows(len(block) if even else 4 * (before + len(block)), most)
        for start in range(0, len(block), size):
            yield _Task(block if size >= len(block) else block.take(slice(start, start + size)), before + start)
        before += len(block)
