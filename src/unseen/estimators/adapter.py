"""The caller's classifier: the rows that it is given, raw or as numbers, and what it says of them."""

import inspect
import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, Self, TypeAlias

import narwhals
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn import get_config
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import check_is_fitted

from unseen.arrays import dense
from unseen.errors import InputError, check_choice, option
from unseen.estimators.base import MismatchWarning, TableInput
from unseen.files.archive import packed, require, unpacked, within
from unseen.tables import MISSING, Codes, Coding, Table
from unseen.tables.column import Matrix
from unseen.tables.labels import positions_among
from unseen.text import listed

_MOST_LEVELS = 100  # Of one category. The rarer ones get no column, so that free text cannot fill the memory.
_MICROSECONDS_A_DAY = 86_400e6
_LARGEST = float(np.finfo(np.float32).max)  # Trees work in single precision.

_RAW_READERS = ("sklearn.compose", "sklearn.feature_extraction", "sklearn.impute")
_BY_COLUMN = ("categorical_features", "monotonic_cst", "interaction_cst")

ModelInput: TypeAlias = Literal["auto", "raw", "numeric"]


class Classifier(Protocol):
    """What is needed of the caller's model, beside scikit-learn's `get_params`. It decides what its rows may be."""

    def fit(self, X: Any, y: Any, /) -> object: ...

    def predict(self, X: Any, /) -> Any: ...


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows in both forms.

    Attributes:
        raw: The caller's own frame, array or list, for a model that expects it. Otherwise the table itself.
    """

    table: Table
    raw: Any

    @classmethod
    def of(cls, table: Table, given: Any) -> Self:
        if sparse.issparse(given):
            return cls(table, given.tocsr())
        # A lazy frame is not computed again, since its rows may then come in another order.
        is_eager_frame = hasattr(given, "shape") and hasattr(given, "columns") and not hasattr(given, "compute")
        return cls(table, given if isinstance(given, list | np.ndarray) or is_eager_frame else table)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        """The rows at these rising positions."""
        if len(rows) == len(self):
            return self
        table = self.table.take(rows)
        return Rows(table, table if self.raw is self.table else _safe_indexing(self.raw, rows))


@dataclass(frozen=True, eq=False)
class NumericCoding:
    """Numbers stay as they are, dates become days, and categories become one 0/1 column per value.

    A missing number becomes its column's median. A complete table of numbers comes out as it went in.

    Attributes:
        fills: For each number or date column, in order, what stands in for a missing cell.
        indicators: The (column, code) of each 0/1 column. They follow the numbers, and mark missing cells too.
    """

    coding: Coding
    fills: NDArray[np.float64]
    indicators: NDArray[np.int32]

    @classmethod
    def learn(cls, coding: Coding, table: Table, codes: Codes) -> Self:
        """Learns from a table and its codes."""
        numbers = _numbers(coding, table)
        fills = np.zeros(numbers.shape[1])
        if not sparse.issparse(numbers):
            known = np.isfinite(numbers)
            fills[:] = [np.median(n[k]) if k.any() else 0 for n, k in zip(numbers.T, known.T, strict=True)]
        indicators = [(column, MISSING) for column in np.unique((codes == MISSING).nonzero()[1]).tolist()]
        for column in (column for column, each in enumerate(coding.columns) if each.kind == "category"):
            levels, counts = np.unique(dense(codes[:, [column]]), return_counts=True)
            commonest = levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
            indicators += [(column, level) for level in commonest.tolist() if level >= 0]
        return cls(coding, fills, np.array(sorted(indicators), np.int32).reshape(-1, 2))

    @property
    def width(self) -> int:
        return len(self.fills) + len(self.indicators)

    def to_dict(self) -> dict[str, Any]:
        """As JSON data, without the coding."""
        return {"fills": packed(self.fills, "<f8"), "indicators": packed(self.indicators, "<i4")}

    @classmethod
    def from_dict(cls, data: dict[str, Any], coding: Coding) -> Self:
        """The inverse of `to_dict`. Raises ValueError if the data does not suit the coding."""
        numbers = sum(column.kind != "category" for column in coding.columns)
        fills = unpacked(data["fills"], "<f8", (numbers,))
        indicators = unpacked(data["indicators"], "<i4", (None, 2))
        require(np.isfinite(fills).all() and within(indicators[:, 0], 0, len(coding.columns)), "forest's columns")
        return cls(coding, fills, indicators)

    def transform(self, table: Table, codes: Codes) -> Any:
        """The matrix for a table and its codes. It is sparse if the table is."""
        numbers = _numbers(self.coding, table)
        cells, fills = (
            (numbers.data, self.fills[numbers.indices]) if sparse.issparse(numbers) else (numbers, self.fills)
        )
        np.clip(np.where(np.isnan(cells), fills, cells), -_LARGEST, _LARGEST, out=cells)
        columns, levels = self.indicators.T
        if not sparse.issparse(codes):
            return np.hstack([numbers, codes[:, columns] == levels])
        # Row by row, a sparse comparison would store every zero.
        marks = [sparse.csc_array(dense(codes[:, [c]]) == level) for c, level in zip(columns, levels, strict=True)]
        matrix = sparse.hstack([sparse.csr_array(numbers), *marks], format="csr", dtype=np.float64)
        # Trees refuse 64-bit indices.
        return sparse.csr_array((matrix.data, *sparse.safely_cast_index_arrays(matrix)), matrix.shape)


def _numbers(coding: Coding, table: Table) -> Any:
    """A new matrix of the number and date columns, with NaN for a missing cell."""
    columns = [column for column, each in enumerate(coding.columns) if each.kind != "category"]
    if isinstance(table.store, Matrix):
        positions = coding.positions(table)
        return table.store.select([positions[column] for column in columns]).array.astype(np.float64)
    numbers = np.empty((len(table), len(columns)))
    for place, column in enumerate(columns):
        unit = _MICROSECONDS_A_DAY if coding.columns[column].kind == "date" else 1
        numbers[:, place] = coding.numbers(table, column) / unit
    return numbers


def check_classifier(estimator: object) -> None:
    """Refuses what is no classifier, such as a regressor, or a class in place of its instance."""
    has_methods = not isinstance(estimator, type) and hasattr(estimator, "fit") and hasattr(estimator, "predict")
    if not has_methods or (isinstance(estimator, BaseEstimator) and is_regressor(estimator)):
        raise InputError(f"{option('estimator')} must be a scikit-learn classifier, not {estimator!r}.")


def _comes_fitted(estimator: Classifier) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def _wants_raw_rows(estimator: Any) -> bool:
    """Whether a model is fitted already, has a step that prepares raw rows, or has a setting for certain columns."""
    parts = [part for part in (estimator, *estimator.get_params(deep=True).values()) if hasattr(part, "fit")]
    return _comes_fitted(estimator) or any(_reads_raw_rows(part) or _picks_columns(part) for part in parts)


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


def _prepared(estimator: Classifier, coding: Coding, seed: int) -> Any:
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


def _weight_argument(estimator: Any) -> str:
    """The name under which a model's `fit` takes weights. A pipeline hands them to its last step."""
    if isinstance(estimator, Pipeline):
        if get_config()["enable_metadata_routing"]:
            return "sample_weight"
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    parameters = inspect.signature(estimator.fit).parameters.values()
    if not any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters):
        raise InputError(f"{type(estimator).__name__} takes no {option('sample_weight')}.")
    return "sample_weight"


@dataclass(frozen=True, eq=False)
class Model:
    """A classifier. Its methods take the same rows twice: raw, and as a `matrix` of numbers.

    Attributes:
        raw: Whether it is given the raw rows.
        classes: Every label that is known, whether or not the classifier meets it.
        came_fitted: Whether the caller fitted it, so that it is used as it is.
    """

    estimator: Any
    raw: bool
    classes: NDArray[Any]
    came_fitted: bool = False

    @classmethod
    def of(
        cls, estimator: Classifier, classes: NDArray[Any], model_input: ModelInput, coding: Coding, seed: int
    ) -> Self:
        """The caller's estimator itself if it comes fitted, and otherwise a copy that is ready to be."""
        check_choice("model_input", model_input, ("auto", "raw", "numeric"))
        came_fitted = _comes_fitted(estimator)
        if came_fitted and model_input == "numeric":
            numeric = option("model_input", "numeric")
            raise InputError(f"An estimator that comes fitted must get the raw rows, not {numeric}.")
        raw = _wants_raw_rows(estimator) if model_input == "auto" else model_input == "raw"
        return cls(estimator if came_fitted else _prepared(estimator, coding, seed), raw, classes, came_fitted)

    def fitted(
        self, rows: Rows, matrix: Any, labels: NDArray[np.intp], weights: NDArray[np.float64] | None = None
    ) -> Self:
        """A copy that has learned from these rows, or the model itself if it came fitted."""
        if self.came_fitted:
            return self
        if (labels == labels[0]).all() and not isinstance(self.estimator, TableInput):
            # A fold can be left with one class, which many classifiers refuse.
            return replace(self, estimator=DummyClassifier().fit(matrix, self.classes[labels]), raw=False)
        estimator = clone(self.estimator)
        weighting = {} if weights is None else {_weight_argument(estimator): weights}
        estimator.fit(self._input(rows, matrix), self.classes[labels], **weighting)
        return replace(self, estimator=estimator)

    def predict(self, rows: Rows, matrix: Any) -> NDArray[np.intp]:
        """Each row's class, as a position among `classes`."""
        return self._positions(self._ask("predict", rows, matrix) if len(rows) else [])

    def probabilities(self, rows: Rows, matrix: Any) -> NDArray[np.float64]:
        """Rows by `classes`: the model's own probabilities, and 0 for a class that it has not met."""
        by_class = np.zeros((len(rows), len(self.classes)))
        if len(rows):
            # A model that came fitted may keep apart the spellings of one class.
            own = np.asarray(self._ask("predict_proba", rows, matrix))
            np.add.at(by_class.T, self._positions(self.estimator.classes_), own.T)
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
        given = np.ravel(labels)
        positions = positions_among(given.tolist(), self.classes)
        if strangers := list(dict.fromkeys(given[positions < 0].tolist())):
            known = listed(self.classes.tolist())
            raise InputError(f"The model predicts {listed(strangers)}, but the classes are {known}.")
        return positions
