"""Teaching dimension and its recursive form. The table is a set: a repeated row counts once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import distinct_rows, value_counts
from unseen.limits import MEASURE_BUDGET, Budget, Limits, Progress
from unseen.measures.bounds import floor_lg
from unseen.measures.levels import CodedTable, code_table
from unseen.measures.listing import ColumnNames
from unseen.measures.measure import Measure, MeasureKind
from unseen.records import Fields, Tabular
from unseen.search.index import Index
from unseen.tables import ColumnOptions, TableLike
from unseen.tables.options import Cuts, Kinds, Name, Names

_FIRST_STEPS = 200_000
_BLOCK_ROWS = 1024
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
) -> Measure[Lesson | None]:
    """The most columns that any row needs to tell it from the others: the largest specification number.

    Args:
        table: A `Table`, a data frame, an array or a list of rows.
        time_limit, budget, n_jobs, progress: As for `pervasiveness`.
        label, columns, ignore, identifier, kinds, cuts, bins: Which columns are measured, and how: see `Coding.learn`.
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
) -> Measure[TeachingOrder]:
    """The most columns that any row needs when the easiest rows are taught, and set aside, first.

    Args:
        table: A `Table`, a data frame, an array or a list of rows.
        time_limit, budget, n_jobs, progress: As for `pervasiveness`.
        label, columns, ignore, identifier, kinds, cuts, bins: Which columns are measured, and how: see `Coding.learn`.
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
        witnesses: The columns of a witness for each of the rows given.
    """

    def __init__(self, codes: NDArray[np.int32], levels: Sequence[int]) -> None:
        self._codes, self._levels = codes, levels
        self.rows = np.arange(len(codes))
        # All the columns tell distinct rows apart.
        self.upper = np.full(len(codes), len(levels))
        self.witnesses: list[Sequence[int]] = [range(len(levels))] * len(codes)
        self._restart()

    def keep(self, kept: NDArray[np.bool_]) -> None:
        """Drops the other rows. Witnesses stay witnesses, but there may now be smaller ones."""
        self.rows, self.upper = self.rows[kept], self.upper[kept]
        self._restart()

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
                self.lower[block] = np.maximum(self.lower[block], answers.lower)
                for i in np.flatnonzero(answers.upper < self.upper[block]).tolist():
                    self.upper[block[i]] = answers.upper[i]
                    self.witnesses[self.rows[block[i]]] = [column for column, _ in answers.witness(i)]
            steps *= 8

    def _settle_lone_values(self, codes: NDArray[np.int32]) -> None:
        """A value that one row alone holds is a witness. Among measurements that spares most rows the search."""
        for column, counts in enumerate(value_counts(codes, self._levels)):
            if 1 in counts:
                lone, witness = np.flatnonzero((counts[codes[:, column]] == 1) & (self.upper > 1)), (column,)
                self.upper[lone] = 1
                for row in self.rows[lone].tolist():
                    self.witnesses[row] = witness

    def _restart(self) -> None:
        self.lower = np.full(len(self.rows), min(1, len(self.rows) - 1))
        if len(self.rows) == 1:
            self.upper[0], self.witnesses[self.rows[0]] = 0, ()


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
        names, witnesses = self._coded.names, (sizes.witnesses[row] for row in rows.tolist())
        named = (names if len(each) == len(names) else tuple(names[c] for c in each) for each in witnesses)
        return tuple(map(Lesson, self._first[rows].tolist(), named))
