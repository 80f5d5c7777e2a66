"""Placing rows on many axes at once, so that one row of a wide table costs little for each column."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from unseen.tables.axes import Axis
from unseen.tables.coding import Coding
from unseen.tables.column_coding import LATER, UNSEEN
from unseen.tables.conditions import comparable
from unseen.tables.encoding import number_matrix
from unseen.tables.table import Table

Levels = NDArray[np.int32]
"""Rows by axes."""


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

    def refined(self, levels: Levels, table: Table, coding: Coding) -> tuple[Levels, NDArray[np.float64]]:
        """Puts fine levels in place of intervals, in the `ranked` codes of a table.

        Returns:
            The levels, and the position of each cell that lies between the reference's values or beyond their range.
            That of any other cell is NaN.
        """
        between = np.full(levels.shape, np.nan)
        if not len(table):
            return levels, between
        positions = coding.positions(table)
        levels[:, self.cut], between[:, self.cut] = self._cut_cells(levels[:, self.cut], table, positions)
        for place in self._ordered[(levels[:, self._ordered] == UNSEEN).any(axis=0)].tolist():
            axis = self._axes[place]
            assert axis.positions is not None
            numbers = axis.coding.numbers(table.column(positions[axis.column]))
            values = np.array(axis.coding.values, np.float64)[axis.order]
            between[:, place] = np.interp(numbers, values, axis.positions)
            between[:, place] += _beyond(numbers, values[0], values[-1], axis.step)
        return levels, between

    def _cut_cells(self, codes: Levels, table: Table, positions: Sequence[int]) -> tuple[Levels, NDArray[np.float64]]:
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
        is_placed = ~np.isnan(numbers) & (codes != LATER)
        beyond = _beyond(numbers, self._lows, self._highs, self._steps)
        rows, places = np.nonzero(is_placed & (beyond != 0))
        between = np.full(numbers.shape, np.nan)
        between[rows, places] = self._positions[self._position_starts[places] + fine[rows, places]]
        return np.where(is_placed, fine, codes), between + beyond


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
