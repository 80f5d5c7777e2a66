"""Predictions with their confidence, their tiers and their reasons."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.estimators.bound import NEVER
from unseen.estimators.confidence import Evidence
from unseen.estimators.policy import Policy
from unseen.records import Fields, Tabular
from unseen.search import Scores, Witness
from unseen.search.calibration import UNUSUAL
from unseen.tables.labels import position_of
from unseen.text import html_table, p_equals, show_confidence

FIELDS = (
    *("row", "label", "answered", "confidence", "similarity", "margin", "exact", "seen", "p_value", "rule"),
    *("witness", "reason", "certificate", "certain_label", "test"),
)
"""The fields of an assessment, with those that `unseen predict` adds. An identifier of such a name gets a prefix."""

_CLASSES_IN_A_REASON = 4


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Tabular):
    """Each row's prediction and how far to trust it, from `SelectiveClassifier.assess`.

    `to_frame()` gives the fields that `unseen predict` writes, apart from the row's number, rule and certificate. There
    the label of an abstention is missing, while `label` has every prediction.

    Attributes:
        classes: The labels, in order.
        confidence: The estimated chance that the prediction is right.
        accept: Whether the row is answered.
        scores: The rows' similarity, witness and p-value against the whole reference.
        evidence: What the confidence was worked out from.
        policy: When rows are answered.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> import unseen
    >>> model = unseen.SelectiveClassifier(DecisionTreeClassifier(), min_similarity=2, second_opinion=False)
    >>> X = {"fever": ["yes", "no", "no"] * 20, "rash": ["no", "no", "yes"] * 20}
    >>> assessed = model.fit(X, ["ill", "well", "well"] * 20).assess({"fever": ["yes", "yes"], "rash": ["no", "yes"]})
    >>> assessed.verdict(1)
    'Abstained from ill: the similarity is 1, and an answer takes 2.'
    >>> assessed.class_witness(1, "well")
    <Witness: fever = yes>
    >>> assessed.to_frame()["answered"].tolist()
    [True, False]
    """

    classes: NDArray[Any]
    confidence: NDArray[np.float64]
    accept: NDArray[np.bool_]
    scores: Scores
    evidence: Evidence
    policy: Policy

    def __len__(self) -> int:
        return len(self.accept)

    @cached_property
    def label(self) -> NDArray[Any]:
        """The predictions, answered or not."""
        return self.classes[self.evidence.predicted]

    @property
    def similarity(self) -> NDArray[np.int64]:
        """The similarity to the whole reference, or a proven lower bound where `scores.exact` is false."""
        return self.scores.similarity

    @cached_property
    def class_similarity(self) -> NDArray[np.int64]:
        """Rows by classes: the similarity to each class alone, or a proven lower bound."""
        return self.evidence.closeness.matrix("similarity")

    @cached_property
    def margin(self) -> NDArray[np.int64]:
        """The similarity to the predicted class minus that to the best other class."""
        return self.evidence.closeness.margin(self.evidence.predicted)

    @cached_property
    def exact(self) -> NDArray[np.bool_]:
        """Whether the similarity and the margin are both exact."""
        return np.asarray(self.scores.exact & self.evidence.closeness.matrix("exact").all(axis=1))

    def witness(self, row: int) -> Witness:
        """Says what is new in a row.

        Args:
            row: Its position, from 0.

        Returns:
            Conditions that the row passes and no reference row does. There are none for a seen row.
        """
        return self.scores.witness(row)

    def class_witness(self, row: int, label: object) -> Witness:
        """Says what sets a row apart from a class.

        Args:
            row: Its position, from 0.
            label: One of `classes`.

        Returns:
            Conditions that the row passes and no reference row of that class does.
        """
        return self._class_witness(range(len(self))[row], position_of(label, self.classes))

    def reason(self, row: int) -> str:
        """Explains a row in the user's own terms.

        Args:
            row: Its position, from 0.

        Returns:
            The `verdict`, and then sentences on what speaks against the row.
        """
        row = range(len(self))[row]
        return " ".join([self.verdict(row), self._against_reference(row), *self._against_classes(row)])

    def verdict(self, row: int) -> str:
        """Says whether a row is answered, and why.

        Args:
            row: Its position, from 0.

        Returns:
            The first sentence of its reason.
        """
        label = self.label[[row]].tolist()[0]
        confidence = float(self.confidence[row])
        threshold = self.policy.thresholds[label]
        least = self.policy.target.min_similarity
        if self.accept[row]:
            return f"Answered {label}, with confidence {show_confidence(confidence)}."
        if self.similarity[row] < least:
            proven = "is" if self.scores.upper[row] < least else "is only proven to be"
            cause = f"the similarity {proven} {self.similarity[row]}, and an answer takes {least}"
        elif threshold == NEVER:
            cause = "no confidence was shown to keep the error low enough"
        else:
            digits = next((d for d in range(2, 17) if round(confidence, d) < round(threshold, d) < 1), 17)
            cause = f"the confidence is {confidence:.{digits}f}, and an answer takes {threshold:.{digits}f}"
        return f"Abstained from {label}: {cause}."

    def fields(self) -> Fields:
        """Each row's identifiers and results. Witnesses and reasons are made only as they are read."""
        rows = range(len(self))
        return {
            **self.scores.rows.identifiers(taken=FIELDS),
            # No label is empty, so an abstention cannot be taken for one.
            "label": np.where(self.accept, self.label.astype(object), np.array(None)),
            "answered": self.accept,
            "confidence": self.confidence,
            "similarity": self.similarity,
            "margin": self.margin,
            "exact": self.exact,
            "seen": self.scores.seen,
            "p_value": self.scores.p_value,
            "witness": map(self.witness, rows),
            "reason": map(self.reason, rows),
        }

    def _repr_html_(self) -> str:
        rows = ((row, self.reason(row)) for row in np.lexsort([self.confidence, self.accept]).tolist())
        heading = f"{self.accept.sum():,} of {len(self):,} rows are answered. The least confident come first."
        return html_table([heading], ("position", "reason"), rows, len(self))

    def __repr__(self) -> str:
        return f"<Assessment of {len(self):,} rows: {self.accept.sum():,} answered>"

    @cached_property
    def _expected(self) -> NDArray[np.float64]:
        return self.evidence.closeness.matrix("expected")

    def _class_witness(self, row: int, position: int) -> Witness:
        items = self.evidence.closeness.found[position].witness(row)
        return self.evidence.rows.witness(row, items, float(self._expected[row, position]))

    def _against_reference(self, row: int) -> str:
        if self.scores.seen[row]:
            cut = any(column.is_cut for column in self.evidence.rows.coding.columns)
            return f"A training row has the same {'categories and intervals' if cut else 'values'}."
        p_value = self.scores.p_value[row]
        rarity = "unusual" if p_value <= UNUSUAL else "ordinary"
        return f"No training row had {self.witness(row)} ({rarity}, {p_equals(p_value)})."

    def _against_classes(self, row: int) -> Iterator[str]:
        predicted, found = self.evidence.predicted[row], self.evidence.closeness.found
        closest = sorted(range(len(found)), key=lambda each: (each != predicted, -found[each].lower[row]))
        for position in closest[:_CLASSES_IN_A_REASON]:
            label = self.classes[position]
            if witness := self._class_witness(row, position):
                yield f"No case of {label} ever had {witness}."
            elif found[position].lower[row]:
                yield f"A case of {label} matches it."
            else:
                yield f"The reference has no case of {label}."
