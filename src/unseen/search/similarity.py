"""Similarity as it is defined: exact, with each distinct value a category."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from unseen.limits import Limits
from unseen.search.index import Index
from unseen.tables import UNSEEN, Coding, TableLike, as_table
from unseen.tables.options import Name

_MOST_LEVELS = 1024


def similarity(
    rows: TableLike, reference: TableLike, *, columns: Sequence[Name] | None = None, n_jobs: int | None = None
) -> NDArray[np.int64]:
    """The similarity of each row to the reference: the most columns that can be picked, in any way, such that
    some reference row agrees with the row on all of them.

    It is one less than the size of a smallest witness, and the number of columns for a row that the reference
    holds. Every column counts, and each distinct value, missing included, is a category. The search has no budget
    and the problem is NP-hard: `Reference.score` cuts numbers into intervals and returns bounds on hard rows.

    Args:
        rows: The rows to compare.
        reference: A table with the same columns.
        columns: Names or positions, to restrict the similarity to those columns.
        n_jobs: Threads; by default one per processor.

    Returns:
        An array with the similarity of each row.

    >>> similarity(["100", "110"], ["101", "010", "110", "000"])
    array([2, 3])
    """
    limits = Limits(n_jobs=n_jobs, budget=None)
    arrays = type(rows) is np.ndarray and type(reference) is np.ndarray
    if columns is None and arrays:
        new, old = np.asarray(rows), np.asarray(reference)
        if (levels := _levels_as_codes(new, old)) is not None:
            codes = new if new.dtype == np.int32 else np.where((new >= 0) & (new < levels), new, np.int32(UNSEEN))
            return Index(old, levels).search(codes, limits=limits).similarity

    table = as_table(reference)
    coding = Coding.exact(table)
    chosen = None if columns is None else [table.position(name) for name in columns]
    index = Index(coding.encode(table), coding.levels)
    return index.search(coding.encode(rows), columns=chosen, limits=limits).similarity


def _levels_as_codes(rows: NDArray[np.generic], reference: NDArray[np.generic]) -> NDArray[np.int32] | None:
    """Each column's levels, if these are arrays of small whole numbers, which can serve as their own codes."""
    if not all(table.ndim == 2 and table.dtype.kind in "biu" for table in (rows, reference)):
        return None
    if rows.shape[1] != reference.shape[1] or not reference.size:
        return None
    bits = int(np.bitwise_or.reduce(reference, axis=None))  # One pass finds both negative and large numbers.
    if not 0 <= bits < _MOST_LEVELS:
        return None
    greatest = np.full(reference.shape[1], bits) if bits < 4 else reference.max(axis=0)
    return np.asarray(greatest, dtype=np.int32) + np.int32(1)
