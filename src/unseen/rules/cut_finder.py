"""Choosing bits with the help of the labels: cut points where the class changes, for rules or a support set."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.limits import Limits
from unseen.rules.coded import places_among
from unseen.rules.support import Candidates, support_set
from unseen.tables import MISSING, ColumnCoding, Table
from unseen.tables.bits import Bit, Bits, code_columns, holds_bits
from unseen.tables.cells import plain
from unseen.tables.column_coding import tally
from unseen.tables.cuts import roundest
from unseen.tables.dates import DAY
from unseen.tables.numbers import Number
from unseen.tables.ordered import MOMENTS

_CUTS_PER_COLUMN = 64
_CUTS_IN_ALL = 8192


@dataclass(frozen=True)
class _Gaps:
    """The gaps in a number or date column where the class may change: gap i lies just above `distinct[i]`."""

    place: int
    column: ColumnCoding
    distinct: NDArray[Any]
    gaps: NDArray[np.intp]

    def bit(self, index: int) -> Bit:
        """The test for one of `gaps`, at a short value near its middle."""
        gap = self.gaps[index]
        low, high = plain(self.distinct[gap]), plain(self.distinct[gap + 1])
        return Bit(self.place, "above", self.column.value_of(_between(low, high, dates=self.column.reading in MOMENTS)))

    def below(self, ranks: NDArray[np.intp]) -> NDArray[np.int32]:
        """For each place among the distinct values, how many of `gaps` lie below it. MISSING stays."""
        counts = np.searchsorted(self.gaps, np.arange(len(self.distinct) + 1))
        return np.append(counts, MISSING).astype(np.int32)[ranks]


@dataclass(frozen=True)
class BitGroup:
    """`count` bits of one column. Finding a short cut point is slow, so `bit` makes one only when it is asked for."""

    column: int
    count: int
    ordered: bool
    bit: Callable[[int], Bit]


@dataclass(frozen=True)
class CutFinder:
    """Bits for a labelled table. `bits` are its plain ones, and the columns named in `cut` keep their cut points."""

    bits: Bits
    table: Table
    labels: NDArray[np.intp]
    cut: Collection[str | int] = ()

    def for_rules(self) -> Bits:
        """The bits that a rule may use: values, `is missing`, and plenty of cut points where the class changes."""
        return self.bits.using(group.bit(index) for group, _ in self.groups() for index in range(group.count))

    def groups(self) -> Iterator[tuple[BitGroup, NDArray[np.int32]]]:
        """The same bits in groups, each with a code for every row, as `CodedBits` has them."""
        columns = self.bits.coding.columns
        free = {j for j, column in enumerate(columns) if j not in self._fixed and _is_ordered(column)}
        most = int(np.clip(_CUTS_IN_ALL // max(1, len(free)), 4, _CUTS_PER_COLUMN))
        for j, levels in enumerate(code_columns(self.bits.coding.encode(self.table))):
            own = [self.bits.each[place] for place in self.bits.places.get(j, ())]
            if not columns[j].is_cut:
                yield BitGroup(j, len(own), False, own.__getitem__), places_among(own, columns[j], levels)
            elif j in self._fixed:
                yield BitGroup(j, len(own), True, own.__getitem__), np.maximum(levels, MISSING, dtype=np.int32)
            if j in free:
                found, ranks = self._gaps(j)
                found = _thinned(found, most)
                yield BitGroup(j, len(found.gaps), True, found.bit), found.below(ranks)
            if (missing := levels == MISSING).any():
                yield BitGroup(j, 1, True, [Bit(j, "missing")].__getitem__), missing.astype(np.int32)

    def support(self, separation: int, limits: Limits, rows: NDArray[np.bool_] | slice = slice(None)) -> Bits:
        """A support set for these rows, among the values, `is missing`, and all the places where the class changes."""
        families: list[Candidates] = []
        sources: list[Callable[[int], Bit]] = []
        for j, places in self.bits.places.items():
            own = [self.bits.each[place] for place in places]
            column = self.bits.coding.columns[j]
            levels = column.encode(self.table.column(self._positions[j]))[rows]
            if column.is_cut and j not in self._fixed:
                found, ranks = self._gaps(j)
                below = np.maximum(found.below(ranks[rows]), 0)
                families.append(Candidates(below, len(found.gaps), ordered=True))
                sources.append(found.bit)
            else:
                codes = levels == own[0].point if len(own) == 1 and not column.is_cut else levels
                ordered = column.is_cut or len(own) == 1
                families.append(Candidates(np.maximum(codes, 0 if ordered else -1, dtype=np.int32), len(own), ordered))
                sources.append(own.__getitem__)
            if (levels == MISSING).any():
                families.append(Candidates((levels == MISSING).astype(np.int32), 1, ordered=True))
                sources.append([Bit(j, "missing")].__getitem__)
        chosen = support_set(families, self.labels[rows], separation, limits)
        return self.bits.using(sources[family](index) for family, index in chosen)

    @cached_property
    def _fixed(self) -> set[int]:
        names = set(map(self.table.find, self.cut))
        return {j for j, name in enumerate(self.bits.coding.names) if name in names}

    @cached_property
    def _positions(self) -> list[int]:
        return self.bits.coding.positions(self.table)

    def _gaps(self, j: int) -> tuple[_Gaps, NDArray[np.intp]]:
        """A column's gaps, and each row's place among its distinct values, or MISSING."""
        column, cells = self.bits.coding.columns[j], self.table.column(self._positions[j])
        values = column.read(cells)
        distinct, _ = tally(cells, values, column.reading)
        ranks = cells.spread(np.where(values.valid, np.searchsorted(distinct, values.data), MISSING), MISSING)
        present = ranks != MISSING
        least, most = np.full(len(distinct), len(ranks)), np.full(len(distinct), -1)
        np.minimum.at(least, ranks[present], self.labels[present])
        np.maximum.at(most, ranks[present], self.labels[present])
        changes = np.minimum(least[:-1], least[1:]) != np.maximum(most[:-1], most[1:])
        return _Gaps(j, column, distinct, np.flatnonzero(changes)), ranks


def _thinned(found: _Gaps, most: int) -> _Gaps:
    """At most so many of the gaps, evenly spread."""
    gaps = found.gaps
    if not found.column.is_cut:  # Its first and last gaps say no more than two of its values do.
        gaps = gaps[(gaps > 0) & (gaps < len(found.distinct) - 2)]
    if len(gaps) > most:
        gaps = gaps[np.arange(most) * (len(gaps) - 1) // (most - 1)]
    return replace(found, gaps=gaps)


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
