"""Chooses bits with the help of the labels."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.rules.bits import Bit, Bits, holds_bits
from unseen.rules.support import Candidates, support_set
from unseen.tables import MISSING, ColumnCoding, Table
from unseen.tables.cells import plain
from unseen.tables.column_coding import tally
from unseen.tables.cuts import roundest
from unseen.tables.dates import DAY
from unseen.tables.numbers import Number

_CUTS_PER_COLUMN = 64
_CUTS_IN_ALL = 8192


@dataclass(frozen=True)
class _Gaps:
    """The gaps in a number or date column where the class may change: gap i lies just above `distinct[i]`."""

    column: ColumnCoding
    distinct: NDArray[Any]
    ranks: NDArray[np.intp]  # Each row's place among the distinct values, or MISSING.
    gaps: NDArray[np.intp]

    def cut(self, gap: int) -> Any:
        """A short value near the middle of a gap."""
        low, high = plain(self.distinct[gap]), plain(self.distinct[gap + 1])
        return self.column.value_of(_between(low, high, dates=self.column.reading == "date"))


@dataclass(frozen=True)
class Cutter:
    """Bits for a labelled table. `bits` are its plain ones, and the columns named in `cut` keep their cut points."""

    bits: Bits
    table: Table
    labels: NDArray[np.intp]
    cut: Collection[str | int] = ()

    def for_rules(self) -> Bits:
        """The bits that a rule may use: values, `is missing`, and plenty of cut points where the class changes."""
        columns = self.bits.coding.columns
        free = [j for j, column in enumerate(columns) if j not in self._fixed and _is_ordered(column)]
        most = int(np.clip(_CUTS_IN_ALL // max(1, len(free)), 4, _CUTS_PER_COLUMN))
        chosen = [bit for bit in self.bits.each if bit.test == "equals" or bit.column in self._fixed]
        for j in free:
            found = self._gaps(j)
            gaps = found.gaps
            if not columns[j].is_cut:  # Its first and last gaps say no more than two of its values do.
                gaps = gaps[(gaps > 0) & (gaps < len(found.distinct) - 2)]
            if len(gaps) > most:
                gaps = gaps[np.arange(most) * (len(gaps) - 1) // (most - 1)]
            chosen += [Bit(j, "above", found.cut(gap)) for gap in gaps]
        return self.bits.using([*chosen, *missing_bits(self.bits, self.table)])

    def support(self, separation: int = 1, rows: NDArray[np.bool_] | slice = slice(None)) -> Bits:
        """A support set for these rows, among the values, `is missing`, and all the places where the class changes."""
        families: list[Candidates] = []
        sources: list[tuple[int, _Gaps | list[Bit]]] = []
        plain_bits: dict[int, list[Bit]] = {}
        for bit in self.bits.each:
            plain_bits.setdefault(bit.column, []).append(bit)
        for j, own in plain_bits.items():
            column = self.bits.coding.columns[j]
            levels = column.encode(self.table.column(self._positions[j]))[rows]
            if column.is_cut and j not in self._fixed:
                found = self._gaps(j)
                below = np.searchsorted(found.gaps, found.ranks[rows]).astype(np.int32)
                families.append(Candidates(below, len(found.gaps), ordered=True))
                sources.append((j, found))
            else:
                codes = levels == own[0].point if len(own) == 1 and not column.is_cut else levels
                ordered = column.is_cut or len(own) == 1
                families.append(Candidates(np.maximum(codes, 0 if ordered else -1, dtype=np.int32), len(own), ordered))
                sources.append((j, own))
            if (levels == MISSING).any():
                families.append(Candidates((levels == MISSING).astype(np.int32), 1, ordered=True))
                sources.append((j, [Bit(j, "missing")]))
        chosen = ((*sources[family], index) for family, index in support_set(families, self.labels[rows], separation))
        return self.bits.using(
            source[index] if isinstance(source, list) else Bit(j, "above", source.cut(source.gaps[index]))
            for j, source, index in chosen
        )

    @cached_property
    def _fixed(self) -> set[int]:
        names = set(map(self.table.find, self.cut))
        return {j for j, name in enumerate(self.bits.coding.names) if name in names}

    @cached_property
    def _positions(self) -> list[int]:
        return self.bits.coding.positions(self.table)

    def _gaps(self, j: int) -> _Gaps:
        column, cells = self.bits.coding.columns[j], self.table.column(self._positions[j])
        values = column.read(cells)
        distinct, _ = tally(cells, values, column.reading)
        ranks = cells.spread(np.where(values.valid, np.searchsorted(distinct, values.data), MISSING), MISSING)
        present = ranks != MISSING
        least, most = np.full(len(distinct), len(ranks)), np.full(len(distinct), -1)
        np.minimum.at(least, ranks[present], self.labels[present])
        np.maximum.at(most, ranks[present], self.labels[present])
        changes = np.minimum(least[:-1], least[1:]) != np.maximum(most[:-1], most[1:])
        return _Gaps(column, distinct, ranks, np.flatnonzero(changes))


def missing_bits(bits: Bits, table: Table, columns: Iterable[int] | None = None) -> list[Bit]:
    """An `is missing` bit for each column, or each of `columns`, that has a missing cell in the table."""
    codes = bits.coding.encode(table)
    lacking = np.asarray((codes == MISSING).sum(axis=0)).ravel() > 0
    return [Bit(j, "missing") for j in (range(len(lacking)) if columns is None else columns) if lacking[j]]


def _is_ordered(column: ColumnCoding) -> bool:
    return column.kind != "category" and not holds_bits(column) and (column.is_cut or column.levels > 3)


def _between(low: Number, high: Number, *, dates: bool) -> Number:
    """A short finite number from `low` up to but not `high`, in the middle half of the gap if there is room."""
    if high == math.inf:
        return low if low > -math.inf else 0
    if low == -math.inf:
        return math.nextafter(high, low) if high - 1 == high else high - 1
    quarter = high / 4 - low / 4
    if isinstance(low, int) and isinstance(high, int):  # Whole numbers and whole days get a cut of the same kind.
        unit = DAY if dates and low % DAY == high % DAY == 0 else 1
        quarter = (high - low) // (4 * unit) * unit
    cut = roundest(low + quarter, high - quarter, low + 2 * quarter, dates=dates)
    return cut if low <= cut < high else low
