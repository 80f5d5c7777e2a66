"""Settling the policy: thresholds are estimated on out-of-fold rows and, for a guarantee, proven on held-out ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.estimators.answered import Answered
from unseen.estimators.bound import NEVER, Predicted, Split, Thresholds, proven_thresholds
from unseen.estimators.confidence import Weights
from unseen.estimators.cross_fitting import OutOfFold
from unseen.estimators.planning import estimated_thresholds, sequences
from unseen.estimators.policy import Confidence, Policy
from unseen.estimators.target import ErrorTarget


def settled_policy(
    target: ErrorTarget,
    classes: NDArray[Any],
    split: Split,
    weights: Weights,
    out_of_fold: OutOfFold,
    cross_validated: Confidence,
    held_out: OutOfFold | None,
) -> Policy:
    """When to answer, with the evidence for it.

    Args:
        weights: The final weights, fitted on all the out-of-fold rows.
        cross_validated: Those rows' confidence under weights that were not fitted on them.
    """
    count = len(classes)
    estimating = out_of_fold.with_confidence(cross_validated)
    thresholds = estimated_thresholds(target, count, estimating)
    estimate = Answered.of(estimating, thresholds, classes) if len(out_of_fold) else None
    results = None
    if held_out is not None:
        # The tests are planned under the final weights, since their scale is the one that held-out rows are on.
        planning = out_of_fold.with_confidence(weights.confidence(out_of_fold.signals))
        tested = held_out.with_confidence(weights.confidence(held_out.signals))
        thresholds = _proven_thresholds(target, count, planning, tested)
        results = Answered.of(tested, thresholds, classes)
    elif target.needs_proof:
        thresholds = np.full(count, NEVER)
    by_label = dict(zip(classes.tolist(), thresholds.tolist(), strict=True))
    unusual = 0 if held_out is None else int(held_out.unusual.sum())
    return Policy(target, by_label, split.new_rows, split.new_groups, results, estimate, target.limits_errors, unusual)


def _proven_thresholds(target: ErrorTarget, classes: int, planning: Predicted, tested: Predicted) -> Thresholds:
    """By class, the threshold that the tested rows prove. Only their number goes into the plan."""
    thresholds = np.full(classes, NEVER)
    for sequence in sequences(target, classes, planning, len(tested.truth)):
        proven = proven_thresholds(tested, sequence, target.claims(classes), target.risk(classes))
        if proven is not None:
            thresholds = np.minimum(thresholds, proven)
    return thresholds
