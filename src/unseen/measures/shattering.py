"""VC dimension, the growth function and the number of shattered sets. A row is a concept, and a column a point."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.arrays import distinct_rows, row_sets
from unseen.errors import whole_number
from unseen.limits import MEASURE_BUDGET, STEPS_PER_WORD, Budget, Limits, Progress
from unseen.measures.bounds import floor_lg, pajor_bound, sauer_bound
from unseen.measures.levels import CodedTable, code_table
from unseen.measures.measure import Measure, MeasureKind
from unseen.tables import ColumnOptions, TableLike
from unseen.tables.bits import BinaryColumns, binary_table
from unseen.tables.options import Cuts, Kinds, Name, Names

_FIRST_BRANCH_WORDS = 1 << 20
_WIDEST_WAVE = 64

Search = Callable[[list[int], int], list[_core.Branch]]


def vc_dimension(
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
    bins: int = 4,
) -> Measure[BinaryColumns]:
    """The size of a largest set of binary columns on which the rows show every pattern; -1 for no rows.

    Args:
        table: A `Table`, a data frame, an array or a list of rows. Columns that are not binary are turned into bits.
        time_limit, budget, n_jobs, progress: As for `pervasiveness`.
        label, columns, ignore, identifier, kinds, cuts, bins: Which columns are measured, and how: see `Coding.learn`.

    Returns:
        The measure. Its evidence is a shattered set of `lower` columns, and its notes say how bits were made.

    >>> vc_dimension(["101", "010", "110", "000"])
    <VC dimension: 2>
    """
    work = Budget(Limits(time_limit, n_jobs, budget, progress))
    coded = code_table(table, ColumnOptions.among(locals()))
    return Shattering(coded, coded.notes).vc_dimension(work)


def growth_function(
    table: TableLike,
    m: int,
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
    bins: int = 4,
) -> Measure[BinaryColumns]:
    """The most patterns that the rows show on any `m` binary columns.

    Args:
        table: A `Table`, a data frame, an array or a list of rows. Columns that are not binary are turned into bits.
        m: The number of binary columns, from 0 to all of them.
        time_limit, budget, n_jobs, progress: As for `pervasiveness`.
        label, columns, ignore, identifier, kinds, cuts, bins: Which columns are measured, and how: see `Coding.learn`.

    Returns:
        The measure. Its evidence is `m` columns that show `lower` patterns.

    >>> growth_function(["000", "100", "110", "111"], 2)
    <growth function: 3>
    """
    work = Budget(Limits(time_limit, n_jobs, budget, progress))
    coded = code_table(table, ColumnOptions.among(locals()))
    shattering = Shattering(coded, coded.notes)
    m = whole_number("m", m, most=shattering.width)
    return shattering.growth(m, shattering.vc_dimension(work.part(0.25), enough=m), work)


def shattered_sets(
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
    bins: int = 4,
) -> Measure[BinaryColumns]:
    """How many sets of binary columns are shattered, the empty one included.

    Args:
        table: A `Table`, a data frame, an array or a list of rows. Columns that are not binary are turned into bits.
        time_limit, budget, n_jobs, progress: As for `pervasiveness`.
        label, columns, ignore, identifier, kinds, cuts, bins: Which columns are measured, and how: see `Coding.learn`.

    Returns:
        The measure. Its evidence is the largest shattered set that was found.

    >>> shattered_sets(["000", "100", "110", "111"])
    <shattered sets: 4>
    """
    work = Budget(Limits(time_limit, n_jobs, budget, progress))
    coded = code_table(table, ColumnOptions.among(locals()))
    shattering = Shattering(coded, coded.notes)
    return shattering.count(shattering.vc_dimension(work.part(0.25)), work)


class Shattering:
    """The measures of one binary table."""

    def __init__(self, coded: CodedTable, notes: tuple[str, ...] = ()) -> None:
        binary = binary_table(coded.table, coded.coding, coded.codes)
        self.width = len(binary.columns)
        self._names, self._columns, self._notes = coded.names, binary.columns, notes + binary.notes
        self._patterns = Patterns(binary.bits)
        self.rows = self._patterns.rows

    def vc_dimension(self, budget: Budget, enough: int | None = None) -> Measure[BinaryColumns]:
        """With `enough`, it looks for no larger set than that."""
        patterns = self._patterns
        shattered = patterns.columns[:1]
        upper = min(floor_lg(self.rows), len(patterns.columns))
        rising = budget.part(0.75)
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
            columns, finished = self._find_shattered(upper, budget)
            if not finished:
                break
            shattered, upper = (columns, upper) if columns else (shattered, upper - 1)
        return self._measure(MeasureKind.VC_DIMENSION, min(len(shattered), upper), upper, shattered)

    def growth(
        self,
        m: int,
        vc: Measure[BinaryColumns],
        budget: Budget,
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
            lower, better, finished = self._patterns.most(useful, lower, upper, budget)
            columns, upper = better or columns, lower if finished else upper
        padded = list(dict.fromkeys([*columns, *range(m)]))[:m]
        return self._measure(MeasureKind.GROWTH_FUNCTION, lower, upper, padded)

    def count(self, vc: Measure[BinaryColumns], budget: Budget) -> Measure[BinaryColumns]:
        """The number of shattered sets."""
        found, finished = self._patterns.count_shattered(budget)
        lower = max(found + (self.rows > 0), pajor_bound(self.rows))
        upper = lower if finished else sauer_bound(self._patterns.varying, vc.upper)
        return Measure(MeasureKind.SHATTERED_SETS, lower, upper, vc.evidence, self._names, self._notes)

    def _find_shattered(self, size: int, budget: Budget) -> tuple[list[int], bool]:
        _, columns, finished = self._patterns.most(size, 2**size - 1, 2**size, budget)
        return columns, finished

    def _numbers(self, columns: BinaryColumns) -> list[int]:
        return [self._columns.conditions.index(condition) for condition in columns]

    def _measure(self, kind: MeasureKind, lower: int, upper: int, columns: list[int]) -> Measure[BinaryColumns]:
        return Measure(kind, lower, upper, self._columns.take(sorted(columns)), self._names, self._notes)


class Patterns:
    """Distinct binary rows, with the columns that can add a pattern to others.

    A constant column adds none, and nor does a copy or the complement of another column.
    """

    def __init__(self, bits: NDArray[np.bool_]) -> None:
        self.width = bits.shape[1]
        bits = bits[distinct_rows(bits).first]
        self.rows = len(bits)
        kinds = distinct_rows((bits ^ bits[:1]).T)
        ones = bits.sum(axis=0)[kinds.first]
        balance = np.minimum(ones, self.rows - ones)
        order = np.argsort(-balance, kind="stable")[: np.count_nonzero(balance)]
        self.columns: list[int] = kinds.first[order].tolist()
        self._copies: list[int] = kinds.counts[order].tolist()
        # Sorted rows put a cell in few words.
        kept = bits[:, self.columns]
        self._bits = row_sets(kept[distinct_rows(kept).in_order].T)

    @property
    def varying(self) -> int:
        """The number of columns that are not constant."""
        return sum(self._copies)

    def most(self, size: int, floor: int, ceiling: int, budget: Budget) -> tuple[int, list[int], bool]:
        """The most patterns on up to `size` columns, those columns, and whether the search was completed.

        It returns `floor` and no columns unless it finds more, and it stops on reaching `ceiling`.
        """
        best, columns, unfinished = floor, [], len(self.columns)

        def search(branches: list[int], words: int) -> list[_core.Branch]:
            return _core.most_patterns(self._bits, self.rows, branches, size, best, ceiling, words, budget.core())

        for _, branch in self._explore(search, size, budget):
            unfinished -= branch.finished
            if branch.value > best:
                best, columns = branch.value, sorted(self.columns[column] for column in branch.columns)
            if best >= ceiling:
                return best, columns, True
        return best, columns, not unfinished

    def count_shattered(self, budget: Budget) -> tuple[int, bool]:
        """The number of non-empty shattered sets found, and whether that is all of them."""
        counts, unfinished = [0] * len(self.columns), len(self.columns)

        def search(branches: list[int], words: int) -> list[_core.Branch]:
            return _core.count_shattered(self._bits, self.rows, branches, self._copies, words, budget.core())

        for column, branch in self._explore(search, 1, budget):
            unfinished -= branch.finished
            counts[column] = max(counts[column], branch.value)
        return sum(counts), not unfinished

    def _explore(self, search: Search, depth: int, budget: Budget) -> Iterator[tuple[int, _core.Branch]]:
        """Tries every branch briefly, then the unfinished ones for eight times as long, and so on.

        So no barren branch takes the whole budget. They run in waves, which start small because the first descent
        often succeeds, and each wave knows what those before it found.
        """
        branches = list(range(len(self.columns)))
        words = max(_FIRST_BRANCH_WORDS, depth * len(branches) * self.rows)
        width = 1
        while branches:
            unfinished = []
            while branches:
                if budget.exhausted:
                    return
                wave, branches = branches[:width], branches[width:]
                width = min(2 * width, _WIDEST_WAVE)
                results = search(wave, min(words, budget.left // STEPS_PER_WORD // len(wave)))
                budget.spend(STEPS_PER_WORD * sum(result.work for result in results))
                yield from zip(wave, results, strict=True)
                unfinished += [branch for branch, result in zip(wave, results, strict=True) if not result.finished]
            branches, words = unfinished, 8 * words
