"""Which rows are one group, such as one patient's: as the caller says, or by the group column."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import distinct_keys
from unseen.coding.coding import Coding
from unseen.coding.guess.group_columns import key_numbers
from unseen.coding.guess.names import has_group_name
from unseen.coding.options import ColumnOptions, Name
from unseen.errors import InputError, independent_option, option
from unseen.tables.cells import loose_key
from unseen.tables.column import factorize
from unseen.tables.frames import as_table
from unseen.tables.table import Table

Groups = NDArray[np.intp]


def grouped_coding(table: Table, options: ColumnOptions, groups: object) -> Coding:
    """The table's coding. If `groups` names a column, that is the group column: carried along, and not compared."""
    return Coding.of(table, options, group=groups if isinstance(groups, Name) else None)


def groups_of(table: Table, coding: Coding, given: Iterable[object] | Name | None) -> tuple[Groups, list[str]]:
    """Each row's group as a number from 0, and a note if a guessed group column gave them.

    Args:
        given: Each row's group, or the column that holds it. With None, the coding's group column gives them, and a
            row that has no value there is alone. A saved coding may list several, and any of them then links rows.
    """
    if given is not None:
        return given_groups(table, given), []
    groups = np.arange(len(table))
    notes = []
    for name in coding.groups:
        joined = _joined(groups, key_numbers(table, name))
        is_declared = name in coding.schema and coding.schema[name].why is None
        if joined.max(initial=0) < groups.max(initial=0) and not is_declared:
            notes.append(f"Column {name!r} repeats, so the rows that share a value are kept together as a group.")
        groups = joined
    return groups, notes


def people_of(table: Table, coding: Coding, given: Iterable[object] | None = None) -> Groups:
    """The groups that privacy counts. An identifier such as `patient_id` gives them if it makes fewer, however few."""
    named = (
        groups_of(table, replace(coding, groups=(name,)), None) for name in filter(has_group_name, coding.identifiers)
    )
    return min(
        (groups for groups, _ in (groups_of(table, coding, given), *named)), key=lambda each: each.max(initial=0)
    )


def _joined(groups: Groups, keys: NDArray[np.intp]) -> Groups:
    """The groups, with any that share a key made one. A row without a key is tied to no other."""
    from scipy import sparse

    rows = np.flatnonzero(keys >= 0)
    size = len(groups) + int(keys.max(initial=0)) + 1
    links = (groups[rows], len(groups) + keys[rows])
    graph = sparse.coo_array((np.ones(len(rows), bool), links), shape=(size, size))
    components = sparse.csgraph.connected_components(graph, directed=False)[1]
    return distinct_keys(components[groups]).kind


def given_groups(table: Table, given: Iterable[object] | Name, no_value: Collection[str] = ()) -> Groups:
    """Each row's group as a number from 0, from the column that holds it or from one value for each row.

    Args:
        no_value: Texts that name no group, as an empty cell names none. Every row must have a group.
    """
    if not isinstance(given, Name):
        values = np.asarray(given) if hasattr(given, "__array__") else np.array(list(given), dtype=object)
        if values.shape != (len(table),):
            raise InputError(
                f"Expected one group for each of the {len(table):,} rows, but the groups have shape {values.shape}."
            )
        if values.dtype.kind in "iu":
            return distinct_keys(values).kind
        table, given = as_table({"groups": values}), "groups"
    numbers = value_numbers(table, table.find(given), no_value)
    if (absent := numbers < 0).any():
        place = table.where(int(absent.argmax()), table.position(given))
        raise InputError(f"{place}: the group is missing, so the row may be anyone's. Give every row a group.")
    return distinct_keys(numbers).kind


def value_numbers(
    table: Table, name: str, no_value: Collection[str], markers: Collection[str] = ()
) -> NDArray[np.int32]:
    """A number for each row's value, and -1 for none. `P7` and `p7` are one: to count too few is the safe error.

    Args:
        no_value: Words that stand for no value in a column of text.
        markers: The user's own missing markers, which may be numbers or dates too.
    """
    column = table.column(table.position(name))
    if not column.is_text and not markers:
        numbers = np.unique(column.cells, return_inverse=True)[1]
        return np.asarray(column.spread(np.where(column.cells == column.cells, numbers, -1), -1), np.int32)
    texts, text_of_cell = factorize(column.texts())
    keys = (None if not text or text in no_value or text in markers else _spelled_alike(text) for text in texts)
    numbers = factorize([None, *keys])[1][1:] - 1
    return np.asarray(column.spread(numbers[text_of_cell], -1), np.int32)


def _spelled_alike(text: str) -> str:
    return (text.lstrip("0") or "0") if text.isdecimal() else str(loose_key(text))


def check_independent(independent: object, groups: object) -> None:
    """Refuses to hear both that each row stands alone and that there are groups."""
    if not isinstance(independent, bool | np.bool_):
        raise InputError(f"{option('independent')} must be True or False, not {independent!r}.")
    if independent and groups is not None:
        raise InputError(f"Pass {option('groups')} or {independent_option()}, not both.")
