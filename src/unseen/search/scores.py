"""The results of comparing rows with a reference."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from unseen.records import Backend, Fields, Tabular, frame_of
from unseen.search.answers import Answers, Items, RarePairs
from unseen.search.calibration import Calibration, ranking
from unseen.search.witness import RarePair, Witness
from unseen.tables import MISSING, UNSEEN, Codes, Coding, Condition, Table, TableLike, as_table
from unseen.tables.cells import free_name
from unseen.text import html_table, show_count

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame

SELDOM_SHORTFALL = 10.0
FIELD_TYPES: dict[str, type] = {
    "similarity": int,
    "upper": int,
    "exact": bool,
    "seen": bool,
    "expected": float,
    "p_value": float,
    "witness": str,
    "rare_pair": str,
}
FIELDS = tuple(FIELD_TYPES)
_ROWS_SHOWN = 10


@dataclass(frozen=True, eq=False)
class CodedRows:
    """Some rows under a reference's coding.

    Attributes:
        unseen_condition: By row and column, the condition for a value that has no level.
        table: The rows as they were given, unless they are the reference's own.
    """

    coding: Coding
    codes: Codes
    unseen_condition: Callable[[int, int], Condition]
    table: Table | None = None
    _conditions: dict[tuple[int, int], Condition] = field(default_factory=dict)

    @classmethod
    def encode(cls, coding: Coding, rows: TableLike) -> Self:
        table = as_table(rows)
        return cls(coding, coding.encode(table, mark_later=True), partial(coding.unseen_condition, table), table)

    def conditions(self, row: int, items: Items) -> tuple[Condition, ...]:
        """What some of a row's items stand for."""
        return tuple([self._conditions.get(item) or self._condition(row, *item) for item in items])

    def witness(self, row: int, items: Items, expected: float) -> Witness:
        guessed = self._has_gap[row] and [c for c, code in items if code >= 0 and self.codes[row, c] == MISSING]
        assumed = tuple(self.coding.names[column] for column in guessed) if guessed else ()
        return Witness(self.conditions(row, items), expected, assumed)

    def identifiers(self, taken: Collection[str] = ()) -> dict[str, list[str]]:
        """The identifier columns that the rows have, as written, under names that are not `taken`."""
        if self.table is None:
            return {}
        columns: dict[str, list[str]] = {}
        for name in self.coding.identifiers:
            if self.table.locate(name) is not None:
                columns[free_name(name, (*taken, *columns))] = self.table.text(name).tolist()
        return columns

    @cached_property
    def later_notes(self) -> list[str]:
        """A note for each column that is left out for some rows, because they are later than the reference."""
        return self.coding.later_notes(self.codes)

    @cached_property
    def _has_gap(self) -> list[bool]:
        """Whether each row has a missing cell. Reading one cell of an array is slow, above all if it is sparse."""
        return list(map(bool, (self.codes == MISSING).sum(axis=1).tolist()))

    def _condition(self, row: int, column: int, code: int) -> Condition:
        if code == UNSEEN:
            return self.unseen_condition(row, column)
        self._conditions[column, code] = self.coding.columns[column].condition(code)
        return self._conditions[column, code]


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Tabular):
    """Each row's similarity and witness, from `Reference.score`. The arrays are in the order of the rows.

    Attributes:
        similarity, upper: Proven bounds on each row's similarity.
        exact: Whether they meet.
        seen: Whether the row has no witness.
        expected: The expected count of its witness.
        p_value: How often a reference row, left out, is at least as unfamiliar.
        ranking: The rows' positions, least familiar first.
        notes: Warnings about the new table.
        rows, answers, calibration, find_rare_pairs: The coded rows and the searches, from which all that is made.

    >>> import unseen
    >>> scores = unseen.Reference(["00", "11"]).score(["11", "01"])
    >>> scores.similarity.tolist(), scores.seen.tolist(), scores.ranking.tolist()
    ([2, 1], [True, False], [1, 0])
    """

    rows: CodedRows
    answers: Answers
    calibration: Callable[[], Calibration]
    find_rare_pairs: Callable[[float, int], RarePairs]
    _rare_pairs: dict[tuple[float, int], RarePairs] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.answers)

    @cached_property
    def similarity(self) -> NDArray[np.int64]:
        """The similarity where it is exact, and otherwise a proven lower bound."""
        return self.answers.similarity

    @cached_property
    def upper(self) -> NDArray[np.int64]:
        """A proven upper bound on the similarity."""
        return self.answers.similarity_upper

    @cached_property
    def exact(self) -> NDArray[np.bool_]:
        """Whether the bounds meet, so that the witness is a smallest one."""
        return self.answers.exact

    @cached_property
    def seen(self) -> NDArray[np.bool_]:
        """Whether the row has no witness. On cut columns it means: in the same intervals as a reference row."""
        return self.answers.seen

    @cached_property
    def expected(self) -> NDArray[np.float64]:
        """How many reference rows would match the witness if the columns were independent; NaN for a seen row."""
        return self.answers.expected

    @cached_property
    def p_value(self) -> NDArray[np.float64]:
        """How often a reference row, left out, is at least as unfamiliar. The first use searches a sample of them."""
        return self.calibration().p_values(self.answers)

    @cached_property
    def ranking(self) -> NDArray[np.intp]:
        """The rows' positions, least familiar first: by the size of the witness, then by its expected count."""
        return ranking(self.answers.upper, self.expected)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Warnings about the new table, such as a column that shares no value with the reference's."""
        if self.rows.table is None:
            return ()
        return (*self.rows.coding.mismatches(self.rows.table), *self.rows.later_notes)

    def witness(self, row: int) -> Witness:
        """Of the row's smallest witnesses, the one with the highest expected count that the limits let it find.

        Args:
            row: The row's position.

        Returns:
            The witness, which is empty for a seen row.

        >>> import unseen
        >>> unseen.Reference(["00", "11"]).score(["01"]).witness(0)
        <Witness: x1 = 0 and x2 = 1>
        """
        row = range(len(self))[row]
        return self.rows.witness(row, self.answers.witness(row), float(self.expected[row]))

    def rare_pair(self, row: int, *, shortfall: float = 1.0, min_seen: int = 0) -> RarePair | None:
        """The row's most under-represented pair of values: the one with the greatest expected / (seen + 1).

        One dirty reference row can hide an impossible pair from the witness. It cannot hide it from this.

        Args:
            row: The row's position.
            shortfall: A pair's ratio must be above this.
            min_seen: At least this many reference rows must hold the pair.

        Returns:
            The pair, or None if the row has no such pair.

        >>> import unseen
        >>> unseen.Reference(["00"] * 50 + ["11"] * 49 + ["01"]).score(["01"]).rare_pair(0).seen
        1
        """
        pairs, row = self.rare_pairs(shortfall=shortfall, min_seen=min_seen), range(len(self))[row]
        if not (items := pairs.items(row)):
            return None
        return RarePair(self.rows.conditions(row, items), int(pairs.seen[row]), float(pairs.expected[row]))

    def rare_pairs(self, *, shortfall: float = 1.0, min_seen: int = 0) -> RarePairs:
        """The rare pairs of all rows, as arrays."""
        if (shortfall, min_seen) not in self._rare_pairs:
            self._rare_pairs[shortfall, min_seen] = self.find_rare_pairs(shortfall, min_seen)
        return self._rare_pairs[shortfall, min_seen]

    def seldom_pair(self, row: int) -> RarePair | None:
        """The rare pair that is written beside the witness: one that was seen, but ten times too seldom."""
        return self.rare_pair(row, shortfall=SELDOM_SHORTFALL, min_seen=1)

    def seldom_pairs(self) -> Iterator[RarePair | None]:
        """The `seldom_pair` of each row in turn."""
        shortfalls = self.rare_pairs(shortfall=SELDOM_SHORTFALL, min_seen=1).shortfall.tolist()
        return (self.seldom_pair(row) if shortfall else None for row, shortfall in enumerate(shortfalls))

    def fields(self) -> Fields:
        """The identifiers and FIELDS. An identifier that is named like one, or `row`, gets a prefix."""
        return {**self.rows.identifiers(taken=("row", *FIELDS)), **self._findings()}

    def to_frame(self, backend: Backend = "pandas") -> "IntoDataFrame":
        """The records as a data frame. Witnesses and rare pairs are text, which is empty where a row has none.

        Args:
            backend: "pandas", "polars" or "pyarrow".

        Returns:
            The identifier columns, then similarity, upper, exact, seen, expected, p_value, witness and rare_pair.

        >>> import unseen
        >>> unseen.Reference(["00", "11"]).score(["11", "01"]).to_frame()["witness"].tolist()
        ['', 'x1 = 0 and x2 = 1']
        """
        fields: Fields = {**self.rows.identifiers(taken=FIELDS), **self._findings()}
        fields["rare_pair"] = (pair or "" for pair in fields["rare_pair"])
        return frame_of(fields, backend)

    def _findings(self) -> Fields:
        arrays = {name: getattr(self, name) for name, kind in FIELD_TYPES.items() if kind is not str}
        return {**arrays, "witness": self._witnesses(), "rare_pair": self.seldom_pairs()}

    def _witnesses(self) -> Iterator[Witness]:
        """Each row's witness in turn, without the cost of indexing arrays row by row."""
        flat = self.answers.witnesses
        items, sizes = zip(flat.columns.tolist(), flat.codes.tolist(), strict=True), iter(flat.sizes.tolist())
        for row, (has_one, expected) in enumerate(zip(flat.per_row.tolist(), self.expected.tolist(), strict=True)):
            yield self.rows.witness(row, tuple(islice(items, next(sizes) if has_one else 0)), expected)

    def _heading(self) -> str:
        seen, inexact = int(self.seen.sum()), int((~self.exact).sum())
        return f"Scores of {len(self):,} rows: {seen:,} seen, " + (f"{inexact:,} not exact" if inexact else "all exact")

    def _bounds(self, row: int) -> str:
        return f"{self.similarity[row]}" + ("" if self.exact[row] else f" to {self.upper[row]}")

    def _repr_html_(self) -> str:
        rows = (
            (row, self._bounds(row), *(("", "(seen)") if self.seen[row] else self._in_words(row)))
            for row in self.ranking.tolist()
        )
        lines = (f"{self._heading()}. The least familiar come first.", *self.notes)
        return html_table(lines, ("position", "similarity", "expected", "witness"), rows, len(self))

    def _in_words(self, row: int) -> tuple[str, Witness]:
        return show_count(self.expected[row]), self.witness(row)

    def __repr__(self) -> str:
        lines = [self._heading(), *self.notes, "position  similarity  witness"]
        for row in range(min(len(self), _ROWS_SHOWN)):
            lines.append(f"{row:8}  {self._bounds(row):>10}  {'(seen)' if self.seen[row] else self.witness(row)}")
        if len(self) > _ROWS_SHOWN:
            lines.append(f"and {len(self) - _ROWS_SHOWN:,} more rows")
        return "\n".join(lines)


@dataclass(frozen=True)
class Nearest(Tabular):
    """Each row's nearest reference row, from `Reference.nearest`.

    Attributes:
        row: The position of the first nearest reference row.
        distance: In how many columns the two differ.

    >>> import unseen
    >>> list(unseen.Reference(["000", "111"]).nearest(["011"]).records())
    [{'row': 1, 'distance': 1}]
    """

    row: NDArray[np.int64]
    distance: NDArray[np.int32]

    def fields(self) -> Fields:
        """The two arrays."""
        return {"row": self.row, "distance": self.distance}
