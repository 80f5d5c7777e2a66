"""Cross-fitting: each row is predicted and examined by a model that learned from neither it nor its group.

Thresholds are estimated on those rows and, for a guarantee, proven on held-out ones.
"""

import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator, check_cv

from unseen.arrays import Positions
from unseen.coding import Codes, Coding
from unseen.coding.options import ColumnOptions
from unseen.errors import InputError, whole_number
from unseen.estimators.fit_arguments import FitArguments
from unseen.estimators.wrapped_model import Model
from unseen.limits import LEAST_EXAMINED_ROWS, Limits, TimePlan, in_turn, stage
from unseen.scoring.calibration import UNUSUAL
from unseen.scoring.reference import Reference
from unseen.scoring.surprise import Surprises
from unseen.search.index import Index
from unseen.trust.bound import NEVER, Predicted, Split
from unseen.trust.confidence import (
    SIGNALS,
    ClassIndex,
    ClassReference,
    ConfidenceModel,
    Examiner,
    ModelRows,
    Signals,
    Weights,
)
from unseen.trust.eligibility import Eligibility, veto_for
from unseen.trust.forest import Bags, Forest, NumericCoding
from unseen.trust.policy import Answered, Confidence, Policy
from unseen.trust.power import enough_held_out, outlook
from unseen.trust.target import ErrorTarget
from unseen.trust.thresholds import estimated_thresholds, tested_thresholds

Cv: TypeAlias = int | BaseCrossValidator | Iterable[tuple[Any, Any]]

_MOST_CROSS_FITTED_ROWS = 5000  # Seven weights need no more, so a large table runs one fold and not all.
_MOST_TRIAL_GROUPS = 5000  # A trial on more would cost about as much as the fit that it plans.
_LEAST_SPARED_SHARE = 0.1  # Of the groups. Fewer are not worth a second fit.
_LEAST_RECITED_ROWS = 10  # Right predictions against the evidence, with no wrong one at all, that look like memory.
_FIRM_LOG_ODDS = np.log(3)  # The log odds of a second opinion that is three to one.
_LEAST_RECITED_SHARE = 0.02  # As a share of the rows. Fewer could be a small pocket that only more rows would teach.


def folds(labels: Positions, groups: Positions, count: int, random: np.random.Generator) -> Positions:
    """Each row's fold. Whole groups are dealt out class by class, so that every fold has its share of each."""
    _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = random.permutation(len(first_rows))
    dealt = shuffled[np.argsort(labels[first_rows[shuffled]], kind="stable")]
    return np.asarray(np.argsort(dealt) % count)[group_of]


@dataclass(frozen=True, eq=False)
class Folding:
    """How rows are dealt into folds.

    Attributes:
        given: Each row's fold, or -1 for none, if the caller chose them.
    """

    count: int
    given: Positions | None = None

    @classmethod
    def of(cls, cv: Cv, labels: Positions, groups: Positions) -> Self:
        """From a count or, as scikit-learn allows, a splitter or its splits. A group follows its first row."""
        if isinstance(cv, str) or not (isinstance(cv, Iterable) or hasattr(cv, "split")):
            return cls(whole_number("cv", cv, 2))
        given = np.full(len(labels), -1)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            for number, (_, tested) in enumerate(check_cv(cv).split(given[:, None], labels, groups)):
                given[tested] = number
        _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
        return cls(max(int(given.max()) + 1, 2), given[first_rows][group_of])


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Predictions on rows that the model did not learn from, with the truth. The held-out rows are such rows too.

    Attributes:
        signals: Rows by SIGNALS.
        eligible: Whether the row is answered if its confidence is high enough.
        unusual: Under a limit, whether its p-value is at most 0.05.
    """

    signals: NDArray[np.float64]
    predicted: Positions
    truth: Positions
    eligible: NDArray[np.bool_]
    unusual: NDArray[np.bool_]
    groups: Positions

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def wrong(self) -> NDArray[np.bool_]:
        return np.asarray(self.predicted != self.truth)

    def with_confidence(self, confidence: NDArray[np.float64]) -> Predicted:
        return Predicted(confidence, self.predicted, self.truth, self.eligible)

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        """The rows of all the parts, of which there may be none."""
        nothing, false = np.empty(0, np.intp), np.empty(0, bool)
        parts = [cls(np.empty((0, len(SIGNALS))), nothing, nothing, false, false, nothing), *parts]
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def cross_validated(self, prior: Weights, count: int, random: np.random.Generator) -> NDArray[np.float64]:
        """Each row's confidence under weights that were not fitted on it."""
        confidence = np.empty(len(self))
        fold = folds(self.wrong.astype(np.intp), self.groups, count, random)
        for inside in (fold == each for each in np.unique(fold)):
            weights = prior.updated(self.signals[~inside], self.wrong[~inside])
            confidence[inside] = weights.confidence(self.signals[inside])
        return confidence


@dataclass(frozen=True, eq=False)
class CrossFitter:
    """The rows given to `fit`, of which any can be learned from and any examined.

    Attributes:
        model, columns, seed: What each fold's model and reference are made from, just as the final ones are.
    """

    rows: ModelRows
    labels: Positions
    groups: Positions
    arguments: FitArguments
    model: Model
    columns: ColumnOptions
    seed: int
    target: ErrorTarget
    second_opinion: bool
    time_plan: TimePlan = field(default_factory=TimePlan)

    def learn_on_sized(
        self, split: Split, cv: Folding, random: np.random.Generator, limits: Limits
    ) -> tuple[Split, ConfidenceModel, OutOfFold]:
        """As `learn`, after a trial has said how many of the held-out groups the proof needs. It sees none of them.

        The trial is itself the fit if all of them are needed, or if there is no time for another.
        """
        classes, started = self.model.classes.tolist(), time.monotonic()
        spare = len(split.tested) - self.target.fewest_held_out(split.new_groups, classes)
        if spare <= _LEAST_SPARED_SHARE * split.new_groups:
            return split, *self.learn(split, cv, random, limits)
        groups = self.groups[split.cross_fitted]
        sampled = np.isin(groups, random.permutation(np.unique(groups))[:_MOST_TRIAL_GROUPS])
        if sampled.all():
            model, out_of_fold = self.learn(split, cv, random, stage(limits, 0, 0.4))
        else:
            trial, fitter = (
                replace(split, cross_fitted=split.cross_fitted[sampled]),
                replace(self, time_plan=TimePlan()),
            )
            model, out_of_fold = fitter.learn(trial, cv, random, stage(limits, 0, 0.4).share(0.2))
        weights = model.weights.updated(out_of_fold.signals, out_of_fold.wrong)
        curve = out_of_fold.with_confidence(weights.confidence(out_of_fold.signals))
        count = enough_held_out(self.target, classes, curve, split.new_groups)
        has_time = not self.time_plan.savings and limits.seconds_left > 3 * (time.monotonic() - started)
        if sampled.all() and (count == len(split.tested) or not has_time):
            return split, model, out_of_fold
        split = split.with_fewer_tested(count, self.groups, random)
        return split, *self.learn(split, cv, random, stage(limits, 0.4, 1).share(1))

    def learn(
        self, split: Split, cv: Folding, random: np.random.Generator, limits: Limits
    ) -> tuple[ConfidenceModel, OutOfFold]:
        """The final model with its prior weights, and `split.cross_fitted` as examined in folds.

        Each fold has its own model and index. The forest is grown once: a row gets the votes of the trees that
        lack its group. Likewise it is unusual or not against the final reference without its group.
        """
        learned = split.learned
        final = self._final(learned, stage(limits, 0, 0.3).share(0.45))
        if not cast(Model, final.model).is_complete:
            self.time_plan.savings.append("unfinished rules")
        reference = final.reference.whole
        # Measured now, so that the first p-value does not wait. Where p-values decide, no clock may cut it short.
        calibrating = limits.without_progress()
        reference.calibration(calibrating.without_clock() if self.target.limits_errors else calibrating.share(0.5))
        if self.second_opinion:
            matrix = final.numeric.transform(self.rows.take(learned).table, reference.codes)
            bags = Bags.draw(self.groups[learned], matrix.size, reference.seed)
            forest = Forest.grow(matrix, self.labels[learned], bags, stage(limits, 0.3, 0.5).share(0.3))
            self.time_plan.made_do(len(forest.roots), len(bags.drawn), "trees")
            final = replace(final, forest=forest)

        def examined(model: Examiner, inside: Positions, limits: Limits) -> OutOfFold:
            inside = np.sort(inside)
            signals = model.examine(self.rows.take(inside), limits)
            places = np.searchsorted(learned, inside)
            if final.forest is not None:
                voting = bags.lacking(places)[: len(final.forest.roots)]
                signals = replace(
                    signals, second_opinion=final.forest.support(matrix[places], signals.predicted, voting)
                )
            surprises = final.reference.surprises(reference.finder.contents.left_out(places), limits)
            return self._outcomes(model, inside, signals, surprises, limits)

        parts: list[OutOfFold] = []
        planned = list(self._folds(split, cv, random))
        for turn, (outside, inside) in zip(in_turn(len(planned), stage(limits, 0.5, 1)), planned, strict=False):
            model = self._of_a_fold(outside, stage(turn, 0, 0.6).share(0.7))
            parts.append(self.time_plan.within(partial(examined, model), inside, stage(turn, 0.6, 1)))
        out_of_fold = OutOfFold.concat(parts)
        self.time_plan.made_do(len(out_of_fold), sum(len(inside) for _, inside in planned), "cross-fitted rows")
        return final, out_of_fold

    def test(self, model: ConfidenceModel, tested: Positions, random: np.random.Generator, limits: Limits) -> OutOfFold:
        """How the final model does on held-out rows, each taken just as a new row will be.

        If time is short, a random part of them is tested. Its size is fixed before any is looked at, and no clock runs
        on them. So the proof is as exact as ever, though it may allow fewer answers.
        """
        least = max(LEAST_EXAMINED_ROWS, 2 * self.target.rows_needed(model.model.classes.tolist()))
        count = self.time_plan.affordable(len(tested), least, limits)
        self.time_plan.made_do(count, len(tested), "held-out rows, on which any bound is exact all the same")
        if count < len(tested):
            tested = np.sort(random.choice(tested, count, replace=False))
        limits = limits.without_clock()
        signals = model.examine(self.rows.take(tested), limits)
        return self._outcomes(model, tested, signals, model.reference.surprises(signals.rows, limits), limits)

    def _final(self, chosen: Positions, limits: Limits) -> ConfidenceModel:
        """It learns from the chosen rows alone. It has no forest yet, and the prior weights."""
        rows = self.rows.take(chosen)
        reference = Reference(rows.table, groups=self.groups[chosen], seed=self.seed, **vars(self.columns))
        model, numeric = self._fitted(chosen, rows, reference.coding, reference.codes, limits)
        by_class = ClassReference(reference, self.labels[chosen], len(model.classes))
        return ConfidenceModel(model, by_class, numeric, None, Weights.prior(second_opinion=self.second_opinion))

    def _of_a_fold(self, chosen: Positions, limits: Limits) -> Examiner:
        """Only the final reference says which rows are unusual or broken, so a fold needs no more than an index."""
        rows = self.rows.take(chosen)
        coding = Coding.of(rows.table, self.columns)
        codes = coding.encode(rows.table)
        model, numeric = self._fitted(chosen, rows, coding, codes, limits)
        by_class = ClassIndex(Index(codes, coding.levels), self.labels[chosen], len(model.classes))
        return Examiner(model, by_class, numeric, None)

    def _fitted(
        self, chosen: Positions, rows: ModelRows, coding: Coding, codes: Codes, limits: Limits
    ) -> tuple[Model, NumericCoding]:
        numeric = NumericCoding.learn(coding, rows.table, codes)
        takes_table = self.model.raw and self.model.inputs is None
        matrix = None if takes_table else numeric.transform(rows.table, codes)
        labels, arguments = self.labels[chosen], self.arguments.take(chosen)
        return self.model.fitted(rows, numeric, matrix, labels, arguments, limits), numeric

    def _folds(self, split: Split, cv: Folding, random: np.random.Generator) -> Iterator[tuple[Positions, Positions]]:
        """The rows to learn from, which always include `split.trained_on`, and those to examine, in a random order."""
        rows, examined = split.cross_fitted, 0
        fold = folds(self.labels[rows], self.groups[rows], cv.count, random) if cv.given is None else cv.given[rows]
        for each in np.unique(fold[fold >= 0]):
            inside = rows[fold == each]
            outside = np.setdiff1d(split.learned, inside, assume_unique=True)
            if len(outside) and examined < _MOST_CROSS_FITTED_ROWS:
                sample = random.permutation(inside)[:_MOST_CROSS_FITTED_ROWS]
                examined += len(sample)
                yield outside, sample

    def _outcomes(
        self, model: Examiner, chosen: Positions, signals: Signals, surprises: Surprises, limits: Limits
    ) -> OutOfFold:
        familiar = model.reference.familiar(signals.rows.codes, self.target.min_similarity, limits.without_progress())
        eligibility = Eligibility.of(familiar, surprises, veto_for(self.target))
        unusual = surprises.p_value <= UNUSUAL if self.target.limits_errors else eligibility.unusual
        truth, groups = self.labels[chosen], self.groups[chosen]
        return OutOfFold(signals.matrix(), signals.predicted, truth, eligibility.passed, unusual, groups)


def check_not_memorized(out_of_fold: OutOfFold, *, recited: bool, refuse: bool, is_informed: bool) -> None:
    """Catches the wrong table given by mistake. No check can tell in general what a model has seen.

    Args:
        recited: Whether a fitted model inside the estimator is right on every row.
        is_informed: Whether the model may know more of a row than its columns tell.
    """
    forest = out_of_fold.signals[:, SIGNALS.index("second opinion")]
    hamming = out_of_fold.signals[:, SIGNALS.index("Hamming trust")]
    doubted = np.where(forest != 0, forest, hamming) < 0
    if (recited or not out_of_fold.wrong.any()) and (doubted | out_of_fold.wrong).sum() >= _LEAST_RECITED_ROWS:
        sign = "is right on every row, even where the other rows point the other way"
    elif not is_informed and _knows_the_noise(forest, out_of_fold.wrong, len(np.unique(out_of_fold.truth))):
        sign = "is right far too often where the other rows point the other way"
    else:
        return
    message = (
        f"A model came fitted, and {sign}. If it "
        "was fitted on these rows, they say nothing of its error: pass it unfitted, or give rows that it has not "
        "seen. If you are sure that it was not, say so row by row, with trained_on=[False] * len(X)."
    )
    if refuse:
        raise InputError(message)
    warnings.warn(message, stacklevel=3)


def _knows_the_noise(forest: NDArray[np.float64], wrong: NDArray[np.bool_], classes: int) -> bool:
    """Whether the model is mostly right on the rows whose label the second opinion firmly contradicts.

    Those labels are mostly noise, so a model that has not seen them is wrong there too, however good it is.
    """
    # A vote that is only spread over many classes contradicts nothing. It takes under half of an even share.
    known = np.count_nonzero(~wrong & (forest < -np.log(max(2 * classes - 1, 3))))
    missed = np.count_nonzero(wrong & (forest > _FIRM_LOG_ODDS))
    is_many = known >= max(_LEAST_RECITED_ROWS, _LEAST_RECITED_SHARE * len(wrong))
    return bool(is_many and known - missed > 2 * np.sqrt(known + missed))


def settled_policy(
    target: ErrorTarget,
    classes: NDArray[Any],
    split: Split,
    weights: Weights,
    out_of_fold: OutOfFold,
    cross_validated: Confidence,
    held_out: OutOfFold | None,
) -> Policy:
    """When to answer, with the evidence for it.

    Args:
        weights: The final weights, fitted on all the out-of-fold rows.
        cross_validated: Those rows' confidence under weights that were not fitted on them.
    """
    labels = classes.tolist()
    estimating = out_of_fold.with_confidence(cross_validated)
    thresholds = estimated_thresholds(target, labels, estimating)
    estimate = Answered.of(estimating, thresholds, classes) if len(out_of_fold) else None
    results = None
    if held_out is not None:
        # The tests are planned under the final weights, since their scale is the one that held-out rows are on.
        planning = out_of_fold.with_confidence(weights.confidence(out_of_fold.signals))
        tested = held_out.with_confidence(weights.confidence(held_out.signals))
        thresholds = tested_thresholds(target, labels, planning, tested)
        results = Answered.of(tested, thresholds, classes)
    elif target.needs_proof:
        thresholds = np.full(len(labels), NEVER)
    by_label = dict(zip(labels, thresholds.tolist(), strict=True))
    unusual = 0 if held_out is None else int(held_out.unusual.sum())
    policy = Policy(target, by_label, split.new_rows, split.new_groups, results, estimate, veto_for(target), unusual)
    if target.needs_proof and not policy.proven and len(out_of_fold):
        return replace(policy, outlook=outlook(target, labels, estimating, split.new_groups))
    return policy
