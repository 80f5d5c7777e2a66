"""Random sets, in which each point of the cube is a row with probability p: draws, and predictions beside them.

The results are stated under their names in docs/mathematics.md. The terms overflow a float long before n is large,
so all are taken in logarithms.
"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError, check_choice, whole_number
from unseen.limits import Budget, Limits, Progress
from unseen.measures.pervasiveness import covering_strength
from unseen.records import Fields, Tabular

Quantity = Literal["similarity", "pervasiveness"]

__all__ = ["Simulation", "closed_form", "first_moment", "predict", "random_set", "second_moment", "simulate"]

MAX_ROWS = 1 << 22
MAX_SUBCUBES = 1 << 20


def predict(quantity: Quantity, n: int, p: float) -> int:
    """The typical similarity or pervasiveness, by **first-moment**. Prefer it to `closed_form`.

    Args:
        quantity: "similarity", that of a point which is kept out of the set, or "pervasiveness".
        n: The number of bits in a row.
        p: The chance that a point is a row, strictly between 0 and 1.

    Returns:
        The predicted value.

    >>> predict("pervasiveness", 10, 0.5)
    6
    """
    n = _checked(quantity, n, p)
    # Past this, q^(2^d - 1) is below 4^-n, and there are fewer than 4^n subcubes.
    deepest = min(n, math.ceil(math.log2(2 * n + 1) - math.log2(min(1, -math.log1p(-p)))) + 1)
    # Rounding must not lose an expectation of exactly 1.
    free = max((d for d in range(deepest + 1) if _log_free_subcubes(quantity, n, p, d) >= -1e-9), default=-1)
    return max(0, n - 1 - free)


def closed_form(quantity: Quantity, n: int, p: float) -> int | None:
    """The published formula for the typical value. That for similarity is too high by 1 or more.

    Args:
        quantity, n, p: As for `predict`.

    Returns:
        Its value, or None where it is undefined.

    >>> closed_form("pervasiveness", 10, 0.5)
    6
    """
    n = _checked(quantity, n, p)
    lg_inverse_q = -math.log1p(-p) / math.log(2)
    if quantity == "pervasiveness":
        return n - 1 - _floor_lg(n / lg_inverse_q)
    scale = math.log2(n) / lg_inverse_q
    return n - _floor_lg(scale * math.log2(scale)) if scale > 1 + 1e-9 else None


def first_moment(quantity: Quantity, n: int, p: float, d: int) -> float:
    """The expected number of subcubes with `d` free columns and no row.

    Args:
        quantity, n, p: As for `predict`.
        d: The number of free columns, up to n.

    Returns:
        That number. For d < n it is an upper bound on Pr[value < n - d].

    >>> round(first_moment("pervasiveness", 4, 0.5, 2), 3)
    1.5
    """
    n = _checked(quantity, n, p)
    return _exp(_log_free_subcubes(quantity, n, p, whole_number("d", d, most=n)))


def second_moment(quantity: Quantity, n: int, p: float, d: int) -> float:
    """An upper bound on the chance that every subcube with `d` free columns has a row.

    Args:
        quantity, n, p: As for `predict`.
        d: The number of free columns, below n.

    Returns:
        A bound on Pr[value >= n - d]. It says nothing when it is 1 or more.

    >>> round(second_moment("pervasiveness", 10, 0.5, 2), 3)
    0.019
    """
    n = _checked(quantity, n, p)
    d = whole_number("d", d, most=n - 1)
    bound = 0.0
    for shared in range(max(0, 2 * d - n), d + 1):
        exponent = -_log_no_row(quantity, p, shared)
        if exponent == 0:
            continue
        log_term = exponent + math.log(-math.expm1(-exponent))  # log(e^exponent - 1)
        log_term += _log_comb(d, shared) + _log_comb(n - d, d - shared) - _log_comb(n, d)
        if quantity == "pervasiveness":
            log_term += (2 * d - n - shared) * math.log(2)
        bound += _exp(log_term)
    return bound


def random_set(n: int, p: float, *, seed: int | np.random.Generator = 0) -> NDArray[np.uint8]:
    """A draw of a random set. Its cost follows the rows, not the cube.

    Args:
        n: The number of bits in a row, up to 62.
        p: The chance that a point is a row, strictly between 0 and 1.
        seed: A seed, or a generator to draw from.

    Returns:
        About p 2^n distinct rows of 0 and 1, in order.

    >>> random_set(10, 0.5).shape[1]
    10
    """
    n = whole_number("n", _checked("pervasiveness", n, p), most=62)
    if p * 2**n > MAX_ROWS:
        raise InputError(f"n = {n} and p = {p} would give over {MAX_ROWS:,} rows. Lower one of them.")
    generator = np.random.default_rng(seed)
    points = np.sort(generator.choice(2**n, generator.binomial(2**n, p), replace=False, shuffle=False))
    bits = np.unpackbits(points.astype(">u8").view(np.uint8).reshape(-1, 8), axis=1)
    return np.ascontiguousarray(bits[:, 64 - n :])


@dataclass(frozen=True)
class Simulation(Tabular):
    """Simulated values beside the predictions.

    Attributes:
        quantity, n, p: What was simulated.
        counts: How many draws gave each value.
        predicted: The first-moment prediction.
        closed_form: The published formula's, or None where it is undefined.
        chances: For each value, the least and the greatest Pr[a draw is at least that] that the two moments allow.

    >>> list(simulate("similarity", 10, 0.5, draws=20).to_frame().columns)
    ['value', 'draws', 'at_least', 'lower', 'upper']
    """

    quantity: Quantity
    n: int
    p: float
    counts: dict[int, int]
    predicted: int
    closed_form: int | None
    chances: dict[int, tuple[float, float]]

    @property
    def typical(self) -> int | None:
        """The most frequent value, or None if there was no time for a draw."""
        return max(self.counts, key=self.counts.__getitem__, default=None)

    def fields(self) -> Fields:
        """For each value: its draws, the share of draws that are at least that, and the moment bounds on that share."""
        values, draws = np.array(list(self.counts), int), np.array(list(self.counts.values()), int)
        at_least = (values >= values[:, None]) @ draws / draws.sum()
        lower, upper = np.array([self.chances[value] for value in self.counts], float).reshape(-1, 2).T
        return {"value": values, "draws": draws, "at_least": at_least, "lower": lower, "upper": upper}

    def __str__(self) -> str:
        lines = [
            f"{self.quantity} at n = {self.n}, p = {self.p}: typical {self.typical}, first moment {self.predicted}, "
            f"closed form {'undefined' if self.closed_form is None else self.closed_form}",
            "value  draws  at least  moment bounds",
        ]
        for value, count, share, least, most in zip(*self.fields().values(), strict=True):
            lines.append(f"{value:5}  {count:5}  {share:8.3f}  {least:.3f} to {most:.3f}")
        return "\n".join(lines)


def simulate(
    quantity: Quantity,
    n: int,
    p: float,
    *,
    draws: int = 100,
    seed: int = 0,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Simulation:
    """The exact similarity (of a point kept out) or pervasiveness of random sets, beside the predictions.

    Args:
        quantity, n, p: As for `predict`.
        draws: How many sets to draw.
        seed: Chooses the draws.
        time_limit: Seconds, after which it reports the draws that were completed.
        progress: Called with the number of draws done and their total.

    Returns:
        How many draws gave each value, with the predictions and the moment bounds.

    >>> simulate("similarity", 10, 0.5, draws=200).typical
    7
    """
    n, draws = _checked(quantity, n, p), whole_number("draws", draws, least=1)
    predicted = predict(quantity, n, p)
    if quantity == "similarity" and any(
        n * first_moment(quantity, n, p, d) > MAX_SUBCUBES for d in range(n - predicted)
    ):
        raise InputError(f"n = {n} and p = {p} leave too many subcubes without a row to simulate. Raise p or lower n.")
    generator, limits = np.random.default_rng(seed), Limits(time_limit, budget=None)
    values: Counter[int] = Counter()
    while values.total() < draws and not limits.expired:
        if quantity == "similarity":
            values[_draw_similarity(n, p, generator)] += 1
        else:
            rows = random_set(n, p, seed=generator).astype(np.int32)
            lower, upper, _ = covering_strength(rows, [2] * n, Budget(limits))
            if lower == upper:
                values[lower] += 1
        if progress is not None:
            progress(values.total(), draws)
    counts = dict(sorted(values.items()))
    chances = {value: _chance_of_at_least(quantity, n, p, value) for value in counts}
    return Simulation(quantity, n, p, counts, predicted, closed_form(quantity, n, p), chances)


def _checked(quantity: Quantity, n: int, p: float) -> int:
    """Refuses a setting outside the model, and returns n."""
    check_choice("quantity", quantity, ("similarity", "pervasiveness"))
    if not 0 < p < 1:
        raise InputError(f"p must lie strictly between 0 and 1, not {p!r}.")
    return whole_number("n", n, least=1)


def _log_free_subcubes(quantity: Quantity, n: int, p: float, d: int) -> float:
    fixings = (n - d) * math.log(2) if quantity == "pervasiveness" else 0
    return _log_comb(n, d) + fixings + _log_no_row(quantity, p, d)


def _log_no_row(quantity: Quantity, p: float, d: int) -> float:
    """Of a subcube with d free columns. For similarity one of its points is the query, which is never a row."""
    points = 2.0**d if d < 1024 else math.inf
    return (points - (quantity == "similarity")) * math.log1p(-p)


def _log_comb(n: int, k: int) -> float:
    return math.log(math.comb(n, k))


def _exp(x: float) -> float:
    return math.exp(x) if x < 709 else math.inf


def _floor_lg(x: float) -> int:
    # Rounding must not push an exact power of 2 down.
    return math.floor(math.log2(x) + 1e-12)


def _chance_of_at_least(quantity: Quantity, n: int, p: float, value: int) -> tuple[float, float]:
    if value == 0:
        return 1.0, 1.0
    return max(0.0, 1 - first_moment(quantity, n, p, n - value)), min(1.0, second_moment(quantity, n, p, n - value))


def _draw_similarity(n: int, p: float, generator: np.random.Generator) -> int:
    """The similarity of the point 0, drawing only the points that it depends on, so that n may be large.

    The subcube through 0 with free columns F has no row if those with one free column fewer have none, and its far
    corner is no row. Each corner is drawn at most once, and the other columns of the largest F are a smallest witness.
    """
    empty, free = [0], -1
    while empty:
        free += 1
        faces = Counter(cube | 1 << column for cube in empty for column in range(n) if not cube >> column & 1)
        corners = [cube for cube, count in faces.items() if count == free + 1]
        empty = [cube for cube, draw in zip(corners, generator.random(len(corners)), strict=True) if draw >= p]
    return max(0, n - 1 - free)
