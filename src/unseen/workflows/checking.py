"""What `unseen check` does with its files: the past, the new batch, the rows at fault and the saved history."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from unseen.changes.history.findings import CheckResult, Finding
from unseen.changes.history.history import FEWEST_BATCHES, History, check_length
from unseen.changes.history.periods import BatchReader, Period, is_one_table, readers_of, unless_empty
from unseen.errors import InputError, option
from unseen.files.archive import HISTORY, is_saved
from unseen.files.options import ReadingOptions
from unseen.files.read import open_blocks
from unseen.records import ColumnNames, Record
from unseen.tables import Table
from unseen.tables.cells import free_name


def past_readers(
    past: str, new: str | None, time: str | None, period: Period | None, reading: Mapping[str, Any]
) -> tuple[list[BatchReader], list[str]]:
    """If the new batch lies in the folder of past ones, the past is the files before it."""
    own = Path(new).resolve() if new and new != "-" else None

    def holds_new(path: str | None) -> bool:
        return bool(own and path and own.is_relative_to(Path(path).resolve()))

    if holds_new(past) and is_one_table(Path(past), period):
        advice = f"Move it out, or leave it unnamed to check each period of {past} against those before it."
        raise InputError(f"{new} is part of the table {past}, and would be compared with itself. {advice}")
    readers, notes = readers_of(past, time, period, reading)
    end = next((place for place, each in enumerate(readers) if holds_new(each.path)), None)
    return readers[:end], notes


@contextmanager
def new_reader(path: str, reading: Mapping[str, Any]) -> Iterator[BatchReader]:
    """The new batch, which can be read again even if it is standard input."""
    with open_blocks(path, ReadingOptions(**reading), None) as blocks:
        yield BatchReader("" if path == "-" else Path(path).resolve().name, lambda: unless_empty(blocks()), path)


def replayed(readers: Sequence[BatchReader], sensitivity: float, **options: Any) -> tuple[History, list[CheckResult]]:
    """Each batch against those before it, from the first that has enough of them."""
    starts = list(islice((place for place, each in enumerate(readers) if each.first_block()), FEWEST_BATCHES + 1))
    check_length(len(starts), FEWEST_BATCHES + 1)
    start = starts[FEWEST_BATCHES - 1] + 1
    history = History(readers[:start], **options)
    return history, list(history.replay(readers[start:], sensitivity=sensitivity))


def check_save(path: str) -> None:
    """A name that was left out after --save would otherwise make the history replace the table that follows it."""
    if Path(path).is_file() and Path(path).stat().st_size and not is_saved(path, HISTORY):
        raise InputError(f"{path} is no saved history, so it is not replaced. Name a new file after {option('save')}.")


def result_records(result: CheckResult) -> Iterator[Record]:
    """A record for each finding, or one without a finding if there is none."""
    for record in list(result.records()) or [dict.fromkeys(result.fields()) | {"columns": ColumnNames()}]:
        yield {"batch": result.label, "passed": result.passed, "rows": result.rows, **record}


def rows_at_fault(findings: Sequence[Finding], reader: BatchReader) -> Iterator[Record]:
    """Each row that a finding marks, with its number from 1, the kinds of those findings, and its cells as written."""
    passes = [(each.kind, marks) for each in findings if (marks := each.marks())]
    before = 0
    for block in reader.blocks() if passes else ():
        marked = np.array([marks(block) for _, marks in passes])
        rows = np.flatnonzero(marked.any(axis=0))
        kinds = [
            " ".join(dict.fromkeys(kind for (kind, _), holds in zip(passes, row, strict=True) if holds))
            for row in marked.T[rows]
        ]
        fields = {"row": (rows + before + 1).tolist(), "finding": kinds}
        for name, texts in zip(block.names, _texts(block.rows_at(rows)), strict=True):
            fields[free_name(name, fields)] = texts
        yield from (dict(zip(fields, cells, strict=True)) for cells in zip(*fields.values(), strict=True))
        before += len(block)


def _texts(table: Table) -> Iterator[list[Any]]:
    for column in map(table.column, range(len(table.names))):
        yield column.spread(np.array(column.texts(), object), "").tolist()
