"""The searches behind shattering on a dense table of bits, and how a search's branches share a budget."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.arrays import distinct_rows, row_sets
from unseen.limits import STEPS_PER_WORD, Budget

_FIRST_BRANCH_WORDS = 1 << 20
_WIDEST_WAVE = 64

Search = Callable[[list[int], int], list[_core.Branch]]


class Patterns:
    """Distinct binary rows, with the columns that can add a pattern to others.

    A constant column adds none, and nor does a copy or the complement of another column.
    """

    def __init__(self, bits: NDArray[np.bool_]) -> None:
        columns = bits.T.take(distinct_rows(bits).first, axis=1)
        self.rows = columns.shape[1]
        kinds = distinct_rows(columns ^ columns[:, :1])
        ones = np.count_nonzero(columns, axis=1)[kinds.first]
        balance = np.minimum(ones, self.rows - ones)
        order = np.argsort(-balance, kind="stable")[: np.count_nonzero(balance)]
        self.columns: list[int] = kinds.first[order].tolist()
        self._copies: list[int] = kinds.counts[order].tolist()
        # Sorted rows put a cell in few words.
        kept = columns[self.columns]
        self._bits = row_sets(kept.take(distinct_rows(kept.T).in_order, axis=1))

    @property
    def varying(self) -> int:
        """The number of columns that are not constant."""
        return sum(self._copies)

    def find_shattered(self, size: int, budget: Budget) -> tuple[list[int], bool]:
        """A shattered set of this size if one is found, and whether the search was completed."""
        _, columns, finished = self.most(size, 2**size - 1, 2**size, budget)
        return columns, finished

    def most(self, size: int, floor: int, ceiling: int, budget: Budget) -> tuple[int, list[int], bool]:
        """The most patterns on up to `size` columns, those columns, and whether the search was completed.

        It returns `floor` and no columns unless it finds more, and it stops on reaching `ceiling`.
        """
        best, columns, unfinished = floor, [], len(self.columns)

        def search(branches: list[int], words: int) -> list[_core.Branch]:
            return _core.most_patterns(self._bits, self.rows, branches, size, best, ceiling, words, budget.core())

        for _, branch in explore(search, len(self.columns), size * len(self.columns) * self.rows, budget):
            unfinished -= branch.finished
            if branch.value > best:
                best, columns = branch.value, sorted(self.columns[column] for column in branch.columns)
            if best >= ceiling:
                return best, columns, True
        return best, columns, not unfinished

    def count_shattered(self, budget: Budget) -> tuple[int, bool]:
        """The number of non-empty shattered sets found, and whether that is all of them."""
        counts, unfinished = [0] * len(self.columns), len(self.columns)

        def search(branches: list[int], words: int) -> list[_core.Branch]:
            return _core.count_shattered(self._bits, self.rows, branches, self._copies, words, budget.core())

        for column, branch in explore(search, len(self.columns), len(self.columns) * self.rows, budget):
            unfinished -= branch.finished
            counts[column] = max(counts[column], branch.value)
        return sum(counts), not unfinished


def explore(search: Search, count: int, words: int, budget: Budget) -> Iterator[tuple[int, _core.Branch]]:
    """Tries `count` branches for about `words` each, then the unfinished ones for eight times as long, and so on.

    So no barren branch takes the whole budget. They run in waves, which start small because the first descent
    often succeeds, and each wave knows what those before it found.
    """
    branches = list(range(count))
    words = max(_FIRST_BRANCH_WORDS, words)
    width = 1
    while branches:
        unfinished = []
        while branches:
            if budget.exhausted:
                return
            wave, branches = branches[:width], branches[width:]
            width = min(2 * width, _WIDEST_WAVE)
            results = search(wave, min(words, budget.left // STEPS_PER_WORD // len(wave)))
            budget.spend(STEPS_PER_WORD * sum(result.work for result in results))
            yield from zip(wave, results, strict=True)
            unfinished += [branch for branch, result in zip(wave, results, strict=True) if not result.finished]
        branches, words = unfinished, 8 * words
