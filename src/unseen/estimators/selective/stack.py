"""The confidence: a logistic model of whether a prediction is right, from a few signals that each speak for it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from unseen.estimators.selective.panel import Evidence

SIGNALS = ("intercept", "probability", "second opinion", "margin", "witness count", "expected count", "Hamming trust")

_SPREAD = 0.2  # How far a weight is expected to lie from its prior. It takes dozens of errors to move one further.
_SMOOTHING = 0.01  # Keeps the log-odds of a probability of 1 finite.
_WIDEST_MARGIN = 3


def signals(evidence: Evidence) -> NDArray[np.float64]:
    """Rows by SIGNALS. Each is higher where the prediction is safer."""
    closeness, predicted = evidence.closeness, evidence.predicted
    rows = np.arange(len(predicted))
    seen, sizes = closeness.matrix("seen"), closeness.matrix("lower").astype(np.float64)
    # A class that has the row is closer than any that has not, but the size of its witness is infinite.
    sizes = np.where(seen, np.where(seen, 0, sizes).max(axis=1, keepdims=True) + 2, sizes)
    # Few smallest witnesses, with low expected counts, are weak evidence against a class.
    counts = np.log1p(closeness.matrix("count"))
    expected = np.log1p(np.nan_to_num(closeness.matrix("expected")))
    nearness = sizes - counts / (1 + counts)
    nearness[rows, predicted] = -np.inf
    own, rival = (rows, predicted), (rows, nearness.argmax(axis=1))
    return np.column_stack(
        [
            np.ones(len(rows)),
            _log_odds(evidence.probability),
            _log_odds(evidence.second_opinion),
            np.clip(sizes[own] - sizes[rival], -_WIDEST_MARGIN, _WIDEST_MARGIN),
            counts[rival] - counts[own],
            expected[rival] - expected[own],
            closeness.hamming_trust(predicted),
        ]
    )


def _log_odds(probability: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.nan_to_num(np.log((probability + _SMOOTHING) / (1 - probability + _SMOOTHING)))


@dataclass(frozen=True, eq=False)
class Stack:
    """One weight for each of SIGNALS."""

    weights: NDArray[np.float64]

    @classmethod
    def prior(cls, *, second_opinion: bool) -> Self:
        """Before any evidence: the model's own probability, averaged in log-odds with the second opinion if any."""
        weights = np.zeros(len(SIGNALS))
        weights[1:3] = (0.5, 0.5) if second_opinion else (1, 0)
        return cls(weights)

    def updated(self, signals: NDArray[np.float64], wrong: NDArray[np.bool_]) -> Self:
        """The likeliest weights given these predictions, with the present ones as the prior.

        No signal may count against a prediction that it speaks for: with few errors, that would only fit noise.
        """

        def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            odds, moved = _weighted(signals, weights), (weights - self.weights) / _SPREAD
            misfit = np.logaddexp(0, np.where(wrong, odds, -odds)).sum()
            slope = ((expit(odds) - ~wrong)[:, None] * signals).sum(axis=0)
            return misfit + (moved**2).sum() / 2, slope + moved / _SPREAD

        bounds = [(None, None)] + [(0, None)] * (len(SIGNALS) - 1)
        return type(self)(minimize(loss, self.weights, jac=True, method="L-BFGS-B", bounds=bounds).x)

    def confidence(self, signals: NDArray[np.float64]) -> NDArray[np.float64]:
        """The estimated chance that each prediction is right."""
        return np.asarray(expit(_weighted(signals, self.weights)))


def _weighted(signals: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """A matrix product would round a row's sum differently in another batch."""
    return np.asarray(sum(signal * weight for signal, weight in zip(signals.T, weights, strict=True)))
