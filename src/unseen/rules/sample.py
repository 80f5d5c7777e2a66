"""Labelled rows of bits, which a formula has to fit.

A set of rows is kept as bits in 64-bit words, so that one AND and one count try a literal on 64 rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.arrays import distinct_rows, row_sets
from unseen.rules.coded import CodedBits
from unseen.rules.terms import Term
from unseen.tables.bits import UNKNOWN, Cells

RowSet = NDArray[np.uint64]

_BOTH = 2  # A cell on which both of the bit's literals hold.


def size(rows: RowSet) -> int:
    """The number of rows in the set."""
    return int(np.bitwise_count(rows).sum())


class LiteralRows:
    """The rows on which each literal is known to hold. Literal `(bit, value)` has the number `2 * bit + value`."""

    def __init__(self, cells: Cells) -> None:
        both = np.stack([row_sets(((cells == value) | (cells == _BOTH)).T).T for value in (0, 1)], axis=2)
        self.holds = np.ascontiguousarray(both.reshape(len(both), 2 * cells.shape[1]))  # Words by literals.
        self.all = row_sets(np.ones(len(cells), dtype=bool))

    def where(self, term: Term) -> RowSet:
        """The rows on which the term is known to hold."""
        rows = self.all
        for bit, value in term:
            rows = rows & self.holds[:, 2 * bit + value]
        return rows

    def where_any(self, terms: Iterable[Term]) -> RowSet:
        """The rows on which one of the terms is known to hold."""
        rows = np.zeros_like(self.all)
        for term in terms:
            rows |= self.where(term)
        return rows

    def where_none(self, terms: Iterable[Term]) -> RowSet:
        """The rows on which each of the terms is known to fail."""
        rows = self.all
        for term in terms:
            rows = rows & self.where_any(((bit, 1 - value),) for bit, value in term)
        return rows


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
        cells[(cells == UNKNOWN) & ~self.positive[:, None]] = _BOTH
        return LiteralRows(cells)

    def literals(self) -> _core.Literals:
        """`worst_case`, for the beam search."""
        literals = _core.Literals(len(self.cells))
        literals.add_bitsets(self.worst_case.holds)
        return literals

    def row(self, row: int) -> Cells:
        """The bits of one row."""
        return np.asarray(self.cells[row])

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Sample":
        """Some of the rows."""
        return replace(self, cells=self.cells[rows], positive=self.positive[rows])

    def with_row(self, row: Cells, positive: bool) -> "Sample":
        """The sample with one more row, put first."""
        return replace(self, cells=np.vstack([row, self.cells]), positive=np.append(positive, self.positive))

    def distinct(self) -> "Sample":
        """The sample without repeats, in an order that does not depend on the order of the rows."""
        return self.take(distinct_rows(np.column_stack([self.positive, self.cells])).in_order)


@dataclass(frozen=True)
class CodedSample:
    """As `Sample`, for rows with no unknown bit."""

    coded: CodedBits
    positive: NDArray[np.bool_]

    @property
    def families(self) -> NDArray[np.intp]:
        return self.coded.bits.columns

    @property
    def ordered(self) -> NDArray[np.bool_]:
        return self.coded.bits.ordered

    @property
    def width(self) -> int:
        return len(self.families)

    def literals(self) -> _core.Literals:
        return self.coded.literals()

    def row(self, row: int) -> Cells:
        return self.coded.row(row)

    def take(self, rows: NDArray[np.intp]) -> "CodedSample":
        return CodedSample(self.coded.take(rows), self.positive[rows])


AnySample = Sample | CodedSample
