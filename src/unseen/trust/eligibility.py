"""Whether a row may be answered at all, whatever its confidence. Held-out rows and new rows pass the same tests."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias, get_args

import numpy as np

from unseen.scoring.calibration import NEW_VALUE, UNUSUAL
from unseen.scoring.surprise import Surprises
from unseen.trust.bound import Mask
from unseen.trust.target import ErrorTarget

Veto: TypeAlias = Literal["broken", "unusual", "none"]
"""Which rows are never answered. A saved model keeps the rule under which its bound was proven.

"broken" is today's: broken rows, and those more surprising than any in training. "unusual" is that of format 2: every
row whose p-value is at most 0.05. Both take in rows with a new value. "none" is that of format 1, and of no limit.
"""
VETOES = get_args(Veto)


def veto_for(target: ErrorTarget) -> Veto:
    """The rule for a new fit."""
    return "broken" if target.limits_errors else "none"


@dataclass(frozen=True, eq=False)
class Eligibility:
    """How some rows fare against those that the model learned from.

    Attributes:
        unusual: Whether the row is abstained from for what its surprise has found.
        has_new_value: Whether it is for a value that is new where few values are. In a small reference even such a
            value can leave a row ordinary, and yet the model knows nothing of it.
        familiar: Whether its similarity is proven to reach `min_similarity`.
    """

    unusual: Mask
    has_new_value: Mask
    familiar: Mask

    @classmethod
    def of(cls, familiar: Mask, surprises: Surprises, veto: Veto) -> Self:
        if veto == "none":
            return cls(np.zeros_like(familiar), np.zeros_like(familiar), familiar)
        own = np.sort(surprises.calibration.evidence[:, NEW_VALUE])
        evidence = surprises.measure().amounts[:, NEW_VALUE]
        share_as_new = (len(own) - np.searchsorted(own, evidence) + 1) / (len(own) + 1)
        # Every range has its ends, and they must not hide a new category.
        share_as_new = np.minimum(share_as_new, surprises.finder.new_values.category_share(surprises.rows))
        unusual = surprises.p_value <= UNUSUAL
        if veto == "broken":
            unusual = surprises.broken | (unusual & (surprises.p_value <= 1 / len(surprises.calibration)))
        return cls(unusual, (share_as_new <= UNUSUAL) & (np.exp(-evidence) <= UNUSUAL), familiar)

    @property
    def passed(self) -> Mask:
        return self.familiar & ~self.unusual & ~self.has_new_value
