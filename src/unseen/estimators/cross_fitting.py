"""Cross-fitting: each row is predicted and examined by a panel that did not learn from it."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen.estimators.adapter import Rows
from unseen.estimators.confidence import SIGNALS, ConfidenceModel, Recipe, Weights, signals
from unseen.estimators.splits import Positions, folds
from unseen.limits import Limits

_ENOUGH_ROWS = 5000  # Seven weights need no more, so a large table runs one fold and not all.


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Predictions on rows that the panel did not learn from, with the truth.

    Attributes:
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
        nothing, false = np.empty(0, np.intp), np.empty(0, bool)
        parts = [cls(np.empty((0, len(SIGNALS))), nothing, false, false, nothing), *parts]
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def cross_validated(self, prior: Weights, count: int, random: np.random.Generator) -> NDArray[np.float64]:
        """Each row's confidence under a stack that was not fitted on it."""
        confidence, fold = np.empty(len(self)), folds(self.wrong.astype(np.intp), self.groups, count, random)
        for inside in (fold == each for each in np.unique(fold)):
            stack = prior.updated(self.signals[~inside], self.wrong[~inside])
            confidence[inside] = stack.confidence(self.signals[inside])
        return confidence


@dataclass(frozen=True, eq=False)
class Labelled:
    """The rows given to `fit`, and how they are to be examined."""

    rows: Rows
    labels: Positions
    groups: Positions
    min_similarity: int
    limits: Limits

    def learn(self, recipe: Recipe, chosen: Positions) -> ConfidenceModel:
        return recipe.learn(self.rows.take(chosen), self.labels[chosen])

    def examine(self, panel: ConfidenceModel, chosen: Positions) -> OutOfFold:
        evidence = panel.examine(self.rows.take(chosen), self.limits)
        familiar = panel.reference.familiar(evidence.rows.codes, self.min_similarity, self.limits)
        wrong = evidence.predicted != self.labels[chosen]
        return OutOfFold(signals(evidence), evidence.predicted, wrong, familiar, self.groups[chosen])

    def rehearse(
        self, recipe: Recipe, learned: Positions, fresh: Positions, count: int, random: np.random.Generator
    ) -> OutOfFold:
        """Cross-validates on the `fresh` rows. The rest of `learned` is on the training side of every fold."""
        fold = folds(self.labels[fresh], self.groups[fresh], count, random)
        parts: list[OutOfFold] = []
        for each in np.unique(fold):
            inside = fresh[fold == each]
            outside = np.setdiff1d(learned, inside)
            if len(outside) and sum(map(len, parts)) < _ENOUGH_ROWS:
                sample = np.sort(random.permutation(inside)[:_ENOUGH_ROWS])
                parts.append(self.examine(self.learn(recipe, outside), sample))
        return OutOfFold.concat(parts)
