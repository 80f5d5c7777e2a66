"""How well a score puts right predictions above wrong ones."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen.estimators.selective.bound import Trial

_Z = 1.96

SHARES = np.arange(1, 101) / 100
"""The shares of rows answered at which a ranking gives its error."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """One score as a way to choose the rows to answer.

    Attributes:
        auroc: The chance that a right prediction scores above a wrong one, a tie counting half. NaN without both.
        interval: Its 95% interval, by DeLong's method.
        errors: For each of SHARES, the error among the highest-scoring rows. Ties count as broken at random.
    """

    name: str
    auroc: float
    interval: tuple[float, float]
    errors: NDArray[np.float64]

    @classmethod
    def of(cls, name: str, scores: NDArray[Any], wrong: NDArray[np.bool_]) -> Self:
        _, rows, errors = Trial(scores.astype(np.float64), wrong).curve()
        answered = SHARES * len(wrong)
        curve = np.interp(answered, [0, *rows], [0, *errors]) / answered
        if wrong.all() or not wrong.any():
            return cls(name, math.nan, (math.nan, math.nan), curve)
        wins, losses = _share_below(scores[~wrong], scores[wrong]), _share_below(scores[wrong], scores[~wrong])
        auroc, spread = float(wins.mean()), _Z * math.sqrt(wins.var() / len(wins) + losses.var() / len(losses))
        return cls(name, auroc, (max(auroc - spread, 0.0), min(auroc + spread, 1.0)), curve)

    @property
    def helps(self) -> bool:
        """Whether it does clearly better than chance."""
        return self.interval[0] > 0.5

    def error_at(self, share: float) -> float:
        """The error if this share of the rows is answered."""
        return float(np.interp(share, SHARES, self.errors))


def _share_below(scores: NDArray[Any], others: NDArray[Any]) -> NDArray[np.float64]:
    """For each score, the share of the others that lie below it, with half of those that equal it."""
    others = np.sort(others)
    return (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / (2 * len(others))
