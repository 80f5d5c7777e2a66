"""How few columns single out each row: specification numbers, and the minimal unique combinations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import distinct_rows
from unseen.errors import option, whole_number
from unseen.limits import DEFAULT_BUDGET, MEASURE_BUDGET, Budget, Limits, Progress
from unseen.measures.levels import CodedTable, code_table
from unseen.measures.listing import ColumnNames
from unseen.records import Fields, Tabular
from unseen.search.answers import Answers
from unseen.search.index import Index
from unseen.search.witness import Witness
from unseen.tables import ColumnOptions, TableLike
from unseen.tables.cells import free_name
from unseen.tables.options import Cuts, Kinds, Name, Names
from unseen.text import counted, html_table, listed

_BLOCK_STEPS = 500_000_000
_STEPS_PER_COMBINATION = 1_000  # To hand one back from the core and count it.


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


@dataclass(frozen=True, eq=False, repr=False)
class Uniques(Tabular):
    """The rows that a table's columns single out.

    A minimal unique combination is one of a row's witnesses against the others from which no condition can be dropped.

    Attributes:
        numbers: The specification numbers. They say nothing of a repeated row, which is not unique.
        max_size: All minimal unique combinations of up to this many columns were counted, and no others.
        minimal: How many of them each row has.
        by_column: How many of them each column is in.
        identifiers_guessed: Whether the identifiers were guessed, and not named by the caller.

    >>> people = uniques([("a", "x"), ("a", "x"), ("b", "x")])
    >>> people.to_frame()["unique"].tolist()
    [False, False, True]
    >>> people.gate_failure(2)
    '1 row can be singled out by fewer than 2 columns.'
    """

    numbers: SpecificationNumbers
    max_size: int
    minimal: NDArray[np.int64]
    by_column: dict[str, int]
    identifiers_guessed: bool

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

    def fields(self) -> Fields:
        """A record for each row, counted from 1, with its identifiers. A repeated row has no size and no columns."""
        numbers, unique = self.numbers, self.unique.tolist()
        measured: Fields = {
            "unique": unique,
            "copies": numbers.copies,
            "size": self.sizes,
            "lower": [lower if alone else None for lower, alone in zip(numbers.lower.tolist(), unique, strict=True)],
            "exact": numbers.exact | ~self.unique,
            "minimal": self.minimal,
            "columns": (ColumnNames(numbers.columns(row) if alone else ()) for row, alone in enumerate(unique)),
        }
        leading: Fields = {"row": np.arange(1, len(unique) + 1)}
        for name, cells in self.identifiers.items():
            leading[free_name(name, (*leading, *measured))] = cells
        return leading | measured

    def gate_failure(self, size: int) -> str | None:
        """Why it is not proven that singling out a row takes `size` columns or more, or None if it is."""
        if exposed := int((self.unique & (self.numbers.lower < size)).sum()):
            verb = "can" if self.numbers.exact.all() else "may"
            return f"{counted(exposed, 'row')} {verb} be singled out by fewer than {counted(size, 'column')}."
        # A guess must not let a release through: a postcode that differs in most rows looks like an identifier too.
        if size > 1 and self.identifiers_guessed and self.identifiers:
            return (
                f"Not measured, and likely to single out rows alone: {listed(list(self.identifiers))}. "
                f"Pass {option('identifier')} to confirm what to leave out, "
                f"or {option('identifier', None)} to measure everything."
            )
        return None

    def _repr_html_(self) -> str:
        lines = [f"{np.count_nonzero(self.unique):,} of {len(self.unique):,} rows are unique."]
        lines += [] if self.numbers.exact.all() else ["Not exact: fewer columns than shown may single out some rows."]
        return html_table(lines, ("columns needed", "rows"), self.rows_by_size.items())

    def __repr__(self) -> str:
        return f"<Uniques: {np.count_nonzero(self.unique):,} of {len(self.unique):,} rows, by size {self.rows_by_size}>"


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
    return _Search(code_table(table, ColumnOptions.among(locals()), cut=bins is not None)).numbers(limits)


def uniques(
    table: TableLike,
    *,
    max_size: int | None = None,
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
) -> Uniques:
    """Specification numbers for disclosure control, with a count of the minimal unique combinations.

    Args:
        table: A `Table`, a data frame, an array or a list of rows.
        max_size: Count those of up to this many columns; by default, of any number. Where that is too much work,
            the result has a lower `max_size`.
        time_limit, n_jobs, progress: As for `pervasiveness`.
        budget: Steps of work for each row's number, or None for no limit. The count may take 250 times as much in all.
        label, columns, ignore, identifier, kinds, cuts, bins: Which columns are measured, and how: see `Coding.learn`.
            Every distinct value is a category, unless `kinds`, `cuts` or `bins` asks for intervals.

    Returns:
        Which rows are unique, how few columns single each out, and each column's part in that.

    >>> uniques([(2, 0, 0), (1, 3, 6), (1, 0, 0)])
    <Uniques: 3 of 3 rows, by size {1: 2, 2: 1}>
    """
    limits = Limits(time_limit, n_jobs, budget, progress)
    search = _Search(code_table(table, ColumnOptions.among(locals()), cut=bins is not None))
    width = len(search.coded.names)
    wanted = width if max_size is None else min(whole_number("max_size", max_size, least=1), width)
    numbers = search.numbers(limits)
    work = Budget(limits.with_budget(None if budget is None else budget * MEASURE_BUDGET // DEFAULT_BUDGET))
    size, counts = wanted, search.count_minimal(wanted, work)
    if counts is None:
        size, counts = 0, (np.zeros(len(numbers), np.int64), dict.fromkeys(search.coded.names, 0))
        while size + 1 < wanted and (larger := search.count_minimal(size + 1, work)):
            size, counts = size + 1, larger
    guessed = isinstance(identifier, str) and identifier == "auto"
    return Uniques(numbers, size, *counts, identifiers_guessed=guessed)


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
