"""Coverage: the share of the combinations of values in t columns that a table holds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from heapq import nlargest
from itertools import chain, combinations, cycle, islice
from math import prod
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import value_counts
from unseen.coding import ColumnOptions
from unseen.coding.options import Cuts, Kinds, Missing, Name, Names, SchemaLike
from unseen.errors import InputError, check_choice, option, whole_number
from unseen.limits import MEASURE_BUDGET, Budget, Limits, Progress
from unseen.records import ColumnNames, Fields, Listing, Tabular
from unseen.search.answers import Items
from unseen.search.coded_table import CodedTable, ValuesByColumn, code_table
from unseen.search.witness import Witness, WitnessCounts
from unseen.suites.generate import SUITE_BUDGET, Demands, filling_rows
from unseen.suites.impossible import Declaration, prepare_scan
from unseen.suites.matching import (
    code_suite,
    combinations_in,
    count_sets,
    given_model,
    ruled_out_note,
    stronger_submodels,
    submodel_sets,
    weaker_note,
)
from unseen.suites.model import SystemModel
from unseen.suites.scan import CoverageTotals, Scan, SetCount, combinations_from, scan_totals
from unseen.tables import TableLike
from unseen.tables.cells import Value
from unseen.text import html_table, listed
from unseen.writing import StrPath

if TYPE_CHECKING:
    from distributed import Client

MAX_COMBINATIONS = 1 << 62

ListKind = Literal["missing", "sets", "rows"]

_MOST_SETS = 500
_MOST_SCANNED = 100_000
_MOST_PER_SET = 1_000
_MOST_GAPS = 100_000


class ColumnSet(NamedTuple):
    """The coverage of one set of columns."""

    columns: tuple[str, ...]
    present: int
    possible: int
    share: float


@dataclass(frozen=True, eq=False, repr=False)
class Coverage(Tabular):
    """The combinations that a table holds and lacks.

    The counts are sums over the column sets that were scanned: all of them if `exact`. The methods scan those again
    as they go, so that nothing long is held in memory.

    Attributes:
        strength: The number of columns in a combination.
        totals: The sums over the column sets that were scanned.
        notes: How the columns were coded, and which rows were left out as impossible.
        coded, scan, n_jobs: The table as it was measured, and what the methods scan it with.
        doubts: Why no gate passes, whatever the share: a row is impossible, a column was left out on a guess, or
            a value or column is outside the model.
        model: The PICT or ACTS model, if one was given.
        submodel_sets, submodel_counts: The larger column sets that its sub-models add, and the counts of those that
            were scanned. The totals include their combinations.

    >>> result = coverage(["00", "01", "10"])
    >>> result.to_frame()["missing"].tolist()
    ['x1 = 1 and x2 = 1']
    >>> list(result.listing("rows").records())
    [{'x1': 1, 'x2': 1}]
    """

    strength: int
    totals: CoverageTotals
    notes: tuple[str, ...]
    coded: CodedTable
    scan: Scan
    n_jobs: int | None = None
    doubts: tuple[str, ...] = ()
    model: SystemModel | None = None
    submodel_sets: tuple[tuple[int, ...], ...] = ()
    submodel_counts: tuple[SetCount, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.coded.names

    @property
    def has_second_table(self) -> bool:
        return self.scan.against is not None

    @property
    def sets(self) -> int:
        """The number of column sets, scanned or not."""
        return self.scan.sets(self.strength)

    @property
    def exact(self) -> bool:
        return self.totals.sets == self.sets and len(self.submodel_counts) == len(self.submodel_sets)

    @property
    def present(self) -> int:
        return self.totals.present

    @property
    def possible(self) -> int:
        """The combinations that count: those not impossible, or those that the second table holds."""
        return self.totals.possible

    @property
    def share(self) -> float:
        """present / possible; if not `exact`, a proven lower bound on it."""
        total = self.possible + self._unscanned
        return self.present / total if total else 1.0

    @property
    def upper(self) -> float:
        """A proven upper bound on the share, and equal to it if `exact`."""
        total = self.possible + self._unscanned
        return (self.present + self._unscanned) / total if total else 1.0

    @property
    def worst(self) -> list[ColumnSet]:
        """Up to 20 incomplete column sets, those with the lowest shares."""
        return [self._named(count) for count in self.totals.worst]

    @property
    def missing_by_column(self) -> dict[str, int]:
        """How many missing combinations name each column, most first."""
        counts = sorted(self.totals.missing_by_column.items(), key=lambda pair: -pair[1])
        return {self.names[column]: count for column, count in counts}

    def reaches(self, share: Fraction) -> bool:
        """Whether the share is proven to be at least this, with no rounding and no `doubts`."""
        return not self.doubts and self.present >= share * (self.possible + self._unscanned)

    def gate_failure(self, share: Fraction) -> str | None:
        """Why the coverage is not proven to reach this share, or None if it is."""
        if self.reaches(share):
            return None
        verdict = "is under" if self.upper < share or (self.exact and not self.doubts) else "was not shown to reach"
        return " ".join([f"Coverage {verdict} {float(share) * 100:.10g}%.", *self.doubts])

    def fields(self) -> Fields:
        """A record for each missing combination. `listing` gives the other lists."""
        return self.listing().fields()

    def records(self) -> Iterator[dict[str, Any]]:
        """A dict for each missing combination, made as it is read."""
        return self.listing().records()

    def listing(
        self, kind: ListKind = "missing", *, time_limit: float | None = None, budget: int | None = SUITE_BUDGET
    ) -> Listing:
        """One of the three lists, with `records()` and `to_frame()`.

        Args:
            kind: "missing" for the missing combinations, "sets" for the column sets, or "rows" for the rows to add.
            time_limit: Seconds for reading the list, which can take far longer than the scan that counted it.
                If it ends, the list has a note. Part of a suite is of no use, so "rows" raises an InputError.
            budget: For "rows", as in `rows_to_add`.
        """
        check_choice("kind", kind, get_args(ListKind))
        if kind == "rows":
            return Listing(self.names, partial(self._whole_suite, budget, time_limit))
        if kind == "sets":
            return Listing(ColumnSet._fields, self.column_sets, time_limit, figure="share")
        return Listing(
            ("missing", "expected"), lambda: ((each, each.expected) for each in self.missing()), time_limit, "expected"
        )

    def column_sets(self) -> Iterator[ColumnSet]:
        """The coverage of each column set, in order."""
        for block in self.scan.blocks(self.strength, range(self.totals.sets), self._unlimited()):
            yield from map(self._named, block.counts(slice(None)))
        yield from map(self._named, self.submodel_counts)

    def incomplete(self) -> Iterator[SetCount]:
        """The column sets that lack a combination, by position."""
        larger = (count for count in self.submodel_counts if count.present < count.possible)
        return chain(self.scan.incomplete(self.strength, range(self.totals.sets), self._unlimited()), larger)

    def missing(self, columns: Iterable[Name] | None = None) -> Iterator[Witness]:
        """The missing combinations in order, each with its expected count; or only those of one column set."""
        if columns is None:
            sets: Iterable[tuple[int, ...]] = (count.columns for count in self.incomplete())
        else:
            sets = [self._column_set(columns)]
        for chosen in sets:
            for block in self.scan.missing(chosen):
                yield from (self.coded.combination(tuple(zip(chosen, codes, strict=True))) for codes in block.tolist())

    def rows_to_add(
        self, *, budget: int | None = SUITE_BUDGET, time_limit: float | None = None
    ) -> Iterator[dict[str, Value | None]]:
        """Few rows, none impossible, that together hold all that is `missing`, with values as the table writes them.

        Args:
            budget: Steps of work for making the rows fewer. The default is about three seconds' worth.
            time_limit: Seconds for all of it. If they end before every gap is filled, it raises a TimeoutError.

        Raises:
            InputError: If the scan was cut short, so that not all the gaps are known.
        """
        if not self.exact:
            raise InputError(
                "The scan was cut short, so the rows would leave gaps. "
                f"Raise {option('time_limit')} or {option('budget')}, or lower {option('strength')}."
            )
        work = Budget(Limits(time_limit, self.n_jobs, budget))
        demands = Demands(self.model.weights, stronger_submodels(self.model, self.strength)) if self.model else None
        turns: list[list[Iterator[Value | None]]] = []
        for row in filling_rows(self.scan, self.strength, range(self.totals.sets), work, demands):
            turns = turns or [list(map(cycle, self._spellings(column))) for column in range(len(self.names))]
            yield {name: next(values[code]) for name, values, code in zip(self.names, turns, row, strict=True)}

    def pairs(self, columns: Iterable[Name] | None = None) -> NDArray[np.float64]:
        """The share of each pair of columns, whatever the strength, as a symmetric matrix with NaN on its diagonal.

        Args:
            columns: The only columns to take, which keep the table's order.
        """
        width = len(self.names)
        if columns is None:
            chosen, spans = list(range(width)), [range(self.scan.sets(2))]
        else:
            wanted = {self.coded.table.find(name) for name in columns}
            chosen = [column for column, name in enumerate(self.names) if name in wanted]
            ranks = (i * (2 * width - i - 1) // 2 + j - i - 1 for i, j in combinations(chosen, 2))
            spans = [range(rank, rank + 1) for rank in ranks]
        shares = np.full((len(chosen),) * 2, np.nan)
        for span in spans:
            for pairs, present, possible in self.scan.blocks(2, span, self._unlimited()):
                first, second = np.searchsorted(chosen, pairs.T)
                shares[first, second] = shares[second, first] = np.where(possible, present / np.maximum(possible, 1), 1)
        return shares

    def _repr_html_(self) -> str:
        rows = ((", ".join(each.columns), f"{each.present:,} of {each.possible:,}") for each in self.worst)
        return html_table([repr(self).strip("<>")], ("least covered columns", "present"), rows, self.totals.incomplete)

    def __repr__(self) -> str:
        if not self.exact:
            return f"<Coverage at strength {self.strength}: {self.share:.1%} to {self.upper:.1%}, not exact>"
        intervals = f", on intervals of {listed(self.coded.coding.cut_names)}" if self.coded.coding.cut_names else ""
        return f"<Coverage at strength {self.strength}: {self.present:,} of {self.possible:,}{intervals}>"

    @cached_property
    def _unscanned(self) -> int:
        """At least as many combinations as count in the sets that were not scanned."""
        most = combinations_from(self.scan.levels, self.strength, self.totals.sets)
        most += combinations_in(self.scan.levels, self.submodel_sets[len(self.submodel_counts) :])
        against = self.scan.against
        return most if against is None else min(most, (self.sets - self.totals.sets) * len(against))

    def _whole_suite(self, budget: int | None, time_limit: float | None) -> Iterator[Iterable[object]]:
        try:
            return iter([row.values() for row in self.rows_to_add(budget=budget, time_limit=time_limit)])
        except TimeoutError:
            raise InputError(
                f"{option('time_limit')} ended before the suite was complete. Raise it, or lower {option('strength')}."
            ) from None

    def _spellings(self, column: int) -> Iterable[Iterable[Value | None]]:
        """For each level, the ways to write it. A model's aliases take turns, as in PICT."""
        if self.model is None:
            return [[value] for value in self.coded.examples(column)]
        return map(self.model.parameters[column].spellings, range(self.coded.levels[column]))

    def _unlimited(self) -> Budget:
        return Budget(Limits(n_jobs=self.n_jobs, budget=None))

    def _named(self, count: SetCount) -> ColumnSet:
        names = ColumnNames(self.names[column] for column in count.columns)
        return ColumnSet(names, count.present, count.possible, count.share)

    def _column_set(self, columns: Iterable[Name]) -> tuple[int, ...]:
        names = {self.coded.table.find(name) for name in columns}
        if len(names) not in {self.strength, *map(len, self.submodel_sets)} or not names.issubset(self.names):
            raise InputError(f"A column set is {self.strength} of the columns in use, not {sorted(names)}.")
        return tuple(sorted(map(self.names.index, names)))


def coverage(
    table: TableLike | None = None,
    strength: int = 2,
    *,
    model: StrPath | SystemModel | None = None,
    against: TableLike | None = None,
    impossible: Iterable[Declaration] = (),
    values: ValuesByColumn | None = None,
    missing: Missing = "value",
    time_limit: float | None = None,
    budget: int | None = MEASURE_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    client: "Client | None" = None,
    label: Name | None = None,
    columns: Names | None = None,
    ignore: Names | None = None,
    identifier: Names | None = "auto",
    kinds: Kinds | None = None,
    cuts: Cuts | None = None,
    bins: int = 4,
    schema: SchemaLike | None = None,
) -> Coverage:
    """The share of the combinations of values in `strength` columns that some row holds.

    Args:
        table: A `Table`, a data frame, an array or a list of rows. With a model, None is a suite with no rows yet.
        strength: The number of columns in a combination.
        model: A PICT or ACTS file, which then gives the columns, their values and the constraints.
        against: A second table. Only the combinations that it holds count.
        impossible: Combinations that do not count, such as "sex = male and pregnant = yes" or
            {"sex": "male", "pregnant": "yes"}. Nor do those that they imply, and a row that holds one is left out.
        values, missing, time_limit, budget, n_jobs: As for `pervasiveness`.
        progress: Called with the number of column sets scanned and their total.
        client: A `distributed.Client`, whose workers then scan the column sets, with the same result.
        label, columns, ignore, identifier, kinds, cuts, bins, schema: Which columns count, and how: see `Coding.learn`.

    Returns:
        The counts, with proven bounds if the scan was cut short, and lists of what is missing.

    >>> coverage(["0000", "0110", "1001", "0111"], 2)
    <Coverage at strength 2: 19 of 24>
    """
    work = Budget(Limits(time_limit, n_jobs, budget))
    options = ColumnOptions.among(locals())
    if model is not None:
        settled = {"against": against, "values": values, "columns": columns, "kinds": kinds, "cuts": cuts}
        system = given_model(model, settled)
        coded, faults, notes = code_suite(table, system, options)
    elif table is None:
        raise InputError(f"Give a table to measure, or a PICT or ACTS file with {option('model')}.")
    else:
        coded = code_table(table, options, values=values, missing=missing, against=against, settings=True)
        system, faults, notes = None, (), ()
    strength = whole_number("strength", strength, least=1)
    if strength > len(coded.names):
        identifiers = coded.coding.identifiers
        raise InputError(
            f"A strength of {strength} needs as many columns, but only these are in use: {listed(coded.names)}. "
            + (f"Left out as identifiers: {listed(identifiers)}. " if identifiers else "")
            + f"Choose a strength of at most {len(coded.names)}."
        )
    if combinations_from(coded.levels, strength) > MAX_COMBINATIONS:
        raise InputError(
            f"At strength {strength} there are over 2^62 combinations, too many to count. Choose a lower one."
        )
    result = coverage_of(coded, strength, work, n_jobs, impossible, progress, client, system)
    return replace(result, notes=(*faults, *notes, *result.notes), doubts=(*faults, *result.doubts))


def coverage_of(
    coded: CodedTable,
    strength: int,
    budget: Budget,
    n_jobs: int | None,
    impossible: Iterable[Declaration] = (),
    progress: Progress | None = None,
    client: "Client | None" = None,
    model: SystemModel | None = None,
) -> Coverage:
    larger = submodel_sets(model, strength) if model else []
    if combinations_in(coded.levels, larger) > MAX_COMBINATIONS:
        raise InputError("The sub-models have over 2^62 combinations, too many to count. Lower their strengths.")
    scan, notes, forbidden = prepare_scan(coded, impossible, model, budget)
    if model and (weaker := weaker_note(model, strength)):
        notes += (weaker,)
    doubts = tuple(filter(None, [*forbidden, coded.doubt]))
    totals = scan_totals(scan, strength, budget, progress, client)
    counts: list[SetCount] = []
    for block in count_sets(scan, larger, budget):
        totals += replace(CoverageTotals.of(block), sets=0)
        counts += block.counts(slice(None))
    if ruled_out := ruled_out_note(scan, coded, budget):
        notes += (ruled_out,)
    notes = coded.notes + notes
    return Coverage(strength, totals, notes, coded, scan, n_jobs, doubts, model, tuple(larger), tuple(counts))


@dataclass(frozen=True)
class Gap:
    """A missing combination. `new_rows` is how many rows of the second table hold it, or 0 if there is none."""

    counts: WitnessCounts
    new_rows: int


def main_gaps(result: Coverage, most: int) -> list[Gap]:
    """Those that cover the most rows of a second table, and then those with the highest expected count.

    If there are too many to go through, it takes them from the least covered column sets.
    """
    coded = result.coded
    alone = [counts.tolist() for counts in value_counts(coded.codes, coded.levels)]
    best = nlargest(most, _candidates(result), key=lambda gap: (gap[1], prod(alone[c][code] for c, code in gap[0])))
    gaps = []
    for items, new_rows in best:
        rows, left = coded.codes, []
        for column, code in items:
            rows = rows[rows[:, column] == code]
            left.append(len(rows))
        counts = tuple(alone[column][code] for column, code in items)
        gaps.append(Gap(WitnessCounts(coded.combination(items), len(coded.codes), counts, tuple(left)), new_rows))
    return gaps


def _candidates(result: Coverage) -> Iterator[tuple[Items, int]]:
    scan, against = result.scan, result.coded.against
    is_quick = result.totals.incomplete <= _MOST_SETS and result.possible - result.present <= _MOST_GAPS
    is_quick &= result.totals.sets <= _MOST_SCANNED
    for count in result.incomplete() if is_quick else result.totals.worst:
        held = Counter(() if against is None else map(tuple, against[:, list(count.columns)].tolist()))
        missing = (tuple(codes) for block in scan.missing(count.columns) for codes in block.tolist())
        for codes in islice(missing, None if is_quick else _MOST_PER_SET):
            yield tuple(zip(count.columns, codes, strict=True)), held[codes]
