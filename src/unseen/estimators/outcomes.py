"""What became of each tested row: its prediction, its truth and its scores, gathered over folds."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen.estimators.assessment import Assessment


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One entry for each row tested.

    Attributes:
        row: Its position in the file.
        predicted: Its predicted class, as a position.
        probability: The model's own; NaN if it gives none.
        hamming: The logarithm of its distance to the nearest other class over that to the predicted one.
        truth: Its true class, as a position; negative if the model has no such class.
    """

    row: NDArray[np.intp]
    predicted: NDArray[np.intp]
    wrong: NDArray[np.bool_]
    confidence: NDArray[np.float64]
    similarity: NDArray[np.int64]
    margin: NDArray[np.int64]
    exact: NDArray[np.bool_]
    seen: NDArray[np.bool_]
    probability: NDArray[np.float64]
    hamming: NDArray[np.float64]
    truth: NDArray[np.intp]
    answered: NDArray[np.bool_]

    @classmethod
    def of(cls, assessed: Assessment, row: NDArray[np.intp], truth: NDArray[Any], classes: NDArray[Any]) -> Self:
        """`truth` holds positions among `classes`, which the model may order otherwise, or know only in part."""
        evidence, known = assessed.evidence, classes.tolist()
        predicted = np.array([known.index(label) for label in assessed.classes.tolist()])[evidence.predicted]
        tiers = assessed.similarity, assessed.margin, assessed.exact, assessed.scores.seen
        baselines = evidence.probability, evidence.closeness.hamming_trust(evidence.predicted)
        return cls(row, predicted, predicted != truth, assessed.confidence, *tiers, *baselines, truth, assessed.accept)

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        """The rows of all the parts, in the file's order."""
        order = np.argsort(np.concatenate([part.row for part in parts]))
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts])[order] for each in fields(cls)))
