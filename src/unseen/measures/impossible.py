"""Combinations that are declared impossible, and all that follows from them.

If "male and pregnant" and "female and prostate cancer" are impossible, so is "pregnant and prostate cancer", since
every row has a sex. No row could ever cover it, so it must not count as missing.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.search.found import Items

_MOST_COMPARISONS = 20_000_000

Ban = frozenset[tuple[int, int]]


class Impossible:
    """The smallest impossible combinations. Any combination that holds none of them is part of a possible row."""

    def __init__(self, declared: Iterable[Items], levels: Sequence[int]) -> None:
        self._levels = levels
        bans = _Resolution(levels).close([frozenset(items) for items in declared])
        self.bans: list[Items] = sorted(tuple(sorted(ban)) for ban in bans)
        if () in self.bans:
            raise InputError("The combinations declared impossible leave no possible row.")
        self._by_column: dict[int, list[Items]] = defaultdict(list)
        for ban in self.bans:
            for column, _ in ban:
                self._by_column[column].append(ban)
        self._counts: dict[tuple[int, ...], int] = {}

    def held_by(self, codes: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Which rows hold an impossible combination."""
        held = np.zeros(len(codes), dtype=bool)
        for ban in self.bans:
            held |= np.all([codes[:, column] == code for column, code in ban], axis=0)
        return held

    def choices(self, column: int, chosen: dict[int, int]) -> list[int]:
        """The codes that a column may take beside the codes chosen for other columns."""
        banned = {
            dict(ban)[column]
            for ban in self._by_column.get(column, ())
            if all(other == column or chosen.get(other) == code for other, code in ban)
        }
        return [code for code in range(self._levels[column]) if code not in banned]

    def within(self, columns: Iterable[int]) -> list[Items]:
        """The bans that name only these columns."""
        inside = set(columns)
        starting = (ban for column in inside for ban in self._by_column.get(column, ()) if ban[0][0] == column)
        return [ban for ban in starting if all(column in inside for column, _ in ban)]

    def possible(self, column_sets: NDArray[np.int32]) -> NDArray[np.int64]:
        """The number of possible combinations in each column set."""
        levels = np.asarray(self._levels, dtype=np.int64)
        named = np.isin(np.arange(len(levels)), list(self._by_column))
        free_levels = np.where(named, 1, levels)
        if np.ptp(free_levels) == 0:  # As in a binary table, where this would otherwise be a quarter of the scan.
            counts = np.full(len(column_sets), free_levels[0] ** column_sets.shape[1])
        else:
            counts = reduce(np.multiply, map(free_levels.take, column_sets.T))
        if self.bans:
            # Only the named columns of a set matter, and far fewer sets differ in those.
            kinds = np.sort(np.where(named[column_sets], column_sets, -1), axis=1)
            distinct, kind = np.unique(kinds, axis=0, return_inverse=True)
            counts *= np.array([self._count(tuple(row[row >= 0].tolist())) for row in distinct], np.int64)[kind]
        return counts

    def _count(self, columns: tuple[int, ...]) -> int:
        if columns not in self._counts:
            self._counts[columns] = self._count_without(columns, [frozenset(ban) for ban in self.within(columns)])
        return self._counts[columns]

    def _count_without(self, columns: tuple[int, ...], bans: list[Ban]) -> int:
        if not bans:
            return math.prod(self._levels[column] for column in columns)
        if not all(bans):
            return 0
        column, rest = columns[0], columns[1:]
        others, by_code = _group(bans, column)
        unnamed = (self._levels[column] - len(by_code)) * self._count_without(rest, others)
        return unnamed + sum(self._count_without(rest, others + left) for left in by_code.values())


def _group(bans: list[Ban], column: int) -> tuple[list[Ban], dict[int, list[Ban]]]:
    """The bans that do not name the column, and for each code what is left of the bans that name it."""
    others: list[Ban] = []
    by_code: dict[int, list[Ban]] = defaultdict(list)
    for ban in bans:
        code = dict(ban).get(column)
        if code is None:
            others.append(ban)
        else:
            by_code[code].append(ban - {(column, code)})
    return others, by_code


class _Resolution:
    """Tison's method. If each value of a column is banned beside something, those things are banned together.

    Taking each column once is enough: by induction, every ban that needs only the columns taken so far is known.
    """

    def __init__(self, levels: Sequence[int]) -> None:
        self._levels = levels
        self._comparisons = 0

    def close(self, bans: list[Ban]) -> list[Ban]:
        bans = self._smallest(bans, [])
        for column in sorted({column for ban in bans for column, _ in ban}):
            _, by_code = _group(bans, column)
            if len(by_code) < self._levels[column]:
                continue
            implied: list[Ban] = [frozenset()]
            for left in by_code.values():
                implied = self._smallest(self._unions(implied, left), bans)
            self._charge(len(bans) * len(implied))
            bans = [ban for ban in bans if not any(new <= ban for new in implied)] + implied
        return bans

    def _unions(self, first: list[Ban], second: list[Ban]) -> Iterator[Ban]:
        self._charge(10 * len(first) * len(second))
        unions = (a | b for a in first for b in second)
        return (union for union in unions if len(dict(union)) == len(union))

    def _smallest(self, bans: Iterable[Ban], known: list[Ban]) -> list[Ban]:
        """The bans that hold no other, and none of those known."""
        kept: list[Ban] = []
        for ban in sorted(set(bans), key=len):
            self._charge(len(known) + len(kept))
            if not any(map(ban.issuperset, known)) and not any(map(ban.issuperset, kept)):
                kept.append(ban)
        return kept

    def _charge(self, comparisons: int) -> None:
        self._comparisons += comparisons
        if self._comparisons > _MOST_COMPARISONS:
            raise InputError("The combinations declared impossible imply too many others to list. Declare fewer.")
