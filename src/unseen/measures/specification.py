"""Specification numbers: the fewest columns that tell each row from every different row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import distinct_rows
from unseen.limits import DEFAULT_BUDGET, Limits, Progress
from unseen.measures.levels import CodedTable, code_table
from unseen.measures.listing import ColumnNames
from unseen.records import Fields, Tabular
from unseen.search.answers import Answers
from unseen.search.index import Index
from unseen.search.witness import Witness
from unseen.tables import ColumnOptions, TableLike
from unseen.tables.options import Cuts, Kinds, Name, Names


@dataclass(frozen=True, eq=False, repr=False)
class SpecificationNumbers(Tabular):
    """For each row, the fewest columns that tell it from every different row. It iterates as `upper` does.

    Attributes:
        lower, upper: Proven bounds. `witness(row)` has `upper` conditions.
        copies: How many rows equal each row, itself included.
        notes: How the columns were coded.
        coded: The table as it was measured.

    >>> numbers = specification_numbers([(2, 0, 0), (1, 3, 6), (1, 0, 0)])
    >>> numbers[0], numbers.columns(0)
    (1, ('x1',))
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

    def fields(self) -> Fields:
        """A record for each row, counted from 1. Its `size` is that of the `columns` found."""
        return {
            "row": np.arange(1, len(self) + 1),
            "copies": self.copies,
            "size": self.upper,
            "lower": self.lower,
            "exact": self.exact,
            "columns": (ColumnNames(self.columns(row)) for row in range(len(self))),
        }

    def __len__(self) -> int:
        return len(self.upper)

    def __iter__(self) -> Iterator[int]:
        return map(int, self.upper)

    def __getitem__(self, row: int) -> int:
        return int(self.upper[row])

    def __repr__(self) -> str:
        inexact = np.count_nonzero(~self.exact)
        return f"<SpecificationNumbers {self.upper}{f', {inexact:,} not exact' if inexact else ''}>"


def specification_numbers(
    table: TableLike,
    *,
    time_limit: float | None = None,
    budget: int | None = DEFAULT_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    label: Name | None = None,
    columns: Names | None = None,
    ignore: Names | None = None,
    identifier: Names | None = "auto",
    kinds: Kinds | None = None,
    cuts: Cuts | None = None,
    bins: int | None = None,
) -> SpecificationNumbers:
    """The fewest columns that tell each row from every different row. A repeated row counts once.

    Args:
        table: A `Table`, a data frame, an array or a list of rows.
        time_limit, n_jobs, progress: As for `pervasiveness`.
        budget: Steps of work for each row, or None for no limit.
        label, columns, ignore, identifier, kinds, cuts, bins: Which columns are measured, and how: see `Coding.learn`.
            Every distinct value is a category, unless `kinds`, `cuts` or `bins` asks for intervals.

    Returns:
        Proven bounds for each row, with the columns that attain the upper one.

    >>> specification_numbers([(2, 0, 0), (1, 3, 6), (1, 0, 0)])
    <SpecificationNumbers [1 1 2]>
    """
    limits = Limits(time_limit, n_jobs, budget, progress)
    return numbers_of(code_table(table, ColumnOptions.among(locals()), cut=bins is not None), limits)


def numbers_of(coded: CodedTable, limits: Limits) -> SpecificationNumbers:
    """As `specification_numbers`, for a table that is coded and has no unknown cell."""
    return _Search(coded).numbers(limits)


def search_order(codes: NDArray[np.int32], names: Sequence[str]) -> list[int]:
    """The columns by their contents, so that their order in the table changes nothing.

    Those in which the fewest pairs of rows agree come first.
    """
    agreeing = [int(np.square(np.bincount(cells + 1)).sum()) for cells in codes.T]
    return sorted(range(len(names)), key=lambda c: (agreeing[c], codes[:, c].tobytes(), names[c]))


class _Search:
    """The distinct rows, each to be searched against the others."""

    def __init__(self, coded: CodedTable) -> None:
        self.coded = coded
        self._distinct = distinct_rows(coded.codes)
        self._order = search_order(coded.codes, coded.names)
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
