"""Evidence from one cell: a value that the reference lacks, or a number far beyond its range.

Each is judged by its own column, as minus the logarithm of its chance. A new value of `sex` counts for much. A new
booking code counts for almost nothing, because the reference's own rows have codes that no other row has.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import Positions, dense_blocks
from unseen.search.contents import Contents
from unseen.search.rows import CodedRows
from unseen.tables import LATER, MISSING, UNSEEN
from unseen.tables.ends import FarEnd, scales_beyond

_BLOCK_CELLS = 1 << 20
_MOST_SCALES = 1e12
_NO_NUMBER = 3.5  # A cell that is no number counts as one that lies this many scales beyond the range.

_Cells = tuple[Positions, Positions, NDArray[np.float64]]
"""The rows, columns and evidence of some cells."""


@dataclass(frozen=True, eq=False)
class NewValues:
    """Judges the cells in some columns of a reference."""

    contents: Contents
    columns: Positions

    def find(self, rows: CodedRows) -> tuple[NDArray[np.float64], Positions]:
        """For each row, the greatest evidence of one cell, and that cell's column. A row with none has 0 and -1."""
        if rows.own is not None:
            evidence, columns = self._own
            return evidence[rows.own], columns[rows.own]
        return _greatest(rows.codes.shape[0], chain(self._new_categories(rows), self._far_numbers(rows)))

    def category_share(self, rows: CodedRows) -> NDArray[np.float64]:
        """For each row, the share of reference rows with a category as new as its newest. Far numbers do not count."""
        own, ranked = self._own_category_evidence
        height = rows.codes.shape[0]
        evidence = _greatest(height, self._new_categories(rows))[0] if rows.own is None else own[rows.own]
        as_new = np.where(evidence > 0, len(ranked) - np.searchsorted(ranked, evidence), len(own))
        return np.asarray((as_new + 1) / (len(own) + 1))

    @cached_property
    def far_ends(self) -> list[tuple[FarEnd, Positions]]:
        """The ends of ranges that only one group reaches, each with the rows that reach it."""
        contents, found = self.contents, []
        for end in contents.far_ends:
            if end.column in self.columns:
                level = np.searchsorted(np.array(contents.fine[end.column].cuts, np.float64), end.nearest)
                levels = contents.levels(end.column)
                beyond = levels > level if end.is_high else (levels < level) & (levels != MISSING)
                found.append((end, np.union1d(np.flatnonzero(beyond & ~contents.others(end.row)), [end.row])))
        return found

    def _new_categories(self, rows: CodedRows) -> Iterator[_Cells]:
        index = self.contents.index
        is_used = self._is_used
        for span, block in dense_blocks(rows.codes, _BLOCK_CELLS):
            # Every level has a row, so with the usual least count only a negative code can be new.
            at, columns = np.nonzero((block < 0 if index.min_count == 1 else block != LATER) & is_used)
            if not len(at):
                continue
            codes = block[at, columns]
            is_new = (codes == UNSEEN) | self._is_scarce(columns, codes, index.min_count)
            at, columns, codes = at[is_new], columns[is_new], codes[is_new]
            yield span.start + at, columns, self._chances[(codes == MISSING).astype(int), columns]

    def _far_numbers(self, rows: CodedRows) -> Iterator[_Cells]:
        coding = self.contents.coding
        is_far = np.asarray((rows.codes == UNSEEN).sum(axis=0)).ravel() > 0
        for column in np.flatnonzero(is_far & self._is_used & self._is_cut).tolist():
            assert rows.table is not None
            at = np.flatnonzero(rows.codes_in(column) == UNSEEN)
            scales = scales_beyond(coding.columns[column], coding.numbers(rows.table, column)[at])
            yield at, np.full(len(at), column), self._far(np.nan_to_num(scales, nan=_NO_NUMBER))

    def _is_scarce(self, columns: Positions | int, codes: NDArray[np.integer], least: int) -> NDArray[np.bool_]:
        """Whether each cell is a value that fewer than `least` reference rows have. An interval is no value."""
        index = self.contents.index
        is_value = ((codes >= 0) & ~self._is_cut[columns]) | ((codes == MISSING) & (index.missing == "value"))
        return np.asarray(is_value & (index.counts[index.slots(columns, codes.clip(MISSING))] < least))

    def _new(self, lone: NDArray[np.number]) -> NDArray[np.float64]:
        """The evidence of a new value, in a column where so many other rows have a value of their own.

        A few ordinary rows in a hundred lie just beyond some range. They must not outrank, and so hide, the first new
        value of a column that has no lone ones.
        """
        chance = np.log((len(self.contents) + 1) / (lone + 1))
        return np.where(lone == 0, self._far(np.array(_NO_NUMBER)), chance)

    def _far(self, scales: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(math.log(len(self.contents) + 1) + 2 * np.log1p(scales.clip(0, _MOST_SCALES)))

    @cached_property
    def _is_used(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self._is_cut)), self.columns)

    @cached_property
    def _is_cut(self) -> NDArray[np.bool_]:
        return np.array([each.is_cut for each in self.contents.coding.columns])

    @cached_property
    def _lone(self) -> list[tuple[int, Positions, NDArray[np.bool_]]]:
        """For some columns, the rows whose value too few rows of other groups have, and whether that is a gap."""
        contents, index, found = self.contents, self.contents.index, []
        largest = 1 if index.groups is None else int(np.bincount(index.groups).max())
        least = index.min_count + largest
        slot_columns = np.repeat(np.arange(len(index.levels)), index.levels + 1)
        for column in np.intersect1d(slot_columns[(index.counts > 0) & (index.counts < least)], self.columns).tolist():
            codes = contents.codes(column)
            rows = np.flatnonzero(self._is_scarce(column, codes, least))
            slots = index.slots(column, codes[rows])
            _, place, in_group = np.unique(
                slots * len(contents) + contents.groups(rows), return_inverse=True, return_counts=True
            )
            rows = rows[index.counts[slots] - in_group[place] < index.min_count]
            found.append((column, rows, codes[rows] == MISSING))
        return found

    @cached_property
    def _chances(self) -> NDArray[np.float64]:
        """For each column, the evidence of a new value, and under it that of a first missing cell."""
        lone = np.zeros((2, len(self._is_cut)))
        for column, _, is_gap in self._lone:
            lone[:, column] = np.bincount(is_gap, minlength=2)
        chances = self._new(lone)
        chances[0, self._is_cut] = 0  # A far number is judged by its distance alone.
        return chances

    @cached_property
    def _own(self) -> tuple[NDArray[np.float64], Positions]:
        return _greatest(len(self.contents), chain(self._own_categories(), self._own_far_numbers()))

    @cached_property
    def _own_category_evidence(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """That of every reference row, and that of the rows that have any, in order."""
        own = _greatest(len(self.contents), self._own_categories())[0]
        return own, np.sort(own[own > 0])

    def _own_categories(self) -> Iterator[_Cells]:
        for column, rows, is_gap in self._lone:
            # A new row would find the others alone that have such a value, so its own group is not counted.
            alike = 2 * self.contents.groups(rows).astype(np.intp) + is_gap
            _, place, in_group = np.unique(alike, return_inverse=True, return_counts=True)
            others = np.bincount(is_gap, minlength=2)[is_gap.astype(int)] - in_group[place]
            yield rows, np.full(len(rows), column), self._new(others)

    def _own_far_numbers(self) -> Iterator[_Cells]:
        for end, rows in self.far_ends:
            yield rows, np.full(len(rows), end.column), self._far(np.full(len(rows), end.scales))


def _greatest(height: int, parts: Iterator[_Cells]) -> tuple[NDArray[np.float64], Positions]:
    greatest, named = np.zeros(height), np.full(height, -1)
    for rows, columns, evidence in parts:
        order = np.lexsort([columns, -evidence, rows])
        best = order[np.unique(rows[order], return_index=True)[1]]
        best = best[evidence[best] > greatest[rows[best]]]
        greatest[rows[best]], named[rows[best]] = evidence[best], columns[best]
    return greatest, named
