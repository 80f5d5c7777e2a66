"""Completing what the user declared of a table's columns: each is guessed by itself, and then the group among them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unseen.coding.column_coding import Kind
from unseen.coding.column_schema import KEYS, ColumnSchema
from unseen.coding.column_summary import ColumnSummary
from unseen.coding.guess.group_columns import guess_group_column, key_numbers
from unseen.coding.guess.identifiers import free_text_repeats, identifier_reason
from unseen.coding.guess.kinds import guess_kind, summarize
from unseen.coding.options import ColumnOptions, Name, each_name
from unseen.errors import InputError, option
from unseen.tables.cells import check_repeated_names
from unseen.tables.column import Matrix
from unseen.tables.table import Table
from unseen.text import listed

OnRead = Callable[[ColumnSchema, ColumnSummary], None]
"""Takes a column that may be compared. The summaries of all columns at once would be larger than the table."""


def guess_columns(
    table: Table, options: ColumnOptions, group: Name | None, on_read: OnRead | None, *, must_compare: bool
) -> tuple[ColumnSchema, ...]:
    """Every column of the table, with its role, and with its kind if it is compared."""
    declared, chosen = options.declared(table, group), set(map(table.find, each_name(options.columns)))
    names = [name for name in table.names if name not in declared or declared[name].is_compared]
    if must_compare and not names:
        raise InputError(f"{table.source} has no column left to compare. Its columns are: {listed(table.names)}.")
    check_repeated_names([name for name in names if name not in chosen and name not in declared], table.source)
    matrix = table.store if isinstance(table.store, Matrix) else None
    # A lone column is what the user came to compare, and an array of numbers holds features alone.
    guessing = options.guesses_identifiers and (not must_compare or (len(names) > 1 and matrix is None))

    may_group = set(options.named_identifiers(table))
    columns = dict(declared)
    bits = _bits(matrix, names, declared) if matrix is not None and matrix.holds_bits else {}
    for name in names:
        if name in bits:
            continue
        column = declared.get(name) or ColumnSchema(name)
        is_open = guessing and name not in chosen and (column.role, column.kind, column.cuts) == (None, None, None)
        if is_open and (again := free_text_repeats(table.column(table.position(name)))) is not None:
            columns[name] = replace(column, role="identifier", why="long text that differs in nearly every row")
            may_group.update([name] * again)
            continue
        summary = summarize(table, column)
        if is_open and (why := identifier_reason(summary)):
            columns[name] = replace(column, role="identifier", why=why)
            may_group.update([name] * (len(summary.distinct) < summary.rows))
            continue
        column = columns[name] = guess_kind(column, summary)
        if column.kind == "category" and summary.kind is None and summary.reading == "number":
            summary = summarize(table, column)  # As categories, 7 and 007 differ.
        if column.role == "time" and summary.rows and summary.reading != "date" and not len(summary.dates):
            raise InputError(f"Column {name!r} of {table.source} holds no dates, so its role cannot be a time.")
        if on_read is not None:
            on_read(column, summary)

    columns = {name: bits.get(name) or columns[name] for name in table.names}
    if must_compare and all(columns[name].role in KEYS for name in names):
        raise InputError(
            f"Every column of {table.source} looks like an identifier: {listed(names)}. "
            f"Pass {option('identifier', None)} to compare them all the same."
        )
    keys = [name for name, column in columns.items() if name in may_group and column.role == "identifier"]
    if not any(column.role == "group" for column in columns.values()) and (found := guess_group_column(table, keys)):
        name, why = found
        columns[name] = replace(columns[name], role="group", why=why)
    return tuple(columns.values())


def _bits(matrix: Matrix, names: list[str], declared: dict[str, ColumnSchema]) -> dict[str, ColumnSchema]:
    """The columns of a matrix of bits, which need not be read unless the user wants them read in another way."""
    bit: tuple[Kind, tuple[()] | None] = ("category", None) if matrix.array.dtype == bool else ("number", ())
    bits = {name: ColumnSchema(name, "feature", *bit, False, "bits") for name in names}
    for name in bits.keys() & declared.keys():
        column = declared[name]
        if column.role == "time" or (column.kind, column.cuts) not in (bit, (None, None)):
            del bits[name]
        else:
            bits[name] = ColumnSchema(name, "feature", *bit, column.show, column.why if column.kind else "bits")
    return bits


def repeats(table: Table, name: str) -> bool:
    """Whether two rows share a value of the column."""
    keys = key_numbers(table, name)
    return bool(np.bincount(keys[keys >= 0]).max(initial=0) > 1)
