"""VC dimension, the growth function and the number of shattered sets. A row is a concept, and a column a point."""

from typing import Any

from unseen.errors import whole_number
from unseen.measures.allowance import MEASURE_BUDGET, Allowance
from unseen.measures.binary import BinaryColumns, binary_table
from unseen.measures.bounds import floor_lg, pajor_bound, sauer_bound
from unseen.measures.coded import CodedTable, code_table
from unseen.measures.measure import Measure
from unseen.measures.patterns import Patterns
from unseen.search.limits import Limits, Progress


def vc_dimension(
    table: Any,
    *,
    time_limit: float | None = None,
    budget: int | None = MEASURE_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **coding: Any,
) -> Measure[BinaryColumns]:
    """The size of a largest set of binary columns on which the rows show every pattern; -1 for no rows.

    The evidence is a shattered set of `lower` columns. Columns that are not binary are turned into bits as the
    notes say. `coding` holds options of `Coding.learn`, such as `label`.

    >>> vc_dimension(["101", "010", "110", "000"])
    <VC dimension: 2>
    """
    allowance = Allowance(Limits(time_limit, n_jobs, budget, progress))
    return _shattering(table, coding).vc_dimension(allowance)


def growth_function(
    table: Any,
    m: int,
    *,
    time_limit: float | None = None,
    budget: int | None = MEASURE_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **coding: Any,
) -> Measure[BinaryColumns]:
    """The most patterns that the rows show on any `m` binary columns. The evidence is `m` that show `lower`."""
    allowance = Allowance(Limits(time_limit, n_jobs, budget, progress))
    shattering = _shattering(table, coding)
    m = whole_number("m", m, most=shattering.width)
    return shattering.growth(m, shattering.vc_dimension(allowance.part(0.25), enough=m), allowance)


def shattered_sets(
    table: Any,
    *,
    time_limit: float | None = None,
    budget: int | None = MEASURE_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **coding: Any,
) -> Measure[BinaryColumns]:
    """How many sets of binary columns are shattered, the empty one included. The evidence is the largest found."""
    allowance = Allowance(Limits(time_limit, n_jobs, budget, progress))
    shattering = _shattering(table, coding)
    return shattering.count(shattering.vc_dimension(allowance.part(0.25)), allowance)


def _shattering(table: Any, coding: dict[str, Any]) -> "Shattering":
    coded = code_table(table, coding)
    return Shattering(coded, coded.notes)


class Shattering:
    """The measures of one binary table."""

    def __init__(self, coded: CodedTable, notes: tuple[str, ...] = ()) -> None:
        binary = binary_table(coded)
        self.width = len(binary.columns)
        self._names, self._columns, self._notes = coded.names, binary.columns, notes + binary.notes
        self._patterns = Patterns(binary.bits)
        self.rows = self._patterns.rows

    def vc_dimension(self, allowance: Allowance, enough: int | None = None) -> Measure[BinaryColumns]:
        """With `enough`, it looks for no larger set than that."""
        patterns = self._patterns
        shattered = patterns.columns[:1]
        upper = min(floor_lg(self.rows), len(patterns.columns))
        rising = allowance.part(0.75)
        while len(shattered) < (upper if enough is None else min(upper, enough)):
            columns, finished = self._find_shattered(len(shattered) + 1, rising)
            if columns:
                shattered = columns
            elif finished:
                upper = len(shattered)
            else:
                break
        # The larger the size, the easier it is to rule out. So the steps kept back bring the upper bound down.
        while len(shattered) < (upper if enough is None else min(upper, enough)):
            columns, finished = self._find_shattered(upper, allowance)
            if not finished:
                break
            shattered, upper = (columns, upper) if columns else (shattered, upper - 1)
        return self._measure("VC dimension", min(len(shattered), upper), upper, shattered)

    def growth(
        self,
        m: int,
        vc: Measure[BinaryColumns],
        allowance: Allowance,
        before: Measure[BinaryColumns] | None = None,
    ) -> Measure[BinaryColumns]:
        """The growth function at m. `before` is its value at m - 1, if that is known."""
        useful = min(m, len(self._patterns.columns))
        upper = min(self.rows, sauer_bound(useful, vc.upper))
        lower, columns = min(self.rows, 1 << min(m, len(vc.evidence))), self._numbers(vc.evidence)[:m]
        if before is not None:
            upper = min(upper, 2 * before.upper)
            if before.lower > lower:
                lower, columns = before.lower, self._numbers(before.evidence)
        if lower < upper:
            lower, better, finished = self._patterns.most(useful, lower, upper, allowance)
            columns, upper = better or columns, lower if finished else upper
        padded = list(dict.fromkeys([*columns, *range(m)]))[:m]
        return self._measure("growth function", lower, upper, padded)

    def count(self, vc: Measure[BinaryColumns], allowance: Allowance) -> Measure[BinaryColumns]:
        """The number of shattered sets."""
        found, finished = self._patterns.count_shattered(allowance)
        lower = max(found + (self.rows > 0), pajor_bound(self.rows))
        upper = lower if finished else sauer_bound(self._patterns.varying, vc.upper)
        return Measure("shattered sets", lower, upper, vc.evidence, self._names, self._notes)

    def _find_shattered(self, size: int, allowance: Allowance) -> tuple[list[int], bool]:
        _, columns, finished = self._patterns.most(size, 2**size - 1, 2**size, allowance)
        return columns, finished

    def _numbers(self, columns: BinaryColumns) -> list[int]:
        return [self._columns.conditions.index(condition) for condition in columns]

    def _measure(self, name: str, lower: int, upper: int, columns: list[int]) -> Measure[BinaryColumns]:
        return Measure(name, lower, upper, self._columns.take(sorted(columns)), self._names, self._notes)
