"""How few columns single out each row: specification numbers, and the minimal unique combinations."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import distinct_rows
from unseen.errors import whole_number
from unseen.limits import DEFAULT_BUDGET, MEASURE_BUDGET, Budget, Limits, Progress
from unseen.measures.levels import CodedTable, code_table
from unseen.search.answers import Answers
from unseen.search.index import Index
from unseen.search.witness import Witness
from unseen.text import html_table

_BLOCK_STEPS = 500_000_000
_STEPS_PER_COMBINATION = 1_000  # To hand one back from the core and count it.


@dataclass(frozen=True, eq=False, repr=False)
class SpecificationNumbers:
    """For each row, the fewest columns that tell it from every different row. It iterates as `upper` does.

    Attributes:
        lower, upper: Proven bounds. `witness(row)` has `upper` conditions.
        copies: How many rows equal each row, itself included.
    """

    lower: NDArray[np.int64]
    upper: NDArray[np.int64]
    copies: NDArray[np.intp]
    notes: tuple[str, ...]
    coded: CodedTable
    _search: "_Search"

    @property
    def exact(self) -> NDArray[np.bool_]:
        return np.asarray(self.lower == self.upper)

    def witness(self, row: int) -> Witness:
        """Conditions that this row and its copies pass, and no other row."""
        return self.coded.combination(tuple((c, int(self.coded.codes[row, c])) for c in self._search.columns(row)))

    def columns(self, row: int) -> tuple[str, ...]:
        """The columns of that witness."""
        return tuple(self.coded.names[column] for column in self._search.columns(row))

    def __len__(self) -> int:
        return len(self.upper)

    def __iter__(self) -> Iterator[int]:
        return map(int, self.upper)

    def __getitem__(self, row: int) -> int:
        return int(self.upper[row])

    def __repr__(self) -> str:
        inexact = np.count_nonzero(~self.exact)
        return f"<SpecificationNumbers {self.upper}{f', {inexact:,} not exact' if inexact else ''}>"


@dataclass(frozen=True, eq=False, repr=False)
class Uniques:
    """The rows that a table's columns single out. A minimal unique combination is one of a row's witnesses against
    the others from which no condition can be dropped.

    Attributes:
        numbers: The specification numbers. They say nothing of a repeated row, which is not unique.
        max_size: All minimal unique combinations of up to this many columns were counted, and no others.
        minimal: How many of them each row has.
        by_column: How many of them each column is in.
    """

    numbers: SpecificationNumbers
    max_size: int
    minimal: NDArray[np.int64]
    by_column: dict[str, int]

    @property
    def unique(self) -> NDArray[np.bool_]:
        return np.asarray(self.numbers.copies == 1)

    @property
    def sizes(self) -> list[int | None]:
        """For each row, the fewest columns found that single it out, or None if it is not unique."""
        return [size if unique else None for size, unique in zip(self.numbers, self.unique.tolist(), strict=True)]

    @property
    def identifiers(self) -> dict[str, NDArray[Any]]:
        """The cells of the columns that were left out as identifiers."""
        coded = self.numbers.coded
        return {name: coded.table.text(name) for name in coded.coding.identifiers}

    @property
    def rows_by_size(self) -> dict[int, int]:
        sizes, counts = np.unique(self.numbers.upper[self.unique], return_counts=True)
        return dict(zip(sizes.tolist(), counts.tolist(), strict=True))

    @property
    def column_shares(self) -> dict[str, float]:
        """The share of the minimal unique combinations that each column is in, largest first."""
        total = max(1, int(self.minimal.sum()))
        return {name: count / total for name, count in sorted(self.by_column.items(), key=lambda p: (-p[1], p[0]))}

    def _repr_html_(self) -> str:
        lines = [f"{np.count_nonzero(self.unique):,} of {len(self.unique):,} rows are unique."]
        lines += [] if self.numbers.exact.all() else ["Not exact: fewer columns than shown may single out some rows."]
        return html_table(lines, ("columns needed", "rows"), self.rows_by_size.items())

    def __repr__(self) -> str:
        return f"<Uniques: {np.count_nonzero(self.unique):,} of {len(self.unique):,} rows, by size {self.rows_by_size}>"


def specification_numbers(
    table: Any,
    *,
    time_limit: float | None = None,
    budget: int | None = DEFAULT_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **coding: Any,
) -> SpecificationNumbers:
    """The specification number of each row, with the columns that attain it. A repeated row counts once.

    Every distinct value is a category, unless `coding`, which holds options of `Coding.learn`, asks for cuts.
    The budget is for each row.

    >>> specification_numbers([(2, 0, 0), (1, 3, 6), (1, 0, 0)])
    <SpecificationNumbers [1 1 2]>
    """
    limits = Limits(time_limit, n_jobs, budget, progress)
    return _Search(code_table(table, coding, cut=False)).numbers(limits)


def uniques(
    table: Any,
    *,
    max_size: int | None = None,
    time_limit: float | None = None,
    budget: int | None = DEFAULT_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **coding: Any,
) -> Uniques:
    """Specification numbers for disclosure control, with a count of the minimal unique combinations.

    Args:
        max_size: Count those of up to this many columns; by default, of any number. Where that is too much work,
            the result has a lower `max_size`.
        budget: For each row's number. The count may take 250 times as much in all.
    """
    limits = Limits(time_limit, n_jobs, budget, progress)
    search = _Search(code_table(table, coding, cut=False))
    width = len(search.coded.names)
    wanted = width if max_size is None else min(whole_number("max_size", max_size, least=1), width)
    numbers = search.numbers(limits)
    work = Budget(replace(limits, budget=None if budget is None else budget * MEASURE_BUDGET // DEFAULT_BUDGET))
    size, counts = wanted, search.count_minimal(wanted, work)
    if counts is None:
        size, counts = 0, (np.zeros(len(numbers), np.int64), dict.fromkeys(search.coded.names, 0))
        while size + 1 < wanted and (larger := search.count_minimal(size + 1, work)):
            size, counts = size + 1, larger
    return Uniques(numbers, size, *counts)


class _Search:
    """The distinct rows, each to be searched against the others."""

    def __init__(self, coded: CodedTable) -> None:
        self.coded = coded
        self._distinct = distinct_rows(coded.codes)
        # The search takes columns in an order of their contents, so that theirs in the table changes nothing.
        self._order = sorted(range(len(coded.names)), key=lambda c: (coded.codes[:, c].tobytes(), coded.names[c]))
        self._codes = coded.codes[np.ix_(self._distinct.first, np.array(self._order, np.intp))]
        self._index = Index(self._codes, np.array(coded.levels)[self._order])
        self._answers: Answers

    def numbers(self, limits: Limits) -> SpecificationNumbers:
        rows, width = self._codes.shape
        self._answers = answers = self._index.search(self._codes, without=np.arange(rows), limits=limits)
        # Even a row that there was no time for is told from the others by all the columns.
        most = width if rows > 1 else 0
        lower, upper = np.clip(answers.lower, min(1, most), most), np.minimum(answers.upper, most)
        kind = self._distinct.kind
        bounds = lower[kind].astype(np.int64), upper[kind].astype(np.int64)
        return SpecificationNumbers(*bounds, self._distinct.counts[kind], self.coded.notes, self.coded, self)

    def columns(self, row: int) -> list[int]:
        """The columns of the witness that `numbers` found for a row of the table."""
        items = self._answers.witness(int(self._distinct.kind[row]))
        return sorted([self._order[column] for column, _ in items] or (self._order if len(self._codes) > 1 else []))

    def count_minimal(self, max_size: int, budget: Budget) -> tuple[NDArray[np.int64], dict[str, int]] | None:
        """The minimal unique combinations by row and by column, or None as soon as they prove too much work."""
        rows = np.flatnonzero(self._distinct.counts == 1)
        # Shuffled, the first rows tell the cost of all.
        rows = np.random.default_rng(0).permutation(rows)
        by_row, by_column = np.zeros(len(self._codes), np.int64), np.zeros(len(self._order), np.int64)
        done, steps, size = 0, 0, 16
        # A limit for each row keeps its combinations within memory.
        limits = budget.limits(budget.left // min(max(len(rows), 1), 500))
        while done < len(rows):
            block = rows[done : done + size]
            answers = self._index.minimal_witnesses(self._codes[block], max_size, without=block, limits=limits)
            cost = 1 + int(answers.work.sum()) + _STEPS_PER_COMBINATION * len(answers.witnesses.sizes)
            budget.spend(cost)
            done, steps = done + len(block), steps + cost
            if not answers.finished.all() or steps * (len(rows) - done) > budget.left * done:
                return None
            by_row[block] = answers.witnesses.per_row
            by_column[self._order] += np.bincount(answers.witnesses.columns, minlength=len(self._order))
            size = max(16, _BLOCK_STEPS * done // steps)
        return by_row[self._distinct.kind], dict(zip(self.coded.names, by_column.tolist(), strict=True))
