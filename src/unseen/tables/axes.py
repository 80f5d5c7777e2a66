"""A column of the reference as an axis: its levels in order, where they lie, and the condition for a run of them."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from unseen.tables.column_coding import LATER, MISSING, ColumnCoding
from unseen.tables.conditions import Bound, Condition, comparable
from unseen.tables.fine import FineColumn, positions_of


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
    """

    column: int
    coding: ColumnCoding
    fine: FineColumn | None = None
    order: NDArray[np.intp] | None = None
    positions: NDArray[np.int16] | None = None
    step: float = 1.0

    @classmethod
    def of(cls, column: int, coding: ColumnCoding, fine: FineColumn | None, counts: NDArray[np.int64]) -> Self:
        """`counts` has the reference rows of each code."""
        if fine is not None:
            return cls(column, coding, fine, None, fine.positions, fine.step)
        if coding.kind != "number" or not 1 < coding.levels < 255:
            return cls(column, coding)
        numbers = np.array(coding.values, np.float64)
        if not np.isfinite(numbers).all():
            return cls(column, coding)
        order = np.argsort(np.array(coding.values, object))
        return cls(column, coding, None, order, *positions_of(numbers[order], counts[order]))

    @property
    def levels(self) -> int:
        return self.coding.levels if self.positions is None else len(self.positions)

    def ranked(self, codes: NDArray[np.integer]) -> NDArray[np.integer]:
        """The levels of a column that is not cut, from its codes. The negative ones stay."""
        return codes if self.order is None else self.ranks[codes - LATER]

    def window(self, code: int) -> Window:
        """The levels that make up one of the coding's values or intervals."""
        if self.fine is None or code == MISSING:
            level = int(self.ranked(np.array([code]))[0])
            return Window(self.column, level, level + 1)
        ends = [0, *(bisect_left(self.fine.cuts, comparable(cut)) + 1 for cut in self.coding.cuts or ()), self.levels]
        return Window(self.column, ends[code], ends[code + 1])

    def condition(self, window: Window) -> Condition:
        """A window in the user's own names and values."""
        coding, first, last = self.coding, window.first, window.last
        if first == MISSING or self.positions is None:
            return coding.condition(first)
        if self.order is not None and last == first + 1:
            return coding.condition(int(self.order[first]))
        above = self._top_of(first - 1) if first else None
        at_most = self._top_of(last - 1) if last < self.levels else None
        return Condition(coding.name, above=above, at_most=at_most, reading=coding.reading, locale=coding.locale)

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
