"""Testing a model on rows that it has not seen: by cross-validation, or on a test table."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.estimators.cross_fitting import folds
from unseen.estimators.evaluation import FIELDS, Evaluation, Outcomes, TestedRow
from unseen.limits import Progress
from unseen.search import Reference, Scores
from unseen.search.scores import CodedRows
from unseen.search.witness import WitnessCounts
from unseen.tables import UNSEEN, Table
from unseen.text import listed
from unseen.workflows.training import OutsideModel, Training, labelled_rows

_MODELS = {"rules": "rules", "tree": "a decision tree", "forest": "a random forest", "logistic": "logistic regression"}


def cross_validate(
    table: Table,
    training: Training,
    model: str | OutsideModel,
    *,
    count: int = 5,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    keep: int = 0,
) -> Evaluation:
    """Tests each row of `training`, which is made from `table`, with all that is learned from the other folds.

    `keep` is how many of the least familiar rows to give with their witnesses.
    """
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
        fitted = training.fit(_estimator(training, model), outside, random_state=seed, n_jobs=n_jobs)
        assessed = fitted.assess(training.table.take(inside))
        parts.append(Outcomes.of(assessed, training.rows[inside], training.labels[inside], classes))
        kept += _least_familiar(assessed.scores, fitted.reference_, training.rows[inside], keep)
        if progress is not None:
            progress(each + 1, count)
    method = f"by {count}-fold cross-validation" + (f" on {groups:,} groups" if grouped else "")
    kept.sort(key=lambda each: (len(each.narrowing.witness), -each.narrowing.witness.expected, each.row))
    evaluation = _evaluation(table, training, model, method, Outcomes.merged(parts), ())
    return replace(evaluation, own_rows=True, least_familiar=tuple(kept[:keep]))


def validate_on(
    test: Table,
    training: Training,
    model: str | OutsideModel,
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
    fitted = training.fit(_estimator(training, model), trained_on=trained_on, random_state=seed, n_jobs=n_jobs)
    assessed = fitted.assess(features)
    outcomes = Outcomes.of(assessed, rows, truth[rows], label.classes)
    return replace(
        _evaluation(test, training, model, f"on {Path(test.source).name}", outcomes, tuple(notes)),
        coding=replace(training.coding, columns=fitted.reference_.coding.columns),
        own_rows=len(rows) == len(training.rows) and bool(outcomes.seen.all()),  # The training table, given twice.
        least_familiar=tuple(_least_familiar(assessed.scores, fitted.reference_, rows, keep)),
    )


def _least_familiar(scores: Scores, reference: Reference, rows: NDArray[np.intp], keep: int) -> Iterator[TestedRow]:
    for at in scores.ranking[:keep].tolist():
        if witness := scores.witness(at):
            yield TestedRow(int(rows[at]), WitnessCounts.of(witness, scores.found.witness(at), reference.index))


def _estimator(training: Training, model: str | OutsideModel) -> Any:
    return training.model(model) if isinstance(model, str) else model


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
    model: str | OutsideModel,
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
