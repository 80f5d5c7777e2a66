"""The fine levels of a cut column: about a hundred short intervals, and where each lies on a common scale.

The few intervals of a coding suit a witness, but hide most of what is odd about a measurement. Fine levels keep enough
of it to tell how near two rows are, and keep no raw value.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.tables.column import Column
from unseen.tables.column_coding import MISSING, ColumnCoding
from unseen.tables.conditions import comparable
from unseen.tables.dates import DAY, SECOND
from unseen.tables.numbers import LONG, Number, exceeds
from unseen.tables.ordered import MOMENTS

UNIT = 32
"""A position is a whole number, and a column's standard deviation is about this many."""

MOST_CUTS = _core.NO_LEVEL - 2

_CUTS_OF_A_KIND = 64  # At most this many are at quantiles, and as many are evenly spaced.
_ROWS_TO_A_QUANTILE = 4
_ROWS_FOR_QUANTILES = 1 << 14
# A position is part standard score and part rank. The first shows a long tail, and the second the bulk beneath it.
_BY_SCORE = 0.75 * UNIT
_BY_RANK = 0.25 * math.sqrt(12) * UNIT


def positions_of(centres: NDArray[np.float64], counts: NDArray[np.int64]) -> tuple[NDArray[np.int16], float]:
    """Where levels with these ascending values and rows lie, and the change of value that is one step of position."""
    size = float(np.abs(centres).max(initial=0)) or 1.0  # Without it the squares could overflow.
    shares = counts / max(counts.sum(), 1)
    offsets = centres / size - math.fsum((shares * (centres / size)).tolist())
    spread = math.sqrt(math.fsum((shares * offsets**2).tolist())) or 1.0
    positions = np.rint(_BY_SCORE * offsets / spread + _BY_RANK * _ranks(counts)).clip(-_core.FARTHEST, _core.FARTHEST)
    return np.maximum.accumulate(positions).astype(np.int16), max(spread * size / _BY_SCORE, math.ulp(0))


def standard_scores(positions: NDArray[np.int16], counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """The standard score of each level, as nearly as its position keeps it."""
    return np.asarray((positions - _BY_RANK * _ranks(counts)) / _BY_SCORE)


def _ranks(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """The share of the rows below the middle of each level, less a half."""
    return np.asarray((counts.cumsum() - counts / 2) / max(counts.sum(), 1) - 0.5)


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
        """The cuts include the coding's own, unless those are too many."""
        numbers = np.ascontiguousarray(coding.numbers(column))
        is_finite = np.isfinite(numbers)
        finite = numbers if is_finite.all() else numbers[is_finite]
        own = [comparable(cut) for cut in coding.cuts or ()]
        cuts = sorted({*own, *_round_cuts(finite, dates=coding.reading in MOMENTS)})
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
        positions, step = positions_of(np.where(counts > 0, means, _middles(coding, cuts)), counts)
        return replace(unplaced, positions=positions, step=step)._with(cells, 0)

    @classmethod
    def of_intervals(cls, coding: ColumnCoding, codes: NDArray[np.int32], *, sparse: bool = False) -> Self:
        """For a reference that was saved without fine levels: its intervals serve."""
        own = [comparable(cut) for cut in coding.cuts or ()]
        cuts = _thinned(own)
        level_of = np.array(
            [*np.searchsorted(np.array(cuts, object), np.array(own, object)), len(cuts), _core.NO_LEVEL]
        )
        cells = level_of.astype(np.uint8)[codes]
        positions, step = positions_of(_middles(coding, cuts), np.bincount(cells, minlength=256)[: len(cuts) + 1])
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


def _round_cuts(finite: NDArray[np.float64], *, dates: bool) -> list[Any]:
    """Short cut points at quantiles and at even steps, within the range of some numbers."""
    if not len(finite):
        return []
    low, high = float(finite.min()), float(finite.max())
    unit = (
        1 if not dates else next((unit for unit in (DAY, 3600 * SECOND, 60 * SECOND) if high - low > 20 * unit), SECOND)
    )
    sample = np.sort(finite[:: math.ceil(len(finite) / _ROWS_FOR_QUANTILES)]) / unit
    with np.errstate(all="ignore"):  # What overflows is no cut.
        cuts = np.concatenate([_quantile_cuts(sample), _even_cuts(low / unit, high / unit)])
        if dates or np.all(sample == np.rint(sample)):
            cuts = np.floor(cuts)
        cuts *= unit
    return [
        int(cut) if cut.is_integer() and abs(cut) < 2**63 else cut
        for cut in np.unique(cuts[(low <= cuts) & (cuts < high)]).tolist()
    ]


def _quantile_cuts(sample: NDArray[np.float64]) -> NDArray[np.float64]:
    """Cuts that share sorted numbers about equally. A value that fills a share gets a level to itself."""
    shares = max(min(_CUTS_OF_A_KIND, len(sample) // _ROWS_TO_A_QUANTILE), 1)
    values = np.unique(sample[np.arange(1, shares) * len(sample) // shares])
    starts, stops = np.searchsorted(sample, values), np.searchsorted(sample, values, "right")
    fills = (stops - starts) * shares >= len(sample)
    # A cut lies just before one of these rows, or up to a quarter of a share later if that is rounder.
    before = np.concatenate([stops, starts[fills]])
    slack = np.concatenate([~fills, ~fills[fills]]) * (len(sample) // shares // 4)
    inside = (before > 0) & (before < len(sample))
    least, limit = sample[before[inside] - 1], sample[np.minimum(before + slack, len(sample) - 1)[inside]]
    powers = np.floor(np.log10(np.maximum(np.abs(least), np.abs(limit)))) + 1 - np.arange(17)[:, None]
    candidates = _times_ten_to(np.ceil(_times_ten_to(least, -powers) - 1e-9), powers)
    fits = (least <= candidates) & (candidates < limit)
    return np.where(fits.any(axis=0), candidates[fits.argmax(axis=0), np.arange(len(least))], least)


def _even_cuts(low: float, high: float) -> NDArray[np.float64]:
    """The multiples of 1, 2 or 5 times a power of ten that cut a range most finely."""
    least_step = high / _CUTS_OF_A_KIND - low / _CUTS_OF_A_KIND
    if least_step < 1e-290:
        return np.empty(0)
    power = math.floor(math.log10(least_step))
    digit = next((digit for digit in (1, 2, 5) if digit * 10.0**power >= least_step), 10)
    multiples = np.ceil(low / (digit * 10.0**power)) + np.arange(_CUTS_OF_A_KIND + 1)
    return _times_ten_to(multiples * digit, np.array(float(power)))


_TENS = np.array([float(f"1e{power}") for power in range(310)])


def _times_ten_to(numbers: NDArray[np.float64], powers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Dividing by 100 gives the float that prints as two decimals, and multiplying by 0.01 does not."""
    tens = _TENS[np.abs(powers).clip(max=len(_TENS) - 1).astype(np.intp)]
    return np.asarray(np.where(powers < 0, numbers / tens, numbers * tens))
