"""Surprise and p-values: where a row's evidence stands among that of reference rows, each left out with its group."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import random_keys, random_rows

UNUSUAL = 0.05
"""A row is called unusual when its p-value is at most this, and ordinary otherwise."""

EvidenceMatrix = NDArray[np.float64]
"""Rows by kinds of evidence. Each is higher for a stranger row, and NaN where the clock kept it from being measured."""

KINDS = NEW_VALUE, PAIR, WINDOWS, DISTANCE, RELATION, CROWD = range(6)
"""A new or far value, a pair of values in the whole reference, a pair of windows, the distance, a relation, and the
crowd distance. The last is 0 but in an audit, since it loses on new rows against a clean reference."""

LEAST_SHORTFALL = 4.0
"""A pair is evidence only if its expected count is more than this many times one more than its count."""

# What each kind gives up against the distance, which alone is the best guide to real anomalies. A pair earns some of
# that back by the logarithm of its shortfall, since one that is all but absent is seldom chance.
_HANDICAPS = np.array([1.0, 2.5, 3.0, 0.0, 0.0, 0.0])
_MOST_EARNED = 2.0
_FAR_FROM = 3.0  # A far value earns from this much evidence beyond the logarithm of the reference's rows.
_TAIL_SHARE = 0.1
_LEAST_SCALE = 0.1


def sample_rows(height: int, groups: NDArray[np.int32] | None, most: int, seed: int) -> NDArray[np.intp]:
    """Up to `most` rows in a random order, which takes one from every group before it takes a second from any."""
    if groups is None:
        return random_rows(height, most, seed)
    rows = np.lexsort((random_keys(height, seed), groups))
    turns = np.arange(height) - np.searchsorted(groups[rows], groups[rows])
    return rows[np.lexsort([random_keys(height, seed + 1)[groups[rows]], turns])[:most]]


def ranking(surprise: NDArray[np.float64], most: int | None = None) -> NDArray[np.intp]:
    """The positions of up to `most` rows, from the most surprising. Rows that tie keep their order."""
    rows = np.arange(len(surprise))
    if most and most < len(surprise):
        rows = np.flatnonzero(surprise >= np.partition(surprise, -most)[-most])
    return rows[np.argsort(-surprise[rows], kind="stable")[:most]]


@dataclass(frozen=True, eq=False)
class Calibration:
    """The evidence of a sample of reference rows. Its length is its number of groups, which are what is independent.

    Attributes:
        rows: The positions of the sample's rows.
        groups, sizes: The group of each, and how many reference rows that has.
        height: How many rows the reference had.
        far_credit: The most that a far value earns. So it stays unusual where a few reference cells are farther.
        complete: False if the clock ended the work early.
    """

    rows: NDArray[np.intp]
    evidence: EvidenceMatrix
    groups: NDArray[np.intp]
    sizes: NDArray[np.intp]
    height: int
    far_credit: float
    complete: bool = True

    @classmethod
    def of(
        cls,
        rows: NDArray[np.intp],
        evidence: EvidenceMatrix,
        groups: NDArray[np.int32] | None,
        height: int,
        far_credit: float,
        complete: bool,
    ) -> Self:
        """`groups` has the group of every reference row, if there are groups."""
        if groups is None:
            return cls(rows, evidence, rows, np.ones(len(rows), np.intp), height, far_credit, complete)
        own = groups[rows].astype(np.intp)
        return cls(rows, evidence, own, np.bincount(groups[:height])[own], height, far_credit, complete)

    def __len__(self) -> int:
        return len(self._distinct_groups)

    def scaled(self, evidence: EvidenceMatrix, groups: NDArray[np.integer] | None = None) -> EvidenceMatrix:
        """Each kind on one scale: minus the logarithm of its chance, less its handicap.

        Args:
            groups: The group of each row, if they are the reference's own. It is not compared with that group.
        """
        scaled = np.nan_to_num(np.asfortranarray(evidence))  # The work is done a kind at a time.
        for kind in (NEW_VALUE, PAIR, WINDOWS, DISTANCE, *[CROWD] * bool(evidence[:, CROWD].any())):
            scaled[:, kind] = self._ranks[kind].rarity(scaled[:, kind], groups)
        # A new value has a chance in its own column. But in a wide table, many rows have one in some column.
        scaled[:, NEW_VALUE] = np.minimum(scaled[:, NEW_VALUE], evidence[:, NEW_VALUE])
        scaled[:, NEW_VALUE] += (evidence[:, NEW_VALUE] - math.log(self.height + 1) - _FAR_FROM).clip(
            0, self.far_credit
        )
        shortfalls = np.fmax(evidence[:, [PAIR, WINDOWS]], LEAST_SHORTFALL)
        scaled[:, [PAIR, WINDOWS]] += np.minimum(np.log(shortfalls / LEAST_SHORTFALL), _MOST_EARNED)
        scaled[:, RELATION] = np.where(evidence[:, RELATION] > 0, evidence[:, RELATION], -np.inf)  # It is a chance.
        scaled[:, CROWD] = np.where(evidence[:, CROWD] > 0, scaled[:, CROWD], -np.inf)
        scaled[:, DISTANCE] = scaled[:, [DISTANCE, CROWD]].max(axis=1)  # Either makes a row distant.
        return np.asarray(scaled - _HANDICAPS)

    def surprise(self, evidence: EvidenceMatrix, groups: NDArray[np.integer] | None = None) -> NDArray[np.float64]:
        """The greatest of the `scaled` kinds. The distance breaks ties."""
        distance = np.nan_to_num(evidence[:, DISTANCE])
        # Rounding hides the last digit of a logarithm, which may differ from one processor to another.
        return np.asarray(np.round(self.scaled(evidence, groups).max(axis=1) + distance / (distance + 1) / 1000, 10))

    def p_values(self, surprise: NDArray[np.float64], groups: NDArray[np.int32] | None = None) -> NDArray[np.float64]:
        """The share of the sample's groups, and the row's own, that is at least as surprising as each row.

        A group counts by the share of its rows that are. Large groups may differ from small ones, so the sample is
        weighed both by groups and by rows, and the higher share counts.

        Args:
            groups: The group of each row, if they are the reference's own. One that the sample has is not added again.
        """
        ascending, shares = self._tail
        at_least = len(self) * shares[np.searchsorted(ascending, surprise)]
        added = 1 if groups is None else ~np.isin(groups, self._distinct_groups)
        return np.asarray((np.round(at_least, 9) + added).clip(1) / (len(self) + added))

    @cached_property
    def _distinct_groups(self) -> NDArray[np.intp]:
        return np.unique(self.groups)

    @cached_property
    def _ranks(self) -> list["_Ranks"]:
        return [_Ranks(self.evidence[:, kind], self.groups) for kind in KINDS]

    @cached_property
    def _tail(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The sample's surprises in order, and the share of the sample from each one on, and from past the last."""
        surprise = self.surprise(self.evidence, self.groups)
        order = np.argsort(surprise, kind="stable")
        by_group = 1 / np.bincount(self.groups)[self.groups]
        tails = [weights[order][::-1].cumsum()[::-1] / weights.sum() for weights in (by_group, by_group * self.sizes)]
        return surprise[order], np.append(np.maximum(*tails), 0)


class _Ranks:
    """One kind of a sample's evidence, in order.

    A rank is not moved by how extreme the rows above it are, so a few dirty reference rows hide nothing.
    """

    def __init__(self, values: NDArray[np.float64], groups: NDArray[np.intp]) -> None:
        self._sorted = np.sort(values)
        self._by_group = np.sort(groups + 1j * values)  # NumPy sorts complex numbers by their real part first.
        self._top_group = groups[values.argmax()] if len(values) else -1
        self._top = values.max(initial=0)
        self._top_of_others = values[groups != self._top_group].max(initial=0)
        tail = self._sorted[int((1 - _TAIL_SHARE) * (len(values) - 1)) :]
        self._scale = max(tail.mean() - tail[0] if len(tail) else 0, _LEAST_SCALE * max(self._top, 1))

    def rarity(self, values: NDArray[np.float64], groups: NDArray[np.integer] | None) -> NDArray[np.float64]:
        """Minus the logarithm of each value's rank among other groups, as a share. It rises on past their greatest."""
        size = len(self._sorted)
        at_least = size - np.searchsorted(self._sorted, values)
        beyond = values - self._top
        if groups is not None:
            ends = np.searchsorted(self._by_group, groups + 1)
            at_least -= ends - np.searchsorted(self._by_group, groups + 1j * values)
            beyond = np.where(groups == self._top_group, values - self._top_of_others, beyond)
        return np.asarray(np.log((size + 1) / (at_least + 1)) + 2 * np.log1p(beyond.clip(0) / self._scale))
