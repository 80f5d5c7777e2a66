"""Rows of bits in a form that takes no more room for a column of more values or cut points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.tables import MISSING, UNSEEN, ColumnCoding, Table
from unseen.tables.bits import NEITHER, Bit, Bits, Cells
from unseen.tables.column import Column
from unseen.tables.conditions import comparable
from unseen.tables.numbers import exceeds


@dataclass(frozen=True)
class CodedBits:
    """A column's bits of one test are a group, in which each row has one code.

    Bit i of a group of thresholds is set where the code is above i, and that of any other group where the code is i.
    On MISSING no literal of the group holds.

    Attributes:
        bits: In the order that `Bits.using` gives them.
        codes: Rows by groups.
        starts: Each group's first bit, and then the number of bits.
    """

    bits: Bits
    codes: NDArray[np.int32]
    starts: NDArray[np.intp]

    @classmethod
    def read(cls, bits: Bits, table: Table) -> Self:
        """Reads only the columns that have bits."""
        groups = [list(group) for _, group in groupby(bits.each, lambda bit: (bit.column, bit.test))]
        codes = np.empty((len(groups), len(table)), np.int32)
        if len(table):
            positions = bits.coding.positions(table)
            for line, group in zip(codes, groups, strict=True):
                column = group[0].column
                with table.locating(positions[column]):
                    line[:] = _codes(group, bits.coding.columns[column], table.column(positions[column]))
        return cls(bits, codes.T, np.cumsum([0, *map(len, groups)]))

    def literals(self) -> _core.Literals:
        """The rows, for the beam search."""
        literals = _core.Literals(len(self.codes))
        for codes, (start, end) in zip(self.codes.T, pairwise(self.starts.tolist()), strict=True):
            literals.add_coded(np.ascontiguousarray(codes), end - start, bool(self.bits.ordered[start]))
        return literals

    def row(self, row: int) -> Cells:
        """The bits of one row."""
        counts = np.diff(self.starts)
        codes = np.repeat(self.codes[row], counts)
        places = np.arange(len(codes)) - np.repeat(self.starts[:-1], counts)
        is_set = np.where(self.bits.ordered, codes > places, codes == places)
        return np.where(codes == MISSING, NEITHER, is_set).astype(np.int8)

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Some of the rows."""
        return replace(self, codes=self.codes[rows])


def _codes(group: Sequence[Bit], column: ColumnCoding, cells: Column) -> NDArray[np.int32 | np.bool_]:
    if group[0].test == "equals":
        return places_among(group, column, column.encode(cells))
    if group[0].test == "missing":
        return np.not_equal(column.encode(cells), MISSING)  # The code 0 sets the one bit.
    values = column.read(cells)
    passed = np.zeros(len(values.data), np.int32)
    for bit in group:
        passed += exceeds(values.data, comparable(bit.point))
    return cells.spread(np.where(values.valid, passed, MISSING), MISSING)


def places_among(bits: Sequence[Bit], column: ColumnCoding, levels: NDArray[np.int32]) -> NDArray[np.int32]:
    """For each row, which of a column's `equals` bits it sets. Their number stands for none."""
    places = np.full(column.levels + 2, len(bits), dtype=np.int32)
    places[[bit.point for bit in bits]] = np.arange(len(bits))
    places[[MISSING, UNSEEN] if column.levels == 2 else MISSING] = MISSING
    return places[levels]
