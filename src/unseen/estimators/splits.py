"""Splitting rows so that a group, such as one patient's visits, is never on both sides."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from unseen.errors import InputError, whole_number
from unseen.tables import Coding, Table, as_table
from unseen.tables.column import factorize

Positions = NDArray[np.intp]

_MANY_GROUPS = 20
_SMALL_GROUP = 20  # Rows, on average.


def seed_of(random_state: Any) -> int:
    """One seed for a whole fit, from any of the forms that scikit-learn allows."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31))
    return whole_number("random_state", random_state, 0)


def groups_of(table: Table, coding: Coding, groups: Any) -> tuple[Positions, list[str]]:
    """Each row's group as a number from 0, and a note if the groups are a guess."""
    return _implied(table, coding) if groups is None else (_numbered(groups, len(table)), [])


def _numbered(groups: Any, rows: int) -> Positions:
    given = np.asarray(groups) if hasattr(groups, "__array__") else np.array(list(groups), dtype=object)
    if given.shape != (rows,):
        raise InputError(f"Expected one group for each of the {rows:,} rows, but the groups have shape {given.shape}.")
    names = as_table({"group": given}).text("group")
    if (absent := names == "").any():
        raise InputError(f"The group of row {absent.argmax() + 1} is missing. Give every row a group.")
    return factorize(names.tolist())[1].astype(np.intp)


def _implied(table: Table, coding: Coding) -> tuple[Positions, list[str]]:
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
        "give it as the groups (--group), or the error will look too low."
        for column in coding.columns
        if column.reading == "text" and least <= column.levels < len(table)
    ]


def folds(labels: Positions, groups: Positions, count: int, random: np.random.Generator) -> Positions:
    """Each row's fold. Groups are dealt out class by class, so that every fold has its share of each."""
    _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = random.permutation(len(first_rows))
    dealt = shuffled[np.argsort(labels[first_rows[shuffled]], kind="stable")]
    return np.asarray(np.argsort(dealt) % count)[group_of]


def hold_out(groups: Positions, count: int, random: np.random.Generator) -> tuple[Positions, Positions]:
    """The rows of all but `count` random groups, and one random row from each of those.

    The bound needs independent draws. So the labels play no part in the choice, and a group gives only one row.
    """
    shuffled = random.permutation(len(groups))
    names, firsts = np.unique(groups[shuffled], return_index=True)
    chosen = random.permutation(len(names))[:count]
    return np.flatnonzero(~np.isin(groups, names[chosen])), np.sort(shuffled[firsts[chosen]])
