"""A short cut past the column rules, for columns of a few plain words or small whole numbers.

Such a column leaves nothing to guess, and on a test suite the guessing takes ten times as long as the scan. The result
is that of the rules, to which any other column is left.
"""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from unseen.measures.as_written import MOST_SETTINGS
from unseen.tables import MISSING, ColumnCoding, ColumnOptions, Table
from unseen.tables.cells import check_repeated_names
from unseen.tables.column import Column, Matrix
from unseen.tables.column_coding import Kind
from unseen.tables.group_columns import Candidate
from unseen.tables.guessing import Survey
from unseen.tables.options import each_name
from unseen.tables.parsing import FEW_VALUES, guess

# These match all the cells of a column, one to a line.
_NUMBERS = re.compile(r"(?:(?:0|[1-9][0-9]{0,2})\n)+")
_WORDS = re.compile(r"(?:[A-Za-z(][-\w()+/]*\n|[0-9]+-[0-9]+\n)+", re.ASCII)
_MAYBE_NO_WORD = re.compile(r"[0-9]|true|false|inf", re.IGNORECASE)
_ROWS_PER_VALUE = 3


def plain_columns(
    table: Table, options: ColumnOptions, declared: Mapping[str, Table]
) -> dict[str, ColumnCoding | None] | None:
    """The coding of each column in use, or None for one that the rules must code.

    There are none at all if a column may name rows, since the rules judge that by the other columns.
    """
    if isinstance(table.store, Matrix) or not table.names or not _are_plain(options):
        return None
    left_out = {table.find(name) for name in (*each_name(options.label), *each_name(options.ignore))}
    if left_out & set(declared) or len(left_out) == len(table.names):
        return None
    check_repeated_names([name for name in table.names if name not in left_out], table.source)
    codings: dict[str, ColumnCoding | None] = {}
    for position, (name, column) in enumerate(zip(table.names, table.store, strict=True)):
        if name in left_out:
            continue
        if column.index is None or column.digits or not column.is_text or len(column.cells) > MOST_SETTINGS:
            return None
        texts = column.texts()
        if name not in declared and _may_name_rows(table, position, texts):
            return None
        given = declared[name].column(0) if name in declared else None
        codings[name] = None if column.declared else _coding(name, column, texts, given)
    return codings


def plain_codes(table: Table, coding: ColumnCoding) -> NDArray[np.int32]:
    """The codes of a column that `plain_columns` coded."""
    column = table.column(table.position(coding.name))
    code_of = {str(value): code for code, value in enumerate(coding.values)} | {"": MISSING}
    return column.spread(np.array([code_of[text] for text in column.texts()], np.int32), MISSING)


def _are_plain(options: ColumnOptions) -> bool:
    are_empty = all(each is None or (isinstance(each, dict) and not each) for each in (options.kinds, options.cuts))
    is_listed = isinstance(options.ignore, str | tuple | list | None)
    is_guessed = options.identifier is None or options.guesses_identifiers
    has_bins = isinstance(options.bins, int) and options.bins > 1
    return options.columns is None and are_empty and is_listed and is_guessed and has_bins


def _coding(name: str, column: Column, texts: list[str], declared: Column | None) -> ColumnCoding | None:
    held = set(texts) - {""}
    values = held if declared is None else set(declared.texts())
    if not held or not held <= values or any("\n" in value for value in values):
        return None
    lines = "\n".join(values) + "\n"
    if _NUMBERS.fullmatch(lines):
        kind: Kind = "number" if declared is None else "category"
        return ColumnCoding(name, kind, "number", tuple(sorted(map(int, values))), locale=column.locale)
    if not _WORDS.fullmatch(lines) or len(set(lines.lower().split())) < len(values):
        return None
    if _MAYBE_NO_WORD.search(lines) and (values != held or not _is_text(column, lines)):
        return None
    return ColumnCoding(name, "category", "text", tuple(sorted(values)), locale=column.locale)


def _is_text(column: Column, lines: str) -> bool:
    """A value such as 2024-01 may be a month, which is settled later than the guess."""
    return not re.search("[0-9]{4}", lines) and guess(column) == "text"


def _may_name_rows(table: Table, position: int, texts: list[str]) -> bool:
    rows = np.count_nonzero(table.column(position).spread(np.array(list(map(bool, texts))), False))
    if rows < _ROWS_PER_VALUE * len(texts):
        return True
    return len(texts) > FEW_VALUES and Candidate.of(Survey.of(table, position)) is not None
