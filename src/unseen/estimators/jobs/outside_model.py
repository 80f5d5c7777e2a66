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
        probability: The column of each prediction's probability.
        complemented: The class in whose rows that column holds the probability of the other class, if any.
    """

    def __init__(
        self, label: LabelColumn, predictions: str, probability: str | None = None, complemented: int | None = None
    ) -> None:
        self.label = label
        self.predictions = predictions
        self.probability = probability
        self.complemented = complemented

    @classmethod
    def of(cls, table: Table, label: LabelColumn, predictions: str, probability: str | None = None) -> Self:
        """The model behind these columns of `table`.

        With two classes, the probability is often that of one class in every row. It is then low where the other class
        is predicted, whatever the model's threshold.
        """
        if probability is None or len(label.classes) != 2:
            return cls(label, predictions, probability)
        codes, given = label.read(table, predictions), _numbers(table, probability)
        parts = {code: given[(codes == code) & np.isfinite(given)] for code in (0, 1)}
        median, code = min(((np.median(part), code) for code, part in parts.items() if len(part)), default=(1, None))
        return cls(label, predictions, probability, code if median < 0.5 else None)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.complemented is None:
            return ()
        other = str(self.classes_[1 - self.complemented])
        return (f"Column {self.probability!r} is read as the probability of {other!r}, whichever class is predicted.",)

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
            own = _numbers(X, self.probability)
            _check(X, self.probability, (own >= 0) & (own <= 1), "a probability from 0 to 1")
        if self.complemented is not None:
            own = np.where(self.label.read(X, self.predictions) == self.complemented, 1 - own, own)
        return np.repeat(own[:, None], len(self.classes_), 1)


def _numbers(table: Table, name: str) -> NDArray[np.float64]:
    column = table.select([name])
    return Coding.learn(column, kinds={name: "number"}).numbers(column, 0)


def _check(table: Table, name: str, valid: NDArray[np.bool_], wanted: str) -> None:
    if not valid.all():
        row = int(valid.argmin())
        raise InputError(f"{table.where(row, table.position(name))}: {table.text(name)[row]!r} is not {wanted}.")
