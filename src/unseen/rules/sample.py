"""Labelled rows of bits, which a formula has to fit.

A set of rows is kept as bits in 64-bit words, so that one AND and one count try a literal on 64 rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.arrays import block_slices, row_sets
from unseen.rules.coded import CodedBits
from unseen.rules.terms import Term
from unseen.tables.bits import UNKNOWN, Cells

RowSet = NDArray[np.uint64]

_BLOCK_CELLS = 1 << 19


def size(rows: RowSet) -> int:
    """The number of rows in the set."""
    return int(np.bitwise_count(rows).sum())


def _words(holds: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """`row_sets(holds.T).T`, but several times as fast, since it reads the cells in the order that they are stored."""
    words, bits = -(-len(holds) // 64), holds.shape[1]
    octets = np.zeros((8 * words, bits), np.uint8)
    for place in range(8):
        lines = holds[place::8].view(np.uint8)
        octets[: len(lines)] += lines * np.uint8(1 << place)
    return np.ascontiguousarray(octets.reshape(words, 8, bits).transpose(0, 2, 1)).view(np.uint64)[:, :, 0]


class LiteralRows:
    """The rows on which each literal is known to hold. Literal `(bit, value)` has the number `2 * bit + value`."""

    def __init__(self, cells: Cells, either: NDArray[np.bool_] | None = None) -> None:
        """On the rows that `either` marks, both literals of an unknown bit count as holding."""
        self.all = row_sets(np.ones(len(cells), dtype=bool))
        self.holds = np.empty((len(self.all), 2 * cells.shape[1]), np.uint64)  # Words by literals.
        for rows in block_slices(len(cells), cells.shape[1], _BLOCK_CELLS, multiple=64):
            both = False if either is None else (cells[rows] == UNKNOWN) & either[rows, None]
            for value in (0, 1):
                self.holds[rows.start // 64 : -(-rows.stop // 64), value::2] = _words((cells[rows] == value) | both)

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
        return LiteralRows(self.cells, ~self.positive)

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
