"""Threshold coding: a table's columns as bits that read as conditions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from unseen.rules.dnf import DNF
from unseen.rules.rowsets import NEITHER, UNKNOWN, Cells
from unseen.rules.terms import Term
from unseen.tables import MISSING, UNSEEN, Codes, Coding, ColumnCoding, Condition, Table
from unseen.tables.conditions import comparable
from unseen.tables.numbers import exceeds

_BLOCK_CELLS = 1 << 24


@dataclass(frozen=True, slots=True)
class Bit:
    """One test on one of the coding's columns.

    `point` is the level that it `equals`, or the cut point that it is `above`. The level UNSEEN stands for the row's
    own value, where the reference lacks it.
    """

    column: int
    test: Literal["equals", "above", "missing"]
    point: Any = None


@dataclass(frozen=True)
class Bits:
    """Bits over the columns of a coding. On a missing cell, all but a `missing` bit are UNKNOWN.

    A column of two values needs only one bit, whose negation reads as the other value. On a third it is NEITHER.
    """

    coding: Coding
    each: tuple[Bit, ...]

    @classmethod
    def of(cls, coding: Coding) -> Self:
        """One bit for each cut point and each category value, but one in all for a column of two values."""
        coding = replace(coding, columns=tuple(map(_with_both_bits, coding.columns)))
        return cls(coding, tuple(bit for j, column in enumerate(coding.columns) for bit in _plain_bits(j, column)))

    def __len__(self) -> int:
        return len(self.each)

    def using(self, bits: Iterable[Bit]) -> Self:
        """Other bits over the same coding, put in the order of the columns."""
        rank = {"equals": 0, "above": 1, "missing": 2}
        ordered = sorted(set(bits), key=lambda bit: (bit.column, rank[bit.test], comparable(bit.point or 0)))
        return replace(self, each=tuple(ordered))

    @cached_property
    def columns(self) -> NDArray[np.intp]:
        """Each bit's column."""
        return np.array([bit.column for bit in self.each], dtype=np.intp)

    @cached_property
    def ordered(self) -> NDArray[np.bool_]:
        """Which bits are thresholds."""
        return np.array([bit.test == "above" for bit in self.each], dtype=bool)

    def read(self, table: Table) -> Cells:
        """The bits of a table's rows."""
        return self._cells(self.coding.encode(table), table)

    def blocks(self, table: Table) -> Iterator[Cells]:
        """The same in blocks of bounded size, each but the last with a multiple of 64 rows."""
        step = max(1, _BLOCK_CELLS // max(len(self), len(self.coding.columns)) // 64) * 64
        for first in range(0, max(1, len(table)), step):
            yield self.read(table.take(slice(first, first + step)) if len(table) > step else table)

    def from_codes(self, codes: Codes) -> Cells:
        """The bits of the reference's own coded rows. Every threshold must be one of the coding's cut points."""
        return self._cells(codes, None)

    def condition(self, bit: Bit, value: int = 1) -> Condition:
        """A literal as a condition: `age > 50`, or for the value 0 `age ≤ 50`.

        No condition says "a new value". In a column that the reference never fills in, that is any value.
        """
        column = self.coding.columns[bit.column]
        if bit.test == "equals" and column.levels:
            if value or column.levels == 2:
                return column.condition(bit.point if value else 1 - bit.point)
            equal = column.condition(bit.point)
            return replace(equal, equals=None, differs=equal.equals)
        present = replace(column.condition(MISSING), missing=False)
        if bit.test == "equals":
            return replace(present, missing=not value)
        if bit.test == "missing":
            return replace(present, missing=bool(value))
        return replace(present, above=bit.point) if value else replace(present, at_most=bit.point)

    def words(self, bit: Bit, value: int = 1) -> str:
        """A literal as text."""
        if bit.test == "equals" and bit.point == UNSEEN:
            return f"{self.coding.names[bit.column]} has {'a' if value else 'no'} new value"
        return str(self.condition(bit, value))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each bit as a condition. No two are alike, whatever the columns and values are called."""
        names: dict[str, None] = {}
        for name in map(self.words, self.each):
            while name in names:
                name += "'"
            names[name] = None
        return tuple(names)

    def formula(self, terms: Iterable[Term]) -> DNF:
        """The formula of these terms, worded as conditions."""
        return DNF(tuple(terms), len(self), self.names, tuple(self.words(bit, 0) for bit in self.each))

    def _cells(self, codes: Codes, table: Table | None) -> Cells:
        # Everything here goes column by column, so both arrays are kept transposed.
        codes = np.ascontiguousarray(codes.T) if isinstance(codes, np.ndarray) else codes.T.tocsr()
        cells = np.empty((len(self), codes.shape[1]), dtype=np.int8)
        positions = self.coding.positions(table) if table is not None and len(table) else []
        for j, places in self._places.items():
            column = self.coding.columns[j]
            levels = codes[j] if isinstance(codes, np.ndarray) else codes[j : j + 1].toarray()[0]
            numbers = None
            if table is not None and len(table) and self.ordered[places].any():
                # Codes do not say on which side of the range a far value lies, nor where it is between two levels.
                raw = table.column(positions[j])
                numbers = raw.spread(column.read(raw).data, 0)
            missing, unseen = np.flatnonzero(levels == MISSING), np.flatnonzero(levels == UNSEEN)
            for place in places:
                bit, row = self.each[place], cells[place]
                if bit.test == "missing":
                    row[:] = levels == MISSING
                    continue
                if bit.test == "equals":
                    row[:] = levels == bit.point
                    if column.levels == 2 and bit.point != UNSEEN:
                        row[unseen] = NEITHER
                elif numbers is not None:
                    row[:] = exceeds(numbers, comparable(bit.point))
                elif len(row):
                    row[:] = levels > (column.cuts or ()).index(bit.point)
                row[missing] = UNKNOWN
        return np.ascontiguousarray(cells.T)

    @cached_property
    def _places(self) -> dict[int, list[int]]:
        places: dict[int, list[int]] = {}
        for place, bit in enumerate(self.each):
            places.setdefault(bit.column, []).append(place)
        return places


def holds_bits(column: ColumnCoding) -> bool:
    """Whether the column has nothing but 0 and 1, or true and false."""
    return column.reading in ("number", "boolean") and bool(column.values) and set(column.values) <= {0, 1}


def _with_both_bits(column: ColumnCoding) -> ColumnCoding:
    """A column of bits has both values, even if the reference shows only one."""
    if not holds_bits(column) or column.levels == 2:
        return column
    other = not column.values[0]
    return replace(column, values=(*column.values, other if column.reading == "boolean" else int(other)))


def _plain_bits(j: int, column: ColumnCoding) -> list[Bit]:
    if column.cuts is not None:
        return [Bit(j, "above", cut) for cut in column.cuts]
    if column.levels == 2:
        return [Bit(j, "equals", column.values.index(1) if holds_bits(column) else 1)]
    return [Bit(j, "equals", level) for level in range(column.levels)]
