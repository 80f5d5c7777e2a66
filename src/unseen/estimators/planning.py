"""Choosing thresholds from out-of-fold rows: those to test, in order, and those of an estimate.

The held-out rows have no part in this. So a poor plan answers fewer rows, but makes no bound false.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, ndtr

from unseen.estimators.bound import NEVER, Predicted, Thresholds
from unseen.estimators.error_counts import ErrorCurve
from unseen.estimators.target import ErrorTarget

Numbers = NDArray[np.float64]
Strain = Callable[[Numbers, Numbers, float], Numbers]
"""From counts of rows, of their errors and a limit: a figure that is lower where the limit is more safely kept."""

_MOST_STEPS = 100
_LEAST_STEP = 10  # Held-out rows. Finer steps gain little, and each is another chance to stall.
# Foreseen binomial tails, from far stricter than a proof needs to far laxer, since the foresight errs both ways.
_TAILS = ndtr(np.concatenate([np.arange(-30, -5, 2), np.arange(-5, 6, 0.2)]))


def sequences(target: ErrorTarget, classes: int, rows: Predicted, held_out: int) -> list[list[Thresholds]]:
    """The sequences to test on so many held-out rows. No two of them answer the same class."""
    if target.max_missed is not None:
        return [_joint_sequence(target, classes, rows, held_out)]
    assert target.max_error is not None, "Rows are held out only to prove a bound."
    planned = []
    for covered in target.bounded(classes):
        chosen = rows.eligible & np.isin(rows.predicted, covered)
        curve = ErrorCurve(rows.confidence[chosen], rows.wrong[chosen])
        sequence = plan(curve, held_out * chosen.sum() / max(len(chosen), 1), target.max_error)
        is_covered = np.isin(np.arange(classes), covered)
        planned.append([np.where(is_covered, threshold, NEVER) for threshold in sequence])
    return planned


def plan(out_of_fold: ErrorCurve, held_out: float, max_error: float) -> list[float]:
    """The thresholds to test for `max_error`, falling, from out-of-fold rows and how many such will be held out.

    A strict threshold answers too few rows to prove anything, and a lax one makes too many errors. The sequence
    starts between them, where the out-of-fold rows foretell the strongest proof: the lowest binomial tail.
    """
    if not len(out_of_fold.wrong) or not held_out:
        return [-math.inf]
    blame = _smoothed(out_of_fold.wrong, 1 - out_of_fold.confidence)
    thresholds, rows, errors = _running_counts(out_of_fold.confidence, blame)
    scale = held_out / rows[-1]
    start = int(np.argmin(_tail(scale, rows, errors, max_error)))
    sizes = np.arange(scale * rows[start], held_out, max(_LEAST_STEP, held_out / _MOST_STEPS))
    steps = np.searchsorted(scale * rows, sizes).clip(max=len(rows) - 1)
    return sorted({*thresholds[steps].tolist(), -math.inf}, reverse=True)


def estimated_thresholds(target: ErrorTarget, classes: int, rows: Predicted) -> Thresholds:
    """The lowest thresholds at which these rows themselves meet the target. They prove nothing."""
    return _Lowest(target, classes, rows, _excess, smooth=False).within(0)


def _joint_sequence(target: ErrorTarget, classes: int, rows: Predicted, held_out: int) -> list[Thresholds]:
    """Each step is as far from failing one claim as from failing any other, so that no claim ends the tests early."""
    everything = np.full(classes, -math.inf)
    if not len(rows.truth):
        return [everything]
    lowest = _Lowest(target, classes, rows, partial(_tail, held_out / len(rows.truth)), smooth=True)
    sequence, most = [], 0
    for thresholds in map(lowest.within, _TAILS.tolist()):
        if (answered := int(rows.answered(thresholds).sum())) > most:
            sequence.append(thresholds)
            most = answered
    return [*sequence, everything]


class _Lowest:
    """Finds the lowest thresholds at which no claim's strain on some rows is above a level.

    Args:
        smooth: Whether to average the errors with those that the confidence foresees.
    """

    def __init__(self, target: ErrorTarget, classes: int, rows: Predicted, strain: Strain, *, smooth: bool) -> None:
        self._target, self._classes, self._rows, self._strain, self._smooth = target, classes, rows, strain, smooth
        self._misses = [] if target.max_missed is None else [self._of_misses(each) for each in range(classes)]

    def within(self, level: float) -> Thresholds:
        thresholds = np.full(self._classes, -math.inf)
        for label, (candidates, strains) in enumerate(self._misses):
            # A class is missed only where another one is answered.
            others = np.arange(self._classes) != label
            thresholds[others] = np.maximum(thresholds[others], candidates[strains <= level].min(initial=NEVER))
        answered = self._rows.answered(thresholds)
        for covered in self._target.bounded(self._classes):
            candidates, strains = self._of_errors(answered & np.isin(self._rows.predicted, covered))
            thresholds[covered] = np.maximum(thresholds[covered], candidates[strains <= level].min(initial=NEVER))
        return thresholds

    def _of_errors(self, chosen: NDArray[np.bool_]) -> tuple[Numbers, Numbers]:
        """Each threshold for the chosen rows, and its strain."""
        assert self._target.max_error is not None
        confidence = self._rows.confidence[chosen]
        thresholds, rows, errors = _running_counts(confidence, self._blame(self._rows.wrong[chosen], 1 - confidence))
        return thresholds, self._strain(rows, errors, self._target.max_error)

    def _of_misses(self, label: int) -> tuple[Numbers, Numbers]:
        """Each threshold for the predictions of other classes, and its strain on this one."""
        assert self._target.max_missed is not None
        rows, sizes = self._rows, np.bincount(self._rows.truth, minlength=self._classes)
        chosen = rows.eligible & (rows.predicted != label)
        if not chosen.any():
            return np.array([-math.inf]), self._strain(
                np.full(1, sizes[label], float), np.zeros(1), self._target.max_missed
            )
        # The other classes share a prediction's chance of being wrong by their sizes.
        share = sizes[label] / np.maximum(sizes.sum() - sizes[rows.predicted[chosen]], 1)
        blame = self._blame(rows.truth[chosen] == label, share * (1 - rows.confidence[chosen]))
        thresholds, _, misses = _running_counts(rows.confidence[chosen], blame)
        return thresholds, self._strain(np.full(len(misses), sizes[label]), misses, self._target.max_missed)

    def _blame(self, wrong: NDArray[np.bool_], foreseen: Numbers) -> Numbers:
        return _smoothed(wrong, foreseen) if self._smooth else wrong.astype(np.float64)


def _smoothed(wrong: NDArray[np.bool_], foreseen: Numbers) -> Numbers:
    """Errors are few, so their count is noisy. It is averaged with the count that the confidence foresees."""
    return (wrong + foreseen) / 2


def _running_counts(confidence: Numbers, blame: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Each distinct confidence from the highest, with the rows at or above it and their blame. The last is -inf."""
    lowered, tier, rows = np.unique(-confidence, return_inverse=True, return_counts=True)
    lowered[-1:] = math.inf
    return -lowered, np.cumsum(rows, dtype=np.float64), np.cumsum(np.bincount(tier, blame, len(rows)))


def _tail(scale: float, rows: Numbers, errors: Numbers, limit: float) -> Numbers:
    """The binomial tail that `scale` times these counts would give. They need not be whole."""
    return np.asarray(betainc(np.maximum(scale * (rows - errors), 1e-9), scale * errors + 1, 1 - limit))


def _excess(rows: Numbers, errors: Numbers, limit: float) -> Numbers:
    return errors - limit * rows
