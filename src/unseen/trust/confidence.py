"""The confidence: the signals that speak for a prediction, and the weights that turn them into a chance."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import Positions
from unseen.coding import Codes
from unseen.errors import InputError
from unseen.files.archive import packed, require, unpacked, within
from unseen.limits import Limits, in_turn
from unseen.scoring.contents import CodedRows
from unseen.scoring.reference import Reference
from unseen.scoring.surprise import Surprises
from unseen.search.answers import Answers, Items
from unseen.search.index import Index
from unseen.tables import Table, TableLike, as_table
from unseen.tables.frames import from_frame, is_frame
from unseen.trust.forest import Forest, NumericCoding

# Steps for one row and class: about a millisecond, or for a large class, this many passes over one bit per cell.
# Counting every smallest witness is far more work than finding one, and a count that is cut short still tells.
_LEAST_BUDGET = 5_000_000
_BUDGET_PASSES = 100
_SEARCHES_AT_ONCE = 1024  # Rows times classes. A few rows would otherwise pay for a call to each class.

SIGNALS = ("intercept", "probability", "second opinion", "margin", "witness count", "expected count", "Hamming trust")

_WEIGHT_SPREAD = (
    0.2  # How far a weight is expected to lie from its prior. It takes dozens of errors to move one further.
)
_SMOOTHING = 0.01  # Keeps the log-odds of a probability of 1 finite.
_WIDEST_MARGIN = 3
_MOST_LOG_ODDS = 700  # Whose exponential is finite.


@dataclass(frozen=True, eq=False)
class ModelRows:
    """Some rows in both forms.

    Attributes:
        raw: The caller's own frame, array or list, for a model that expects it. Otherwise the table itself.
    """

    table: Table
    raw: Any

    @classmethod
    def of(cls, table: Table, given: Any) -> Self:
        if hasattr(given, "tocsr"):
            return cls(table, given.tocsr())
        # A lazy frame is not computed again, since its rows may then come in another order.
        is_eager_frame = hasattr(given, "shape") and hasattr(given, "columns") and not hasattr(given, "compute")
        return cls(table, given if isinstance(given, list | np.ndarray) or is_eager_frame else table)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Positions) -> "ModelRows":
        """The rows at these rising positions."""
        from sklearn.utils import _safe_indexing

        if len(rows) == len(self):
            return self
        table = self.table.take(rows)
        return ModelRows(table, table if self.raw is self.table else _safe_indexing(self.raw, rows))


def table_for(model: str, X: TableLike, width: int, *, has_names: bool) -> Table:
    """The table for a model that was fitted on `width` columns. If both have names, order and extra ones are free."""
    table = from_frame(X, levels=None if has_names else ()) if is_frame(X) else as_table(X)
    by_name = table.named and has_names
    if not by_name and len(table.names) != width and (table.names or len(table)):
        raise InputError(f"X has {len(table.names)} features, but {model} is expecting {width} features as input.")
    return table


class Opinion(NamedTuple):
    """What a model says of some rows.

    Attributes:
        predicted: Each row's class, as a position.
        probability: Its own for that class, or one made from a decision function; NaN if it has neither.
        by_class: Rows by classes, if it gives probabilities.
    """

    predicted: NDArray[np.intp]
    probability: NDArray[np.float64]
    by_class: NDArray[np.float64] | None = None


class Opinions(Protocol):
    """The model that is judged.

    Attributes:
        classes: Every label that is known.
        estimator: The classifier or the rules behind it.
        raw: Whether it reads the rows themselves, and needs no matrix.
    """

    @property
    def classes(self) -> NDArray[Any]: ...

    @property
    def estimator(self) -> Any: ...

    @property
    def raw(self) -> bool: ...

    def opinions(self, rows: ModelRows, matrix: Any) -> Opinion:
        """What it says of the rows. `matrix` holds the rows as numbers."""


@dataclass(frozen=True, eq=False)
class Closeness:
    """How close some rows are to each class. The matrices are rows by classes.

    Attributes:
        found: For each class in turn, the rows' smallest witnesses against it, counted.
        distance: The Hamming distance to the nearest row of the class; the number of columns if it has none.
    """

    found: Answers
    distance: NDArray[np.int32]

    def matrix(self, name: str) -> NDArray[Any]:
        """One attribute of `Answers`, such as "similarity", for all the classes."""
        return np.asarray(getattr(self.found, name)).reshape(self.distance.shape[::-1]).T

    def witness(self, row: int, position: int) -> Items:
        """A row's witness against the class at this position."""
        return self.found.witness(position * len(self.distance) + row)

    def margin(self, predicted: NDArray[np.intp]) -> NDArray[np.int64]:
        """The similarity to the predicted class minus that to the best other class."""
        return lead(self.matrix("similarity"), predicted).astype(np.int64)

    def hamming_trust(self, predicted: NDArray[np.intp]) -> NDArray[np.float64]:
        """The logarithm of the distance to the nearest other class over that to the predicted one, each plus 1."""
        return lead(-np.log1p(self.distance), predicted)


def lead(scores: NDArray[Any], predicted: NDArray[np.intp]) -> NDArray[np.float64]:
    """Each row's score for the predicted class minus its highest score for another."""
    others, rows = scores.astype(np.float64), np.arange(len(predicted))
    own = others[rows, predicted]
    others[rows, predicted] = -np.inf
    return np.asarray(own - others.max(axis=1))


class ClassIndex:
    """An index of some rows, and one of each of their classes. A class may have no rows.

    Args:
        labels: Each row's class, from 0 to `classes` - 1.
    """

    def __init__(self, index: Index, labels: NDArray[np.intp], classes: int) -> None:
        self.index, self.labels = index, labels
        self.indexes = tuple(
            Index(index.codes[np.flatnonzero(labels == each)], index.levels) for each in range(classes)
        )

    def closeness(self, codes: Codes, limits: Limits) -> Closeness:
        """Searches every class. All get the same budget, so that a search cut short favours none."""
        rows, width = codes.shape
        limits = limits.with_budget(max(_LEAST_BUDGET, _BUDGET_PASSES * len(self.index) * width // 64))
        step = max(_SEARCHES_AT_ONCE // max(rows, 1), 1) if limits.time_limit is None else 1
        sets = [self.indexes[start : start + step] for start in range(0, len(self.indexes), step)]
        found = Answers.concat(
            [
                first.search(codes, goal="count", limits=turn.without_progress() if others else turn, others=others)
                for (first, *others), turn in zip(sets, in_turn(len(sets), limits, least=len(sets)), strict=True)
            ]
        )
        limits = limits.without_clock().without_progress()
        distances = [first.nearest(codes, limits=limits, others=others)[1] for first, *others in sets]
        distance = np.concatenate(distances).reshape(len(self.indexes), rows).T
        return Closeness(found, np.where(distance < 0, width, distance))

    def familiar(self, codes: Codes, min_similarity: int, limits: Limits) -> NDArray[np.bool_]:
        """Whether each row's similarity to the whole reference is proven to reach `min_similarity`."""
        if not min_similarity:
            return np.ones(codes.shape[0], bool)
        return self.index.search(codes, limits=limits).similarity >= min_similarity


class ClassReference(ClassIndex):
    """A reference with the index of its classes."""

    def __init__(self, reference: Reference, labels: NDArray[np.intp], classes: int) -> None:
        super().__init__(reference.index, labels, classes)
        self.whole = reference

    def surprises(self, rows: CodedRows, limits: Limits) -> Surprises:
        """How unusual some coded rows are, worked out on first use."""
        return Surprises(self.whole.finder, rows, limits.without_progress().restarted)

    def to_dict(self) -> dict[str, Any]:
        """As JSON data."""
        whole = self.whole.to_dict()
        parts = {name: part for name, part in whole.items() if name not in ("missing", "min_count", "seed", "notes")}
        return parts | {"labels": packed(self.labels, "<i4")}

    @classmethod
    def from_dict(cls, data: dict[str, Any], classes: int, seed: int) -> Self:
        """The inverse of `to_dict`. Raises ValueError if the parts do not fit together."""
        whole = Reference.from_dict(data | {"seed": seed})
        labels = unpacked(data["labels"], "<i4", (len(whole),))
        require(len(labels) and within(labels, 0, classes), "labels")
        return cls(whole, labels.astype(np.intp), classes)


@dataclass(frozen=True, eq=False)
class Signals:
    """What is known of some predictions before their truth is.

    Attributes:
        predicted: Each row's class, as a position.
        probability: The model's own for that class; NaN if it gives none.
        second_opinion: The share of the forest's trees that vote for that class; NaN without a forest.
        by_class: As in `Opinion`.
    """

    rows: CodedRows
    predicted: NDArray[np.intp]
    probability: NDArray[np.float64]
    second_opinion: NDArray[np.float64]
    closeness: Closeness
    by_class: NDArray[np.float64] | None = None

    def matrix(self) -> NDArray[np.float64]:
        """Rows by SIGNALS. Each is higher where the prediction is safer."""
        closeness, predicted = self.closeness, self.predicted
        rows = np.arange(len(predicted))
        seen, sizes = closeness.matrix("seen"), closeness.matrix("lower").astype(np.float64)
        # A class that has the row is closer than any that has not, but the size of its witness is infinite.
        sizes = np.where(seen, np.where(seen, 0, sizes).max(axis=1, keepdims=True) + 2, sizes)
        # Few smallest witnesses, with low expected counts, are weak evidence against a class.
        counts = np.log1p(closeness.matrix("count"))
        expected = np.log1p(np.nan_to_num(closeness.matrix("expected")))
        nearness = sizes - counts / (1 + counts)
        nearness[rows, predicted] = -np.inf
        own, rival = (rows, predicted), (rows, nearness.argmax(axis=1))
        return np.column_stack(
            [
                np.ones(len(rows)),
                _log_odds(self.probability),
                _log_odds(self.second_opinion),
                np.clip(sizes[own] - sizes[rival], -_WIDEST_MARGIN, _WIDEST_MARGIN),
                counts[rival] - counts[own],
                expected[rival] - expected[own],
                closeness.hamming_trust(predicted),
            ]
        )


def _log_odds(probability: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.nan_to_num(np.log((probability + _SMOOTHING) / (1 - probability + _SMOOTHING)))


@dataclass(frozen=True, eq=False)
class Weights:
    """One weight for each of SIGNALS."""

    weights: NDArray[np.float64]

    @classmethod
    def prior(cls, *, second_opinion: bool) -> Self:
        """Before any evidence: the model's own probability, averaged in log-odds with the second opinion if any."""
        weights = np.zeros(len(SIGNALS))
        weights[1:3] = (0.5, 0.5) if second_opinion else (1, 0)
        return cls(weights)

    def updated(self, signals: NDArray[np.float64], wrong: NDArray[np.bool_]) -> Self:
        """The likeliest weights given these predictions, with the present ones as the prior.

        No signal may count against a prediction that it speaks for: with few errors, that would only fit noise.
        """

        from scipy.optimize import minimize
        from scipy.special import expit

        def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            odds, moved = _weighted(signals, weights), (weights - self.weights) / _WEIGHT_SPREAD
            misfit = np.logaddexp(0, np.where(wrong, odds, -odds)).sum()
            slope = ((expit(odds) - ~wrong)[:, None] * signals).sum(axis=0)
            return misfit + (moved**2).sum() / 2, slope + moved / _WEIGHT_SPREAD

        bounds = [(None, None)] + [(0, None)] * (len(SIGNALS) - 1)
        return type(self)(minimize(loss, self.weights, jac=True, method="L-BFGS-B", bounds=bounds).x)

    def confidence(self, signals: NDArray[np.float64]) -> NDArray[np.float64]:
        """The estimated chance that each prediction is right."""
        against = np.minimum(-_weighted(signals, self.weights), _MOST_LOG_ODDS)
        # NumPy's own exp can differ in the last bit, which would move a row that lies on a saved threshold.
        return 1 / (1 + np.fromiter(map(math.exp, against.tolist()), np.float64))

    def to_dict(self) -> dict[str, float]:
        """By the name of its signal, each weight."""
        return dict(zip(SIGNALS, self.weights.tolist(), strict=True))

    @classmethod
    def from_dict(cls, data: dict[str, float]) -> Self:
        """The inverse of `to_dict`. Raises ValueError unless every weight is finite."""
        weights = np.array([data[name] for name in SIGNALS], np.float64)
        require(np.isfinite(weights).all(), "weights")
        return cls(weights)


def _weighted(signals: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """A matrix product would round a row's sum differently in another batch."""
    return np.asarray(sum(signal * weight for signal, weight in zip(signals.T, weights, strict=True)))


@dataclass(frozen=True, eq=False)
class Examiner:
    """A fitted model, and the two that judge it: its labelled rows and a forest."""

    model: Opinions
    reference: ClassIndex
    numeric: NumericCoding
    forest: Forest | None

    def examine(self, rows: ModelRows, limits: Limits) -> Signals:
        """The predictions, with all that speaks for and against them."""
        coded = CodedRows.encode(self.numeric.coding, rows.table)
        matrix = None if self.model.raw and not self.forest else self.numeric.transform(rows.table, coded.codes)
        predicted, probability, by_class = self.model.opinions(rows, matrix)
        return Signals(
            coded,
            predicted,
            probability.round(12),  # The last bits of a matrix product can vary with the size of the batch.
            self.forest.support(matrix, predicted) if self.forest else np.full(len(rows), np.nan),
            self.reference.closeness(coded.codes, limits),
            by_class,
        )


@dataclass(frozen=True, eq=False)
class ConfidenceModel(Examiner):
    """An examiner with a whole reference, and with the weights of its signals."""

    reference: ClassReference
    weights: Weights

    def matrix(self, rows: ModelRows) -> Any:
        """The rows as numbers, or None if the model takes them raw."""
        return None if self.model.raw else self.numeric.transform(rows.table, self.numeric.coding.encode(rows.table))

    def confidence(self, signals: Signals) -> NDArray[np.float64]:
        """The estimated chance that each prediction is right."""
        return self.weights.confidence(signals.matrix())

    def to_dict(self) -> dict[str, Any]:
        """As JSON data, without the model."""
        return {
            "weights": self.weights.to_dict(),
            "reference": self.reference.to_dict(),
            "numeric": self.numeric.to_dict(),
            "forest": None if self.forest is None else self.forest.to_dict(),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any], model: Opinions, seed: int) -> Self:
        """The inverse of `to_dict`. Raises ValueError if the parts do not fit together."""
        reference = ClassReference.from_dict(data["reference"], len(model.classes), seed)
        numeric = NumericCoding.from_dict(data["numeric"], reference.whole.coding)
        forest = None if data["forest"] is None else Forest.from_dict(data["forest"], numeric.width)
        return cls(model, reference, numeric, forest, Weights.from_dict(data["weights"]))
