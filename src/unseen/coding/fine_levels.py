"""The fine levels of a cut column: about a hundred short intervals, and where each lies on a common scale.

The few intervals of a coding suit a witness, but hide most of what is odd about a measurement. Fine levels keep enough
of it to tell how near two rows are, and keep no raw value. Rows are placed on many axes at once, so that one row of a
wide table costs little for each column.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.coding.coding import Coding, number_matrix
from unseen.coding.column_coding import LATER, MISSING, UNSEEN, ColumnCoding
from unseen.coding.conditions import Bound, Condition, comparable
from unseen.coding.cuts import quantile_cuts
from unseen.coding.gaps import WILD_SHARE, bulk_of_few
from unseen.tables.column import Column
from unseen.tables.dates import DAY, SECOND
from unseen.tables.numbers import LONG, Number, exceeds
from unseen.tables.parsing import MOMENTS
from unseen.tables.table import Table

UNIT = 32
"""A position is a whole number, and a column's standard deviation is about this many."""

MOST_CUTS = _core.NO_LEVEL - 2

_CUTS_OF_A_KIND = 64  # At most this many are at quantiles, and as many are evenly spaced.
_ROWS_TO_A_QUANTILE = 4
_ROWS_FOR_QUANTILES = 1 << 14

Levels = NDArray[np.int32]
"""Rows by axes."""

Between = tuple[NDArray[np.intp], NDArray[np.intp] | int, NDArray[np.float64]]
"""The rows, axes and positions of some cells."""


class Mix(NamedTuple):
    """What a position is made of. The standard score shows a long tail, and the rank the many values beneath it.

    Attributes:
        rank, normal_score: The shares of the rank itself and of its normal score. The standard score has the rest.
        wild_share: In a column of few numbers, so many far rows at each end have no part in the standard score.
    """

    rank: float = 0.0
    normal_score: float = 0.5
    wild_share: float = WILD_SHARE

    @property
    def per_score(self) -> float:
        """The steps of position to one standard deviation."""
        return (1 - self.rank - self.normal_score) * UNIT

    def of_ranks(self, counts: NDArray[np.int64]) -> NDArray[np.float64]:
        """The part of each level's position that its rank gives."""
        below, rows = counts.cumsum() - counts / 2, max(counts.sum(), 1)
        normal = np.array(list(map(NormalDist().inv_cdf, ((below + 0.5) / (rows + 1)).tolist())))
        return np.asarray(self.rank * math.sqrt(12) * UNIT * (below / rows - 0.5) + self.normal_score * UNIT * normal)


def positions_of(
    centres: NDArray[np.float64], counts: NDArray[np.int64], mix: Mix, bulk: slice = slice(None)
) -> tuple[NDArray[np.int16], float]:
    """Where levels with these ascending values and rows lie, and the change of value that is one step of position.

    The mean and the standard deviation are those of the levels in the `bulk`.
    """
    size = float(np.abs(centres[bulk]).max(initial=0)) or 1.0  # Without it the squares could overflow.
    shares = counts[bulk] / max(counts[bulk].sum(), 1)
    with np.errstate(over="ignore"):
        offsets = centres / size - math.fsum((shares * (centres[bulk] / size)).tolist())
        spread = math.sqrt(math.fsum((shares * offsets[bulk] ** 2).tolist())) or 1.0
        positions = np.rint(mix.per_score * offsets / spread + mix.of_ranks(counts))
    positions = positions.clip(-_core.FARTHEST, _core.FARTHEST)
    return np.maximum.accumulate(positions).astype(np.int16), max(spread * size / mix.per_score, math.ulp(0))


def standard_scores(positions: NDArray[np.int16], counts: NDArray[np.int64], mix: Mix) -> NDArray[np.float64]:
    """The standard score of each level, as nearly as its position keeps it."""
    return np.asarray((positions - mix.of_ranks(counts)) / mix.per_score)


@dataclass(frozen=True, eq=False)
class FineColumn:
    """A cut column of the reference, in fine levels.

    Attributes:
        cuts: Level i holds the numbers above `cuts[i - 1]` and at most `cuts[i]`. Dates are microseconds.
        positions: Where each level lies.
        step: Beyond the reference's range, the position moves by one for this much.
        cells: The level of each reference row, or `NO_LEVEL` where it has no number.
        stored: In a sparse table, the rows that `cells` is about. The others hold zero.
    """

    cuts: tuple[Number, ...]
    positions: NDArray[np.int16]
    step: float
    cells: NDArray[np.uint8]
    stored: NDArray[np.int32] | None = None

    @classmethod
    def learn(cls, coding: ColumnCoding, column: Column, *, sparse: bool = False) -> Self:
        """The cuts include the coding's own and the bounds of its gaps, unless those are too many."""
        numbers = np.ascontiguousarray(coding.numbers(column))
        is_finite = np.isfinite(numbers)
        finite = numbers if is_finite.all() else numbers[is_finite]
        own = [comparable(cut) for cut in coding.cuts or ()]
        bounds = [bound for gap in coding.gaps for bound in gap[:2]]
        cuts = sorted({*own, *bounds, *_round_cuts(finite, coding.bulk, dates=coding.reading in MOMENTS)})
        cuts = cuts if len(cuts) <= MOST_CUTS else _thinned(own)
        empty = np.empty(0, np.uint8)
        unplaced = cls(
            tuple(cuts), np.zeros(len(cuts) + 1, np.int16), 1.0, empty, np.empty(0, np.int32) if sparse else None
        )
        cells = unplaced.levels(coding, column, numbers)
        # Each number is divided before it is added, so that no sum overflows.
        counts, sums = _core.totals_of(cells, numbers, max(len(finite), 1))
        counts = counts[: len(cuts) + 1]
        means = sums[: len(counts)] * (len(finite) / np.maximum(counts, 1))
        centres = np.where(counts > 0, means, _middles(coding, cuts))
        positions, step = positions_of(centres, counts, Mix(), unplaced.bulk(coding))
        return replace(unplaced, positions=positions, step=step)._with(cells, 0)

    @classmethod
    def of_intervals(cls, coding: ColumnCoding, codes: NDArray[np.int32], mix: Mix, *, sparse: bool = False) -> Self:
        """For a reference that was saved without fine levels: its intervals serve."""
        own = [comparable(cut) for cut in coding.cuts or ()]
        cuts = _thinned(own)
        level_of = np.array(
            [*np.searchsorted(np.array(cuts, object), np.array(own, object)), len(cuts), _core.NO_LEVEL]
        )
        cells = level_of.astype(np.uint8)[codes]
        positions, step = positions_of(_middles(coding, cuts), np.bincount(cells, minlength=256)[: len(cuts) + 1], mix)
        stored = np.empty(0, np.int32) if sparse else None
        return cls(tuple(cuts), positions, step, cells[:0], stored)._with(cells, 0)

    def levels(self, coding: ColumnCoding, column: Column, numbers: NDArray[np.float64]) -> NDArray[np.uint8]:
        """The level of each row of a column, whose numbers are given."""
        levels = self.levels_of_floats(numbers)
        if self._has_long_cuts:
            # A long integer may have been rounded onto a cut.
            rows = np.flatnonzero(np.isin(numbers, self._floats))
            doubtful = column.take(rows)
            data = doubtful.spread(coding.read(doubtful).data, 0)
            levels[rows] = sum(exceeds(data, cut).astype(np.uint8) for cut in self.cuts)
        return levels

    def bulk(self, coding: ColumnCoding) -> slice:
        """The levels of the column's bulk."""
        if coding.bulk is None or max(map(abs, coding.bulk)) >= LONG:
            return slice(None)
        first, last = np.searchsorted(self._floats, coding.bulk).tolist()
        return slice(first, last + 1)

    def levels_of_floats(self, numbers: NDArray[np.float64]) -> NDArray[np.uint8]:
        """The level of each of some numbers that have not been rounded."""
        return _core.levels_of(np.ascontiguousarray(numbers), self._floats)

    def extended(self, coding: ColumnCoding, column: Column, first_row: int) -> Self:
        """With more rows, the first of them being reference row `first_row`. The levels stay as they are."""
        return self._with(self.levels(coding, column, coding.numbers(column)), first_row)

    def codes(self, height: int, rows: NDArray[np.intp] | slice = slice(None)) -> NDArray[np.int16]:
        """The level, or MISSING, of some of the reference's `height` rows."""
        cells = self.cells
        if self.stored is not None:
            cells = np.full(height, self._zero, np.uint8)
            cells[self.stored] = self.cells
        return as_codes(cells[rows])

    def _with(self, cells: NDArray[np.uint8], first_row: int) -> Self:
        if self.stored is None:
            return replace(self, cells=np.concatenate([self.cells, cells]))
        rows = np.flatnonzero(cells != self._zero)
        stored = np.concatenate([self.stored, first_row + rows], dtype=np.int32)
        return replace(self, cells=np.concatenate([self.cells, cells[rows]]), stored=stored)

    @cached_property
    def _floats(self) -> NDArray[np.float64]:
        return np.array(self.cuts, np.float64)

    @cached_property
    def _has_long_cuts(self) -> bool:
        return max(map(abs, self.cuts[:1] + self.cuts[-1:]), default=0) >= LONG

    @property
    def _zero(self) -> int:
        return int(np.searchsorted(self._floats, 0))


def as_codes(levels: NDArray[np.uint8]) -> NDArray[np.int16]:
    """The levels, with MISSING where there is none."""
    codes = levels.astype(np.int16)
    codes[levels == _core.NO_LEVEL] = MISSING
    return codes


def _thinned(cuts: list[Number]) -> list[Number]:
    return cuts[:: math.ceil(len(cuts) / MOST_CUTS) or 1]


def _middles(coding: ColumnCoding, cuts: list[Number]) -> NDArray[np.float64]:
    """The middle of each level. The outer ones end where the reference's range does."""
    low, high = map(comparable, coding.span or (0, 0))
    halves = np.array([min([low, *cuts[:1]]), *cuts, max([high, *cuts[-1:]])], np.float64) / 2
    return halves[:-1] + halves[1:]


def _round_cuts(finite: NDArray[np.float64], bulk: tuple[float, float] | None, *, dates: bool) -> list[Any]:
    """Short cut points at quantiles of some numbers, and at even steps within their bulk."""
    if bulk is None:
        return []
    low, high = bulk
    units = (unit for unit in (DAY, 3600 * SECOND, 60 * SECOND) if high - low > 20 * unit)
    unit = next(units, SECOND) if dates else 1
    sample = finite[:: math.ceil(len(finite) / _ROWS_FOR_QUANTILES)]
    with np.errstate(all="ignore"):  # What overflows is no cut.
        even = _even_cuts(low / unit, high / unit)
        even = unit * (np.floor(even) if dates or np.all(sample == np.rint(sample)) else even)
    bins = max(min(_CUTS_OF_A_KIND, len(sample) // _ROWS_TO_A_QUANTILE), 1)
    cuts = np.unique([*quantile_cuts(*np.unique(sample, return_counts=True), bins, dates=dates), *even]).astype(float)
    inside = cuts[(finite.min() <= cuts) & (cuts < finite.max())].tolist()
    return [int(cut) if cut.is_integer() and abs(cut) < 2**63 else cut for cut in inside]


def _even_cuts(low: float, high: float) -> NDArray[np.float64]:
    """The multiples of 1, 2 or 5 times a power of ten that cut a range most finely."""
    least_step = high / _CUTS_OF_A_KIND - low / _CUTS_OF_A_KIND
    if least_step < 1e-290:
        return np.empty(0)
    power = math.floor(math.log10(least_step))
    digit = next((digit for digit in (1, 2, 5) if digit * 10.0**power >= least_step), 10)
    multiples = np.ceil(low / (digit * 10.0**power)) + np.arange(_CUTS_OF_A_KIND + 1)
    ten = float(f"1e{abs(power)}")
    # Dividing by 100 gives the float that prints as two decimals, and multiplying by 0.01 does not.
    return np.asarray(multiples * digit / ten if power < 0 else multiples * digit * ten)


class Window(NamedTuple):
    """The levels of a column from `first` up to, but without, `last`. A missing cell is at level MISSING."""

    column: int
    first: int
    last: int

    def holds(self, levels: NDArray[np.integer]) -> NDArray[np.bool_]:
        return np.asarray((levels >= self.first) & (levels < self.last))


@dataclass(frozen=True, eq=False)
class Axis:
    """A cut column has its fine levels, a number column of few values has those in order, and a category its codes.

    Attributes:
        column: Its position among the columns in use.
        fine: The fine levels, if the column is cut.
        order: The code of each level, if the column has few numbers.
        positions: Where each level lies; None for a category.
        step: Beyond the range, the position moves by one for this much.
        bulk: The levels whose spread gives the positions their scale.
    """

    column: int
    coding: ColumnCoding
    fine: FineColumn | None = None
    order: NDArray[np.intp] | None = None
    positions: NDArray[np.int16] | None = None
    step: float = 1.0
    bulk: slice = field(default_factory=lambda: slice(None))
    _conditions: dict[tuple[int, int], Condition] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, column: int, coding: ColumnCoding, fine: FineColumn | None, counts: NDArray[np.int64], mix: Mix
    ) -> Self:
        """`counts` has the reference rows of each code."""
        if fine is not None:
            return cls(column, coding, fine, None, fine.positions, fine.step, fine.bulk(coding))
        if coding.kind != "number" or not 1 < coding.levels < 255:
            return cls(column, coding)
        numbers = np.array(coding.values, np.float64)
        if not np.isfinite(numbers).all():
            return cls(column, coding)
        order = np.argsort(np.array(coding.values, object))
        bulk = bulk_of_few(numbers[order], counts[order], mix.wild_share)
        return cls(column, coding, None, order, *positions_of(numbers[order], counts[order], mix, bulk), bulk)

    @property
    def levels(self) -> int:
        return self.coding.levels if self.positions is None else len(self.positions)

    def ranked(self, codes: NDArray[np.integer]) -> NDArray[np.integer]:
        """The levels of a column that is not cut, from its codes. The negative ones stay."""
        return codes if self.order is None else self.ranks[codes - LATER]

    def positions_in_gaps(self, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        """Where some numbers lie that are in the column's gaps, measured from the ends of its bulk."""
        assert self.fine is not None
        assert self.coding.bulk is not None
        low, high = self.coding.bulk
        ends = self.fine.positions[self.fine.levels_of_floats(np.array(self.coding.bulk))]
        return np.asarray(np.interp(numbers, (low, high), ends) + _beyond(numbers, low, high, self.step))

    def window(self, code: int) -> Window:
        """The levels that make up one of the coding's values or intervals."""
        if self.fine is None or code == MISSING:
            level = int(self.ranked(np.array([code]))[0])
            return Window(self.column, level, level + 1)
        ends = [0, *(bisect_left(self.fine.cuts, comparable(cut)) + 1 for cut in self.coding.cuts or ()), self.levels]
        return Window(self.column, ends[code], ends[code + 1])

    def condition(self, first: int, last: int) -> Condition:
        """The levels of a window in the user's own names and values."""
        if (first, last) not in self._conditions:
            self._conditions[first, last] = self._condition(first, last)
        return self._conditions[first, last]

    def _condition(self, first: int, last: int) -> Condition:
        coding = self.coding
        if first == MISSING or self.positions is None:
            return coding.condition(first)
        if self.order is not None and last == first + 1:
            return coding.condition(int(self.order[first]))
        return coding.interval(first, last, self.levels, self._top_of)

    @cached_property
    def ranks(self) -> NDArray[np.intp]:
        """In a column of few numbers, the level of each code from LATER up."""
        assert self.order is not None
        return np.concatenate([np.arange(LATER, 0), np.argsort(self.order)])

    def _top_of(self, level: int) -> Bound:
        """The greatest value that a level may hold."""
        if self.order is not None:
            return self.coding.values[int(self.order[level])]
        assert self.fine is not None
        top: Bound = self.coding.value_of(self.fine.cuts[level])
        return top


class Placing:
    """Some axes, side by side.

    Attributes:
        cut: The places of those that have fine levels.
    """

    def __init__(self, axes: Sequence[Axis]) -> None:
        self._axes = axes
        self.cut = np.flatnonzero([axis.fine is not None for axis in axes])
        self._cut_axes = [axis for axis in axes if axis.fine]
        self._is_date = np.array([axis.coding.reading != "number" for axis in self._cut_axes], bool)
        spans = [list(map(comparable, axis.coding.span or (0, 0))) for axis in self._cut_axes]
        self._lows, self._highs = np.array(spans, np.float64).reshape(-1, 2).T
        self._steps = np.array([axis.step for axis in self._cut_axes])
        self._positions, self._position_starts = _end_to_end([axis.fine.positions for axis in axes if axis.fine])

        self._ordered = np.flatnonzero([axis.order is not None for axis in axes])
        self._ranks, self._rank_starts = _end_to_end([axis.ranks for axis in axes if axis.order is not None])

    def ranked(self, codes: Levels) -> Levels:
        """Turns the codes of the columns of few numbers into levels, in place."""
        codes[:, self._ordered] = self._ranks[self._rank_starts + codes[:, self._ordered] - LATER]
        return codes

    def refine(self, levels: Levels, table: Table, coding: Coding) -> list[Between]:
        """Puts fine levels in place of intervals, in the `ranked` codes of a table.

        Returns:
            The cells that lie between the reference's values or beyond their range.
        """
        if not len(table):
            return []
        positions = coding.positions(table)
        found = self._refine_cut(levels, table, positions)
        for place in self._ordered[(levels[:, self._ordered] == UNSEEN).any(axis=0)].tolist():
            axis = self._axes[place]
            assert axis.positions is not None
            numbers = axis.coding.numbers(table.column(positions[axis.column]))
            values = np.array(axis.coding.values, np.float64)[axis.order][axis.bulk]
            # Only new values lie between. Two long integers of the reference may be one float.
            at = np.flatnonzero((levels[:, place] == UNSEEN) & ~np.isnan(numbers))
            between = np.interp(numbers[at], values, axis.positions[axis.bulk])
            found.append((at, place, between + _beyond(numbers[at], values[0], values[-1], axis.step)))
        return found

    def _refine_cut(self, all_levels: Levels, table: Table, positions: Sequence[int]) -> list[Between]:
        numbers, is_plain = number_matrix(table, [positions[axis.column] for axis in self._cut_axes])
        fine = np.empty(numbers.shape, np.uint8, order="F")
        for axis, cells, levels, is_read in zip(
            self._cut_axes, numbers.T, fine.T, (is_plain & ~self._is_date).tolist(), strict=True
        ):
            assert axis.fine is not None
            if is_read:
                levels[:] = axis.fine.levels_of_floats(cells)
                continue
            column = table.column(positions[axis.column])
            cells[:] = axis.coding.numbers(column)
            levels[:] = axis.fine.levels(axis.coding, column, cells)
            for infinity in axis.coding.infinities:  # One that the reference has is not beyond its range.
                cells[cells == infinity] = comparable((axis.coding.span or (0, 0))[0])
        codes = all_levels[:, self.cut]
        is_placed = ~np.isnan(numbers) & (codes != LATER)
        all_levels[:, self.cut] = np.where(is_placed, fine, codes)
        is_beyond = is_placed & ((numbers < self._lows) | (numbers > self._highs))
        places, rows = np.divmod(np.flatnonzero(is_beyond.T), len(numbers))
        beyond = _beyond(numbers[rows, places], self._lows[places], self._highs[places], self._steps[places])
        ends = self._positions[self._position_starts[places] + fine[rows, places]]
        found: list[Between] = [(rows, self.cut[places], ends + beyond)]
        for place, axis in enumerate(self._cut_axes):
            if axis.coding.gaps:
                at = np.flatnonzero((codes[:, place] == UNSEEN) & is_placed[:, place] & ~is_beyond[:, place])
                found.append((at, self.cut[place], axis.positions_in_gaps(numbers[at, place])))
        return found


def _beyond(
    numbers: NDArray[np.float64],
    low: NDArray[np.float64] | float,
    high: NDArray[np.float64] | float,
    step: NDArray[np.float64] | float,
) -> NDArray[np.float64]:
    """How many steps each number lies outside a range."""
    with np.errstate(over="ignore"):
        return np.asarray((numbers - numbers.clip(low, high)) / step)


def _end_to_end(arrays: Sequence[NDArray[np.integer]]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The arrays as one, and where each starts."""
    return np.concatenate([np.empty(0, np.intp), *arrays]), np.cumsum([0, *map(len, arrays)])[:-1]
