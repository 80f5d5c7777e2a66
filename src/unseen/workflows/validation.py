"""The work of `unseen evaluate`: testing a model on rows new to it, by cross-validation or on a test table."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from unseen.errors import InputError, option
from unseen.estimators.base import TableInput
from unseen.estimators.cross_fitting import folds
from unseen.estimators.evaluation import FIELDS, Evaluation, Outcomes, TestedRow
from unseen.estimators.selective import SelectiveClassifier
from unseen.limits import Progress
from unseen.search import Reference, Scores
from unseen.search.calibration import ranking
from unseen.search.rows import CodedRows
from unseen.search.witness import WitnessCounts
from unseen.tables import UNSEEN, Coding, Table
from unseen.tables.labels import LabelColumn
from unseen.tables.options import ColumnOptions
from unseen.text import listed
from unseen.workflows.training import ModelName, Training, labelled_rows

_MODELS = {"rules": "rules", "tree": "a decision tree", "forest": "a random forest", "logistic": "logistic regression"}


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

    def fit(self, X: Table, y: object) -> Self:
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


def evaluate(
    train: Table,
    test: Table | None,
    label: str,
    columns: ColumnOptions | None = None,
    *,
    model: ModelName = "rules",
    predictions: str | None = None,
    probability: str | None = None,
    fold_count: int = 5,
    group: str | None = None,
    guess_groups: bool = True,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    keep: int = 0,
) -> Evaluation:
    """Tests a model on `test` or, without one, by cross-validation on `train`.

    Args:
        predictions, probability: The tested table's columns of an outside model's output, to test in place of `model`.
        group, guess_groups: As for `Training.of`.
        progress: Is called after each fold.
        keep: How many of the least familiar rows to give with their witnesses.
    """
    if probability is not None and predictions is None:
        raise InputError(f"{option('probability')} goes with {option('predictions')}.")
    tested = train if test is None else test
    outputs = [tested.find(name) for name in (predictions, probability) if name]
    columns = (columns or ColumnOptions()).ignoring(name for name in outputs if train.locate(name) is not None)
    training = Training.of(train, label, columns, group=group, guess_groups=guess_groups)
    if training.label.name in outputs:
        raise InputError(f"Column {training.label.name!r} cannot hold both the labels and the model's output.")
    chosen = OutsideModel.of(tested, training.label, *outputs) if outputs else model
    if test is not None:
        return validate_on(test, training, chosen, seed=seed, n_jobs=n_jobs, keep=keep)
    return cross_validate(
        train, training, chosen, count=fold_count, seed=seed, n_jobs=n_jobs, progress=progress, keep=keep
    )


def cross_validate(
    table: Table,
    training: Training,
    model: ModelName | OutsideModel,
    *,
    count: int = 5,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    keep: int = 0,
) -> Evaluation:
    """Tests each row of `training`, which is made from `table`, with all that is learned from the other folds."""
    groups, classes = len(np.unique(training.groups)), training.label.classes
    grouped = groups < len(training.rows)
    if groups < count:
        raise InputError(f"{count} folds need as many {'groups' if grouped else 'rows'}, but there are {groups}.")
    fold = folds(training.labels, training.groups, count, np.random.default_rng(seed))
    for each in range(count):
        if len(left := np.unique(training.labels[fold != each])) < 2:
            raise InputError(
                f"One fold would be left to learn from the class {classes[left[0]]} alone. "
                f"At least two classes need two or more {'groups' if grouped else 'rows'} each."
            )
    parts = []
    kept: list[TestedRow] = []
    for each in range(count):
        inside, outside = np.flatnonzero(fold == each), np.flatnonzero(fold != each)
        fitted = training.fit(_unfitted(training, model, seed, n_jobs), outside)
        assessed = fitted.assess(training.table.take(inside))
        parts.append(Outcomes.of(assessed, training.rows[inside], training.labels[inside], classes))
        kept += _least_familiar(assessed.scores, fitted.reference_, training.rows[inside], keep)
        if progress is not None:
            progress(each + 1, count)
    method = f"by {count}-fold cross-validation" + (f" on {groups:,} groups" if grouped else "")
    kept.sort(key=lambda each: each.row)
    order = ranking(np.array([each.surprise for each in kept]))
    evaluation = _evaluation(table, training, model, method, Outcomes.merged(parts), ())
    return replace(evaluation, own_rows=True, least_familiar=tuple(kept[at] for at in order[:keep]))


def validate_on(
    test: Table,
    training: Training,
    model: ModelName | OutsideModel,
    *,
    seed: int = 0,
    n_jobs: int | None = None,
    keep: int = 0,
) -> Evaluation:
    """Tests the labelled rows of `test`, with all that is learned from `training`."""
    label = training.label
    truth = label.read(test, label.name)
    rows, notes = labelled_rows(test, truth)
    if strangers := sorted(set(test.text(label.name)[truth == UNSEEN])):
        theirs = f"{test.source} has the labels {listed(strangers)}"
        if not (truth >= 0).any():
            raise InputError(f"{theirs}, but the training table has {listed(label.classes.tolist())}.")
        notes.append(f"{theirs}, which the training table lacks. Those rows count as errors.")
    features = test.take(rows).drop([label.name])
    notes = [*training.coding.mismatches(test), *test.notes, *notes, *_shared_identifiers(training, features)]
    # An outside model's predictions on its training table, if there are any, say nothing of its error.
    trained_on = np.ones(len(training.rows), bool) if isinstance(model, OutsideModel) else None
    fitted = training.fit(_unfitted(training, model, seed, n_jobs), trained_on=trained_on)
    assessed = fitted.assess(features)
    outcomes = Outcomes.of(assessed, rows, truth[rows], label.classes)
    return replace(
        _evaluation(test, training, model, f"on {Path(test.source).name}", outcomes, tuple(notes)),
        coding=replace(training.coding, columns=fitted.reference_.coding.columns),
        own_rows=len(rows) == len(training.rows) and bool(outcomes.seen.all()),  # The training table, given twice.
        least_familiar=tuple(_least_familiar(assessed.scores, fitted.reference_, rows, keep)),
    )


def _least_familiar(scores: Scores, reference: Reference, rows: NDArray[np.intp], keep: int) -> Iterator[TestedRow]:
    for at in scores.ranking[:keep].tolist() if keep else ():
        if witness := scores.witness(at):
            counts = WitnessCounts.of(witness, scores.answers.witness(at), reference.index)
            yield TestedRow(int(rows[at]), counts, float(scores.surprise[at]))


def _unfitted(
    training: Training, model: ModelName | OutsideModel, seed: int, n_jobs: int | None
) -> SelectiveClassifier:
    estimator = training.model(model) if isinstance(model, str) else model
    return SelectiveClassifier(estimator, n_jobs=n_jobs, random_state=seed)


def _shared_identifiers(training: Training, test: Table) -> Iterator[str]:
    """A warning for a column of groups whose values are on both sides. A row counter does not repeat, so is let be."""
    for name in training.coding.identifiers:
        known = set(training.table.text(name).tolist())
        if len(known) < len(training.table) and test.locate(name) is not None:
            shared = sum(bool(cell) and cell in known for cell in test.text(name).tolist())
            if shared:
                yield f"{shared:,} test rows share their {name!r} with a training row, so the error may be too low."


def _evaluation(
    tested: Table,
    training: Training,
    model: ModelName | OutsideModel,
    method: str,
    outcomes: Outcomes,
    notes: tuple[str, ...],
) -> Evaluation:
    name = _MODELS[model] if isinstance(model, str) else f"the predictions in column {model.predictions!r}"
    label, coding = training.label, training.coding
    codes = label.read(tested, label.name)
    truth = np.where(codes >= 0, label.classes.astype(object)[codes.clip(0)], tested.text(label.name))
    identifiers = CodedRows.encode(coding, tested).identifiers(taken=FIELDS)
    notes += training.notes + (() if isinstance(model, str) else model.notes)
    return Evaluation(name, method, label.classes, coding, outcomes, truth, identifiers, notes, training.table)
