"""A classifier that knows when to abstain."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_regressor
from sklearn.utils.metaestimators import available_if

from unseen.errors import InputError, whole_number
from unseen.estimators.adapter import Model, Rows, comes_fitted, prepared, wants_raw_rows
from unseen.estimators.assessment import Assessment
from unseen.estimators.base import TableClassifier, fit_labels, fit_table, new_table, warn_of_mismatches
from unseen.estimators.confidence import SIGNALS, Evidence, Recipe, Weights, signals
from unseen.estimators.cross_fitting import Labelled, OutOfFold
from unseen.estimators.policy import ErrorTarget, Policy
from unseen.estimators.splits import Positions, hold_out, seed_of
from unseen.limits import Limits, Progress
from unseen.search import Reference
from unseen.tables import Coding
from unseen.tables.column_coding import Kind
from unseen.tables.groups import groups_of
from unseen.tables.labels import check_not_among_columns, positions_among, with_classes
from unseen.tables.options import Names
from unseen.text import listed

_TOO_GOOD = 10  # Right predictions against the evidence, with no wrong one at all, that look like memory.


class SelectiveClassifier(MetaEstimatorMixin, TableClassifier, BaseEstimator):  # type: ignore[misc]
    """Wraps a classifier: says how far to trust each prediction, whether to answer, and why.

    Args:
        estimator: Any scikit-learn classifier or pipeline. One that comes fitted is used as it is, so `fit` must
            then be given rows that it has not seen.
        max_error: The most error among the rows answered. Some rows are held out to prove it.
        confidence_level: How sure that proof is.
        per_class: Hold `max_error` within each predicted class.
        guarantee: False holds out no rows, and meets `max_error` by a cross-validated estimate that proves nothing.
        holdout: The share of rows to hold out. By default it is half of a small table, falling to a fifth.
        min_similarity: Abstain on rows whose similarity is lower.
        second_opinion: Let a forest's vote join the confidence.
        model_input: "raw" gives the estimator the rows as they came, and "numeric" as numbers, without identifiers.
            "auto" is raw for a fitted model, or a pipeline with an encoder, imputer, column transformer or own step.
        cv: The folds in which the confidence is cross-fitted.
        columns, ignore, identifier, kinds, cuts, bins: As for `Reference`.
        n_jobs: Threads for the searches; by default one per processor.
        random_state: The seed for the splits and the forest, and for the estimator if it has none.

    Attributes:
        classes_: The labels, as given.
        estimator_: The fitted classifier.
        reference_: The rows that were not held out.
        policy_: When rows are answered, and what is known of their error. Print it.
        notes_: The guesses made about the columns and groups.

    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = SelectiveClassifier(DecisionTreeClassifier(), max_error=0.05).fit(X[:-3], y[:-3])
    >>> model.predict(X[-2:]), model.accept(X[-2:])
    (array([0, 1]), array([ True,  True]))
    """

    def __init__(
        self,
        estimator: Any,
        *,
        max_error: float | None = None,
        confidence_level: float = 0.95,
        per_class: bool = False,
        guarantee: bool = True,
        holdout: float | None = None,
        min_similarity: int = 0,
        second_opinion: bool = True,
        model_input: Literal["auto", "raw", "numeric"] = "auto",
        cv: int = 5,
        columns: Names | None = None,
        ignore: Names | None = None,
        identifier: Names | None = "auto",
        kinds: Mapping[Any, Kind] | None = None,
        cuts: Mapping[Any, Sequence[Any]] | None = None,
        bins: int = 4,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.max_error = max_error
        self.confidence_level = confidence_level
        self.per_class = per_class
        self.guarantee = guarantee
        self.holdout = holdout
        self.min_similarity = min_similarity
        self.second_opinion = second_opinion
        self.model_input = model_input
        self.cv = cv
        self.columns = columns
        self.ignore = ignore
        self.identifier = identifier
        self.kinds = kinds
        self.cuts = cuts
        self.bins = bins
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def classes_(self) -> NDArray[Any]:
        return self.panel_.model.classes

    @property
    def estimator_(self) -> Any:
        return self.panel_.model.estimator

    @property
    def reference_(self) -> Reference:
        return self.panel_.reference.whole

    def fit(self, X: Any, y: Any, groups: Any = None, trained_on: Any = None) -> Self:
        """Fits the estimator, the confidence and the thresholds. Warns if `max_error` cannot be met.

        Args:
            groups: For each row its group, such as its patient. By default, an identifier that repeats gives them.
            trained_on: With an estimator that came fitted, true for each row that it has seen. Those rows and their
                groups join the reference, but test nothing.
        """
        target = ErrorTarget(**{each.name: getattr(self, each.name) for each in fields(ErrorTarget)})
        cv = whole_number("cv", self.cv, 2)
        seed = seed_of(self.random_state)
        random = np.random.default_rng(seed)
        table = fit_table(self, X)
        options = {name: getattr(self, name) for name in ("columns", "ignore", "identifier", "kinds", "cuts", "bins")}
        coding = Coding.learn(table, **options)
        classes, labels = self._with_known_classes(*fit_labels(self, y, len(table)))
        check_not_among_columns(y, table, coding)
        groups, group_notes = groups_of(table, coding, groups)
        # Only the choice of columns is kept from all the rows: part of a row counter no longer looks like one.
        options |= {"columns": coding.names, "identifier": coding.identifiers}
        recipe = self._recipe(coding, classes, options, seed)
        data = Labelled(Rows.of(table, X), labels, groups, target.min_similarity, Limits(n_jobs=self.n_jobs))

        fresh = _fresh(groups, trained_on, recipe)
        independent = len(np.unique(groups[fresh]))
        kept, tested = hold_out(groups[fresh], target.held_out(independent, len(classes)), random)
        learned = np.setdiff1d(np.arange(len(table)), np.delete(fresh, kept))
        panel, prior = data.learn(recipe, learned), Weights.prior(second_opinion=self.second_opinion)
        rehearsal = data.rehearse(recipe, learned, fresh[kept], cv, random)
        if not recipe.refit and trained_on is None:
            _check_not_memorized(rehearsal, refuse=bool(target.rows_needed(len(classes))))
        stack = prior.updated(rehearsal.signals, rehearsal.wrong)
        held_out = data.examine(panel, fresh[tested]) if len(tested) else None
        estimated = rehearsal.cross_validated(prior, cv, random)

        self.panel_, self.stack_, self.notes_ = panel, stack, (*coding.notes, *group_notes)
        self.policy_ = Policy.settle(target, classes, len(fresh), independent, stack, rehearsal, estimated, held_out)
        if self.policy_.refused:
            warnings.warn(str(self.policy_), stacklevel=2)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The estimator's label for every row, answered or not."""
        rows = self._rows(X)
        return self.classes_[self.panel_.model.predict(rows, self.panel_.matrix(rows))]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The estimator's own probabilities, with a column for each of `classes_`. They are not the confidence."""
        rows = self._rows(X)
        return self.panel_.model.probabilities(rows, self.panel_.matrix(rows))

    def confidence(self, X: Any) -> NDArray[np.float64]:
        """The estimated chance that each prediction is right."""
        return self._examine(self._rows(X))[1]

    def accept(self, X: Any) -> NDArray[np.bool_]:
        """True where the row is answered, and false where the classifier abstains."""
        return self._accept(*self._examine(self._rows(X)))

    def assess(self, X: Any, *, progress: Progress | None = None) -> Assessment:
        """Each row's label, confidence, tiers, acceptance and reason. `progress` is told the rows done and in all."""
        evidence, confidence = self._examine(Rows.of(new_table(self, X), X))
        scores = self.reference_.score(evidence.rows.table, n_jobs=self.n_jobs, progress=progress)
        return Assessment(self.classes_, confidence, self._accept(evidence, confidence), scores, evidence, self.policy_)

    def _rows(self, X: Any) -> Rows:
        table = new_table(self, X)
        warn_of_mismatches(self.reference_.coding, table)
        return Rows.of(table, X)

    def _examine(self, rows: Rows) -> tuple[Evidence, NDArray[np.float64]]:
        evidence = self.panel_.examine(rows, Limits(n_jobs=self.n_jobs))
        return evidence, self.stack_.confidence(signals(evidence))

    def _accept(self, evidence: Evidence, confidence: NDArray[np.float64]) -> NDArray[np.bool_]:
        least, limits = self.policy_.target.min_similarity, Limits(n_jobs=self.n_jobs)
        familiar = self.panel_.reference.familiar(evidence.rows.codes, least, limits)
        return familiar & self.policy_.confident(confidence, evidence.predicted)

    def _with_known_classes(self, classes: NDArray[Any], labels: Positions) -> tuple[NDArray[Any], Positions]:
        """With the classes added that only a fitted estimator has met."""
        if not _is_classifier(self.estimator):
            raise InputError(f"estimator must be a scikit-learn classifier, not {self.estimator!r}.")
        given = classes.tolist()
        known = np.asarray(getattr(self.estimator, "classes_", classes)).tolist()
        if not (positions_among(known, classes) >= 0).any():
            raise InputError(f"The labels are {listed(given)}, but the estimator was fitted on {listed(known)}.")
        classes, labels = with_classes(classes, labels, known)
        if len(classes) < 2:
            raise InputError(f"The labels hold only one class, {given[0]!r}. A classifier needs at least two.")
        return classes, labels

    def _recipe(self, coding: Coding, classes: NDArray[Any], columns: dict[str, Any], seed: int) -> Recipe:
        if self.model_input not in ("auto", "raw", "numeric"):
            raise InputError(f'model_input must be "auto", "raw" or "numeric", not {self.model_input!r}.')
        refit = not comes_fitted(self.estimator)
        if self.model_input == "numeric" and not refit:
            raise InputError('An estimator that comes fitted must get the raw rows, not model_input="numeric".')
        raw = wants_raw_rows(self.estimator) if self.model_input == "auto" else self.model_input == "raw"
        estimator = prepared(self.estimator, coding, seed) if refit else self.estimator
        return Recipe(Model(estimator, raw, classes), refit, columns, self.second_opinion, seed)


def _is_classifier(estimator: Any) -> bool:
    if isinstance(estimator, type) or not hasattr(estimator, "fit") or not hasattr(estimator, "predict"):
        return False
    return not (isinstance(estimator, BaseEstimator) and is_regressor(estimator))


def _fresh(groups: Positions, trained_on: Any, recipe: Recipe) -> Positions:
    """The rows from groups that the estimator has not seen."""
    if trained_on is None:
        return np.arange(len(groups))
    mask = np.asarray(trained_on)
    if recipe.refit or mask.shape != groups.shape or mask.dtype != bool:
        raise InputError("trained_on takes one boolean for each row, and an estimator that comes fitted.")
    return np.flatnonzero(~np.isin(groups, groups[mask]))


def _check_not_memorized(rehearsal: OutOfFold, *, refuse: bool) -> None:
    """Catches the commonest misuse of a fitted model. No check can tell in general what a model has seen."""
    judges = rehearsal.signals[:, [SIGNALS.index("second opinion"), SIGNALS.index("Hamming trust")]]
    doubted = np.where(judges[:, 0] != 0, judges[:, 0], judges[:, 1]) < 0
    if rehearsal.wrong.any() or doubted.sum() < _TOO_GOOD:
        return
    message = (
        "The estimator came fitted, and is right on every row, even where the other rows point the other way. If it "
        "was fitted on these rows, they say nothing of its error: pass it unfitted, or give rows that it has not "
        "seen. If it was not, say so with trained_on=[False] * len(X)."
    )
    if refuse:
        raise InputError(message)
    warnings.warn(message, stacklevel=3)
