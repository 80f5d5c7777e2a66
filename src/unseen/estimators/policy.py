"""When to answer, and what is known of the error among the answers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen.errors import check_share, option, whole_number
from unseen.estimators.bound import NEVER, ErrorCurve, estimated_threshold, plan, proven_threshold, rows_needed
from unseen.estimators.confidence import Weights
from unseen.estimators.cross_fitting import OutOfFold
from unseen.estimators.error_counts import Errors
from unseen.privacy import DISCLOSED, Privacy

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

    def tests(self, classes: int) -> int:
        """How many bounds must hold together. They share the risk equally."""
        return classes if self.per_class else 1

    def risk(self, classes: int) -> float:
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
        thresholds: By predicted label, the least confidence that is answered: -inf for any, inf for none.
        rows, groups: How many could be used to test the model. Without groups, each row is one.
        held_out: The results on the held-out rows, if there were any.
        estimate: The cross-validated results of the thresholds that cross-validation would choose. It is no bound.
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
        rows: int,
        groups: int,
        stack: Weights,
        rehearsal: OutOfFold,
        cross_validated: Confidence,
        held_out: OutOfFold | None,
    ) -> Self:
        """Estimates thresholds from the rehearsal and, for a guarantee, proves some on the held-out rows.

        `cross_validated` is the rehearsed rows' confidence under stacks that were not fitted on them. The tests are
        planned under the final `stack` instead, since its scale is the one that the held-out rows will be on.
        """
        count, max_error = len(classes), target.max_error
        estimated, proven = np.full(count, -math.inf), np.full(count, NEVER)
        for part in np.array_split(np.arange(count), target.tests(count)):
            if max_error is not None:
                estimated[part] = estimated_threshold(_trial(rehearsal, cross_validated, part), max_error)
            if max_error is not None and held_out is not None:
                planned, tested = (_trial(each, stack.confidence(each.signals), part) for each in (rehearsal, held_out))
                sequence = plan(planned, len(held_out) * len(planned.wrong) / max(len(rehearsal), 1), max_error)
                proven[part] = proven_threshold(tested, sequence, max_error, target.risk(count))
        thresholds = proven if target.rows_needed(count) else estimated
        return cls(
            target,
            dict(zip(classes.tolist(), thresholds.tolist(), strict=True)),
            rows,
            groups,
            None if held_out is None else Answered.of(held_out, stack.confidence(held_out.signals), proven, classes),
            Answered.of(rehearsal, cross_validated, estimated, classes) if len(rehearsal) else None,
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


def _trial(rows: OutOfFold, confidence: Confidence, classes: NDArray[np.intp]) -> ErrorCurve:
    """The rows that could be answered with one of these classes."""
    chosen = rows.familiar & np.isin(rows.predicted, classes)
    return ErrorCurve(confidence[chosen], rows.wrong[chosen])
