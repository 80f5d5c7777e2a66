"""The error bound: the split of the rows on which it rests, and the binomial tests that prove a threshold.

The claim is that, with probability at least 1 - `risk` over the rows given to `fit`, either no row is answered or the
true error among answered rows is at most `max_error`. Groups are taken to be independent draws.

1. `Split.draw` holds out some groups at random, and takes one random row from each. Those are the tested rows.
2. The model, its confidence and a sequence of thresholds (`plan`) are settled on other groups alone.
3. So, whatever the ties, the tested rows at or above a threshold of the sequence are independent draws from the rows
   that it would answer, and their errors are binomial (`proves`).
4. The tests stop at the first failure (`proven_threshold`). A threshold whose true error is too high can thus be
   chosen only if the first such one in the sequence passes its test. That has probability at most `risk`, however
   many thresholds there are.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, betainc

from unseen.estimators.base import Positions
from unseen.estimators.error_counts import ErrorCount, ErrorCurve

NEVER = math.inf
"""The threshold at which no row is answered."""

_MOST_STEPS = 100
_LEAST_STEP = 10  # Held-out rows. Finer steps gain little, and each is another chance to stall.


@dataclass(frozen=True, eq=False)
class Split:
    """The rows given to `fit`, as four disjoint sets of rising positions.

    Each group lies wholly in `trained_on`, wholly in `cross_fitted`, or wholly in `tested` and `unused`.

    Attributes:
        trained_on: The groups that an estimator which came fitted has seen. They are learned from, and test nothing.
        cross_fitted: The new groups that are not held out. They are learned from, and settle the thresholds to test.
        tested: One row of each held-out group. Their labels serve only to test those thresholds.
        unused: The other rows of the held-out groups. They depend on the tested rows, so nothing may learn from them.
        new_groups: How many groups the last three sets hold.
    """

    trained_on: Positions
    cross_fitted: Positions
    tested: Positions
    unused: Positions
    new_groups: int

    @classmethod
    def draw(
        cls, groups: Positions, seen: NDArray[np.bool_], to_hold_out: Callable[[int], int], random: np.random.Generator
    ) -> Self:
        """Splits by the groups and by chance alone: neither cells nor labels can sway which rows are tested.

        Args:
            groups: Each row's group.
            seen: True for each row that the estimator has been fitted on already.
            to_hold_out: Given the number of new groups, how many to hold out.
        """
        # A group is new if the estimator has seen none of its rows.
        is_new = ~np.isin(groups, groups[seen])

        # In a random order, the first row of a group is a uniform draw from it.
        shuffled = random.permutation(np.flatnonzero(is_new))
        _, firsts = np.unique(groups[shuffled], return_index=True)
        one_per_group = shuffled[firsts]

        # Every new group is as likely as any other to be held out, whatever its size.
        count = to_hold_out(len(one_per_group))
        tested = random.permutation(one_per_group)[:count]
        is_held_out = np.isin(groups, groups[tested])

        return cls(
            trained_on=np.flatnonzero(~is_new),
            cross_fitted=np.flatnonzero(is_new & ~is_held_out),
            tested=np.sort(tested),
            unused=np.setdiff1d(np.flatnonzero(is_held_out), tested),
            new_groups=len(one_per_group),
        )

    @property
    def learned(self) -> Positions:
        """The rows that the final model learns from. No held-out group is among them."""
        return np.union1d(self.trained_on, self.cross_fitted)

    @property
    def new_rows(self) -> int:
        """How many rows the new groups have."""
        return len(self.cross_fitted) + len(self.tested) + len(self.unused)


def proves(count: ErrorCount, max_error: float, risk: float) -> bool:
    """Whether so few errors would have probability at most `risk` if the true error were `max_error`."""
    return count.rows > 0 and bool(bdtr(count.errors, count.rows, max_error) <= risk)


def rows_needed(max_error: float, risk: float) -> int:
    """The fewest answered rows that can prove the bound, which they do only if none is wrong."""
    return math.ceil(math.log(risk) / math.log1p(-max_error))


def plan(out_of_fold: ErrorCurve, held_out: float, max_error: float) -> list[float]:
    """The thresholds to test, falling, from out-of-fold rows and how many such rows will be held out.

    A strict threshold answers too few rows to prove anything, and a lax one makes too many errors. The sequence
    starts between them, where the out-of-fold rows foretell the strongest proof: the lowest binomial tail.
    """
    if not len(out_of_fold.wrong) or not held_out:
        return [-math.inf]
    thresholds, rows, errors = out_of_fold.curve()
    thresholds[-1] = -math.inf
    # Errors are few, so their count is noisy. Average it with the count that the confidence itself foresees.
    foreseen = np.cumsum(1 - np.sort(out_of_fold.confidence)[::-1])[rows - 1]
    scale = held_out / rows[-1]
    rows = scale * rows
    errors = scale * (errors + foreseen) / 2
    tails = betainc(np.maximum(rows - errors, 1e-9), errors + 1, 1 - max_error)
    start = int(np.argmin(tails))
    sizes = np.arange(rows[start], held_out, max(_LEAST_STEP, held_out / _MOST_STEPS))
    steps = np.searchsorted(rows, sizes).clip(max=len(rows) - 1)
    return sorted({*thresholds[steps].tolist(), -math.inf}, reverse=True)


def proven_threshold(held_out: ErrorCurve, sequence: list[float], max_error: float, risk: float) -> float:
    """The last threshold of the sequence before the first that the held-out rows fail to prove."""
    proven = NEVER
    for threshold in sequence:
        if not proves(held_out.answered(threshold), max_error, risk):
            break
        proven = threshold
    return proven


def estimated_threshold(out_of_fold: ErrorCurve, max_error: float) -> float:
    """The lowest threshold at which these rows' own error is at most `max_error`. It proves nothing."""
    thresholds, rows, errors = out_of_fold.curve()
    thresholds[-1:] = -math.inf
    return float(thresholds[errors <= max_error * rows].min(initial=NEVER))
