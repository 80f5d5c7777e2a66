"""How much of each column's spread is owed to a reference row's own group.

A new row has no part in the standard deviation that measures it. A left-out row has, and so would look too near, above
all in a small or skewed table. Its differences are therefore stretched to what they would be without it.
"""

import numpy as np
from numpy.typing import NDArray

from unseen.tables.axes import Axis
from unseen.tables.fine import standard_scores

_PARTS = 32  # The core takes a stretch in these parts of a difference.
_LEAST_VARIANCE = 1e-3


class Spreads:
    """Made from a sample of a reference of `height` rows: its levels on some axes, and its groups."""

    def __init__(self, axes: list[Axis], levels: NDArray[np.int32], groups: NDArray[np.int32], height: int) -> None:
        self._height = height
        self._groups, member_of = np.unique(groups, return_inverse=True)
        self._sizes = np.bincount(member_of) / len(groups)
        # By column and level, the squared standard score. The last is for a missing cell.
        self._squares: dict[int, NDArray[np.float64]] = {}
        # Groups by columns: the share of the variance, where the sample has groups of several rows.
        self._shares = np.zeros((len(self._groups), len(axes)), np.float32)
        for place, axis in enumerate(axes):
            if axis.positions is None:
                continue
            cells = levels[:, place]
            counts = np.bincount(cells[cells >= 0], minlength=axis.levels)
            squares = standard_scores(axis.positions, counts) ** 2 * (len(cells) / max(counts.sum(), 1))
            self._squares[place] = np.append(squares, 0)
            if len(self._groups) < len(groups):
                self._shares[:, place] = np.bincount(member_of, self._squares[place][cells]) / len(cells)

    def stretches(self, levels: NDArray[np.int32], groups: NDArray[np.int32]) -> NDArray[np.uint8]:
        """For some reference rows, how much each cell's differences grow."""
        found = np.searchsorted(self._groups, groups).clip(max=len(self._groups) - 1)
        is_sampled = (self._groups[found] == groups)[:, None]
        shares = self._shares[found] * is_sampled
        for place, squares in self._squares.items():
            shares[:, place] = np.maximum(shares[:, place], squares[levels[:, place]] / self._height)
        other_rows = 1 - self._sizes[found, None] * is_sampled
        factors = np.sqrt(other_rows / np.maximum(1 - shares, _LEAST_VARIANCE))
        return np.asarray(np.rint(_PARTS * (factors - 1)).clip(0, 255), np.uint8)
