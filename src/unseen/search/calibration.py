"""The order of rows, and p-values: where a new row stands in it among the reference's own, each left out in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen.limits import DEFAULT_BUDGET, Limits
from unseen.search.answers import NO_WITNESS, Answers
from unseen.search.witness import Witness

MOST_ROWS = 20_000
_FIRST_ROWS = 100
_MOST_WORK = 20 * DEFAULT_BUDGET

# NumPy sorts complex numbers by their real part and then their imaginary part, which is the order of rows here.
Familiarity = NDArray[np.complex128]


def familiarity(sizes: NDArray[np.integer], expected: NDArray[np.float64]) -> Familiarity:
    """Keys that sort rows from the least familiar: smaller witnesses first, and of those, higher expected counts."""
    keys = sizes.astype(np.complex128)
    keys.imag = -np.nan_to_num(expected)
    return keys


def ranking(sizes: NDArray[np.integer], expected: NDArray[np.float64]) -> NDArray[np.intp]:
    """The positions of rows from the least familiar. Rows that tie keep their order."""
    return np.argsort(familiarity(sizes, expected), kind="stable")


def least_familiar_first(witnesses: Sequence[Witness]) -> list[int]:
    """The `ranking` of rows of which only the witnesses were kept."""
    sizes = np.array([len(witness) or NO_WITNESS for witness in witnesses], np.int64)
    expected = np.array([witness.expected for witness in witnesses], np.float64)
    return [int(position) for position in ranking(sizes, expected)]


def _shuffled(rows: int, seed: int) -> NDArray[np.intp]:
    """A random order that no NumPy release changes: only a bit generator's raw stream is promised to stay."""
    return np.argsort(np.random.PCG64(seed).random_raw(rows), kind="stable")


@dataclass(frozen=True, eq=False)
class Calibration:
    """The results of a sample of reference rows, each searched against all the others.

    Attributes:
        complete: False if the clock ended the work early.
    """

    answers: Answers
    complete: bool

    @classmethod
    def sample(
        cls, rows: int, seed: int, search: Callable[[NDArray[np.intp], Limits], Answers], limits: Limits
    ) -> Self:
        """Searches up to MOST_ROWS rows. On a hard table it takes fewer, as many as a fixed amount of work allows."""
        order = _shuffled(rows, seed)[:MOST_ROWS]
        parts: list[Answers] = []
        done, work, affordable = 0, 0, _FIRST_ROWS
        while done < min(affordable, len(order)) and not (parts and limits.expired):
            parts.append(search(order[done : min(affordable, max(4 * done, _FIRST_ROWS))], limits))
            done += len(parts[-1])
            work += int(parts[-1].work.sum())
            affordable = done * _MOST_WORK // max(work, 1) * 9 // 10
        answers = Answers.concat(parts)
        return cls(answers.take(np.flatnonzero(answers.searched)), complete=not limits.expired)

    def __len__(self) -> int:
        return len(self.answers)

    def p_values(self, new: Answers) -> NDArray[np.float64]:
        """The share of the sample, and the new row itself, that is at least as unfamiliar as each new row.

        Where a search was cut short, the new row is taken at its most familiar and the sample at its least, so that
        doubt can only raise a p-value.
        """
        at_least = np.searchsorted(self._sorted, familiarity(new.upper, new.expected), side="right")
        return (at_least + 1) / (len(self) + 1)

    @cached_property
    def _sorted(self) -> Familiarity:
        return np.sort(familiarity(self.answers.lower, np.where(self.answers.exact, self.answers.expected, np.inf)))
