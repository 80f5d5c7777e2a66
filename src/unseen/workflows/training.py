"""A labelled file, taken apart for `SelectiveClassifier`, and the models that the commands offer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from unseen.errors import InputError
from unseen.estimators.base import Positions, TableInput
from unseen.estimators.dnf_classifier import DNFClassifier
from unseen.estimators.selective import SelectiveClassifier
from unseen.tables import MISSING, Coding, Table
from unseen.tables.groups import groups_of
from unseen.tables.labels import LabelColumn
from unseen.text import listed


def labelled_rows(table: Table, codes: NDArray[np.int32]) -> tuple[Positions, list[str]]:
    """The rows that have a label, and a note if some have none."""
    rows = np.flatnonzero(codes != MISSING)
    if not len(rows):
        raise InputError(f"No row of {table.source} has a label.")
    absent = len(table) - len(rows)
    return rows, [f"{table.source}: rows without a label are left out ({absent:,} of {len(table):,})."] * bool(absent)


@dataclass(frozen=True, eq=False)
class Training:
    """The rows of a file that have a label.

    Attributes:
        table: Those rows, without the label column.
        rows: Their positions in the file.
        labels: Their positions among `label.classes`.
        coding: Learned from the whole file, to choose the columns and to show. Each fit learns its own.
        options: The column options for a `SelectiveClassifier`.
    """

    table: Table
    rows: Positions
    labels: Positions
    groups: Positions
    label: LabelColumn
    coding: Coding
    options: dict[str, Any]
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, table: Table, label: str, *, group: str | None = None, guess_groups: bool = True, **options: Any
    ) -> Self:
        """Takes a file apart. `group` names the column of groups, and `options` are those of `Coding.learn`."""
        column = LabelColumn.learn(table, label)
        codes = column.read(table, label)
        rows, notes = labelled_rows(table, codes)
        carried = [] if group is None else [table.find(group)]
        if column.name in carried:
            raise InputError(f"Column {column.name!r} cannot be both the label and the group.")
        options["ignore"] = [*options.get("ignore", ()), *carried]
        coding = Coding.learn(table, label=label, **options)
        kept = table.take(rows)
        given = kept.text(group) if group is not None else None if guess_groups else np.arange(len(rows))
        groups, group_notes = groups_of(kept, coding, given)
        identifiers = [name for name in dict.fromkeys([*coding.identifiers, *carried]) if name != column.name]
        coding = replace(coding, identifiers=tuple(identifiers))
        settled = {"columns": coding.names, "identifier": identifiers, "bins": options.get("bins", 4)}
        settled |= {key: _in_use(options.get(key, {}), table, coding) for key in ("kinds", "cuts")}
        all_notes = (*table.notes, *coding.notes, *column.notes, *notes, *group_notes)
        return cls(kept.drop([label]), rows, codes[rows].astype(np.intp), groups, column, coding, settled, all_notes)

    def model(self, name: str, **rule_options: Any) -> Any:
        """An unfitted "rules", "tree", "forest" or "logistic" model."""
        if name == "rules":
            columns = {key: self.options[key] for key in ("identifier", "kinds", "cuts")}
            return DNFClassifier(**columns, **rule_options)
        if name == "logistic":
            return make_pipeline(StandardScaler(with_mean=not self.table.is_sparse), LogisticRegression(max_iter=1000))
        return {"tree": DecisionTreeClassifier, "forest": RandomForestClassifier}[name]()

    def fit(
        self, estimator: Any, rows: Positions | slice = slice(None), *, trained_on: Any = None, **parameters: Any
    ) -> SelectiveClassifier:
        """A `SelectiveClassifier` with these parameters, fitted on some of the rows."""
        model = SelectiveClassifier(estimator, **self.options, **parameters)
        return model.fit(self.table.take(rows), self.label.classes[self.labels[rows]], self.groups[rows], trained_on)


def _in_use(by_column: Mapping[str, Any], table: Table, coding: Coding) -> dict[str, Any] | None:
    return {table.find(name): value for name, value in by_column.items() if table.find(name) in coding.names} or None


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
