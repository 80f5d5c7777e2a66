"""Which rows belong together, such as one patient's visits: as the caller says, or by an identifier that repeats."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError, option
from unseen.tables.coding import Coding
from unseen.tables.column import factorize
from unseen.tables.frames import as_table
from unseen.tables.table import Table

_MANY_GROUPS = 20
_SMALL_GROUP = 20  # Rows, on average.


def groups_of(table: Table, coding: Coding, groups: Iterable[object] | None) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's group as a number from 0, and a note if the groups are a guess."""
    return _implied(table, coding) if groups is None else (_numbered(groups, len(table)), [])


def _numbered(groups: Iterable[object], rows: int) -> NDArray[np.intp]:
    given = np.asarray(groups) if hasattr(groups, "__array__") else np.array(list(groups), dtype=object)
    if given.shape != (rows,):
        raise InputError(f"Expected one group for each of the {rows:,} rows, but the groups have shape {given.shape}.")
    names = as_table({"group": given}).text("group")
    if (absent := names == "").any():
        raise InputError(f"The group of row {absent.argmax() + 1} is missing. Give every row a group.")
    return factorize(names.tolist())[1].astype(np.intp)


def _implied(table: Table, coding: Coding) -> tuple[NDArray[np.intp], list[str]]:
    """The groups of the finest identifier that repeats. Without one, each row is a group."""
    groups = np.arange(len(table))
    notes: list[str] = []
    for identifier in coding.identifiers:
        # A row without an identifier is tied to no other.
        keys = [text or row for row, text in enumerate(table.text(identifier).tolist())]
        numbers = factorize(keys)[1].astype(np.intp)
        if numbers.max() + 1 < len(table) and (not notes or numbers.max() > groups.max()):
            groups = numbers
            notes = [f"Column {identifier!r} repeats, so the rows that share a value are kept together as a group."]
    return groups, notes or _possible_groups(table, coding)


def _possible_groups(table: Table, coding: Coding) -> list[str]:
    """Notes on text with many values and few rows to each. It may name patients, or be a feature such as a town."""
    least = max(_MANY_GROUPS, len(table) / _SMALL_GROUP)
    return [
        f"Column {column.name!r} has {column.levels:,} values in {len(table):,} rows. If it says whose row each is, "
        f"give it as the groups ({option('groups')}), or the error will look too low."
        for column in coding.columns
        if column.reading == "text" and least <= column.levels < len(table)
    ]
