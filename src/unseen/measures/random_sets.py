"""Random sets, in which each point of the cube is a row with probability p: draws, and predictions beside them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError, whole_number
from unseen.measures.allowance import Allowance
from unseen.measures.moments import Quantity, checked, closed_form, first_moment, predict, second_moment
from unseen.measures.pervasiveness import covering_strength
from unseen.search.limits import Limits, Progress

__all__ = ["Simulation", "closed_form", "first_moment", "predict", "random_set", "second_moment", "simulate"]

MAX_ROWS = 1 << 22
MAX_SUBCUBES = 1 << 20


def random_set(n: int, p: float, *, seed: int | np.random.Generator = 0) -> NDArray[np.uint8]:
    """A draw of about p 2^n distinct rows of `n` bits, in order. Its cost follows the rows, not the cube."""
    n = whole_number("n", checked("pervasiveness", n, p), most=62)
    if p * 2**n > MAX_ROWS:
        raise InputError(f"n = {n} and p = {p} would give over {MAX_ROWS:,} rows. Lower one of them.")
    generator = np.random.default_rng(seed)
    points = np.sort(generator.choice(2**n, generator.binomial(2**n, p), replace=False, shuffle=False))
    bits = np.unpackbits(points.astype(">u8").view(np.uint8).reshape(-1, 8), axis=1)
    return np.ascontiguousarray(bits[:, 64 - n :])


@dataclass(frozen=True)
class Simulation:
    """Simulated values beside the predictions.

    Attributes:
        counts: How many draws gave each value.
        predicted: The first-moment prediction.
        closed_form: The published formula's, or None where it is undefined.
        chances: For each value, the least and the greatest Pr[a draw is at least that] that the two moments allow.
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

    def __str__(self) -> str:
        draws = sum(self.counts.values())
        lines = [
            f"{self.quantity} at n = {self.n}, p = {self.p}: typical {self.typical}, first moment {self.predicted}, "
            f"closed form {'undefined' if self.closed_form is None else self.closed_form}",
            "value  draws  at least  moment bounds",
        ]
        for value, count in self.counts.items():
            share = sum(times for other, times in self.counts.items() if other >= value) / draws
            least, most = self.chances[value]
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

    With `time_limit`, it reports the draws that were completed.
    """
    n, draws = checked(quantity, n, p), whole_number("draws", draws, least=1)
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
            lower, upper, _ = covering_strength(rows, [2] * n, Allowance(limits))
            if lower == upper:
                values[lower] += 1
        if progress is not None:
            progress(values.total(), draws)
    counts = dict(sorted(values.items()))
    chances = {value: _chance_of_at_least(quantity, n, p, value) for value in counts}
    return Simulation(quantity, n, p, counts, predicted, closed_form(quantity, n, p), chances)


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
