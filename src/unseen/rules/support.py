"""Choosing bits with the help of the labels.

A support set, as in Logical Analysis of Data, is a few bits that still tell the classes apart. Choosing them is a set
cover whose elements are the pairs of rows from different classes. The pairs are too many to list. So cover a sample of
the pairs that still lack bits, and look for more, until none is left.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import distinct_rows
from unseen.tables import MISSING, ColumnCoding, Table
from unseen.tables.bits import Bit, Bits, code_columns, holds_bits
from unseen.tables.cells import plain
from unseen.tables.column_coding import UNSEEN, tally
from unseen.tables.cuts import roundest
from unseen.tables.dates import DAY
from unseen.tables.numbers import Number
from unseen.tables.ordered import MOMENTS

Choice = tuple[int, int]  # A family, and a bit of that family.
_Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]
_SAMPLE_CELLS = 1 << 20  # Pairs times families in one sample.

_CUTS_PER_COLUMN = 64
_CUTS_IN_ALL = 8192


@dataclass(frozen=True)
class Candidates:
    """A family of `count` bits. Bit i is set on the rows where `codes > i` if `ordered`, and else `codes == i`."""

    codes: NDArray[np.int32]
    count: int
    ordered: bool

    def bit(self, index: int) -> NDArray[np.bool_]:
        """The bit's value on each row."""
        return self.codes > index if self.ordered else np.equal(self.codes, index)

    def distances(self, pairs: _Pairs) -> NDArray[np.int32]:
        """For each pair, how many of the bits separate it."""
        first, second = self.codes[pairs[0]], self.codes[pairs[1]]
        if self.ordered:
            return np.asarray(np.abs(first - second))
        return np.where(first != second, (first >= 0).astype(np.int32) + (second >= 0), 0)

    def separated(self, pairs: _Pairs) -> NDArray[np.intp]:
        """For each bit, how many of the pairs it separates."""
        first, second = self.codes[pairs[0]], self.codes[pairs[1]]
        if self.ordered:
            begin = np.bincount(np.minimum(first, second), minlength=self.count + 1)
            end = np.bincount(np.maximum(first, second), minlength=self.count + 1)
            return np.cumsum(begin - end)[:-1]
        differ = first != second
        return np.bincount(np.append(first[differ], second[differ]) + 1, minlength=self.count + 1)[1:]


def support_set(families: Sequence[Candidates], labels: NDArray[np.intp], separation: int = 1) -> list[Choice]:
    """Bits on which rows of different classes differ `separation` times, or as often as all the candidates allow.

    None of the bits can be left out, though a smaller set may exist.
    """
    rows = distinct_rows(np.column_stack([labels.astype(np.int32), *(family.codes for family in families)])).in_order
    families = [Candidates(family.codes[rows], family.count, family.ordered) for family in families]
    cover = _Cover(families, labels[rows], separation)
    while cover.extend():
        pass
    cover.prune()
    return sorted(cover.chosen)


class _Cover:
    def __init__(self, families: Sequence[Candidates], labels: NDArray[np.intp], separation: int) -> None:
        self.families, self.labels, self.separation = families, labels, separation
        self.chosen: dict[Choice, NDArray[np.uint8]] = {}  # With the bit's value on each row.
        self.sample_size = max(1024, _SAMPLE_CELLS // max(1, len(families)))

    def extend(self) -> bool:
        """Adds bits greedily until a sample of the pairs that lack some has enough. False if no pair lacks any."""
        sample, found = [], 0
        for block in self._lacking():
            sample.append(block)
            found += block.shape[1]
            if found >= self.sample_size // 2:
                break
        if not found:
            return False
        first, second, lack = np.concatenate(sample, axis=1)
        # The last few pairs of a sample say little about the others, so a full sample is replaced early.
        enough = found // 16 if found >= self.sample_size // 2 else 0
        while len(lack) > enough:
            gains = [family.separated((first, second)) for family in self.families]
            for family, index in self.chosen:
                gains[family][index] = 0
            family = int(np.argmax([gain.max(initial=0) for gain in gains]))
            index = int(gains[family].argmax())
            bit = self.chosen[family, index] = self.families[family].bit(index).view(np.uint8)
            lack = lack - (bit[first] != bit[second])
            first, second, lack = first[lack > 0], second[lack > 0], lack[lack > 0]
        return True

    def prune(self) -> None:
        """Drops the bits that later choices made needless."""
        for choice in list(self.chosen):
            bit = self.chosen.pop(choice)
            if any(block.size for block in self._lacking()):
                self.chosen[choice] = bit

    def _lacking(self) -> Iterator[NDArray[np.intp]]:
        """Blocks of the pairs that lack bits: their first rows, their second rows, and how many bits they lack."""
        bits = np.array(list(self.chosen.values()), dtype=np.uint8).reshape(-1, len(self.labels))
        # Split the bits into `separation` parts. Rows that differ on fewer bits than that agree on a whole part.
        count = min(self.separation, len(bits) + 1)
        parts = [_packed(bits[start::count]) for start in range(count)]
        whole = np.hstack(parts)
        for part in parts:
            groups = distinct_rows(part.view(np.int8)).rank
            for first, second in _pairs_within(groups, self.labels, self.sample_size):
                have = np.bitwise_count(whole[first] ^ whole[second]).sum(axis=1, dtype=np.intp)
                close = have < self.separation
                pairs = first[close], second[close]
                possible = sum(family.distances(pairs) for family in self.families)
                lack = np.minimum(possible, self.separation) - have[close]
                yield np.array([*pairs, lack])[:, lack > 0]


def _packed(bits: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """From bits by rows to rows by bytes."""
    octets = np.zeros((-(-len(bits) // 8), bits.shape[1]), dtype=np.uint8)
    for place in range(8):  # np.packbits is slow along this axis.
        octets[: len(bits[place::8])] |= bits[place::8] << place
    return np.ascontiguousarray(octets.T)


def _pairs_within(groups: NDArray[np.intp], labels: NDArray[np.intp], block: int) -> Iterator[_Pairs]:
    """The pairs of rows with one group and different labels, in blocks that each spread over all the groups."""
    classes = int(labels.max(initial=0)) + 1
    keys = groups * classes + labels
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    # In this order a row's partners are one run: from the end of its class to the end of its group.
    begin = np.searchsorted(keys, keys, side="right")
    partners = np.searchsorted(keys, (keys // classes + 1) * classes) - begin
    ends = np.cumsum(partners)
    total = int(partners.sum())
    stride = -(-total // block)
    for offset in range(stride):
        numbers = np.arange(offset, total, stride)
        first = np.searchsorted(ends, numbers, side="right")
        yield order[first], order[begin[first] + ends[first] - 1 - numbers]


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
        """The same bits in groups, each with a code for every row, which takes no more room for more bits.

        Bit i of a group is set where the code is above i if the group is ordered, and else where it is i. On MISSING
        no literal of the group holds.
        """
        columns = self.bits.coding.columns
        free = {j for j, column in enumerate(columns) if j not in self._fixed and _is_ordered(column)}
        most = int(np.clip(_CUTS_IN_ALL // max(1, len(free)), 4, _CUTS_PER_COLUMN))
        for j, levels in enumerate(code_columns(self.bits.coding.encode(self.table))):
            own = [self.bits.each[place] for place in self.bits.places.get(j, ())]
            if not columns[j].is_cut:
                yield BitGroup(j, len(own), False, own.__getitem__), _places_among(own, columns[j], levels)
            elif j in self._fixed:
                yield BitGroup(j, len(own), True, own.__getitem__), np.maximum(levels, MISSING, dtype=np.int32)
            if j in free:
                found, ranks = self._gaps(j)
                found = _thinned(found, most)
                yield BitGroup(j, len(found.gaps), True, found.bit), found.below(ranks)
            if (missing := levels == MISSING).any():
                yield BitGroup(j, 1, True, [Bit(j, "missing")].__getitem__), missing.astype(np.int32)

    def support(self, separation: int = 1, rows: NDArray[np.bool_] | slice = slice(None)) -> Bits:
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
        chosen = support_set(families, self.labels[rows], separation)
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


def _places_among(bits: Sequence[Bit], column: ColumnCoding, levels: NDArray[np.int32]) -> NDArray[np.int32]:
    """For each row, which of a column's `equals` bits it sets. Their number stands for none."""
    places = np.full(column.levels + 2, len(bits), dtype=np.int32)
    places[[bit.point for bit in bits]] = np.arange(len(bits))
    places[[MISSING, UNSEEN] if column.levels == 2 else MISSING] = MISSING
    return places[levels]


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
