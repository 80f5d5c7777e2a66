"""Whose row each is, and what is sensitive about them. k counts people, and so does diversity."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.arrays import Positions
from unseen.coding import ColumnOptions
from unseen.coding.column_schema import KEYS
from unseen.coding.groups import check_independent, given_groups, value_numbers
from unseen.coding.guess.group_columns import key_numbers
from unseen.coding.options import Name, each_name
from unseen.disclosure.identifying import may_name_people
from unseen.errors import InputError, independent_option, option
from unseen.tables import Table
from unseen.tables.cells import MISSING_MARKERS
from unseen.tables.column import Matrix
from unseen.tables.parsing import NO_VALUE
from unseen.text import listed

NONE = np.empty(0, np.int32)
"""What the core takes in place of people or of sensitive values, where there are none."""

# As a sensitive value, "none" is an answer. These are not.
_UNANSWERED = (NO_VALUE | set(MISSING_MARKERS)) - {"none", "None", "NONE"}


@dataclass(frozen=True, eq=False)
class People:
    """The people of a table.

    Attributes:
        of_row: Each row's person, as a number from 0.
        column: The group column, if one was declared.
        is_settled: Whether the user has said whose row each is.
        independent: Whether the user has said that each row is another person.
    """

    table: Table
    options: ColumnOptions
    of_row: Positions
    column: str | None
    is_settled: bool
    independent: bool

    @classmethod
    def of(
        cls, table: Table, options: ColumnOptions, groups: Iterable[object] | Name | None, independent: bool
    ) -> Self:
        """By the groups that are given, or else by the schema's group column. They are never guessed."""
        check_independent(independent, groups)
        column = table.find(groups) if isinstance(groups, Name) else None
        if groups is None and not independent:
            declared = replace(options, columns=None).declared(table).values()
            column = next((each.name for each in declared if each.role == "group" and each.why is None), None)
        if (given := groups if column is None else column) is None:
            return cls(table, options, np.arange(len(table)), None, False, independent)
        return cls(table, options, given_groups(table, given, _UNANSWERED), column, True, False)

    @cached_property
    def count(self) -> int:
        return int(self.of_row.max(initial=-1)) + 1

    @property
    def groups(self) -> Positions | None:
        """Each row's person, or None if each row is one."""
        return None if self.count == len(self.of_row) else self.of_row

    def doubt(self, known: Iterable[str] = ()) -> str | None:
        """Why those who count as different people may be one person, if an identifier says so.

        Args:
            known: Columns that the user has said are no identifiers.
        """
        if self.independent or isinstance(self.table.store, Matrix):
            return None
        uncounted = [name for name in self._identifiers({self.column, *known}) if self._is_shared(name)]
        if not uncounted:
            return None
        if self.is_settled:
            return (
                f"Rows of different groups share an identifier, and may be one person's: {listed(uncounted)}. Count by "
                f"it with {option('groups')} or, if it does not say whose row each is, pass it to {option('ignore')}."
            )
        return (
            f"An identifier repeats, so several rows may be one person's: {listed(uncounted)}. Count people with "
            f"{option('groups', uncounted[0])}, or pass {independent_option()} if each row is another person."
        )

    def _identifiers(self, passed: Collection[str | None]) -> Iterator[str]:
        """The columns that are declared to be identifiers, or that look as if they say whose row each is."""
        table, options = self.table, self.options
        declared, keys = (
            replace(options, columns=None).declared(table),
            set(map(table.find, each_name(options.columns))),
        )
        for name in (name for name in table.names if name not in passed):
            role = declared[name].role if name in declared else None
            if role in KEYS and name not in keys:
                yield name
            # Until the people are known, to ignore a column does not say that its rows are different people's.
            elif role != "ignore" or not self.is_settled:
                is_told = name in keys or role not in (None, "ignore") or options.identifier is None or self.is_settled
                if may_name_people(table, name, by_name=is_told):
                    yield name

    def _is_shared(self, name: str) -> bool:
        """Whether two people hold one value of a column."""
        values = key_numbers(self.table, name)
        rows = np.flatnonzero(values >= 0)
        holder = np.zeros(values.max(initial=0) + 1, np.intp)
        holder[values[rows]] = self.of_row[rows]
        return bool((holder[values[rows]] != self.of_row[rows]).any())


def sensitive_numbers(table: Table, name: str, markers: Collection[str] = ()) -> NDArray[np.int32]:
    """A number for each row's sensitive value, and -1 for none."""
    return value_numbers(table, name, _UNANSWERED, markers)


def sensitive_column(table: Table, options: ColumnOptions, named: Name | None) -> str | None:
    """The column that is named, or else the one that the schema marks."""
    if named is not None:
        return table.find(named)
    marked = [each.name for each in options.declared(table).values() if each.sensitive]
    if len(marked) > 1:
        raise InputError(f"The schema marks {listed(marked)} as sensitive. Choose one with {option('sensitive')}.")
    return next(iter(marked), None)


def diversity_of(classes: Positions, people: Positions, values: NDArray[np.int32]) -> NDArray[np.int32]:
    """For each row, the most people of its class who can each be given a different one of their sensitive values."""
    if not len(classes):
        return NONE
    order, ends = np.argsort(classes, kind="stable"), np.cumsum(np.bincount(classes), dtype=np.int32)
    return _core.count_diversity(ends, people[order].astype(np.int32), values[order])[classes]
