"""Cross-fitting: each row is predicted and examined by a model that learned from neither it nor its group."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.estimators.adapter import Rows
from unseen.estimators.base import Positions
from unseen.estimators.bound import Split
from unseen.estimators.confidence import SIGNALS, ConfidenceModel, Weights, signals
from unseen.limits import Limits

_ENOUGH_ROWS = 5000  # Seven weights need no more, so a large table runs one fold and not all.
_TOO_GOOD = 10  # Right predictions against the evidence, with no wrong one at all, that look like memory.


def folds(labels: Positions, groups: Positions, count: int, random: np.random.Generator) -> Positions:
    """Each row's fold. Whole groups are dealt out class by class, so that every fold has its share of each."""
    _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = random.permutation(len(first_rows))
    dealt = shuffled[np.argsort(labels[first_rows[shuffled]], kind="stable")]
    return np.asarray(np.argsort(dealt) % count)[group_of]


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Predictions on rows that the model did not learn from, with the truth. The held-out rows are such rows too.

    Attributes:
        signals: Rows by SIGNALS.
        familiar: Whether the row's similarity reaches `min_similarity`.
    """

    signals: NDArray[np.float64]
    predicted: Positions
    wrong: NDArray[np.bool_]
    familiar: NDArray[np.bool_]
    groups: Positions

    def __len__(self) -> int:
        return len(self.wrong)

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        """The rows of all the parts, of which there may be none."""
        nothing, false = np.empty(0, np.intp), np.empty(0, bool)
        parts = [cls(np.empty((0, len(SIGNALS))), nothing, false, false, nothing), *parts]
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def cross_validated(self, prior: Weights, count: int, random: np.random.Generator) -> NDArray[np.float64]:
        """Each row's confidence under weights that were not fitted on it."""
        confidence = np.empty(len(self))
        fold = folds(self.wrong.astype(np.intp), self.groups, count, random)
        for inside in (fold == each for each in np.unique(fold)):
            weights = prior.updated(self.signals[~inside], self.wrong[~inside])
            confidence[inside] = weights.confidence(self.signals[inside])
        return confidence


@dataclass(frozen=True, eq=False)
class CrossFitter:
    """The rows given to `fit`, of which any can be learned from and any examined.

    Attributes:
        fit_model: `ConfidenceModel.fit` with its options, so that each fold's model is made just as the final one is.
    """

    rows: Rows
    labels: Positions
    groups: Positions
    fit_model: Callable[[Rows, Positions], ConfidenceModel]
    min_similarity: int
    limits: Limits

    def fit(self, chosen: Positions) -> ConfidenceModel:
        """A model that has learned from the chosen rows alone."""
        return self.fit_model(self.rows.take(chosen), self.labels[chosen])

    def examine(self, model: ConfidenceModel, chosen: Positions) -> OutOfFold:
        """How a model does on chosen rows that it did not learn from."""
        evidence = model.examine(self.rows.take(chosen), self.limits)
        familiar = model.reference.familiar(evidence.rows.codes, self.min_similarity, self.limits)
        wrong = evidence.predicted != self.labels[chosen]
        return OutOfFold(signals(evidence), evidence.predicted, wrong, familiar, self.groups[chosen])

    def cross_fit(self, split: Split, count: int, random: np.random.Generator) -> OutOfFold:
        """Examines `split.cross_fitted` in `count` folds. Every fold's model learns from `split.trained_on` too."""
        rows = split.cross_fitted
        fold = folds(self.labels[rows], self.groups[rows], count, random)
        parts: list[OutOfFold] = []
        for each in np.unique(fold):
            inside = rows[fold == each]
            outside = np.setdiff1d(split.learned, inside)
            if len(outside) and sum(map(len, parts)) < _ENOUGH_ROWS:
                sample = np.sort(random.permutation(inside)[:_ENOUGH_ROWS])
                parts.append(self.examine(self.fit(outside), sample))
        return OutOfFold.concat(parts)


def check_not_memorized(out_of_fold: OutOfFold, *, refuse: bool) -> None:
    """Catches the commonest misuse of a fitted model. No check can tell in general what a model has seen."""
    forest = out_of_fold.signals[:, SIGNALS.index("second opinion")]
    hamming = out_of_fold.signals[:, SIGNALS.index("Hamming trust")]
    doubted = np.where(forest != 0, forest, hamming) < 0
    if out_of_fold.wrong.any() or doubted.sum() < _TOO_GOOD:
        return
    message = (
        "The estimator came fitted, and is right on every row, even where the other rows point the other way. If it "
        "was fitted on these rows, they say nothing of its error: pass it unfitted, or give rows that it has not "
        "seen. If it was not, say so with trained_on=[False] * len(X)."
    )
    if refuse:
        raise InputError(message)
    warnings.warn(message, stacklevel=3)
