"""Sets of rows as bits in 64-bit words, so that one AND and one count try a literal on 64 rows."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from unseen.rules.terms import Term

RowSet = NDArray[np.uint64]
Cells = NDArray[np.int8]  # Rows by bits. Besides 0 and 1, a cell may be one of these:

UNKNOWN = -1  # It is 0 or 1, and we do not know which.
NEITHER = -2  # Both of the bit's literals fail.
BOTH = 2  # Both of them hold.


def pack(members: NDArray[np.bool_]) -> RowSet:
    """Packs the first axis, which runs over rows."""
    octets = np.packbits(members, axis=0, bitorder="little")
    padded = np.zeros((*octets.shape[:0:-1], -(-len(octets) // 8) * 8), dtype=np.uint8)
    padded[..., : len(octets)] = octets.T
    return np.ascontiguousarray(padded.view(np.uint64).T)


def unpack(rows: RowSet, count: int) -> NDArray[np.bool_]:
    """Whether each of the first `count` rows is in the set."""
    return np.unpackbits(rows.view(np.uint8), count=count, bitorder="little").view(bool)


def size(rows: RowSet) -> int:
    """The number of rows in the set."""
    return int(np.bitwise_count(rows).sum())


class LiteralRows:
    """The rows on which each literal is known to hold. Literal `(bit, value)` has the number `2 * bit + value`."""

    def __init__(self, blocks: Iterable[Cells]) -> None:
        """Takes rows of bits in one or more blocks. Each block but the last has a multiple of 64 rows."""
        self.count = 0
        packed = []
        for cells in blocks:
            self.count += len(cells)
            both = np.stack([pack((cells == value) | (cells == BOTH)) for value in (0, 1)], axis=2)
            packed.append(both.reshape(len(both), 2 * cells.shape[1]))
        self._holds = np.concatenate(packed)
        self.all = pack(np.ones(self.count, dtype=bool))

    def where(self, term: Term) -> RowSet:
        """The rows on which the term is known to hold."""
        rows = self.all
        for bit, value in term:
            rows = rows & self._holds[:, 2 * bit + value]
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

    def counts(self, rows: RowSet) -> NDArray[np.int32]:
        """For each literal, on how many of `rows` it holds."""
        words = np.flatnonzero(rows)
        shared = self._holds[words]
        shared &= rows[words, None]
        counts: NDArray[np.int32] = np.bitwise_count(shared).sum(axis=0, dtype=np.int32)
        return counts
