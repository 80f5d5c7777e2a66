"""The core's searches over sets of binary columns, run under one budget."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.measures.allowance import STEPS_PER_WORD, Allowance
from unseen.measures.rows import distinct_rows, row_sets

_FIRST_BRANCH_WORDS = 1 << 20
_WIDEST_WAVE = 64

Search = Callable[[list[int], int], list[_core.Branch]]


class Patterns:
    """Distinct binary rows, with the columns that can add a pattern to others.

    A constant column adds none, and nor does a copy or the complement of another column.
    """

    def __init__(self, bits: NDArray[np.bool_]) -> None:
        self.width = bits.shape[1]
        bits = bits[distinct_rows(bits).first]
        self.rows = len(bits)
        kinds = distinct_rows((bits ^ bits[:1]).T)
        ones = bits.sum(axis=0)[kinds.first]
        balance = np.minimum(ones, self.rows - ones)
        order = np.argsort(-balance, kind="stable")[: np.count_nonzero(balance)]
        self.columns: list[int] = kinds.first[order].tolist()
        self._copies: list[int] = kinds.counts[order].tolist()
        # Sorted rows put a cell in few words.
        kept = bits[:, self.columns]
        self._bits = row_sets(kept[distinct_rows(kept).in_order].T)

    @property
    def varying(self) -> int:
        """The number of columns that are not constant."""
        return sum(self._copies)

    def most(self, size: int, floor: int, ceiling: int, allowance: Allowance) -> tuple[int, list[int], bool]:
        """The most patterns on up to `size` columns, those columns, and whether the search was completed.

        It returns `floor` and no columns unless it finds more, and it stops on reaching `ceiling`.
        """
        best, columns, unfinished = floor, [], len(self.columns)

        def search(branches: list[int], words: int) -> list[_core.Branch]:
            return _core.most_patterns(self._bits, self.rows, branches, size, best, ceiling, words, allowance.core())

        for _, branch in self._explore(search, size, allowance):
            unfinished -= branch.finished
            if branch.value > best:
                best, columns = branch.value, sorted(self.columns[column] for column in branch.columns)
            if best >= ceiling:
                return best, columns, True
        return best, columns, not unfinished

    def count_shattered(self, allowance: Allowance) -> tuple[int, bool]:
        """The number of non-empty shattered sets found, and whether that is all of them."""
        counts, unfinished = [0] * len(self.columns), len(self.columns)

        def search(branches: list[int], words: int) -> list[_core.Branch]:
            return _core.count_shattered(self._bits, self.rows, branches, self._copies, words, allowance.core())

        for column, branch in self._explore(search, 1, allowance):
            unfinished -= branch.finished
            counts[column] = max(counts[column], branch.value)
        return sum(counts), not unfinished

    def _explore(self, search: Search, depth: int, allowance: Allowance) -> Iterator[tuple[int, _core.Branch]]:
        """Tries every branch briefly, then the unfinished ones for eight times as long, and so on.

        So no barren branch takes the whole budget. They run in waves, which start small because the first descent
        often succeeds, and each wave knows what those before it found.
        """
        branches = list(range(len(self.columns)))
        words = max(_FIRST_BRANCH_WORDS, depth * len(branches) * self.rows)
        width = 1
        while branches:
            unfinished = []
            while branches:
                if allowance.exhausted:
                    return
                wave, branches = branches[:width], branches[width:]
                width = min(2 * width, _WIDEST_WAVE)
                results = search(wave, min(words, allowance.left // STEPS_PER_WORD // len(wave)))
                allowance.spend(STEPS_PER_WORD * sum(result.work for result in results))
                yield from zip(wave, results, strict=True)
                unfinished += [branch for branch, result in zip(wave, results, strict=True) if not result.finished]
            branches, words = unfinished, 8 * words
