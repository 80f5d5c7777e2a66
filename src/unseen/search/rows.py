"""Rows as codes, with what it takes to put the core's answers back in the user's terms."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

from unseen.search.found import Items
from unseen.search.witness import Witness
from unseen.tables import MISSING, UNSEEN, Codes, Coding, Condition, Table, as_table
from unseen.tables.names import free_name


@dataclass(frozen=True, eq=False)
class CodedRows:
    """Some rows under a reference's coding.

    Attributes:
        unseen_condition: By row and column, the condition for a value that has no level.
        table: The rows as they were given, unless they are the reference's own.
    """

    coding: Coding
    codes: Codes
    unseen_condition: Callable[[int, int], Condition]
    table: Table | None = None
    _conditions: dict[tuple[int, int], Condition] = field(default_factory=dict)

    @classmethod
    def encode(cls, coding: Coding, rows: Any) -> Self:
        table = as_table(rows)
        return cls(coding, coding.encode(table), partial(coding.unseen_condition, table), table)

    def conditions(self, row: int, items: Items) -> tuple[Condition, ...]:
        """What some of a row's items stand for."""
        return tuple([self._conditions.get(item) or self._condition(row, *item) for item in items])

    def witness(self, row: int, items: Items, expected: float) -> Witness:
        guessed = self._has_gap[row] and [c for c, code in items if code >= 0 and self.codes[row, c] == MISSING]
        assumed = tuple(self.coding.names[column] for column in guessed) if guessed else ()
        return Witness(self.conditions(row, items), expected, assumed)

    def identifiers(self, taken: Collection[str] = ()) -> dict[str, Any]:
        """The identifier columns that the rows have, as written, under names that are not `taken`."""
        if self.table is None:
            return {}
        columns: dict[str, Any] = {}
        for name in self.coding.identifiers:
            if self.table.locate(name) is not None:
                columns[free_name(name, (*taken, *columns))] = self.table.text(name).tolist()
        return columns

    @cached_property
    def _has_gap(self) -> list[bool]:
        """Whether each row has a missing cell. Reading one cell of an array is slow, above all if it is sparse."""
        return list(map(bool, (self.codes == MISSING).sum(axis=1).tolist()))

    def _condition(self, row: int, column: int, code: int) -> Condition:
        if code == UNSEEN:
            return self.unseen_condition(row, column)
        self._conditions[column, code] = self.coding.columns[column].condition(code)
        return self._conditions[column, code]
