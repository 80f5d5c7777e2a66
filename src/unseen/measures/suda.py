"""The SUDA score: with m columns, the sum of (m - s)! over a row's minimal unique combinations, each of size s.

A float holds no factorial above 170!, so everything but the score itself is computed from ratios of factorials.
"""

import math
import sys
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unseen.measures.rare import Counts

_LARGEST_FACTORIAL = 170


@dataclass(frozen=True, eq=False)
class Suda:
    """The scores from a count of the minimal unique combinations. If that stopped at a size, they are lower bounds."""

    counts: Counts

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        """Each row's score, which is infinite where it is beyond a float."""
        scores = np.zeros(self.counts.rows)
        for size, by_row in self.counts.by_row.items():
            spare = self.counts.columns - size
            weight = float(math.factorial(spare)) if spare <= _LARGEST_FACTORIAL else math.inf
            with np.errstate(over="ignore"):
                scores[by_row > 0] += weight * by_row[by_row > 0]
        return scores

    @cached_property
    def logarithms(self) -> NDArray[np.float64]:
        """Each score's logarithm to base 10, which is minus infinity for 0."""
        logarithms = np.full(self.counts.rows, -math.inf)
        for size, by_row in self.counts.by_row.items():
            rows = by_row > 0
            terms = math.lgamma(self.counts.columns - size + 1) + np.log(by_row[rows])
            logarithms[rows] = np.logaddexp(logarithms[rows], terms)
        return np.asarray(logarithms / math.log(10))

    @property
    def contributions(self) -> NDArray[np.float64]:
        """For each column, the share of the scores' total that is due to combinations that use it."""
        counts = self.counts
        smallest = min(counts.by_row, default=0)
        total, by_column = 0.0, np.zeros(counts.columns)
        for size, by_row in counts.by_row.items():
            weight = 1 / math.perm(counts.columns - smallest, size - smallest)
            total += weight * int(by_row.sum())
            by_column += weight * counts.by_column[size]
        return by_column / max(total, sys.float_info.min)

    def written(self) -> list[float | None]:
        """The scores for a record, unrounded. JSON has no infinity."""
        return [None if math.isinf(score) else score for score in self.scores.tolist()]

    def shown(self, row: int) -> str:
        """A score for people to read, however large."""
        if self.scores[row] < 1e12:
            return f"{self.scores[row]:,.0f}"
        exponent, rest = divmod(self.logarithms[row], 1)
        digits, carry = f"{10**rest:.2e}".split("e")
        return f"{digits}e{int(exponent) + int(carry)}"
