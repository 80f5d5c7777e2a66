"""What a caller asks of the error, as claims that held-out rows can prove."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen.errors import check_share, whole_number
from unseen.estimators.bound import Claim, ErrorClaim, MissedClaim, rows_needed
from unseen.tables.cells import plain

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
    max_missed: float | None = None

    def __post_init__(self) -> None:
        whole_number("min_similarity", self.min_similarity, 0)
        check_share("confidence_level", self.confidence_level)
        for name in ("max_error", "max_missed", "holdout"):
            if getattr(self, name) is not None:
                check_share(name, getattr(self, name))

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The target among an estimator's `vars()`, or in saved data."""
        return cls(**{each.name: arguments[each.name] for each in fields(cls) if each.name in arguments})

    def to_dict(self) -> dict[str, Any]:
        """As JSON data, which `among` reads."""
        return {name: plain(value) for name, value in asdict(self).items()}

    @property
    def limits_errors(self) -> bool:
        """Whether wrong answers are to be held down, by a proof or by an estimate."""
        return self.max_error is not None or self.max_missed is not None

    @property
    def needs_proof(self) -> bool:
        return self.limits_errors and self.guarantee

    def bounded(self, classes: int) -> list[NDArray[np.intp]]:
        """For each claim on the error among answers, the predicted classes that it covers."""
        if self.max_error is None:
            return []
        return np.array_split(np.arange(classes), classes if self.per_class else 1)

    def claims(self, classes: int) -> list[Claim]:
        """All that must be true together."""
        claims: list[Claim] = []
        if self.max_error is not None:
            claims += [ErrorClaim(self.max_error, covered) for covered in self.bounded(classes)]
        if self.max_missed is not None:
            claims += [MissedClaim(self.max_missed, each) for each in range(classes)]
        return claims

    def sequences(self, classes: int) -> int:
        """How many sequences of thresholds are tested. A class's misses depend on all thresholds, so they share one."""
        return classes if self.per_class and self.max_missed is None else 1

    def risk(self, classes: int) -> float:
        """The chance with which one sequence may end on a false claim. The sequences share the risk equally."""
        return (1 - self.confidence_level) / self.sequences(classes)

    def rows_needed(self, classes: int) -> int:
        """The fewest held-out rows, with no wrong answer, that prove the strictest claim; 0 without a proof."""
        if not self.needs_proof:
            return 0
        return rows_needed(min(claim.limit for claim in self.claims(classes)), self.risk(classes))

    def held_out(self, groups: int, classes: int) -> int:
        """How many of so many groups to hold out: none if they could prove nothing."""
        needed = self.rows_needed(classes)
        if self.holdout is not None:
            count = int(self.holdout * groups)
        elif self.max_missed is not None:
            count = groups // 2  # The rarest class needs the rows, and labels must not sway how many are tested.
        else:
            count = min(groups // 2, max(groups // 5, _AMPLE * needed * self.sequences(classes)))
        return count if count >= needed > 0 else 0
