"""A table's cells as codes: dense, sparse, or from a matrix of bits."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import DTypeLike, NDArray

from unseen.tables.column import Matrix
from unseen.tables.column_coding import ColumnCoding
from unseen.tables.table import Table

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Codes: TypeAlias = Union[NDArray[np.int32], "csr_array"]
"""Rows by columns, C-contiguous. The codes of a sparse table are sparse, and their implicit cells are code 0."""


def encode_columns(
    table: Table, positions: Sequence[int], codings: Sequence[ColumnCoding], mark_later: bool, dtype: DTypeLike
) -> NDArray[Any]:
    """Dense codes, a column at a time."""
    codes = np.empty((len(table), len(codings)), dtype)
    for j, (position, coding) in enumerate(zip(positions, codings, strict=True)):
        with table.locating(position):
            codes[:, j] = coding.encode(table.column(position), mark_later=mark_later)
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
