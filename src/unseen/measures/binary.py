"""Bits for the measures that need binary columns: shattering, growth and shifting."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.measures.levels import CodedTable
from unseen.tables import Condition
from unseen.text import listed

MAX_BITS = 1 << 31


@dataclass(frozen=True)
class BinaryColumns:
    """Some binary columns. Iterating gives their conditions.

    Attributes:
        names: A column of 0 and 1 goes by its own name, and any other by its condition.
        conditions: For each, the condition under which it is 1.
        positions: For each, where the table has the column that it comes from, counted from 0.
    """

    names: tuple[str, ...]
    conditions: tuple[Condition, ...]
    positions: tuple[int, ...]

    def take(self, chosen: Iterable[int]) -> "BinaryColumns":
        kept = list(chosen)
        return BinaryColumns(
            tuple(self.names[i] for i in kept),
            tuple(self.conditions[i] for i in kept),
            tuple(self.positions[i] for i in kept),
        )

    def __len__(self) -> int:
        return len(self.conditions)

    def __iter__(self) -> Iterator[Condition]:
        return iter(self.conditions)

    def __repr__(self) -> str:
        return f"<BinaryColumns: {self}>"

    def __str__(self) -> str:
        return ", ".join(self.names)


@dataclass(frozen=True, eq=False)
class BinaryTable:
    """A table's rows as bits, and a note for each way in which columns were turned into them."""

    bits: NDArray[np.bool_]
    columns: BinaryColumns
    notes: tuple[str, ...]


def most_bits(levels: int) -> int:
    """The most bits that a column with this many values becomes."""
    return levels if levels > 2 else 1


def binary_table(coded: CodedTable) -> BinaryTable:
    """Two values give one bit, a cut column gives one for each cut, and any other column one for each value."""
    levels = coded.levels
    if len(coded.codes) * sum(map(most_bits, levels)) > MAX_BITS:
        raise InputError(
            f"As bits, {coded.table.source} would have over {MAX_BITS:,} cells. Choose fewer rows or columns: "
            f"{coded.names[levels.index(max(levels))]!r} has the most values, {max(levels):,}."
        )
    # Each bit is 1 on a range of one column's codes.
    ranges: list[tuple[int, int, int]] = []
    conditions: list[Condition] = []
    for column, (coding, count) in enumerate(zip(coded.coding.columns, levels, strict=True)):
        if coding.is_cut:
            ranges += [(column, code, coding.levels - 1) for code in range(1, coding.levels)]
            conditions += [replace(coding.condition(code), at_most=None) for code in range(1, coding.levels)]
        alone = range(coding.levels if coding.is_cut else 0 if count > 2 else count - 1, count)
        ranges += [(column, code, code) for code in alone]
        conditions += [coded.condition(column, code) for code in alone]

    cells = np.ascontiguousarray(coded.codes.astype(np.min_scalar_type(max(levels, default=0))).T)
    bits = np.empty((len(ranges), len(coded.codes)), bool)
    for bit, (column, least, most) in zip(bits, ranges, strict=True):
        bit[:] = (least <= cells[column]) & (cells[column] <= most)

    plain = {c.name for c, count in zip(coded.coding.columns, levels, strict=True) if c.values == (0, 1) and count == 2}
    names = tuple(each.column if each.column in plain else str(each) for each in conditions)
    positions = tuple(coded.table.position(each.column) for each in conditions)
    return BinaryTable(bits.T, BinaryColumns(names, tuple(conditions), positions), _notes(coded, plain))


def _notes(coded: CodedTable, plain: set[str]) -> tuple[str, ...]:
    single, cut, spread = [], [], []
    for column, (coding, count) in enumerate(zip(coded.coding.columns, coded.levels, strict=True)):
        if coding.is_cut:
            cut.append(coding.name)
        elif count > 2:
            spread.append(coding.name)
        elif coding.name not in plain:
            single.append(str(coded.condition(column, count - 1)))
    ways = {"One bit, set where": single, "One bit for each cut point of": cut, "One bit for each value of": spread}
    return tuple(f"{way}: {listed(columns, 6)}." for way, columns in ways.items() if columns)
