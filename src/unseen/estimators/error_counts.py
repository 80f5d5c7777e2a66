"""Counts of errors, overall and by class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from unseen.privacy import DISCLOSED, Count, Privacy


@dataclass(frozen=True)
class ErrorCount:
    """Some predictions, and how many were wrong."""

    rows: int
    errors: int

    @classmethod
    def of(cls, wrong: NDArray[np.bool_]) -> Self:
        return cls(len(wrong), int(wrong.sum()))

    @property
    def error(self) -> float:
        """The share that was wrong; NaN if there are no rows."""
        return self.errors / self.rows if self.rows else float("nan")

    @property
    def interval(self) -> tuple[float, float]:
        """The exact 95% interval for the error (Clopper and Pearson), if the rows are independent."""
        return shown_errors([self], DISCLOSED)[0].interval

    def __str__(self) -> str:
        return str(shown_errors([self], DISCLOSED)[0])


@dataclass(frozen=True)
class ShownErrors:
    """All that a reader is shown of an `ErrorCount`."""

    rows: Count
    errors: Count

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval, widened to hold that of every count that this could be."""
        least, most = self.errors.low, self.errors.high
        low = betaincinv(least, self.rows.high - least + 1, 0.025) if least else 0.0
        return float(low), float(betaincinv(most + 1, self.rows.low - most, 0.975) if most < self.rows.low else 1.0)

    def __str__(self) -> str:
        if not self.rows.high:
            return "no rows"
        if self.rows.small:
            return f"not given ({self.rows.of('row')})"
        return f"{self.errors.share(self.rows)} ({self.errors} of {self.rows})"


def shown_errors(counts: Sequence[ErrorCount], privacy: Privacy) -> list[ShownErrors]:
    """What may be shown of the counts of some groups, whose totals the reader knows."""
    shown = privacy.errors([each.rows for each in counts], [each.errors for each in counts])
    return [ShownErrors(*pair) for pair in shown]


@dataclass(frozen=True)
class Errors:
    """The errors of some predictions, overall and by predicted class: a low overall error can hide a high one.

    Attributes:
        by_class: By predicted label.
    """

    overall: ErrorCount
    by_class: dict[Any, ErrorCount]

    @classmethod
    def of(cls, wrong: NDArray[np.bool_], predicted: NDArray[np.intp], classes: NDArray[Any]) -> Self:
        by_class = {label: ErrorCount.of(wrong[predicted == each]) for each, label in enumerate(classes.tolist())}
        return cls(ErrorCount.of(wrong), by_class)

    def text(self, privacy: Privacy, *, by_class: bool = True) -> str:
        overall = shown_errors([self.overall], privacy)[0]
        shown = shown_errors(list(self.by_class.values()), privacy)
        classes = ", ".join(f"{label}: {count}" for label, count in zip(self.by_class, shown, strict=True))
        return f"{overall}; by predicted class, {classes}" if by_class else str(overall)

    def __str__(self) -> str:
        return self.text(DISCLOSED)
