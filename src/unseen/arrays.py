"""Array helpers: distinct rows, counts of values, and sets of rows as the core takes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


def row_keys(rows: NDArray[Any]) -> NDArray[np.void]:
    """Each row as one string of bytes, on which np.unique is many times quicker than with axis=0."""
    cells = np.ascontiguousarray(rows) if rows.size else np.zeros((len(rows), 1), np.uint8)
    return cells.view(f"V{cells.shape[1] * cells.itemsize}").ravel()


class Distinct(NamedTuple):
    """The distinct rows of an array, numbered in order of first appearance.

    Attributes:
        first: Where each first appears.
        counts: How often each appears.
        kind: For each row of the array, the number of its distinct row.
        in_order: `first`, sorted so that rows that begin alike are together.
    """

    first: NDArray[np.intp]
    counts: NDArray[np.intp]
    kind: NDArray[np.intp]
    in_order: NDArray[np.intp]


def distinct_rows(array: NDArray[Any]) -> Distinct:
    """Of bits, or of codes from -1 up."""
    if array.dtype == bool:
        cells = np.packbits(array, axis=1)
    else:
        cells = array.astype(np.min_scalar_type(-1 - int(array.max(initial=0))))
    _, first, kind, counts = np.unique(row_keys(cells), return_index=True, return_inverse=True, return_counts=True)
    order = np.argsort(first)
    return Distinct(first[order], counts[order], np.argsort(order)[kind], first)


def row_sets(members: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """Each line of `members` as whole words of bits."""
    sets, rows = members.shape
    packed = np.zeros((sets, (rows + 63) // 64 * 8), np.uint8)
    packed[:, : (rows + 7) // 8] = np.packbits(members, axis=1, bitorder="little")
    return packed.view(np.uint64)


def value_counts(codes: NDArray[np.int32], levels: Sequence[int]) -> list[NDArray[np.intp]]:
    """For each column, how many rows hold each of its values. MISSING is none of them."""
    return [np.bincount(cells + 1, minlength=count + 1)[1:] for cells, count in zip(codes.T, levels, strict=True)]
