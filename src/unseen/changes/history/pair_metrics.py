"""The metrics of pairs of columns: the ties that a bad join loosens, and the rows that the past makes impossible."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unseen.changes.history.column_metrics import LEAST_SHARE
from unseen.changes.history.metric import Metric, chance_of
from unseen.changes.history.snapshot import NO_LEVEL, RANKS, Snapshot, WatchedBatch
from unseen.coding.column_coding import MISSING
from unseen.search.index import Index
from unseen.tables.table import Table

_MEASURED_ROWS = 1024
_FEWEST_ROWS = 20
_SHUFFLES = 3
_LEAST_TIE = 0.05
_LEAST_EXPECTED = 10


class _Pair(NamedTuple):
    tie: float
    witnesses: NDArray[np.int64]
    share: float
    rows: int


def pair_metrics(batch: WatchedBatch, own: Snapshot, past: Sequence[Snapshot]) -> Iterator[Metric]:
    """Also gives the batch's snapshot its `ties`."""
    names = list(own.levels)
    own.ties = np.full((len(names), len(names)), np.nan, np.float32)
    if len(names) < 2 or not (past := [each for each in past if each.levels]):
        return
    rows = batch.some_rows(_MEASURED_ROWS)
    codes = np.array([_as_codes(batch.levels[name][rows]) for name in names], np.intp)
    reference = np.vstack([np.column_stack([_recoded(batch, each, name) for name in names]) for each in past])
    sizes = [len(own.columns[name].values) if batch.watch[name].use == "category" else RANKS for name in names]
    index = Index(np.ascontiguousarray(reference), sizes)
    held = np.array([index.counts_of(place)[each] for place, each in enumerate(codes)])
    # A common number may fall in an eighth that the past left empty, and is no new value for that.
    held = np.maximum(held, [[batch.watch[name].use == "number"] for name in names]) * (codes >= 0)
    for first, second in combinations(range(len(names)), 2):
        if pair := _pair(index, codes, held, first, second):
            own.ties[first, second] = own.ties[second, first] = pair.tie
            if all(batch.watch[names[place]].use == "category" for place in (first, second)):
                yield _witnesses(batch, names[first], names[second], pair)
    yield from _ties(own, past, len(rows))


def _as_codes(levels: NDArray[np.uint8]) -> NDArray[np.int32]:
    return np.where(levels == NO_LEVEL, MISSING, levels.astype(np.int32))


def _recoded(batch: WatchedBatch, earlier: Snapshot, name: str) -> NDArray[np.int32]:
    """A past batch's rows in this batch's levels. A value that this batch lacks is as good as missing."""
    codes = np.full(NO_LEVEL + 1, MISSING, np.int32)
    if name not in earlier.levels or earlier.columns[name].reading != batch.columns[name].reading:
        return codes[np.zeros(len(next(iter(earlier.levels.values()))), np.intp)]
    if batch.watch[name].use == "category":
        places = {value: place for place, value in enumerate(batch.columns[name].values)}
        codes[: len(earlier.columns[name].values)] = [
            places.get(each, MISSING) for each in earlier.columns[name].values
        ]
    else:
        codes[:RANKS] = range(RANKS)
    return codes[earlier.levels[name]]


def _pair(index: Index, codes: NDArray[np.intp], held: NDArray[np.int64], first: int, second: int) -> _Pair | None:
    """The tie is the mean log count of the batch's pairs, less the same with one column shuffled.

    The pairs are counted in the past, and in the batch's other rows, and the stronger tie stands. The world often ties
    two columns in a new way, as when the wind turns. A bad join leaves them tied in no way.

    `codes` has the batch's cells, columns by rows, and `held` the past rows that hold each, or 0 if it is missing.
    """
    both = held[first] * held[second]
    known = both > 0
    if (rows := int(np.count_nonzero(known))) < _FEWEST_ROWS:
        return None
    left, right = codes[first][known] * NO_LEVEL, codes[second][known]
    # The rows are in a random order, so that turning one column round shuffles it.
    lefts, rights = _turns(left), _turns(right)
    pairs = left + rights
    counts = np.bincount(pairs.ravel())
    distinct = np.flatnonzero(counts > 0)
    counts[distinct] = index.count_each((first, second), np.column_stack(np.divmod(distinct, NO_LEVEL)))
    within = np.bincount(pairs[0], minlength=len(counts))[pairs] - (rights == right)
    within[1:] -= lefts[1:] == left  # Neither of the rows that a pair was made of counts for it.
    means = np.log(np.array([counts[pairs], within]) + 0.5).mean(axis=2)
    is_witness = (counts[pairs[0]] == 0) & (both[known] >= _LEAST_EXPECTED * len(index))
    tie = float((means[:, 0] - means[:, 1:].sum(axis=1) / _SHUFFLES).max())
    return _Pair(tie, pairs[0][is_witness], int(np.count_nonzero(is_witness)) / rows, rows)


def _turns(codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """The codes as they are, and turned round by one more place for each shuffle."""
    twice = np.concatenate([codes, codes])
    return np.array([twice[turn : turn + len(codes)] for turn in range(_SHUFFLES + 1)])


def _witnesses(batch: WatchedBatch, first: str, second: str, pair: _Pair) -> Metric:
    values = [list(batch.columns[name].values) for name in (first, second)]
    pairs, counts = np.unique(pair.witnesses, return_counts=True)
    found = [(values[0][each // NO_LEVEL], values[1][each % NO_LEVEL]) for each in pairs[np.argsort(-counts)].tolist()]

    def marks(block: Table) -> NDArray[np.bool_]:
        held, cells = set(found), (batch.watch[name].cells(block).kept.tolist() for name in (first, second))
        return np.array([each in held for each in zip(*cells, strict=True)])

    such = "".join(f", such as {left!r} with {right!r}," for left, right in found[:1])
    says = (f"{first} and {second} hold values that never went together{such} in ", " of rows")
    chance = chance_of(pair.rows)
    return Metric("witness", (first, second), pair.share, "share", says, LEAST_SHARE, chance, 1, marks=lambda: marks)


def _ties(own: Snapshot, past: Sequence[Snapshot], rows: int) -> Iterator[Metric]:
    """What is left of each column's ties. Each counts as much as it usually holds."""
    names = list(own.levels)
    earlier = np.full((len(past), len(names), len(names)), np.nan)
    for ties, each in zip(earlier, past, strict=True):
        here = [place for place, name in enumerate(names) if name in each.levels]
        there = [list(each.levels).index(names[place]) for place in here]
        ties[np.ix_(here, here)] = each.ties[np.ix_(there, there)]
    counts = (~np.isnan(earlier)).sum(axis=0)
    ordered = np.sort(earlier, axis=0)
    low, usual, high = (
        np.take_along_axis(ordered, (counts * each // 4)[None].clip(max=len(past) - 1), 0)[0] for each in (1, 2, 3)
    )
    holds = (usual >= _LEAST_TIE) & (low > 0) & ~np.isnan(own.ties)
    # A steady tie counts for more than one that comes and goes.
    weights = np.where(holds, usual / (high - low + chance_of(rows) * np.sqrt(np.abs(usual)) + 1e-9) ** 2, 0)
    now, usual = np.where(holds, own.ties, 0), np.where(holds, usual, 0)
    for place in np.flatnonzero(holds.any(axis=1)):
        weight, name = weights[place], names[place]
        left = float(weight @ now[place] / (weight @ usual[place]))
        partner = names[int((weight * (usual[place] - now[place])).argmax())]
        says = (
            f"{name} no longer goes with {partner}, as after a bad join: its ties have ",
            " of their usual strength",
        )
        chance = chance_of(rows) * float(np.sqrt(weight**2 @ usual[place]) / (weight @ usual[place]))
        left = max(left, chance / 2)  # Any less is lost in chance, which a logarithm would magnify.
        yield Metric("tie", (name,), left, "strength", says, 0.03, chance, -1, others=(partner,))
