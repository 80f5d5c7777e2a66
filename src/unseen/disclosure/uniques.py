"""Disclosure control: the rows that fewer than k share, how few columns single them out, and their SUDA scores.

With m columns, a row's SUDA score is the sum of (m - s)! over its minimal unique combinations, each of size s. A float
holds no factorial above 170!, so everything but the score itself is computed from ratios of factorials.
"""

import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.coding import MISSING, ColumnOptions, Schema
from unseen.coding.options import Cuts, Kinds, Missing, Name, Names, SchemaLike
from unseen.disclosure.keys import check_apart, named_keys
from unseen.disclosure.people import People, diversity_of, sensitive_column, sensitive_numbers
from unseen.disclosure.rare_combinations import Counts, RareSearch
from unseen.disclosure.released_file import ReleasedFile
from unseen.errors import InputError, option, whole_number
from unseen.limits import DEFAULT_BUDGET, MEASURE_BUDGET, Budget, Limits, Progress
from unseen.records import ColumnNames, Fields, Tabular
from unseen.search.witness import Witness
from unseen.tables import Table, TableLike, as_table
from unseen.tables.cells import free_name
from unseen.text import counted, html_table, percent, printable

_LARGEST_FACTORIAL = 170

_KEPT_NAMES = 4096  # Rows with the same columns share one object, which is written out once.


@dataclass(frozen=True, eq=False)
class Suda:
    """The scores from a count of the minimal unique combinations. If that stopped at a size, they are lower bounds."""

    counts: Counts

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        """Each row's score, which is infinite where it is beyond a float."""
        scores = np.zeros(self.counts.rows)
        for size, by_row in self.counts.by_row.items():
            spare = self.counts.columns - size
            weight = float(math.factorial(spare)) if spare <= _LARGEST_FACTORIAL else math.inf
            with np.errstate(over="ignore"):
                scores[by_row > 0] += weight * by_row[by_row > 0]
        return scores

    @cached_property
    def logarithms(self) -> NDArray[np.float64]:
        """Each score's logarithm to base 10, which is minus infinity for 0."""
        logarithms = np.full(self.counts.rows, -math.inf)
        for size, by_row in self.counts.by_row.items():
            rows = by_row > 0
            terms = math.lgamma(self.counts.columns - size + 1) + np.log(by_row[rows])
            logarithms[rows] = np.logaddexp(logarithms[rows], terms)
        return np.asarray(logarithms / math.log(10))

    @property
    def contributions(self) -> NDArray[np.float64]:
        """For each column, the share of the scores' total that is due to combinations that use it."""
        counts = self.counts
        smallest = min(counts.by_row, default=0)
        total, by_column = 0.0, np.zeros(counts.columns)
        for size, by_row in counts.by_row.items():
            weight = 1 / math.perm(counts.columns - smallest, size - smallest)
            total += weight * int(by_row.sum())
            by_column += weight * counts.by_column[size]
        return by_column / max(total, sys.float_info.min)

    def written(self) -> list[float | None]:
        """The scores for a record, unrounded. JSON has no infinity."""
        return [None if math.isinf(score) else score for score in self.scores.tolist()]

    def shown(self, row: int) -> str:
        """A score for people to read, however large."""
        if self.scores[row] < 1e12:
            return f"{self.scores[row]:,.0f}"
        exponent, rest = divmod(self.logarithms[row], 1)
        digits, carry = f"{10**rest:.2e}".split("e")
        return f"{digits}e{int(exponent) + int(carry)}"


@dataclass(frozen=True, eq=False, repr=False)
class Uniques(Tabular):
    """The rows that a table's columns single out.

    A row or a combination of its values is rare if fewer than `k` people share it, so by default if it is unique.
    A rare combination is minimal if no value can be dropped from it. Without groups, each row is a person.

    Attributes:
        k: How many people must share a row for it not to be rare.
        lower, upper: Proven bounds on the fewest columns in which each row is rare. They are 0 where it is not.
        file: The table as it was measured.
        counts: The minimal rare combinations, by size.
        scoring: The SUDA scores.
        people: Whose row each is.
        sensitive: The sensitive column, if there is one.
        diversity: With such a column, how many different values of it those who share each row have. A person counts
            for one value at most.

    >>> people = uniques([("a", "x"), ("a", "x"), ("b", "x")])
    >>> people.to_frame()["unique"].tolist()
    [False, False, True]
    >>> people.gate_failure(2)
    '1 row can be singled out by fewer than 2 columns.'
    """

    k: int
    lower: NDArray[np.int64]
    upper: NDArray[np.int64]
    file: ReleasedFile
    counts: Counts
    scoring: Suda
    people: People
    sensitive: str | None
    diversity: NDArray[np.int32] | None
    _search: RareSearch
    _limits: Limits

    @property
    def copies(self) -> NDArray[np.intp]:
        """How many people match each row, its own included."""
        return self._search.copies

    @property
    def unique(self) -> NDArray[np.bool_]:
        """Whether no other person matches each row."""
        return np.asarray(self.copies == 1)

    @property
    def rare(self) -> NDArray[np.bool_]:
        """Whether fewer than `k` people match each row."""
        return np.asarray(self.copies < self.k)

    @property
    def exact(self) -> NDArray[np.bool_]:
        """Whether each row's size is proven to be the least."""
        return np.asarray(self.lower == self.upper)

    @property
    def sizes(self) -> list[int | None]:
        """For each row, the fewest columns found that single it out, or None if it is not rare."""
        return self._where_rare(self.upper)

    @property
    def rows_by_size(self) -> dict[int, int]:
        """How many rare rows have each size."""
        sizes, counts = np.unique(self.upper[self.rare], return_counts=True)
        return dict(zip(sizes.tolist(), counts.tolist(), strict=True))

    @property
    def max_size(self) -> int:
        """All minimal rare combinations of up to this many columns were counted, and no others."""
        return self.counts.max_size

    @cached_property
    def minimal(self) -> NDArray[np.int64]:
        """How many minimal rare combinations each row has."""
        return self.counts.row_totals

    @cached_property
    def by_column(self) -> dict[str, int]:
        """How many minimal rare combinations each column is in."""
        return dict(zip(self.file.coded.names, self.counts.column_totals.tolist(), strict=True))

    @property
    def column_shares(self) -> dict[str, float]:
        """The share of the minimal rare combinations that each column is in, largest first."""
        return self._largest_first(self.counts.column_totals / max(1, int(self.minimal.sum())))

    @property
    def suda(self) -> NDArray[np.float64]:
        """Each row's SUDA score, whatever `k` is. It is infinite beyond a float's range: see `suda_log10`."""
        return self.scoring.scores

    @property
    def suda_log10(self) -> NDArray[np.float64]:
        """The logarithm of each score, which is finite for any score above 0."""
        return self.scoring.logarithms

    @property
    def suda_exact(self) -> bool:
        """Whether combinations of every size are in the scores. If not, each score is a lower bound."""
        return self.scoring.counts.max_size == self.counts.columns

    @property
    def contributions(self) -> dict[str, float]:
        """Each column's share in the total of the SUDA scores, largest first."""
        return self._largest_first(self.scoring.contributions)

    @property
    def ranking(self) -> NDArray[np.intp]:
        """The rows from 0, most exposed first: the rare ones by SUDA score, then by fewest copies and columns."""
        # Equal scores can have logarithms that differ by rounding, so those only tell infinite scores apart.
        beyond = np.where(np.isinf(self.suda), self.suda_log10, 0)
        return np.lexsort((-self.minimal, self.upper, self.copies, -beyond, -self.suda, ~self.rare))

    @property
    def left_out(self) -> dict[str, str]:
        """Each column that was not measured, and why: "label", "sensitive", "not chosen" or a kind of identifier."""
        return dict(self.file.left_out)

    @property
    def identifiers(self) -> dict[str, NDArray[Any]]:
        """The cells of the columns that were left out as identifiers."""
        coded = self.file.coded
        return {name: coded.table.text(name) for name in coded.coding.identifiers}

    def columns(self, row: int) -> tuple[str, ...]:
        """The fewest columns found that single out a row, counted from 0. A row that is not rare has none."""
        return tuple(self._names(self._smallest(row)))

    def combinations(self, row: int, max_size: int | None = None) -> list[Witness]:
        """Lists a row's minimal rare combinations, with their values.

        Args:
            row: The row, counted from 0.
            max_size: List those of up to this many columns; by default, of any number.

        Returns:
            All of them, smallest first. If the limits of the call do not allow that, it raises `InputError`.

        >>> uniques([(2, 0, 0), (1, 3, 6), (1, 0, 0)]).combinations(2)
        [<Witness: x1 = 1 and x2 = 0>, <Witness: x1 = 1 and x3 = 0>]
        """
        coded = self.file.coded
        row = whole_number("row", row, 0, len(self.copies) - 1)
        found = self._search.combinations(row, _largest_size(max_size, len(coded.names)), self._limits.restarted())
        if found is None:
            raise InputError(
                f"Row {row} has too many combinations to list within the limits. "
                f"Pass a lower {option('max_size')}, or measure with a higher {option('budget')}."
            )
        return [coded.combination(tuple((c, int(coded.codes[row, c])) for c in columns)) for columns in found]

    def fields(self) -> Fields:
        """A record for each row, counted from 1, with its identifiers. One that is not rare has no size or columns."""
        rows, names = len(self.copies), lru_cache(_KEPT_NAMES)(self._names)
        measured: Fields = {
            "unique": self.unique.tolist(),
            "copies": self.copies,
            "size": self.sizes,
            "lower": self._where_rare(self.lower),
            "exact": self.exact,
            "minimal": self.minimal,
            "columns": (names(tuple(self._smallest(row))) for row in range(rows)),
            "rare": self.rare,
            "suda": self.scoring.written(),
            "suda_exact": np.full(rows, self.suda_exact),
            "rank": np.argsort(self.ranking) + 1,
        }
        if self.diversity is not None:
            measured["diversity"] = self.diversity
        leading: Fields = {"row": np.arange(1, rows + 1)}
        for name, cells in self.identifiers.items():
            leading[free_name(name, (*leading, *measured))] = cells
        return leading | measured

    def gate_failure(self, size: int | None = None) -> str | None:
        """Why it is not proven that a row is rare only in `size` columns or more, or None if it is.

        With no size, no row may be rare at all: the table must be k-anonymous.
        """
        if size is None:
            if rare := int(self.rare.sum()):
                return f"{counted(rare, 'row is', 'rows are')} {self.rare_means}."
        elif exposed := int((self.rare & (self.lower < size)).sum()):
            verb = "can" if exposed == (self.rare & (self.upper < size)).sum() else "may"
            action = "singled out" if self.k == 2 else f"narrowed to fewer than {self.k:,} {self._counted}"
            return f"{counted(exposed, 'row')} {verb} be {action} by fewer than {counted(size, 'column')}."
        return (self.file.doubt() if size is None or size > 1 else None) or (None if size == 0 else self._uncounted)

    def diversity_failure(self, least: int) -> str | None:
        """Why it is not proven that those who share any row have `least` sensitive values, or None if it is."""
        if self.diversity is None:
            raise InputError(f"Diversity needs a sensitive column. Name one with {option('sensitive')}.")
        if rows := int(np.count_nonzero(self.diversity < least)):
            return (
                f"Those who share {counted(rows, 'row')} have fewer than {counted(least, 'value')} of {self.sensitive}."
            )
        return self.file.doubt() or self._uncounted

    @property
    def rare_means(self) -> str:
        """What a rare row is, in words."""
        if self.k > 2:
            return f"shared by fewer than {self.k:,} people"
        return "unique" if self.people.groups is None else "unique to one person"

    def finding(self) -> str:
        """The result in a sentence."""
        rare, rows = int(self.rare.sum()), len(self.rare)
        return (
            f"Of {counted(rows, 'row')}, {counted(rare, 'is', 'are')} {self.rare_means} "
            f"on {counted(self.counts.columns, 'column')}: {percent(rare, rows)}."
        )

    def caveats(self) -> Iterator[str]:
        """What the finding leaves out, and what was left undone."""
        yield from self.file.caveats()
        if self._uncounted:
            yield self._uncounted
        if inexact := int((~self.exact).sum()):
            rows = counted(inexact, "row")
            yield f"The search was cut short on {rows}: fewer columns than shown may single them out."
        if not self.max_size:
            yield "The minimal combinations could not be counted within the limits."
        elif self.max_size < self.counts.columns:
            yield f"Only the minimal combinations of up to {counted(self.max_size, 'column')} were counted."
        if not self.suda_exact:
            scored = counted(self.scoring.counts.max_size, "column")
            yield f"SUDA scores are lower bounds: they lack the combinations of over {scored}."

    def _repr_html_(self) -> str:
        lines = [f"{np.count_nonzero(self.rare):,} of {len(self.rare):,} rows are {self.rare_means}.", *self.caveats()]
        return html_table(lines, ("columns needed", "rows"), self.rows_by_size.items())

    def __repr__(self) -> str:
        rows = f"{np.count_nonzero(self.rare):,} of {len(self.rare):,} rows"
        rows += "" if self.k == 2 else f" {self.rare_means}"
        return "\n ".join([f"<Uniques: {rows}, by size {self.rows_by_size}", *map(printable, self.caveats())]) + ">"

    @cached_property
    def _uncounted(self) -> str | None:
        return self.people.doubt(filter(None, [self.sensitive]))

    @property
    def _counted(self) -> str:
        return "rows" if self.people.groups is None else "people"

    def _smallest(self, row: int) -> list[int]:
        return self._search.smallest(row) if self.copies[row] < self.k else []

    def _names(self, columns: Iterable[int]) -> ColumnNames:
        return ColumnNames(self.file.coded.names[column] for column in columns)

    def _where_rare(self, values: NDArray[np.int64]) -> list[int | None]:
        return [value if rare else None for value, rare in zip(values.tolist(), self.rare.tolist(), strict=True)]

    def _largest_first(self, shares: NDArray[np.float64]) -> dict[str, float]:
        pairs = zip(self.file.coded.names, shares.tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: (-pair[1], pair[0])))


def uniques(
    table: TableLike,
    *,
    k: int = 2,
    groups: Iterable[object] | Name | None = None,
    independent: bool = False,
    sensitive: Name | None = None,
    missing: Missing = "value",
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
    schema: SchemaLike | None = None,
) -> Uniques:
    """The rows that fewer than k share, the combinations of values behind them, and each row's SUDA score.

    Args:
        table: A `Table`, a data frame, an array or a list of rows.
        k: A row is rare if fewer people share it, its own included.
        groups: The column that says whose row each is, or each row's person. By default it is the schema's group
            column, and without one each row is a person.
        independent: Says that each row is another person, though an identifier repeats.
        sensitive: A column that is not measured, but whose `diversity` is.
        missing: "value" makes a missing cell a value of its own. With "unknown" it matches any value, as a suppressed
            cell does, except in the SUDA score, where it matches none. That is how sdcMicro counts and scores.
        max_size: Count the minimal combinations of up to this many columns; by default, of any number. Where that is
            too much work, the result has a lower `max_size`.
        time_limit, n_jobs, progress: As for `pervasiveness`.
        budget: Steps of work for each row's size, or None for no limit. A count may take 250 times as much in all.
        label, columns, ignore, identifier, kinds, cuts, bins, schema: Which columns count, and how: see `Coding.learn`.
            Cells are compared as they are written, unless `kinds`, `cuts` or `bins` asks for intervals. Without
            `columns`, those that the schema marks as keys are measured, if it marks any.

    Returns:
        Which rows are rare, how few columns single each out, their scores, and each column's part in that.

    >>> people = uniques([(2, 0, 0), (1, 3, 6), (1, 0, 0)])
    >>> people
    <Uniques: 3 of 3 rows, by size {1: 2, 2: 1}>
    >>> people.suda.tolist(), people.contributions
    ([2.0, 4.0, 2.0], {'x1': 0.5, 'x2': 0.375, 'x3': 0.375})
    """
    limits = Limits(time_limit, n_jobs, budget, progress)
    k = whole_number("k", k, least=2, most=2**31 - 1)
    options, table = ColumnOptions.among(locals()), as_table(table).detached()
    options = replace(options, columns=named_keys(table, options))
    people, sensitive = People.of(table, options, groups, independent), sensitive_column(table, options, sensitive)
    file = ReleasedFile.of(
        table, _setting_apart(table, options, people.column, sensitive), missing, cut=bins is not None
    )
    file = replace(file, sensitive=sensitive)
    names = file.coded.names
    wanted = _largest_size(max_size, len(names))
    steps = None if budget is None else budget * MEASURE_BUDGET // DEFAULT_BUDGET

    search = RareSearch(file.codes, names, k, limits, wild=True, groups=people.groups)
    counts, lower, upper = search.measure(wanted, Budget(limits.with_budget(steps)))
    scored = counts
    if k != 2 or (file.codes == MISSING).any():
        unique = RareSearch(file.codes, names, 2, limits, wild=False, groups=people.groups)
        scored = unique.count(wanted, Budget(limits.with_budget(steps)))
    diversity = None
    if sensitive is not None:
        diversity = diversity_of(search.classes, people.of_row, sensitive_numbers(table, sensitive))
    return Uniques(
        k, lower, upper, file, counts, Suda(scored), people, sensitive, diversity, search, limits.without_progress()
    )


def _setting_apart(table: Table, options: ColumnOptions, group: str | None, sensitive: str | None) -> ColumnOptions:
    """The options under which the group column is carried along, and the sensitive one is not measured."""
    check_apart(table, options.columns, group, sensitive)
    if group is not None:
        options = replace(options, schema=Schema(tuple(options.declared(table, group).values())))
    return options if sensitive is None else options.ignoring([sensitive])


def _largest_size(max_size: int | None, width: int) -> int:
    return width if max_size is None else min(whole_number("max_size", max_size, least=1), width)
