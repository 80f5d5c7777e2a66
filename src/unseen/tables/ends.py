"""The reference rows that would be far out of range if they were left out.

A row that is left out must be judged as a new row would be. Its own value may be what stretches a column's range,
and then a new row with that value would have similarity 0. Overlooking this makes p-values too small on skewed data.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen.tables import Coding, Condition, Table
from unseen.tables.dates import TEN_YEARS

_Ends = tuple[NDArray[np.int64], NDArray[np.float64]]


@dataclass(frozen=True)
class ColumnEnds:
    """For each cut column, the rows and values of its two least and two greatest finite cells, in order."""

    ends: dict[int, _Ends]

    def extended(self, coding: Coding, table: Table, first_row: int) -> Self:
        """With the rows of a table added, the first of them being reference row `first_row`."""
        ends = {}
        for column in (position for position, each in enumerate(coding.columns) if each.is_cut):
            numbers = coding.numbers(table, column)
            finite = np.flatnonzero(np.isfinite(numbers))
            old_rows, old_values = self.ends.get(column, (finite[:0], numbers[:0]))
            rows, values = np.append(old_rows, first_row + finite), np.append(old_values, numbers[finite])
            outer = [0, 1, -2, -1]
            kept = np.argpartition(values, outer)[outer] if len(values) > 4 else np.argsort(values)
            ends[column] = rows[kept], values[kept]
        return type(self)(ends)

    def lone_cells(self, coding: Coding) -> dict[tuple[int, int], Condition]:
        """By row and column, the cells that lie far beyond all the others, with a condition that only they pass."""
        cells = {}
        for column, (rows, values) in self.ends.items():
            if len(values) < 3:
                continue
            least, second, before_last, greatest = map(float, values[[0, 1, -2, -1]])
            each = coding.columns[column]
            scales = None if each.scales is None else (each.scales.low_without, each.scales.high_without)
            low = each.fences_around(second, greatest, scales)[0]
            high = each.fences_around(least, before_last, scales)[1] if each.latest is None else before_last + TEN_YEARS
            far = {0: least <= low, -1: greatest > high}
            for end in filter(far.get, far):
                cells[int(rows[end]), column] = Condition(each.name, equals=each.value_of(values[end]))
        return cells
