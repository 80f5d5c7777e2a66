"""Teaching dimension and its recursive form. The table is a set: a repeated row counts once."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unseen.measures.allowance import MEASURE_BUDGET, Allowance
from unseen.measures.bounds import floor_lg
from unseen.measures.coded import CodedTable, code_table
from unseen.measures.measure import Measure
from unseen.measures.rows import distinct_rows
from unseen.measures.specifying import Specifier
from unseen.search.limits import Limits, Progress


class Lesson(NamedTuple):
    """A row, counted from 0, and columns that tell it from the others."""

    row: int
    columns: tuple[str, ...]


@dataclass(frozen=True)
class TeachingOrder:
    """The distinct rows in stages. A lesson tells its row from all those of its own and later stages.

    Attributes:
        hardest: Among the rows of this stage and later ones, none has a specification number below `lower`.
    """

    stages: tuple[tuple[Lesson, ...], ...]
    hardest: int

    def __repr__(self) -> str:
        return f"<TeachingOrder of {sum(map(len, self.stages)):,} rows in {len(self.stages):,} stages>"


def teaching_dimension(
    table: Any,
    *,
    time_limit: float | None = None,
    budget: int | None = MEASURE_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **coding: Any,
) -> Measure[Lesson | None]:
    """The largest specification number; 0 for no rows. The evidence is a row that needs `lower` columns.

    Every distinct value is a category, unless `coding`, which holds options of `Coding.learn`, asks for cuts.
    """
    allowance = Allowance(Limits(time_limit, n_jobs, budget, progress))
    coded = code_table(table, coding, cut=False)
    return Teacher(coded, coded.notes).dimension(allowance)


def recursive_teaching_dimension(
    table: Any,
    *,
    time_limit: float | None = None,
    budget: int | None = MEASURE_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **coding: Any,
) -> Measure[TeachingOrder]:
    """The most columns that any row needs when the easiest rows are taught, and set aside, first.

    The evidence is such an order. Columns are coded as for `teaching_dimension`.
    """
    allowance = Allowance(Limits(time_limit, n_jobs, budget, progress))
    coded = code_table(table, coding, cut=False)
    return Teacher(coded, coded.notes).recursive_dimension(allowance)


class Teacher:
    """The teaching measures of one table."""

    def __init__(self, coded: CodedTable, notes: tuple[str, ...] = ()) -> None:
        self._coded, self._notes = coded, notes
        self._first = distinct_rows(coded.codes).first

    def dimension(self, allowance: Allowance) -> Measure[Lesson | None]:
        if not len(self._first):
            return Measure("teaching dimension", 0, 0, None, self._coded.names, self._notes)
        sizes = self._specifier()
        # Only a row that might need more columns than any so far matters.
        sizes.tighten(lambda: sizes.upper > sizes.lower.max(), allowance)
        hardest = int(np.lexsort((sizes.upper, -sizes.lower))[0])
        upper = min(int(sizes.upper.max()), len(self._first) - 1)
        return Measure(
            "teaching dimension",
            int(sizes.lower.max()),
            upper,
            self._lesson(sizes, hardest),
            self._coded.names,
            self._notes,
        )

    def recursive_dimension(self, allowance: Allowance) -> Measure[TeachingOrder]:
        """Setting a row aside never makes another harder. So a stage may take every row that needs no more columns
        than some earlier one did, which gives the same maximum as taking only the easiest, in far fewer stages.
        """
        sizes = self._specifier()
        stages: list[tuple[Lesson, ...]] = []
        lower, needed, hardest = 0, 0, 0
        upper = max(0, floor_lg(len(self._first)))

        def undecided() -> Any:
            """Rows that might be taught now. Once some can be, the others can wait."""
            return (sizes.lower < sizes.upper.min()) & (sizes.upper.min() > needed)

        while len(sizes.rows):
            # Fixing the rarer side of a column at least halves the rows, so some row needs no more than lg of them.
            upper = min(upper, max(needed, floor_lg(len(sizes.rows))))
            sizes.tighten(undecided, allowance)
            if sizes.lower.min() > lower:
                lower, hardest = int(sizes.lower.min()), len(stages)
            needed = max(needed, int(sizes.upper.max() if allowance.exhausted else sizes.upper.min()))
            taught = sizes.upper <= needed
            stages.append(tuple(self._lesson(sizes, row) for row in sizes.rows[taught].tolist()))
            sizes.keep(~taught)
        order = TeachingOrder(tuple(stages), hardest)
        return Measure("recursive teaching dimension", lower, min(upper, needed), order, self._coded.names, self._notes)

    def _specifier(self) -> Specifier:
        return Specifier(self._coded.codes[self._first], self._coded.levels)

    def _lesson(self, sizes: Specifier, row: int) -> Lesson:
        columns, names = sizes.witnesses[row], self._coded.names
        return Lesson(int(self._first[row]), names if len(columns) == len(names) else tuple(names[c] for c in columns))
