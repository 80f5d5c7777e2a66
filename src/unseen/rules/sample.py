"""Labelled rows of bits: what a formula has to fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import row_keys
from unseen.rules.beam import Learner, TermSearch
from unseen.rules.rowsets import BOTH, UNKNOWN, Cells, LiteralRows, pack


@dataclass(frozen=True)
class Sample:
    """Rows of bits, and whether the formula must be true on each.

    Bits of one `family` come from one column. Either they are `ordered` thresholds, lowest first, or at most one of
    them is set. Both facts limit how a missing cell can be filled in.
    """

    cells: Cells
    positive: NDArray[np.bool_]
    families: NDArray[np.intp]
    ordered: NDArray[np.bool_]

    @property
    def width(self) -> int:
        """The number of bits."""
        return len(self.families)

    @cached_property
    def worst_case(self) -> LiteralRows:
        """The rows with each missing cell counted against the formula. What fits these fits any filling."""
        cells = self.cells.copy()
        cells[(cells == UNKNOWN) & ~self.positive[:, None]] = BOTH
        return LiteralRows([cells])

    def learner(self, length: int) -> Learner:
        """A learner of terms up to this length."""
        search = TermSearch(self.worst_case, self.families, length)
        return Learner(search, pack(self.positive), pack(~self.positive))

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Sample":
        """Some of the rows."""
        return replace(self, cells=self.cells[rows], positive=self.positive[rows])

    def with_row(self, row: Cells, positive: bool) -> "Sample":
        """The sample with one more row, put first."""
        return replace(self, cells=np.vstack([row, self.cells]), positive=np.append(positive, self.positive))

    def distinct(self) -> "Sample":
        """The sample without repeats, in an order that does not depend on the order of the rows."""
        first, _ = distinct_rows(np.column_stack([self.positive, self.cells]))
        return self.take(first)


def distinct_rows(rows: NDArray[np.generic]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first place of each distinct row, and for each row the number of its distinct row."""
    _, first, numbers = np.unique(row_keys(rows), return_index=True, return_inverse=True)
    return first, numbers
