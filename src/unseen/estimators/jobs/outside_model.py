"""A model that was run elsewhere, known only by a column of its predictions."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from unseen.errors import InputError
from unseen.estimators.inputs import TableInput
from unseen.estimators.jobs.label_column import LabelColumn
from unseen.tables import Coding, Table
from unseen.tables.names import listed


class OutsideModel(TableInput, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Reads its predictions from the rows themselves. It counts as fitted.

    Args:
        predictions: The column of predicted labels.
        probability: The column of each prediction's probability. With two classes it may be that of either class.
    """

    def __init__(self, label: LabelColumn, predictions: str, probability: str | None = None) -> None:
        self.label = label
        self.predictions = predictions
        self.probability = probability

    def __sklearn_is_fitted__(self) -> bool:
        return True

    @property
    def classes_(self) -> NDArray[Any]:
        return self.label.classes

    def fit(self, X: Any, y: Any) -> Self:
        return self

    def predict(self, X: Table) -> NDArray[Any]:
        codes = self.label.read(X, self.predictions)
        _check(X, self.predictions, codes >= 0, f"one of the classes {listed(self.classes_.tolist())}")
        return self.classes_[codes]

    def predict_proba(self, X: Table) -> NDArray[np.float64]:
        """The probability of the predicted class, in the column of every class."""
        own = np.full(len(X), np.nan)
        if self.probability is not None:
            column = X.select([self.probability])
            own = Coding.learn(column, kinds={self.probability: "number"}).numbers(column, 0)
            _check(X, self.probability, (own >= 0) & (own <= 1), "a probability from 0 to 1")
        return np.repeat((np.maximum(own, 1 - own) if len(self.classes_) == 2 else own)[:, None], len(self.classes_), 1)


def _check(table: Table, name: str, valid: NDArray[np.bool_], wanted: str) -> None:
    if not valid.all():
        row = int(valid.argmin())
        raise InputError(f"{table.where(row, table.position(name))}: {table.text(name)[row]!r} is not {wanted}.")
