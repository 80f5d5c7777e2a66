"""Bounds on the specification number of each of some distinct rows, tightened only where a caller needs it."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from unseen.measures.allowance import Allowance
from unseen.measures.rows import value_counts
from unseen.search.index import Index

_FIRST_STEPS = 200_000
_BLOCK_ROWS = 1024
_STEPS_PER_CELL = 30  # To build the index, or to count values.


class Specifier:
    """For each row, bounds on the size of a smallest witness against the others, and a witness of size `upper`.

    Attributes:
        rows: Which of the rows given are still among them. `lower` and `upper` follow these.
        witnesses: The columns of a witness for each of the rows given.
    """

    def __init__(self, codes: NDArray[np.int32], levels: Sequence[int]) -> None:
        self._codes, self._levels = codes, levels
        self.rows = np.arange(len(codes))
        # All the columns tell distinct rows apart.
        self.upper = np.full(len(codes), len(levels))
        self.witnesses: list[Sequence[int]] = [range(len(levels))] * len(codes)
        self._restart()

    def keep(self, kept: NDArray[np.bool_]) -> None:
        """Drops the other rows. Witnesses stay witnesses, but there may now be smaller ones."""
        self.rows, self.upper = self.rows[kept], self.upper[kept]
        self._restart()

    def tighten(self, wanted: Callable[[], NDArray[np.bool_]], allowance: Allowance) -> None:
        """Searches the inexact rows that are `wanted`, with eight times the steps each round, until none is."""
        codes = self._codes[self.rows]
        index, steps = None, _FIRST_STEPS
        if not allowance.exhausted:
            self._settle_lone_values(codes)
            allowance.spend(_STEPS_PER_CELL * codes.size)
        while len(open_rows := np.flatnonzero(wanted() & (self.lower < self.upper))):
            for block in np.array_split(open_rows, -(-len(open_rows) // _BLOCK_ROWS)):
                if allowance.exhausted:
                    return
                if index is None:
                    index = Index(codes, self._levels)
                    allowance.spend(_STEPS_PER_CELL * codes.size)
                limits = allowance.limits(min(steps, allowance.left // len(block)))
                found = index.search(codes[block], without=block, limits=limits)
                allowance.spend_on(found, index)
                self.lower[block] = np.maximum(self.lower[block], found.lower)
                for i in np.flatnonzero(found.upper < self.upper[block]).tolist():
                    self.upper[block[i]] = found.upper[i]
                    self.witnesses[self.rows[block[i]]] = [column for column, _ in found.witness(i)]
            steps *= 8

    def _settle_lone_values(self, codes: NDArray[np.int32]) -> None:
        """A value that one row alone holds is a witness. Among measurements that spares most rows the search."""
        for column, counts in enumerate(value_counts(codes, self._levels)):
            if 1 in counts:
                lone, witness = np.flatnonzero((counts[codes[:, column]] == 1) & (self.upper > 1)), (column,)
                self.upper[lone] = 1
                for row in self.rows[lone].tolist():
                    self.witnesses[row] = witness

    def _restart(self) -> None:
        self.lower = np.full(len(self.rows), min(1, len(self.rows) - 1))
        if len(self.rows) == 1:
            self.upper[0], self.witnesses[self.rows[0]] = 0, ()
