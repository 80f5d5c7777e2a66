"""What the core finds for a batch of coded rows."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen import _core

NO_WITNESS = _core.NO_WITNESS
"""The witness size of a seen row, which stands for infinity."""

Items = tuple[tuple[int, int], ...]
"""A combination as (column, code) pairs, in column order."""


def _starts(lengths: NDArray[np.integer]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _spans(starts: NDArray[np.int64], chosen: NDArray[np.integer]) -> NDArray[np.int64]:
    """The positions in the chosen runs, where run i is starts[i]..starts[i + 1] - 1."""
    lengths = starts[chosen + 1] - starts[chosen]
    return np.asarray(np.repeat(starts[chosen] - _starts(lengths)[:-1], lengths) + np.arange(lengths.sum()))


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Some witnesses for each row, in flat arrays.

    Attributes:
        per_row: How many witnesses each row has here.
        sizes, expected: For each witness in turn, its number of items and its expected count.
        columns, codes: The items of each witness in turn.
    """

    per_row: NDArray[np.int64]
    sizes: NDArray[np.int32]
    expected: NDArray[np.float64]
    columns: NDArray[np.int32]
    codes: NDArray[np.int32]

    @cached_property
    def row_starts(self) -> NDArray[np.int64]:
        return _starts(self.per_row)

    @cached_property
    def item_starts(self) -> NDArray[np.int64]:
        return _starts(self.sizes)

    def items(self, witness: int) -> Items:
        span = slice(self.item_starts[witness], self.item_starts[witness + 1])
        return tuple(zip(self.columns[span].tolist(), self.codes[span].tolist(), strict=True))

    def numbers(self, row: int) -> range:
        """The numbers of a row's witnesses."""
        return range(self.row_starts[row], self.row_starts[row + 1])

    def of(self, row: int) -> list[Items]:
        return [self.items(witness) for witness in self.numbers(row)]

    def take(self, rows: NDArray[np.integer]) -> "Witnesses":
        witnesses = _spans(self.row_starts, rows)
        items = _spans(self.item_starts, witnesses)
        return Witnesses(
            self.per_row[rows], self.sizes[witnesses], self.expected[witnesses], self.columns[items], self.codes[items]
        )

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))


@dataclass(frozen=True, eq=False)
class Answers:
    """Bounds on the size of each row's smallest witness, and the witnesses found.

    Attributes:
        lower, upper: Proven bounds. Both are NO_WITNESS for a seen row. They are 0 and NO_WITNESS for a row that
            the clock kept from being searched.
        count: For the goal "count", how many smallest witnesses were met: all of them where `finished`.
        finished: Whether the goal was met in full, within the limits.
        work: The steps that each row took.
        witnesses: One of size `upper` for each row that has one; or, from `minimal_witnesses`, all of them.
        width: How many columns were searched.
    """

    lower: NDArray[np.int32]
    upper: NDArray[np.int32]
    count: NDArray[np.int64]
    finished: NDArray[np.bool_]
    work: NDArray[np.int64]
    witnesses: Witnesses
    width: int

    @classmethod
    def from_core(cls, arrays: dict[str, NDArray[Any]], width: int) -> Self:
        witnesses = Witnesses(*(arrays[name] for name in ("witnesses", "sizes", "expected", "columns", "codes")))
        finished = arrays["finished"].astype(bool)
        return cls(arrays["lower"], arrays["upper"], arrays["count"], finished, arrays["work"], witnesses, width)

    def __len__(self) -> int:
        return len(self.lower)

    @property
    def seen(self) -> NDArray[np.bool_]:
        return np.asarray(self.lower == NO_WITNESS)

    @property
    def searched(self) -> NDArray[np.bool_]:
        """False for a row that the clock kept from being searched."""
        return np.asarray((self.lower > 0) | (self.upper < NO_WITNESS))

    @property
    def exact(self) -> NDArray[np.bool_]:
        return np.asarray(self.lower == self.upper)

    @property
    def similarity(self) -> NDArray[np.int64]:
        """The proven lower bound on each row's similarity."""
        return self._similarity(self.lower)

    @property
    def similarity_upper(self) -> NDArray[np.int64]:
        return self._similarity(self.upper)

    def _similarity(self, sizes: NDArray[np.int32]) -> NDArray[np.int64]:
        return np.clip(sizes.astype(np.int64) - 1, 0, self.width)

    @property
    def expected(self) -> NDArray[np.float64]:
        """The expected count of each row's witness; NaN where there is none."""
        expected = np.full(len(self), np.nan)
        has = self.witnesses.per_row > 0
        expected[has] = self.witnesses.expected[self.witnesses.row_starts[:-1][has]]
        return expected

    def witness(self, row: int) -> Items:
        numbers = self.witnesses.numbers(row)
        return self.witnesses.items(numbers[0]) if numbers else ()

    def take(self, rows: NDArray[np.integer]) -> "Answers":
        lower, upper, count, finished, work = (getattr(self, name)[rows] for name in _PER_ROW)
        return Answers(lower, upper, count, finished, work, self.witnesses.take(rows), self.width)

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        """The rows of one or more results in turn."""
        if len(parts) == 1:
            return parts[0]
        lower, upper, count, finished, work = (np.concatenate([getattr(p, name) for p in parts]) for name in _PER_ROW)
        return cls(lower, upper, count, finished, work, Witnesses.concat([p.witnesses for p in parts]), parts[0].width)

    def improved(self, rows: NDArray[np.integer], again: "Answers") -> "Answers":
        """These results, with the better bounds of a second search of some of the rows."""
        further = again.finished | (again.work > self.work[rows])
        better = (again.upper < self.upper[rows]) | ((again.upper == self.upper[rows]) & further)
        source = np.arange(len(self))
        source[rows[better]] = len(self) + np.flatnonzero(better)
        merged = Answers.concat([self, again]).take(source)
        merged.lower[rows] = np.maximum(self.lower[rows], again.lower)
        return merged


_PER_ROW = ("lower", "upper", "count", "finished", "work")


@dataclass(frozen=True, eq=False)
class RarePairs:
    """Each row's most under-represented pair of items.

    Attributes:
        columns, codes: Two for each row; the columns are -1 where the row has no such pair.
        seen, expected: The reference rows that hold the pair, and how many independent columns would give.
            `seen` is -1 for a row that the clock kept from being searched.
    """

    columns: NDArray[np.int32]
    codes: NDArray[np.int32]
    seen: NDArray[np.int64]
    expected: NDArray[np.float64]

    @property
    def shortfall(self) -> NDArray[np.float64]:
        """expected / (seen + 1), and 0 where the row has no pair."""
        return np.asarray(self.expected / (self.seen.clip(0) + 1))

    def items(self, row: int) -> Items:
        pair = tuple(zip(self.columns[row].tolist(), self.codes[row].tolist(), strict=True))
        return pair if pair[0][0] >= 0 else ()
