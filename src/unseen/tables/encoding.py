"""A table's cells as codes: dense, sparse, or from a matrix of bits."""

from collections.abc import Sequence
from itertools import compress, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias, Union

import numpy as np
from numpy.typing import DTypeLike, NDArray

from unseen.arrays import dense
from unseen.tables.column import Matrix
from unseen.tables.column_coding import MISSING, UNSEEN, ColumnCoding
from unseen.tables.numbers import LONG
from unseen.tables.table import Table

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Codes: TypeAlias = Union[NDArray[np.int32], "csr_array"]
"""Rows by columns, C-contiguous. The codes of a sparse table are sparse, and their implicit cells are code 0."""

_MOST_CELLS_AT_ONCE = 1 << 21
_MOST_ROWS_AT_ONCE = 512  # In a longer column, the cost of each call to NumPy no longer counts.


class Intervals(NamedTuple):
    """The columns of numbers that are cut, side by side, so that a few rows are coded in all of them at once.

    Attributes:
        columns: Their positions among the columns in use.
        cuts: The first cut of each, then the second, and so on. A cut above every number fills the gaps.
        fences: The first fence of each, and the second.
    """

    columns: NDArray[np.intp]
    cuts: NDArray[np.float64]
    fences: NDArray[np.float64]

    @classmethod
    def of(cls, codings: Sequence[ColumnCoding]) -> Self:
        amounts = ((place, each) for place, each in enumerate(codings) if each.reading == "number")
        cut = {place: each for place, each in amounts if each.is_cut and each.latest is None}
        cuts = list(zip_longest(*(each.cuts or () for each in cut.values()), fillvalue=np.inf))
        fences = _as_floats([each.fences for each in cut.values()]).reshape(-1, 2)
        return cls(np.array(list(cut), np.intp), _as_floats(cuts).reshape(len(cuts), len(cut)), fences.T)

    def codes(self, numbers: NDArray[np.float64]) -> NDArray[np.intp]:
        """What `ColumnCoding.encode` gives for `number_matrix`."""
        codes: NDArray[np.intp] = (numbers > self.cuts[:, None]).sum(axis=0)
        codes[(numbers <= self.fences[0]) | (numbers > self.fences[1])] = UNSEEN
        codes[np.isnan(numbers)] = MISSING
        return codes


def _as_floats(bounds: Sequence[Sequence[object]]) -> NDArray[np.float64]:
    """Floats that every plain number is on the same side of."""
    return np.asarray(np.array(bounds, object).clip(-LONG, LONG), np.float64)


def number_matrix(table: Table, positions: Sequence[int]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Some columns as a matrix, and which are right in it: those of numbers that need no reading or rounding."""
    if isinstance(table.store, Matrix):
        numbers = dense(table.store.array[:, positions]).astype(np.float64, order="F")
        is_plain = np.full(len(positions), _is_plain(table.store.array.dtype))
    else:
        columns = [table.store[position] for position in positions]
        plain = [each.index is None and not each.digits and _is_plain(each.cells.dtype) for each in columns]
        numbers, is_plain = np.zeros((len(table), len(columns)), order="F"), np.array(plain, bool)
        for place in compress(range(len(columns)), plain):
            numbers[:, place] = columns[place].cells
    return numbers, is_plain & ~(np.abs(numbers) >= LONG).any(axis=0)


def _is_plain(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "iu" or dtype.char == "d"


def encode_columns(
    table: Table,
    positions: Sequence[int],
    codings: Sequence[ColumnCoding],
    intervals: Intervals,
    mark_later: bool,
    dtype: DTypeLike,
) -> NDArray[Any]:
    """Dense codes. What the `intervals` leave is done a column at a time."""
    codes, is_left = np.empty((len(table), len(codings)), dtype), np.ones(len(codings), bool)
    if len(table) <= _MOST_ROWS_AT_ONCE and len(table) * intervals.cuts.size <= _MOST_CELLS_AT_ONCE:
        numbers, is_plain = number_matrix(table, [positions[place] for place in intervals.columns.tolist()])
        codes[:, intervals.columns] = intervals.codes(numbers)
        is_left[intervals.columns] = ~is_plain
    for place in np.flatnonzero(is_left).tolist():
        with table.locating(positions[place]):
            codes[:, place] = codings[place].encode(table.column(positions[place]), mark_later=mark_later)
    return codes


def encode_sparse(table: Table, positions: Sequence[int], codings: Sequence[ColumnCoding]) -> "csr_array":
    """Sparse codes. A column is stored in full only where zero is not its first level."""
    from scipy import sparse

    rows, codes = [], []
    for position, coding in zip(positions, codings, strict=True):
        with table.locating(position):
            column = coding.encode(table.column(position))
        rows.append(np.flatnonzero(column).astype(np.int32))
        codes.append(column[rows[-1]])
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csc_array((np.concatenate(codes), np.concatenate(rows), starts), (len(table), len(codings))).tocsr()


def encode_bits(matrix: Matrix, bit_codes: NDArray[np.int32]) -> Codes:
    """The codes of a matrix of bits, all columns at once, from each column's code for 0 and for 1."""
    zero, one = bit_codes
    if not matrix.is_sparse:
        return np.ascontiguousarray(np.where(matrix.array, one, zero))
    from scipy import sparse

    array = matrix.array
    codes = sparse.csr_array(((one - zero)[array.indices], array.indices, array.indptr), array.shape, copy=True)
    if zero.any():
        codes = codes + sparse.csr_array(np.ones((array.shape[0], 1), np.int32)) @ sparse.csr_array(zero[None])
    codes.eliminate_zeros()
    codes.sort_indices()
    return codes
