"""Counts of errors, overall and by class."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv


@dataclass(frozen=True)
class Tally:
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
        right = self.rows - self.errors
        low = betaincinv(self.errors, right + 1, 0.025) if self.errors else 0.0
        return float(low), float(betaincinv(self.errors + 1, right, 0.975) if right else 1.0)

    def __str__(self) -> str:
        return f"{self.error:.1%} ({self.errors:,} of {self.rows:,})" if self.rows else "no rows"


@dataclass(frozen=True)
class Errors:
    """A tally of some predictions, with one for each predicted class: a low overall error can hide a high one.

    Attributes:
        by_class: By predicted label.
    """

    overall: Tally
    by_class: dict[Any, Tally]

    @classmethod
    def of(cls, wrong: NDArray[np.bool_], predicted: NDArray[np.intp], classes: NDArray[Any]) -> Self:
        by_class = {label: Tally.of(wrong[predicted == each]) for each, label in enumerate(classes.tolist())}
        return cls(Tally.of(wrong), by_class)

    def __str__(self) -> str:
        each = ", ".join(f"{label}: {tally}" for label, tally in self.by_class.items())
        return f"{self.overall}; by predicted class, {each}"
