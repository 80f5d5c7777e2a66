"""The result of `unseen predict`: a summary of bounded size, which the summaries of later blocks are merged into."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from unseen.estimators.selective.policy import Policy
from unseen.rules.outcomes import Promise
from unseen.rules.rule_list import Rule
from unseen.search import Witness
from unseen.search.found import Items
from unseen.search.summary import Tier


@dataclass(frozen=True)
class PredictedRow:
    """One row's result.

    Attributes:
        row: Counted from 1.
        label: The rules' prediction, answered or not.
        rule: The rule that fired.
        items: The witness in codes.
        verdict: The first sentence of the reason.
        certificate, certain_label: Under a promise, the outcome and the label that was proved, if any.
        class_witnesses: By label; empty for a class that has the row.
    """

    row: int
    identifiers: dict[str, str]
    label: Any
    answered: bool
    confidence: float
    similarity: int
    margin: int
    exact: bool
    p_value: float
    rule: Rule
    witness: Witness
    class_witnesses: dict[Any, Witness]
    reason: str
    items: Items
    verdict: str
    certificate: str | None
    certain_label: Any


@dataclass
class Certified:
    """The certificates of some rows.

    Attributes:
        consistent: Whether some formula of the promised size fits the reference; None if that was not decided.
        outcomes, tests: How many rows had each outcome, and were proved by each test.
        against_rules: How many rows have a certain label that is not the rules' prediction.
    """

    promise: Promise
    consistent: bool | None
    outcomes: Counter[str]
    tests: Counter[str]
    against_rules: int


@dataclass
class Predictions:
    """What a saved model says of some rows.

    Attributes:
        predicted, answered: By label, how many rows.
        fired: By position in `rules`, how many rows each rule decided.
        least_confident: At most `keep` rows: abstentions first, then by rising confidence.
    """

    rules: tuple[Rule, ...]
    policy: Policy
    rows: int
    inexact: int
    predicted: Counter[Any]
    answered: Counter[Any]
    fired: Counter[int]
    tiers: Counter[Tier]
    keep: int
    least_confident: list[PredictedRow]
    certified: Certified | None
    notes: tuple[str, ...]

    def merge(self, later: "Predictions") -> None:
        """Takes in the rows that come next."""
        kept = self.least_confident + [replace(each, row=self.rows + each.row) for each in later.least_confident]
        self.least_confident = sorted(kept, key=lambda each: (each.answered, each.confidence))[: self.keep]
        self.rows += later.rows
        self.inexact += later.inexact
        self.predicted += later.predicted
        self.answered += later.answered
        self.fired += later.fired
        self.tiers += later.tiers
        if self.certified and later.certified:
            self.certified.outcomes += later.certified.outcomes
            self.certified.tests += later.certified.tests
            self.certified.against_rules += later.certified.against_rules
