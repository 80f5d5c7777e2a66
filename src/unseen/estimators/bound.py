"""Choosing a confidence threshold that holds the error among answered rows, by a fixed sequence of binomial tests.

The thresholds and their order are settled before the held-out rows are looked at. Whatever the ties, the rows at or
above a fixed threshold are independent draws from the rows that it would answer, so their errors are binomial. The
tests stop at the first failure. A threshold whose true error is too high can thus be chosen only if the first such
one in the sequence passes its test, and that has probability at most `risk`, however many thresholds there are.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, betainc

from unseen.estimators.error_counts import ErrorCount

NEVER = math.inf
"""The threshold at which no row is answered."""

_MOST_STEPS = 100
_LEAST_STEP = 10  # Held-out rows. Finer steps gain little, and each is another chance to stall.


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """Predictions on rows that the model did not learn from."""

    confidence: NDArray[np.float64]
    wrong: NDArray[np.bool_]

    def tally(self, threshold: float) -> ErrorCount:
        return ErrorCount.of(self.wrong[self.confidence >= threshold])

    def curve(self) -> tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.intp]]:
        """Each distinct confidence from the highest, with the rows at or above it and the errors among them."""
        lowered, tier, rows = np.unique(-self.confidence, return_inverse=True, return_counts=True)
        return -lowered, np.cumsum(rows), np.cumsum(np.bincount(tier[self.wrong], minlength=len(rows)))


def proves(tally: ErrorCount, max_error: float, risk: float) -> bool:
    """Whether so few errors would have probability at most `risk` if the true error were `max_error`."""
    return tally.rows > 0 and bool(bdtr(tally.errors, tally.rows, max_error) <= risk)


def rows_needed(max_error: float, risk: float) -> int:
    """The fewest answered rows that can prove the bound, which they do only if none is wrong."""
    return math.ceil(math.log(risk) / math.log1p(-max_error))


def plan(rehearsal: ErrorCurve, held_out: float, max_error: float) -> list[float]:
    """The thresholds to test, falling, from cross-validated rows and how many such rows will be held out.

    A strict threshold answers too few rows to prove anything, and a lax one makes too many errors. The sequence
    starts between them, where the rehearsal expects the strongest proof: the lowest binomial tail.
    """
    if not len(rehearsal.wrong) or not held_out:
        return [-math.inf]
    thresholds, rows, errors = rehearsal.curve()
    thresholds[-1] = -math.inf
    # Errors are few, so their count is noisy. Average it with the count that the confidence itself foresees.
    foreseen = np.cumsum(1 - np.sort(rehearsal.confidence)[::-1])[rows - 1]
    scale = held_out / rows[-1]
    rows, errors = scale * rows, scale * (errors + foreseen) / 2
    start = int(np.argmin(betainc(np.maximum(rows - errors, 1e-9), errors + 1, 1 - max_error)))
    steps = np.arange(rows[start], held_out, max(_LEAST_STEP, held_out / _MOST_STEPS))
    return [*np.unique([*thresholds[np.searchsorted(rows, steps).clip(max=len(rows) - 1)], -math.inf])[::-1].tolist()]


def proven_threshold(held_out: ErrorCurve, sequence: list[float], max_error: float, risk: float) -> float:
    """The last threshold of the sequence before the first that the held-out rows fail to prove."""
    proven = NEVER
    for threshold in sequence:
        if not proves(held_out.tally(threshold), max_error, risk):
            break
        proven = threshold
    return proven


def estimated_threshold(trial: ErrorCurve, max_error: float) -> float:
    """The lowest threshold at which these rows' own error is at most `max_error`. It proves nothing."""
    thresholds, rows, errors = trial.curve()
    thresholds[-1:] = -math.inf
    return float(thresholds[errors <= max_error * rows].min(initial=NEVER))
