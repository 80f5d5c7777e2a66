"""The batches of a past: the files of a folder, the periods of one table, or tables in order."""

import os
import re
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from unseen.errors import EmptyTableError, InputError, check_choice, option
from unseen.files.archive import HISTORY, is_saved
from unseen.files.read import read_blocks, read_table
from unseen.tables import Table, as_table
from unseen.tables.frames import TableLike, is_frame
from unseen.tables.parsing import read_moments
from unseen.text import counted, named
from unseen.writing import StrPath

Period = Literal["hour", "day", "week", "month", "year"]
PERIODS: tuple[Period, ...] = get_args(Period)

_UNITS = {"hour": "h", "day": "D", "week": "D", "month": "M", "year": "Y"}
_DATE_IN_NAME = re.compile(r"(?<![0-9])((?:19|20)[0-9]{2})[-_]?(0[1-9]|1[0-2])[-_]?([0-3][0-9])(?![0-9])")
_TABLE_NAME = re.compile(
    r".*\.(?:csv|tsv|txt|parquet|pq|arrow|feather|json|jsonl|ndjson|xls[xmb]?|ods|arff|sav|dta|sas7bdat|xpt|zip)"
    r"(?:\.(?:gz|bz2|xz|zst))?",
    re.IGNORECASE,
)
_NO_TABLES = (".history", ".lock", ".toml", ".html", ".md", ".log")


@dataclass(frozen=True)
class BatchReader:
    """A batch that can be read, as often as is needed.

    Attributes:
        label: The name of its file or period, or "".
        path: Its file or folder, if it has one.
        period: Its length, if it was cut from one table.
    """

    label: str
    blocks: Callable[[], Generator[Table]]
    path: str | None = None
    period: Period | None = None

    @classmethod
    def of(
        cls, batch: "TableLike | StrPath | BatchReader", reading: Mapping[str, Any], label: str = ""
    ) -> "BatchReader":
        if isinstance(batch, BatchReader):
            return batch
        if not isinstance(batch, str | os.PathLike):
            return cls(label, lambda: _held(batch))
        return cls(Path(batch).name, lambda: unless_empty(read_blocks(batch, **reading)), str(batch))

    def first_block(self) -> Table | None:
        with closing(self.blocks()) as blocks:
            return next(blocks, None)

    @property
    def day(self) -> int | None:
        """The date in its name, in days since 1970."""
        try:
            found = _DATE_IN_NAME.search(self.label)
            return (date(*map(int, found.groups())) - date(1970, 1, 1)).days if found else None
        except ValueError:
            return None


def _held(batch: TableLike) -> Generator[Table]:
    yield as_table(batch)


def unless_empty(blocks: Iterable[Table]) -> Generator[Table]:
    """A file with no rows is a batch like any other, and has no blocks."""
    try:
        yield from blocks
    except EmptyTableError:
        return


def readers_of(
    batches: Any, time: str | None, period: Period | None, reading: Mapping[str, Any]
) -> tuple[list[BatchReader], list[str]]:
    """The batches in order, and any notes on how they were told apart."""
    is_path = isinstance(batches, str | os.PathLike)
    if period is not None and time is None:
        raise InputError(f"{option('period')} goes with {option('time')}, which names the column of dates.")
    is_table = is_path or isinstance(batches, Table | Mapping | np.ndarray) or is_frame(batches)
    if is_path and not is_one_table(Path(batches), period):
        paths, others = _files_of(Path(batches))
        notes = [f"These in {batches} are not taken for past batches: {named(others)}."] * bool(others)
        notes += [f"Each file in {batches} is one batch, so {option('period')} is not used."] * bool(period)
        return [BatchReader.of(path, reading) for path in paths], notes
    if not is_table:
        return [BatchReader.of(each, reading) for each in batches], []
    if is_path and not Path(batches).exists() and str(batches) != "-":
        raise InputError(f"Cannot read {batches}: there is no such file or folder.")
    if is_path and is_saved(batches, HISTORY):
        raise InputError(f"{batches} is a saved history. Read it with History.load.")
    if time is None:
        raise InputError(
            f"One table is no history until it is cut into periods. Name its column of dates with {option('time')}, "
            f"and a period such as {option('period', 'day')}. Or give a folder with a file for each batch."
        )
    return _periods_of(read_table(batches, **reading) if is_path else as_table(batches), time, period or "day")


def is_one_table(past: Path, period: Period | None) -> bool:
    """A folder of Parquet files is one table, if it is to be cut into periods."""
    return not past.is_dir() or bool(period and any(past.rglob("*.parquet")))


def _files_of(folder: Path) -> tuple[list[Path], list[str]]:
    """The batches in the order of their names, in which 9 comes before 10, and the names of what else is there.

    A folder among them is one batch in Parquet files. Where most names are numbered, one that is not is no batch. Nor
    is a backup or a checksum beside files that are named as tables.
    """

    def order(path: Path) -> list[Any]:
        return [int(part) if place % 2 else part for place, part in enumerate(re.split("([0-9]+)", path.name))]

    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "_", "~$")))
    every = sorted((path for path in shown if path.suffix.lower() not in _NO_TABLES and not is_saved(path)), key=order)
    numbered = [path for path in every if re.search("[0-9]", path.name)]
    paths = numbered if 2 * len(numbered) > len(every) else every
    tables = [path for path in paths if _TABLE_NAME.fullmatch(path.name) or path.is_dir()]
    paths = tables if 3 * len(tables) >= len(paths) else paths  # Each table may have a backup and a checksum.
    return paths, [path.name for path in sorted(set(every).difference(paths))]


def times_of(table: Table, time: str) -> tuple[Any, Any]:
    """Each row's time in microseconds, and whether it has one."""
    position = table.position(time)
    column = table.column(position)
    with table.locating(position):
        values = read_moments(column)
    moments = column.spread(np.where(values.valid, values.data, 0).astype(np.int64), 0)
    dated = column.spread(values.valid, False)
    if 2 * dated.sum() <= len(table):
        raise InputError(
            f"Column {table.names[position]!r} of {table.source} holds no dates, so it cannot be the time."
        )
    return moments, dated


def _periods_of(table: Table, time: str, period: Period) -> tuple[list[BatchReader], list[str]]:
    check_choice("period", period, PERIODS)
    moments, dated = times_of(table, time)
    starts = moments.view("datetime64[us]").astype(f"datetime64[{_UNITS[period]}]")
    if period == "week":  # From Monday.
        starts = starts - (starts.astype(np.int64) + 3) % 7
    rows = np.flatnonzero(dated)
    rows = rows[np.argsort(starts[rows], kind="stable")]
    distinct, firsts = np.unique(starts[rows], return_index=True)

    def reader(start: np.datetime64, chosen: Any) -> BatchReader:
        label = f"{start}:00".replace("T", " ") if period == "hour" else str(start)
        return BatchReader(label, lambda: _held(table.rows_at(chosen)), period=period)

    undated = len(table) - len(rows)
    notes = [f"{counted(undated, 'row has', 'rows have')} no date in {time!r}, and no period."] * bool(undated)
    return list(map(reader, distinct, np.split(rows, firsts[1:]))), [*table.notes, *notes]
