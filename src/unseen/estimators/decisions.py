"""Whether to answer each new row. All that decides it was learned without the held-out rows, which tested it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen.estimators.confidence import ConfidenceModel, Evidence, screen
from unseen.estimators.policy import Policy
from unseen.estimators.rows import Rows
from unseen.limits import Limits
from unseen.search.surprise import Surprises


@dataclass(frozen=True, eq=False)
class Decisions:
    """The tests that a row must pass to be answered.

    Attributes:
        surprises: Against the rows that the model learned from.
        unusual: Whether the row is abstained from for its p-value.
        has_new_value: Whether it is for a value that those rows lack.
        familiar: Whether its similarity to those rows reaches `min_similarity`.
        confident: Whether its confidence reaches the threshold of its predicted class.
    """

    evidence: Evidence
    confidence: NDArray[np.float64]
    surprises: Surprises
    unusual: NDArray[np.bool_]
    has_new_value: NDArray[np.bool_]
    familiar: NDArray[np.bool_]
    confident: NDArray[np.bool_]

    @classmethod
    def of(cls, model: ConfidenceModel, policy: Policy, rows: Rows, limits: Limits) -> Self:
        evidence = model.examine(rows, limits)
        confidence = model.confidence(evidence)
        surprises = model.reference.surprises(evidence.rows, limits)
        none = np.zeros(len(rows), bool)
        unusual, has_new_value = screen(surprises) if policy.abstains_on_unusual else (none, none)
        familiar = model.reference.familiar(evidence.rows.codes, policy.target.min_similarity, limits)
        confident = policy.confident(confidence, evidence.predicted)
        return cls(evidence, confidence, surprises, unusual, has_new_value, familiar, confident)

    @property
    def accept(self) -> NDArray[np.bool_]:
        return ~self.unusual & ~self.has_new_value & self.familiar & self.confident


@dataclass(frozen=True, eq=False, kw_only=True)
class DecidedSurprises(Surprises):
    """Reasons that are counted in all the training rows, with the surprises and p-values that decided."""

    decided: Surprises

    @property
    def surprise(self) -> NDArray[np.float64]:
        return self.decided.surprise
