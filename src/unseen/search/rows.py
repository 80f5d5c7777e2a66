"""Rows as codes, with what it takes to put the core's answers back in the user's terms."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from unseen.search.found import Items
from unseen.search.witness import Witness
from unseen.tables import MISSING, UNSEEN, Codes, Coding, Condition, Table, as_table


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
        known = self._conditions
        for column, code in items:
            if code != UNSEEN and (column, code) not in known:
                known[column, code] = self.coding.columns[column].condition(code)
        return tuple(known.get(item) or self.unseen_condition(row, item[0]) for item in items)

    def witness(self, row: int, items: Items, expected: float) -> Witness:
        guessed = (column for column, code in items if code >= 0 and self.codes[row, column] == MISSING)
        return Witness(self.conditions(row, items), expected, tuple(self.coding.names[column] for column in guessed))

    def identifiers(self, taken: Collection[str] = ()) -> dict[str, Any]:
        """The identifier columns that the rows have, as written, under names that are not `taken`."""
        if self.table is None:
            return {}
        columns: dict[str, Any] = {}
        for name in self.coding.identifiers:
            if self.table.locate(name) is not None:
                free = name
                while free in taken or free in columns:
                    free = f"input_{free}"
                columns[free] = self.table.text(name).tolist()
        return columns
