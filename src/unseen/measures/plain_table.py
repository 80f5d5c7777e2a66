"""A short cut past the column rules, for a table of a few plain words or small whole numbers in each column.

Such a table leaves nothing to guess, and on a test suite the guessing takes ten times as long as the scan. The result
is that of the rules, to which any other table is left.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from unseen.measures.as_written import MOST_SETTINGS
from unseen.tables import MISSING, Coding, ColumnCoding, ColumnOptions, Table
from unseen.tables.cells import check_repeated_names
from unseen.tables.column import Column, Matrix
from unseen.tables.column_coding import Kind
from unseen.tables.group_columns import Candidate
from unseen.tables.guessing import Survey
from unseen.tables.parsing import FEW_VALUES, guess

# These match all the cells of a column, one to a line.
_NUMBERS = re.compile(r"(?:(?:0|[1-9][0-9]{0,2})\n)+")
_WORDS = re.compile(r"(?:[A-Za-z(][-\w()+/]*\n|[0-9]+-[0-9]+\n)+", re.ASCII)
_MAYBE_NO_WORD = re.compile(r"[0-9]|true|false|inf", re.IGNORECASE)
_ROWS_PER_VALUE = 3


def plain_codes(
    table: Table, options: ColumnOptions, declared: Mapping[str, Table]
) -> tuple[Coding, NDArray[np.int32]] | None:
    """The coding and codes of a test suite, if it is plain and no option chooses or cuts columns."""
    if isinstance(table.store, Matrix) or not table.names or not _are_plain(options):
        return None
    check_repeated_names(table.names, table.source)
    codings, cells = [], []
    for position, (name, column) in enumerate(zip(table.names, table.store, strict=True)):
        if column.index is None or column.declared or column.digits or len(column.cells) > MOST_SETTINGS:
            return None
        texts = column.texts() if column.is_text else []
        coding = _coding(name, column, texts, declared[name].column(0) if name in declared else None)
        if coding is None or (name not in declared and _may_name_rows(table, position, texts)):
            return None
        codings.append(coding)
        cells.append(texts)
    if all(set(coding.values) <= {0, 1} for coding in codings if coding.name not in declared):
        codings = [each if each.name in declared else replace(each, values=(0, 1)) for each in codings]
    codes = np.empty((len(codings), len(table)), np.int32)
    for coding, column, texts, line in zip(codings, table.store, cells, codes, strict=True):
        code_of = {str(value): code for code, value in enumerate(coding.values)} | {"": MISSING}
        line[:] = column.spread(np.array([code_of[text] for text in texts], np.int32), MISSING)
    return Coding(tuple(codings), table.names, table.named), np.ascontiguousarray(codes.T)


def _are_plain(options: ColumnOptions) -> bool:
    lists = (options.ignore, options.kinds, options.cuts)
    are_empty = all(each is None or (isinstance(each, dict | tuple | list) and not each) for each in lists)
    is_guessed = options.identifier is None or options.guesses_identifiers
    has_bins = isinstance(options.bins, int) and options.bins > 1
    return options.label is None and options.columns is None and are_empty and is_guessed and has_bins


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
