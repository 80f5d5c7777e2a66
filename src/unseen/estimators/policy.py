"""When to answer, and what is known of the error among the answers."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen.errors import check_share, option, whole_number
from unseen.estimators.bound import NEVER, Split, estimated_threshold, plan, proven_threshold, rows_needed
from unseen.estimators.confidence import Weights
from unseen.estimators.cross_fitting import OutOfFold
from unseen.estimators.error_counts import ErrorCount, ErrorCurve, Errors
from unseen.files.archive import require
from unseen.privacy import DISCLOSED, Privacy
from unseen.tables.cells import plain, to_json

Confidence = NDArray[np.float64]

_AMPLE = 20  # Times the fewest rows that could prove the bound. More would add little but cost the model rows.


@dataclass(frozen=True)
class ErrorTarget:
    """What the caller asked of a `SelectiveClassifier`, under the names of its parameters."""

    max_error: float | None
    confidence_level: float
    per_class: bool
    guarantee: bool
    holdout: float | None
    min_similarity: int

    def __post_init__(self) -> None:
        whole_number("min_similarity", self.min_similarity, 0)
        check_share("confidence_level", self.confidence_level)
        for name in ("max_error", "holdout"):
            if getattr(self, name) is not None:
                check_share(name, getattr(self, name))

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The target among an estimator's `vars()`, or in saved data."""
        return cls(**{each.name: arguments[each.name] for each in fields(cls)})

    def to_dict(self) -> dict[str, Any]:
        """As JSON data, which `among` reads."""
        return {name: plain(value) for name, value in asdict(self).items()}

    def bounded(self, classes: int) -> list[NDArray[np.intp]]:
        """For each bound, the predicted classes that it covers. They share a threshold."""
        return np.array_split(np.arange(classes), self.tests(classes))

    def tests(self, classes: int) -> int:
        """How many bounds must hold together. They share the risk equally."""
        return classes if self.per_class else 1

    def risk(self, classes: int) -> float:
        """The chance with which one bound may be false."""
        return (1 - self.confidence_level) / self.tests(classes)

    def rows_needed(self, classes: int) -> int:
        """The fewest held-out rows, all answered and all right, that prove one bound; 0 if none is asked for."""
        return rows_needed(self.max_error, self.risk(classes)) if self.max_error and self.guarantee else 0

    def held_out(self, groups: int, classes: int) -> int:
        """How many of so many groups to hold out: none if they could prove nothing."""
        needed = self.rows_needed(classes)
        ample = max(groups // 5, _AMPLE * needed * self.tests(classes))
        count = min(groups // 2, ample) if self.holdout is None else int(self.holdout * groups)
        return count if count >= needed > 0 else 0


@dataclass(frozen=True)
class Answered:
    """How some thresholds did on `rows` rows. `errors` is among those answered."""

    rows: int
    errors: Errors

    @classmethod
    def of(cls, rows: OutOfFold, confidence: Confidence, thresholds: Confidence, classes: NDArray[Any]) -> Self:
        answered = rows.familiar & (confidence >= thresholds[rows.predicted])
        return cls(len(rows), Errors.of(rows.wrong[answered], rows.predicted[answered], classes))

    @property
    def share(self) -> float:
        """The share of the rows that was answered."""
        return self.errors.overall.rows / self.rows

    def to_dict(self) -> dict[str, Any]:
        """As JSON data, without the labels."""
        return {"rows": self.rows, "by_class": list(map(asdict, self.errors.by_class.values()))}

    @classmethod
    def from_dict(cls, data: dict[str, Any], classes: list[Any]) -> Self:
        """The inverse of `to_dict`. Raises ValueError if the counts contradict each other."""
        counts = [ErrorCount(int(each["rows"]), int(each["errors"])) for each in data["by_class"]]
        overall = ErrorCount(sum(each.rows for each in counts), sum(each.errors for each in counts))
        possible = all(0 <= each.errors <= each.rows for each in counts)
        require(data["rows"] >= max(overall.rows, 1) and possible, "counts")
        return cls(int(data["rows"]), Errors(overall, dict(zip(classes, counts, strict=True))))

    def text(self, privacy: Privacy) -> str:
        rows, answered = privacy.count(self.rows), privacy.part(self.errors.overall.rows, self.rows)
        if self.share == 1:
            return f"the error was {self.errors.text(privacy)}"
        if not self.share:
            return f"none of {rows} was answered"
        if not answered.exact:  # The counts of errors would give away how many rows were not answered.
            wrong = privacy.count(self.errors.overall.errors)
            return f"{answered} of {rows} rows were answered, with {wrong.of('error')}"
        return f"{self.share:.1%} of {rows} rows were answered, with an error of {self.errors.text(privacy)}"

    def __str__(self) -> str:
        return self.text(DISCLOSED)


@dataclass(frozen=True, eq=False)
class Policy:
    """When a `SelectiveClassifier` answers, and the evidence for it. It prints as a few sentences.

    Attributes:
        target: What was asked for: `max_error`, `confidence_level` and the like.
        thresholds: By predicted label, the least confidence that is answered: -inf for any, inf for none.
        rows, groups: How many could be used to test the model. Without groups, each row is one.
        held_out: The results on the held-out rows, if there were any.
        estimate: The cross-validated results of the thresholds that cross-validation would choose. It is no bound.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> import unseen
    >>> model = unseen.SelectiveClassifier(DecisionTreeClassifier(), max_error=0.05, second_opinion=False)
    >>> policy = model.fit({"fever": ["yes", "no"] * 100}, ["ill", "well"] * 100).policy_
    >>> policy.proven, policy.held_out.rows
    (True, 100)
    >>> print(*policy.terms())
    With 95% confidence, the error among answered rows is at most 5%, if new rows are drawn as these were.
    """

    target: ErrorTarget
    thresholds: dict[Any, float]
    rows: int
    groups: int
    held_out: Answered | None
    estimate: Answered | None

    @classmethod
    def settle(
        cls,
        target: ErrorTarget,
        classes: NDArray[Any],
        split: Split,
        weights: Weights,
        out_of_fold: OutOfFold,
        cross_validated: Confidence,
        held_out: OutOfFold | None,
    ) -> Self:
        """Estimates thresholds on the out-of-fold rows and, for a guarantee, proves some on the held-out rows.

        Args:
            weights: The final weights, fitted on all the out-of-fold rows.
            cross_validated: Those rows' confidence under weights that were not fitted on them.
        """
        count = len(classes)
        estimated = _estimated_thresholds(target, count, out_of_fold, cross_validated)
        estimate = Answered.of(out_of_fold, cross_validated, estimated, classes) if len(out_of_fold) else None
        if held_out is None:
            thresholds = np.full(count, NEVER) if target.rows_needed(count) else estimated
            tested = None
        else:
            thresholds = _proven_thresholds(target, count, weights, out_of_fold, held_out)
            tested = Answered.of(held_out, weights.confidence(held_out.signals), thresholds, classes)
        by_label = dict(zip(classes.tolist(), thresholds.tolist(), strict=True))
        return cls(target, by_label, split.new_rows, split.new_groups, tested, estimate)

    def to_dict(self) -> dict[str, Any]:
        """As JSON data, without the labels."""
        return {
            "goal": self.target.to_dict(),
            "thresholds": list(map(to_json, self.thresholds.values())),
            "rows": self.rows,
            "groups": self.groups,
            "held_out": None if self.held_out is None else self.held_out.to_dict(),
            "estimate": None if self.estimate is None else self.estimate.to_dict(),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any], classes: list[Any]) -> Self:
        """The inverse of `to_dict`. Raises ValueError if the data is not valid for these labels."""
        return cls(
            target=ErrorTarget.among(data["goal"]),
            thresholds=dict(zip(classes, map(float, data["thresholds"]), strict=True)),
            rows=int(data["rows"]),
            groups=int(data["groups"]),
            held_out=None if data["held_out"] is None else Answered.from_dict(data["held_out"], classes),
            estimate=None if data["estimate"] is None else Answered.from_dict(data["estimate"], classes),
        )

    @property
    def rows_needed(self) -> int:
        """The fewest held-out rows, all answered and all right, that prove one bound; 0 if none is asked for."""
        return self.target.rows_needed(len(self.thresholds))

    @property
    def refused(self) -> list[Any]:
        """The labels that are never given as an answer."""
        return [label for label, threshold in self.thresholds.items() if threshold == NEVER]

    @property
    def proven(self) -> bool:
        """Whether some rows are answered under a finite-sample bound."""
        return self.held_out is not None and len(self.refused) < len(self.thresholds)

    def confident(self, confidence: Confidence, predicted: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether each confidence reaches the threshold of its predicted class, given as a position."""
        return confidence >= np.array(list(self.thresholds.values()))[predicted]

    @property
    def answers_every_row(self) -> bool:
        """Whether no abstention was asked for."""
        return self.target.max_error is None and not self.target.min_similarity

    def sentences(self, privacy: Privacy = DISCLOSED) -> Iterator[str]:
        """The `terms`, and then the `evidence`."""
        yield from self.terms()
        yield from self.evidence(privacy)

    def terms(self) -> Iterator[str]:
        """Sentences on which rows are answered, and on what is promised of their error."""
        if self.answers_every_row:
            yield "Every row is answered."
        if self.target.min_similarity:
            yield f"Rows with a similarity under {self.target.min_similarity} are not answered."
        if self.target.max_error is not None:
            yield from self._on_the_error(self.target.max_error)

    def evidence(self, privacy: Privacy = DISCLOSED) -> Iterator[str]:
        """Sentences on the errors that were counted, on held-out rows or by cross-validation."""
        if self.held_out is not None and self.proven:
            yield f"On the held-out rows, {self.held_out.text(privacy)}."
        if self.estimate is not None and (self.refused or not self.proven):
            yield f"Cross-validated estimate, which is no guarantee: {self.estimate.text(privacy)}."
            if self.rows_needed and self.estimate.share:
                yield f"To answer by that estimate, fit with {option('guarantee', False)}."

    def __str__(self) -> str:
        return "\n".join(self.sentences())

    __repr__ = __str__

    def _on_the_error(self, max_error: float) -> Iterator[str]:
        target = self.target
        bound = f"at most {100 * max_error:g}%" + (" in each predicted class" if target.per_class else "")
        level = f"{100 * target.confidence_level:g}% confidence"
        needs = f"at least {self.rows_needed:,} held-out rows answered without error" + target.per_class * " in a class"
        if not target.guarantee:
            yield f"The error among answered rows is estimated, not proven, to be {bound}."
        elif self.proven:
            yield f"With {level}, the error among answered rows is {bound}, if new rows are drawn as these were."
            if self.groups < self.rows:
                yield "That is for new groups, each counting alike: one row of each held-out group was tested."
        elif self.held_out is None:
            table = math.ceil(self.rows_needed * target.tests(len(self.thresholds)) / (target.holdout or 0.5))
            yield (
                f"Too few rows to promise an error of {bound} with {level}. That takes {needs}, and so at least "
                f"{table:,} {'groups' if self.groups < self.rows else 'rows'} in all; there are {self.groups:,}."
            )
        else:
            yield (
                f"The {self.held_out.rows:,} held-out rows do not prove an error of {bound} with {level}. "
                f"That takes {needs}, and more for each error."
            )
        if len(self.refused) == len(self.thresholds):
            yield "No row is answered."
        elif self.refused:
            yield f"Predictions of {', '.join(map(str, self.refused))} are never answered" + (
                f": a bound takes {needs}, and more for each error." if target.guarantee else "."
            )


def _estimated_thresholds(target: ErrorTarget, classes: int, rows: OutOfFold, confidence: Confidence) -> Confidence:
    """By class, the threshold at which these rows' own error meets the target."""
    thresholds = np.full(classes, -math.inf)
    if target.max_error is not None:
        for covered in target.bounded(classes):
            thresholds[covered] = estimated_threshold(_curve(rows, confidence, covered), target.max_error)
    return thresholds


def _proven_thresholds(
    target: ErrorTarget, classes: int, weights: Weights, out_of_fold: OutOfFold, held_out: OutOfFold
) -> Confidence:
    """By class, the threshold that the held-out rows prove. Only their number goes into the plan.

    The tests are planned under the final weights, since their scale is the one that the held-out rows are on.
    """
    assert target.max_error is not None, "Rows are held out only to prove a bound."
    thresholds = np.full(classes, NEVER)
    for covered in target.bounded(classes):
        planning = _curve(out_of_fold, weights.confidence(out_of_fold.signals), covered)
        expected_rows = len(held_out) * len(planning.wrong) / max(len(out_of_fold), 1)
        sequence = plan(planning, expected_rows, target.max_error)
        testing = _curve(held_out, weights.confidence(held_out.signals), covered)
        thresholds[covered] = proven_threshold(testing, sequence, target.max_error, target.risk(classes))
    return thresholds


def _curve(rows: OutOfFold, confidence: Confidence, classes: NDArray[np.intp]) -> ErrorCurve:
    """The rows that could be answered with one of these classes."""
    chosen = rows.familiar & np.isin(rows.predicted, classes)
    return ErrorCurve(confidence[chosen], rows.wrong[chosen])
