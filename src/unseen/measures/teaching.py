"""Teaching dimension, its recursive form, and each row's specification number.

That number is the fewest columns that tell the row from every different row. The table is a set: a repeated row counts
once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import distinct_rows, value_counts
from unseen.coding import ColumnOptions
from unseen.coding.options import Cuts, Kinds, Name, Names, SchemaLike
from unseen.limits import DEFAULT_BUDGET, MEASURE_BUDGET, Budget, Limits, Progress
from unseen.measures.bounds import floor_lg
from unseen.measures.measure import Measure, MeasureKind
from unseen.records import ColumnNames, Fields, Tabular
from unseen.search.coded_table import CodedTable, code_table
from unseen.search.index import Index
from unseen.search.left_out import LeftOutWitnesses
from unseen.search.witness import Witness
from unseen.tables import TableLike

_FIRST_STEPS = 200_000  # Small, so that every row gets some work before a hard one gets much.
_BLOCK_ROWS = 1024  # The budget is looked at between blocks.
_STEPS_PER_CELL = 30  # To build the index, or to count values.


class Lesson(NamedTuple):
    """A row, counted from 0, and columns that tell it from the others."""

    row: int
    columns: tuple[str, ...]


@dataclass(frozen=True)
class TeachingOrder(Tabular):
    """The distinct rows in stages. A lesson tells its row from all those of its own and later stages.

    Attributes:
        stages: The lessons of each stage.
        hardest: Among the rows of this stage and later ones, none has a specification number below `lower`.

    >>> order = recursive_teaching_dimension(["00", "10", "01"]).evidence
    >>> list(order.records())[-1]
    {'stage': 2, 'row': 1, 'columns': ()}
    """

    stages: tuple[tuple[Lesson, ...], ...]
    hardest: int

    def fields(self) -> Fields:
        """A record for each lesson. Here stages and rows count from 1, as in the commands' output."""
        lessons = [lesson for stage in self.stages for lesson in stage]
        return {
            "stage": [number for number, stage in enumerate(self.stages, 1) for _ in stage],
            "row": [lesson.row + 1 for lesson in lessons],
            "columns": [ColumnNames(lesson.columns) for lesson in lessons],
        }

    def __repr__(self) -> str:
        return f"<TeachingOrder of {sum(map(len, self.stages)):,} rows in {len(self.stages):,} stages>"


def teaching_dimension(
    table: TableLike,
    *,
    time_limit: float | None = None,
    budget: int | None = MEASURE_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    label: Name | None = None,
    columns: Names | None = None,
    ignore: Names | None = None,
    identifier: Names | None = "auto",
    kinds: Kinds | None = None,
    cuts: Cuts | None = None,
    bins: int | None = None,
    schema: SchemaLike | None = None,
) -> Measure[Lesson | None]:
    """The most columns that any row needs to tell it from the others: the largest specification number.

    Args:
        table: A `Table`, a data frame, an array or a list of rows.
        time_limit, budget, n_jobs, progress: As for `pervasiveness`.
        label, columns, ignore, identifier, kinds, cuts, bins, schema: Which columns count, and how: see `Coding.learn`.
            Every distinct value is a category, unless `kinds`, `cuts` or `bins` asks for intervals.

    Returns:
        The measure, which is 0 for no rows. Its evidence is a row that needs `lower` columns.

    >>> teaching_dimension(["000", "100", "010", "001"])
    <teaching dimension: 3>
    """
    work = Budget(Limits(time_limit, n_jobs, budget, progress))
    coded = code_table(table, ColumnOptions.among(locals()), cut=bins is not None)
    return Teacher(coded, coded.notes).dimension(work)


def recursive_teaching_dimension(
    table: TableLike,
    *,
    time_limit: float | None = None,
    budget: int | None = MEASURE_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    label: Name | None = None,
    columns: Names | None = None,
    ignore: Names | None = None,
    identifier: Names | None = "auto",
    kinds: Kinds | None = None,
    cuts: Cuts | None = None,
    bins: int | None = None,
    schema: SchemaLike | None = None,
) -> Measure[TeachingOrder]:
    """The most columns that any row needs when the easiest rows are taught, and set aside, first.

    Args:
        table: A `Table`, a data frame, an array or a list of rows.
        time_limit, budget, n_jobs, progress: As for `pervasiveness`.
        label, columns, ignore, identifier, kinds, cuts, bins, schema: Which columns count, and how: see `Coding.learn`.
            Every distinct value is a category, unless `kinds`, `cuts` or `bins` asks for intervals.

    Returns:
        The measure. Its evidence is such an order.

    >>> recursive_teaching_dimension(["000", "100", "010", "001"])
    <recursive teaching dimension: 1>
    """
    work = Budget(Limits(time_limit, n_jobs, budget, progress))
    coded = code_table(table, ColumnOptions.among(locals()), cut=bins is not None)
    return Teacher(coded, coded.notes).recursive_dimension(work)


class SpecificationBounds:
    """For each row, bounds on the size of a smallest witness against the others, and a witness of size `upper`.

    Attributes:
        rows: Which of the rows given are still among them. `lower` and `upper` follow these.
    """

    def __init__(self, codes: NDArray[np.int32], levels: Sequence[int]) -> None:
        self._codes, self._levels = codes, levels
        self.rows = np.arange(len(codes))
        self._found = _before_search(*codes.shape)
        self._lone_column = np.full(len(codes), -1)

    @property
    def lower(self) -> NDArray[np.int64]:
        return self._found.lower[self.rows]

    @property
    def upper(self) -> NDArray[np.int64]:
        return self._found.upper[self.rows]

    def witness(self, row: int) -> Sequence[int]:
        """The columns of a witness for one of the rows given."""
        if not self._found.upper[row]:
            return ()
        if self._lone_column[row] >= 0:
            return (int(self._lone_column[row]),)
        return self._found.columns(row) or range(len(self._levels))

    def keep(self, kept: NDArray[np.bool_]) -> None:
        """Drops the other rows. Witnesses stay witnesses, but there may now be smaller ones."""
        self.rows = self.rows[kept]
        self._found.lower[self.rows] = min(1, len(self.rows) - 1)
        if len(self.rows) == 1:
            self._found.upper[self.rows] = 0

    def tighten(self, wanted: Callable[[], NDArray[np.bool_]], budget: Budget) -> None:
        """Searches the inexact rows that are `wanted`, with eight times the steps each round, until none is."""
        codes = self._codes[self.rows]
        index, steps = None, _FIRST_STEPS
        if not budget.exhausted:
            self._settle_lone_values(codes)
            budget.spend(_STEPS_PER_CELL * codes.size)
        while len(open_rows := np.flatnonzero(wanted() & (self.lower < self.upper))):
            for block in np.array_split(open_rows, -(-len(open_rows) // _BLOCK_ROWS)):
                if budget.exhausted:
                    return
                if index is None:
                    index = Index(codes, self._levels)
                    budget.spend(_STEPS_PER_CELL * codes.size)
                limits = budget.limits(min(steps, budget.left // len(block)))
                answers = index.search(codes[block], without=block, limits=limits)
                budget.spend(index.cost(answers))
                self._found.add(self.rows[block], answers)
            steps *= 8

    def _settle_lone_values(self, codes: NDArray[np.int32]) -> None:
        """A value that one row alone holds is a witness. Among measurements that spares most rows the search."""
        for column, counts in enumerate(value_counts(codes, self._levels)):
            if 1 in counts:
                lone = self.rows[(counts[codes[:, column]] == 1) & (self.upper > 1)]
                self._found.upper[lone], self._lone_column[lone] = 1, column


def _before_search(rows: int, width: int) -> LeftOutWitnesses:
    """All the columns tell distinct rows apart, and a row that is alone needs none."""
    most = width if rows > 1 else 0
    return LeftOutWitnesses(np.full(rows, min(1, most)), np.full(rows, most))


class Teacher:
    """The teaching measures of one table."""

    def __init__(self, coded: CodedTable, notes: tuple[str, ...] = ()) -> None:
        self._coded, self._notes = coded, notes
        self._first = distinct_rows(coded.codes).first

    def dimension(self, budget: Budget) -> Measure[Lesson | None]:
        if not len(self._first):
            return Measure(MeasureKind.TEACHING_DIMENSION, 0, 0, None, self._coded.names, self._notes)
        sizes = self._bounds()
        # Only a row that might need more columns than any so far matters.
        sizes.tighten(lambda: sizes.upper > sizes.lower.max(), budget)
        hardest = int(np.lexsort((sizes.upper, -sizes.lower))[0])
        upper = min(int(sizes.upper.max()), len(self._first) - 1)
        lower, lesson = int(sizes.lower.max()), self._lessons(sizes, np.array([hardest]))[0]
        return Measure(MeasureKind.TEACHING_DIMENSION, lower, upper, lesson, self._coded.names, self._notes)

    def recursive_dimension(self, budget: Budget) -> Measure[TeachingOrder]:
        """Setting a row aside never makes another harder. So a stage may take every row that needs no more columns
        than some earlier one did, which gives the same maximum as taking only the easiest, in far fewer stages.
        """
        sizes = self._bounds()
        stages: list[tuple[Lesson, ...]] = []
        lower, needed, hardest = 0, 0, 0
        upper = max(0, floor_lg(len(self._first)))

        def undecided() -> NDArray[np.bool_]:
            """Rows that might be taught now. Once some can be, the others can wait."""
            return np.asarray((sizes.lower < sizes.upper.min()) & (sizes.upper.min() > needed))

        while len(sizes.rows):
            # Fixing the rarer side of a column at least halves the rows, so some row needs no more than lg of them.
            upper = min(upper, max(needed, floor_lg(len(sizes.rows))))
            sizes.tighten(undecided, budget)
            if sizes.lower.min() > lower:
                lower, hardest = int(sizes.lower.min()), len(stages)
            needed = max(needed, int(sizes.upper.max() if budget.exhausted else sizes.upper.min()))
            taught = sizes.upper <= needed
            stages.append(self._lessons(sizes, sizes.rows[taught]))
            sizes.keep(~taught)
        order = TeachingOrder(tuple(stages), hardest)
        return Measure(
            MeasureKind.RECURSIVE_TEACHING_DIMENSION, lower, min(upper, needed), order, self._coded.names, self._notes
        )

    def _bounds(self) -> SpecificationBounds:
        return SpecificationBounds(self._coded.codes[self._first], self._coded.levels)

    def _lessons(self, sizes: SpecificationBounds, rows: NDArray[np.intp]) -> tuple[Lesson, ...]:
        names, witnesses = self._coded.names, map(sizes.witness, rows.tolist())
        named = (names if len(each) == len(names) else tuple(names[c] for c in each) for each in witnesses)
        return tuple(map(Lesson, self._first[rows].tolist(), named))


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
    _search: "_SpecificationSearch"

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
    schema: SchemaLike | None = None,
) -> SpecificationNumbers:
    """The fewest columns that tell each row from every different row. A repeated row counts once.

    Args:
        table: A `Table`, a data frame, an array or a list of rows.
        time_limit, n_jobs, progress: As for `pervasiveness`.
        budget: Steps of work for each row, or None for no limit.
        label, columns, ignore, identifier, kinds, cuts, bins, schema: Which columns count, and how: see `Coding.learn`.
            Every distinct value is a category, unless `kinds`, `cuts` or `bins` asks for intervals.

    Returns:
        Proven bounds for each row, with the columns that attain the upper one.

    >>> specification_numbers([(2, 0, 0), (1, 3, 6), (1, 0, 0)])
    <SpecificationNumbers [1 1 2]>
    """
    limits = Limits(time_limit, n_jobs, budget, progress)
    return _SpecificationSearch(code_table(table, ColumnOptions.among(locals()), cut=bins is not None)).numbers(limits)


def search_order(codes: NDArray[np.int32], names: Sequence[str]) -> list[int]:
    """The columns by their contents, so that their order in the table changes nothing.

    Those in which the fewest pairs of rows agree come first.
    """
    agreeing = [int(np.square(np.bincount(cells + 1)).sum()) for cells in codes.T]
    return sorted(range(len(names)), key=lambda c: (agreeing[c], codes[:, c].tobytes(), names[c]))


class _SpecificationSearch:
    """The distinct rows, each to be searched against the others."""

    def __init__(self, coded: CodedTable) -> None:
        self.coded = coded
        self._distinct = distinct_rows(coded.codes)
        self._order = search_order(coded.codes, coded.names)
        self._codes = coded.codes[np.ix_(self._distinct.first, np.array(self._order, np.intp))]
        self._index = Index(self._codes, np.array(coded.levels)[self._order])
        self._found = _before_search(*self._codes.shape)

    def numbers(self, limits: Limits) -> SpecificationNumbers:
        rows, kind = np.arange(len(self._codes)), self._distinct.kind
        if len(rows) > 1:
            self._found.add(rows, self._index.search(self._codes, without=rows, limits=limits))
        bounds = self._found.lower[kind], self._found.upper[kind]
        return SpecificationNumbers(*bounds, self._distinct.counts[kind], self.coded.notes, self.coded, self)

    def columns(self, row: int) -> list[int]:
        """The columns of the witness that `numbers` found for a row of the table."""
        found = self._found.columns(int(self._distinct.kind[row])) or []
        return sorted([self._order[column] for column in found] or (self._order if len(self._codes) > 1 else []))
