"""The caller's classifier: which form of the rows it is given, and what it says of them."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import narwhals
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from unseen.errors import InputError
from unseen.estimators.inputs import MismatchWarning, TableInput
from unseen.estimators.selective.rows import Rows
from unseen.tables import Coding, Table
from unseen.tables.names import listed

_RAW_READERS = ("sklearn.compose", "sklearn.feature_extraction", "sklearn.impute")
_BY_COLUMN = ("categorical_features", "monotonic_cst", "interaction_cst")


def comes_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def wants_raw_rows(estimator: Any) -> bool:
    """Whether a model is fitted already, has a step that prepares raw rows, or has a setting for certain columns."""
    parts = [part for part in (estimator, *estimator.get_params(deep=True).values()) if hasattr(part, "fit")]
    return comes_fitted(estimator) or any(_reads_raw_rows(part) or _picks_columns(part) for part in parts)


def _picks_columns(part: Any) -> bool:
    """Coding the rows as numbers drops and moves columns, so such a setting would fall on the wrong ones."""
    return any(not isinstance(getattr(part, name, None), str | None) for name in _BY_COLUMN)


def _reads_raw_rows(part: Any) -> bool:
    module = type(part).__module__
    if isinstance(part, TableInput | FunctionTransformer) or module.startswith(_RAW_READERS):
        return True
    if not hasattr(part, "transform") or hasattr(part, "predict"):
        return False
    # Of scikit-learn's other transformers, only the encoders take anything but numbers.
    return not module.startswith("sklearn.") or bool(get_tags(part).input_tags.categorical)


def prepared(estimator: Any, coding: Coding, seed: int) -> Any:
    """An unfitted copy, with the seed and, for this package's models, the columns, where the caller has set none.

    Its encoders let a new value pass, since any fold may lack a rare one.
    """
    copy = clone(estimator)
    parts = copy.get_params(deep=True)
    for part in parts.values():
        if isinstance(part, OneHotEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="ignore")
        elif isinstance(part, OrdinalEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)
    unset = [name for name, value in parts.items() if value is None]
    settings: dict[str, Any] = {name: seed for name in unset if name.split("__")[-1] == "random_state"}
    if isinstance(copy, TableInput) and "columns" in unset:
        settings["columns"] = coding.names
    return copy.set_params(**settings)


@dataclass(frozen=True, eq=False)
class Model:
    """A classifier. Its methods take the same rows twice: raw, and as a `matrix` of numbers.

    Attributes:
        raw: Whether it is given the raw rows.
        classes: Every label that is known, whether or not the classifier meets it.
    """

    estimator: Any
    raw: bool
    classes: NDArray[Any]

    def fitted(self, rows: Rows, matrix: Any, labels: NDArray[np.intp]) -> Self:
        """A copy that has learned from these rows."""
        if (labels == labels[0]).all() and not isinstance(self.estimator, TableInput):
            # A fold can be left with one class, which many classifiers refuse.
            return type(self)(DummyClassifier().fit(matrix, self.classes[labels]), False, self.classes)
        estimator = clone(self.estimator)
        estimator.fit(self._input(rows, matrix), self.classes[labels])
        return type(self)(estimator, self.raw, self.classes)

    def predict(self, rows: Rows, matrix: Any) -> NDArray[np.intp]:
        """Each row's class, as a position among `classes`."""
        return self._positions(self._ask("predict", rows, matrix) if len(rows) else [])

    def probabilities(self, rows: Rows, matrix: Any) -> NDArray[np.float64]:
        """Rows by `classes`: the model's own probabilities, and 0 for a class that it has not met."""
        by_class = np.zeros((len(rows), len(self.classes)))
        if len(rows):
            by_class[:, self._positions(self.estimator.classes_)] = self._ask("predict_proba", rows, matrix)
        return by_class

    def probability(self, rows: Rows, matrix: Any, predicted: NDArray[np.intp]) -> NDArray[np.float64]:
        """The model's own probability of the predicted class; NaN if it has neither that nor a decision function."""
        method = next((name for name in ("predict_proba", "decision_function") if hasattr(self.estimator, name)), None)
        if method is None or not len(rows):
            return np.full(len(rows), np.nan)
        if method == "decision_function":
            scores = np.asarray(self._ask(method, rows, matrix), np.float64)
            best = np.sort(scores.reshape(len(rows), -1), axis=1)
            own = expit(np.abs(best[:, 0]) if best.shape[1] == 1 else best[:, -1] - best[:, -2])
        else:
            own = self.probabilities(rows, matrix)[np.arange(len(rows)), predicted]
        # The last bits of a matrix product can vary with the size of the batch.
        return np.asarray(own.round(12))

    def _ask(self, method: str, rows: Rows, matrix: Any) -> Any:
        # The wrapper speaks for the caller's rows, and a small fold may well share no value with the others.
        with warnings.catch_warnings(action="ignore", category=MismatchWarning):
            return getattr(self.estimator, method)(self._input(rows, matrix))

    def _input(self, rows: Rows, matrix: Any) -> Any:
        if not self.raw:
            return matrix
        if isinstance(self.estimator, TableInput):
            return rows.table
        raw = rows.raw
        if isinstance(raw, Table):
            raw = raw.to_pandas() if raw.named else np.asarray(raw)
        # Columns are matched by name everywhere else, and scikit-learn insists on their order too.
        names = list(getattr(self.estimator, "feature_names_in_", ()))
        frame = narwhals.from_native(raw, eager_only=True, pass_through=True)
        if names and isinstance(frame, narwhals.DataFrame) and set(names) <= set(frame.columns):
            return frame.select(names).to_native()
        return raw

    def _positions(self, labels: Any) -> NDArray[np.intp]:
        places = {label: place for place, label in enumerate(self.classes.tolist())}
        given = np.ravel(labels).tolist()
        if strangers := [label for label in dict.fromkeys(given) if label not in places]:
            raise InputError(f"The model predicts {listed(strangers)}, but the classes are {listed(list(places))}.")
        return np.array([places[label] for label in given], np.intp)
