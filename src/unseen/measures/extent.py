"""Extent: the greatest similarity of any point that is no row.

A witness of one point is a witness of every point that holds it. So a SAT solver proposes a point that holds none of
those found so far, until no point is left (**extent-search**). Neighbours of the rows would not be enough.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.measures.allowance import MEASURE_BUDGET, Allowance
from unseen.measures.coded import CodedTable, Values, code_table
from unseen.measures.measure import Measure
from unseen.measures.pervasiveness import greedy_missing, whole_point
from unseen.measures.points import Points
from unseen.measures.rows import distinct_rows, value_counts
from unseen.measures.tree import tree_depth
from unseen.search.index import Index
from unseen.search.limits import Limits, Progress
from unseen.search.witness import Witness

_MOST_NEIGHBOURS = 32
_STEPS_PER_SEARCH = 1_500_000

Codes = NDArray[np.int32]


def extent(
    table: Any,
    *,
    values: Values | None = None,
    time_limit: float | None = None,
    budget: int | None = MEASURE_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **coding: Any,
) -> Measure[Witness | None]:
    """The greatest similarity of a possible row that the table lacks. It is undefined if the table lacks none.

    The evidence is such a row, as a condition on every column, whose similarity is at least `lower`. `values` and
    `coding` are as for `pervasiveness`.

    >>> extent(["110000", "001100", "000011"])
    <extent: 2>
    """
    allowance = Allowance(Limits(time_limit, n_jobs, budget, progress))
    coded = code_table(table, coding, values=values)
    return extent_of(coded, allowance, coded.notes)


def extent_of(coded: CodedTable, allowance: Allowance, notes: tuple[str, ...] = ()) -> Measure[Witness | None]:
    codes, levels = coded.codes[distinct_rows(coded.codes).first], coded.levels
    if len(codes) == math.prod(levels):
        return Measure(
            "extent", 0, 0, None, coded.names, (*notes, "The table holds every possible row."), defined=False
        )
    search = _Search(codes, levels, allowance)
    if search.lower < search.upper:
        with Points(levels, allowance) as points:
            search.run(points)
    point = coded.combination(tuple(enumerate(search.best.tolist())))
    return Measure("extent", search.lower, search.upper, point, coded.names, notes)


class _Search:
    """Bounds on the extent, and the best point so far."""

    def __init__(self, codes: Codes, levels: Sequence[int], allowance: Allowance) -> None:
        self._codes, self._levels, self._allowance = codes, levels, allowance
        self.best = np.array([code for _, code in whole_point(greedy_missing(codes, levels), len(levels))], np.int32)
        self.lower = 0
        self.upper = max(0, min(len(levels) - 1, tree_depth(codes, levels, allowance.part(0.2))))
        self._ruled_out = 0  # No point that a witness has ruled out is more similar than this.
        self._index = Index(codes, levels)
        self._random = np.random.default_rng(0)

    def run(self, points: Points) -> None:
        point = np.array([counts.argmax() for counts in value_counts(self._codes, self._levels)], np.int32)
        points.prefer(point)
        # The solver is told of the rows as it meets them, unless they are few enough to tell it all at once.
        if points.cost(self._codes.size) < self._allowance.left // 4:
            self._rule_out_rows(self._codes, points)
        while not self._allowance.exhausted:
            self._climb(point, points)
            if self.lower == self.upper or (left := points.solve()) is None:
                return
            if not left:
                self.upper = min(self.upper, self._ruled_out)
                return
            point = points.point()

    def _climb(self, point: Codes, points: Points) -> None:
        """Moves to the best neighbour for as long as that is more similar, or has fewer smallest witnesses.

        A neighbour that holds the point's witness is no more similar, so only that witness's columns are changed.
        """
        batch, height = point[None], (-2, 0)
        while len(batch) and not self._allowance.exhausted:
            limits = self._allowance.limits(self._allowance.left // (2 * len(batch)))
            found = self._index.search(batch, goal="count", limits=limits)
            self._allowance.spend_on(found, self._index)
            self._allowance.spend(_STEPS_PER_SEARCH)
            points.rule_out(found.witnesses.columns, found.witnesses.codes, found.witnesses.sizes.tolist())
            self._rule_out_rows(batch[found.seen], points)
            self._ruled_out = max(self._ruled_out, int(found.witnesses.sizes.max(initial=0)) - 1)

            similarity = np.where(found.seen, -1, found.similarity)
            top = int(np.lexsort((found.count, -similarity))[0])
            if similarity[top] > self.lower:
                self.lower, self.best = int(similarity[top]), batch[top]
                points.prefer(self.best)
            if (similarity[top], -found.count[top]) <= height:
                return
            height = (similarity[top], -found.count[top])
            batch = self._neighbours(batch[top], [column for column, _ in found.witness(top)] or range(len(point)))

    def _neighbours(self, point: Codes, columns: Sequence[int]) -> Codes:
        changes = np.array([(c, code) for c in columns for code in range(self._levels[c]) if code != point[c]], int)
        changes = self._random.permutation(changes.reshape(-1, 2))[:_MOST_NEIGHBOURS]
        neighbours = np.tile(point, (len(changes), 1))
        neighbours[np.arange(len(changes)), changes[:, 0]] = changes[:, 1]
        return neighbours

    def _rule_out_rows(self, rows: Codes, points: Points) -> None:
        count, width = rows.shape
        points.rule_out(np.tile(np.arange(width), count), rows.ravel(), [width] * count)
