"""Rows under a reference's coding, and the way back from their codes to the user's own values."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import dense
from unseen.search.answers import Items
from unseen.search.witness import Witness
from unseen.tables import MISSING, UNSEEN, Codes, Coding, Condition, Table, TableLike, as_table
from unseen.tables.cells import Value


@dataclass(frozen=True, eq=False)
class CodedRows:
    """Some rows under a reference's coding.

    Attributes:
        unseen_condition: By row and column, the condition for a value that has no level.
        table: The rows as they were given. The reference's own rows may lack it.
        own: The rows' positions in the reference, if they are its own and each is left out.
    """

    coding: Coding
    codes: Codes
    unseen_condition: Callable[[int, int], Condition]
    table: Table | None = None
    own: NDArray[np.intp] | None = None
    _conditions: dict[tuple[int, int], Condition] = field(default_factory=dict)

    @classmethod
    def encode(cls, coding: Coding, rows: TableLike) -> Self:
        table = as_table(rows).detached()
        return cls(coding, coding.encode(table, mark_later=True), partial(coding.unseen_condition, table), table)

    def take(self, rows: NDArray[np.intp]) -> "CodedRows":
        if np.array_equal(rows, np.arange(self.codes.shape[0])):
            return self
        table = None if self.table is None else self.table.take(rows)
        own = None if self.own is None else self.own[rows]
        return CodedRows(self.coding, self.codes[rows], partial(_condition_at, self.unseen_condition, rows), table, own)

    def code(self, row: int, column: int) -> int:
        return int(self.codes[row, column])

    def codes_in(self, column: int) -> NDArray[np.int32]:
        return dense(self.codes[:, [column]])[:, 0]

    def value(self, row: int, column: int) -> Value | None:
        """A cell as the reference reads it. None if it is missing, or is a measurement and there is no table."""
        coding, code = self.coding.columns[column], self.code(row, column)
        if code >= 0 and not coding.is_cut:
            return coding.values[code]
        if code == MISSING or self.table is None:
            return None
        cell = self.table.column(self.coding.positions(self.table)[column]).take(np.array([row]))
        values = coding.read(cell)
        return coding.unseen_condition(cell).equals if values.stray[0] else coding.value_of(values.data[0])

    def conditions(self, row: int, items: Items) -> tuple[Condition, ...]:
        """What some of a row's items stand for."""
        return tuple([self._conditions.get(item) or self._condition(row, *item) for item in items])

    def witness(self, row: int, items: Items, expected: float) -> Witness:
        guessed = self._has_gap[row] and [c for c, code in items if self.codes[row, c] == MISSING != code]
        assumed = tuple(self.coding.names[column] for column in guessed) if guessed else ()
        return Witness(self.conditions(row, items), expected, assumed)

    def identifiers(self, taken: Collection[str] = ()) -> dict[str, list[str]]:
        """The identifier columns that the rows have, as written, under names that are not `taken`."""
        return {} if self.table is None else self.coding.carried(self.table, taken)

    @cached_property
    def later_notes(self) -> list[str]:
        """A note for each column that is left out for some rows, because they are later than the reference."""
        return self.coding.later_notes(self.codes)

    @cached_property
    def _has_gap(self) -> list[bool]:
        """Whether each row has a missing cell. Reading one cell of an array is slow, above all if it is sparse."""
        return list(map(bool, (self.codes == MISSING).sum(axis=1).tolist()))

    def _condition(self, row: int, column: int, code: int) -> Condition:
        if code == UNSEEN:
            is_assumed = self.code(row, column) == MISSING  # The reference has no value in this column.
            return Condition(self.coding.names[column]) if is_assumed else self.unseen_condition(row, column)
        self._conditions[column, code] = self.coding.columns[column].condition(code)
        return self._conditions[column, code]


def _condition_at(
    condition: Callable[[int, int], Condition], rows: NDArray[np.intp], row: int, column: int
) -> Condition:
    return condition(int(rows[row]), column)
