"""Reading a table from a file, whole or in blocks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Unpack

import numpy as np

from unseen.errors import InputError
from unseen.files.options import Options, ReadingOptions
from unseen.files.source import Source, open_source
from unseen.files.write import StrPath
from unseen.tables.column import Column, stack
from unseen.tables.dates import is_ambiguous_date
from unseen.tables.locale import Locale, agreed, spelling_notes
from unseen.tables.numbers import AMBIGUOUS_NUMBER
from unseen.tables.table import Table


def blocks_of(source: Source, options: Options, rows: int | None) -> Iterator[Table]:
    """The source's rows, in tables of at most `rows` rows."""
    name = options.format or source.format(options.encoding)
    module = import_module(f"unseen.files.{'delimited' if name == 'csv' else name}")
    with source.failing_clearly():
        yield from module.blocks(source, options, rows)


def read_table(path: StrPath, **options: Unpack[ReadingOptions]) -> Table:
    """Reads CSV and its relatives, xlsx, ARFF, Parquet, JSON Lines or bit strings, gzipped or not.

    `path` is a file, a folder of Parquet files, or "-" for standard input. The table's `notes` list the guesses made,
    and each option overrides one.

    Args:
        format: "csv" (any separator), "xlsx", "arff", "parquet", "jsonl" or "bits".
        separator: One character, "tab", or "space" for runs of blanks.
        encoding: Any that Python knows. UTF-8, UTF-16 and Windows-1252 need not be named.
        header: Whether the first row holds the column names.
        skip: How many lines above the table to pass over.
        sheet: A workbook's sheet, by name or by number from 1.
        missing_markers: The cells that are missing, besides empty ones, in place of "?".
        decimal: The decimal mark, "." or ",".
        date_order: "dmy" or "mdy", for dates such as 03/04/2024.

    Raises:
        InputError: If the file cannot be read, is ambiguous, has no rows or is over a limit.
    """
    runs: list[list[Column]] = []
    lines = []
    with open_source(path) as source:
        for block in _blocks(source, Options(**options), None):
            lines.append(block.lines)
            runs = runs or [[] for _ in block.names]
            for position, run in enumerate(runs):
                run.append(block.column(position))
                _join_last(run, len(lines))
    columns = [stack(runs.pop()) for _ in block.names][::-1]
    table = replace(block, store=tuple(columns), lines=np.concatenate(lines))
    return _spelled(table, agreed([column.spelling for column in columns]))


def read_blocks(path: StrPath, *, rows: int | None = None, **options: Unpack[ReadingOptions]) -> Iterator[Table]:
    """The rows of `read_table` in tables of at most `rows` rows, by default about half a million cells.

    Memory does not grow with the file. A `Coding` gives the blocks the codes that it gives the whole table.
    """
    if rows is not None and rows < 1:
        raise InputError(f"A block needs at least one row, not {rows}.")
    with open_source(path) as source:
        yield from _spelled_alike(partial(_blocks, source, Options(**options), rows))


def _join_last(run: list[Column], count: int) -> None:
    """Joins a column's parts in fours, those in fours again, and so on, `count` being how many it has had.

    Memory freed in small pieces is reused but not returned, so joining all parts at the end would double the peak.
    """
    while count % 4 == 0:
        run[-4:] = [stack(run[-4:])]
        count //= 4


def _blocks(source: Source, options: Options, rows: int | None) -> Iterator[Table]:
    empty = True
    for block in blocks_of(source, options, rows):
        empty = False
        yield block
    if empty:
        raise InputError(f"{source.name} has no rows.")


def _spelled_alike(blocks: Callable[[], Iterator[Table]]) -> Iterator[Table]:
    """Gives each block the spelling of the whole file, looking ahead only if a cell needs it."""
    spellings: list[Locale] = []
    final = False
    for block in blocks():
        columns = [block.column(position) for position in range(len(block.names))]
        if not final:
            spellings = _told(spellings, [block])
            if any(map(_needs_more, columns, spellings)):
                spellings, final = whole_spellings(blocks()), True
        yield _spelled(block, spellings)


def whole_spellings(blocks: Iterable[Table]) -> list[Locale]:
    """The spelling of each column of a file, from all its blocks."""
    return agreed(_told([], blocks))


def spelled_alone(block: Table, whole: Callable[[], list[Locale]]) -> Table:
    """Spells a block from the middle of a file, asking for the whole file's spellings only if a cell needs them."""
    spellings, columns = _told([], [block]), map(block.column, range(len(block.names)))
    return _spelled(block, whole() if any(map(_needs_more, columns, spellings)) else spellings)


def _told(spellings: list[Locale], blocks: Iterable[Table]) -> list[Locale]:
    for block in blocks:
        later = [block.column(position).spelling for position in range(len(block.names))]
        spellings = list(map(Locale.then, spellings, later)) if spellings else later
    return spellings


def _needs_more(column: Column, spelling: Locale) -> bool:
    if not column.is_text:
        return False
    texts = column.texts()
    lines = "\n".join(texts)
    if not spelling.decimal and AMBIGUOUS_NUMBER.search(lines):
        return True
    return not spelling.date_order and ("/" in lines or "-" in lines) and any(map(is_ambiguous_date, texts))


def _spelled(table: Table, spellings: list[Locale]) -> Table:
    for position, spelling in enumerate(spellings):
        table.column(position).spelling = spelling
    return replace(table, notes=table.notes + spelling_notes(spellings, table.source))
