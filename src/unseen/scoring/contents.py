"""All that a reference holds at one moment. Adding rows makes new contents, so no reader sees half of a change."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import repeat
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import Positions, dense, distinct
from unseen.coding import MISSING, UNSEEN, Codes, Coding, Condition
from unseen.coding.far_values import ColumnEnds, FarEnd
from unseen.coding.fine_levels import Axis, FineColumn, Mix
from unseen.coding.groups import groups_of
from unseen.coding.options import Missing
from unseen.coding.relations import Relation
from unseen.errors import InputError, option
from unseen.limits import DEFAULT_BUDGET, Limits
from unseen.scoring.calibration import sample_rows
from unseen.search.answers import Answers, Items
from unseen.search.index import Index
from unseen.search.witness import Assumed, Witness, WitnessField
from unseen.tables import Table, TableLike, as_table
from unseen.tables.cells import Value
from unseen.tables.column import Matrix
from unseen.tables.parsing import Values

GroupNumbers = NDArray[np.int32]

_GIVEN = "group"
_FIRST_SEARCHED, _MOST_SEARCHED = 100, 1000
_MOST_KEPT_COLUMNS = 32
_MOST_WORK = 20 * DEFAULT_BUDGET


@dataclass(frozen=True, eq=False)
class CodedRows:
    """Some rows under a reference's coding.

    Attributes:
        unseen_condition: By row and column, the condition for a value that has no level.
        table: The rows as they were given. The reference's own rows may lack it.
        own: The rows' positions in the reference, if they are its own and each is left out.
    """

    coding: Coding
    codes: Codes
    unseen_condition: Callable[[int, int], Condition]
    table: Table | None = None
    own: NDArray[np.intp] | None = None
    _conditions: dict[tuple[int, int], Condition] = field(default_factory=dict)
    _of_cells: dict[tuple[int, int], Condition] = field(default_factory=dict, init=False)
    _read: dict[int, tuple[Values, Positions]] = field(default_factory=dict, init=False)

    @classmethod
    def encode(cls, coding: Coding, rows: TableLike) -> Self:
        table = as_table(rows).detached()
        return cls(coding, coding.encode(table, mark_later=True), partial(coding.unseen_condition, table), table)

    def take(self, rows: NDArray[np.intp]) -> "CodedRows":
        if np.array_equal(rows, np.arange(self.codes.shape[0])):
            return self
        table = None if self.table is None else self.table.rows_at(rows)
        own = None if self.own is None else self.own[rows]
        return CodedRows(self.coding, self.codes[rows], partial(_condition_at, self.unseen_condition, rows), table, own)

    def code(self, row: int, column: int) -> int:
        return int(self.codes[row, column])

    def codes_in(self, column: int) -> NDArray[np.int32]:
        return dense(self.codes[:, column : column + 1])[:, 0]

    def value(self, row: int, column: int) -> Value | None:
        """A cell as the reference reads it. None if it is missing, or is a measurement and there is no table."""
        coding, code = self.coding.columns[column], self.code(row, column)
        if code >= 0 and not coding.is_cut:
            return coding.values[code]
        if code == MISSING or self.table is None:
            return None
        values, cell = self._cell(row, column)
        return self._unseen(row, column).equals if values.stray[cell] else coding.value_of(values.data[cell])

    def values(self, cells: Sequence[tuple[int, int]]) -> list[Value | None]:
        """The `value` of each row and column. Measurements are read a column at a time."""
        found: dict[int, Value | None] = {}
        rows, columns = np.array(cells, np.intp).reshape(-1, 2).T
        for column in np.unique(columns).tolist():
            if self.table is not None and (coding := self.coding.columns[column]).is_cut:
                at = np.flatnonzero(columns == column)
                at = at[self.codes_in(column)[rows[at]] >= 0]
                values, places = self._column(column)
                at = at[~values.stray[places[rows[at]]]]
                found.update(zip(at.tolist(), coding.values_of(values.data[places[rows[at]]]), strict=True))
        return [found[at] if at in found else self.value(*cell) for at, cell in enumerate(cells)]

    def number(self, row: int, column: int) -> float:
        """A cell of a cut column as a float. NaN if it has none, or there is no table."""
        if self.table is None or self.code(row, column) == MISSING:
            return math.nan
        values, cell = self._cell(row, column)
        return math.nan if values.stray[cell] else float(values.data[cell])

    def conditions(self, row: int, items: Items) -> tuple[Condition, ...]:
        """What some of a row's items stand for."""
        return tuple([self._conditions.get(item) or self._condition(row, *item) for item in items])

    def witness(self, row: int, items: Items, expected: float) -> Witness:
        guessed = [c for c, code in items if self.codes[row, c] == MISSING != code] if self._has_gap[row] else []
        assumed = tuple(self.coding.names[column] for column in guessed)
        return Witness(self.conditions(row, items), expected, assumed)

    def witnesses(self, answers: Answers) -> WitnessField:
        """Each row's `witness`, from a search that gave it at most one."""
        found, sizes = answers.witnesses, np.zeros(len(answers), np.intp)
        sizes[found.per_row > 0] = found.sizes
        rows = np.repeat(np.arange(len(sizes)), sizes)
        cells = np.asarray(self.codes[rows, found.columns]).ravel() if len(rows) else found.codes
        is_assumed = (cells == MISSING) & (found.codes != MISSING)
        keys = 2 * ((found.codes - np.int64(MISSING)) * len(self.coding.names) + found.columns) + is_assumed
        # The condition of a value that has no level is the row's own.
        keys = np.where(found.codes == UNSEEN, -np.cumsum(found.codes == UNSEEN), keys)
        examples, places = distinct(keys)
        items = zip(*(each[examples].tolist() for each in (rows, found.columns, found.codes, is_assumed)), strict=True)
        parts = [Assumed(self._condition(*item)) if assumed else self._condition(*item) for *item, assumed in items]
        return WitnessField(parts, places, sizes, answers.expected)

    def identifiers(self, taken: Collection[str] = ()) -> dict[str, list[str]]:
        """The identifier columns that the rows have, as written, under names that are not `taken`."""
        return {} if self.table is None else self.coding.carried(self.table, taken)

    @cached_property
    def later_notes(self) -> list[str]:
        """A note for each column that is left out for some rows, because they are later than the reference."""
        return self.coding.later_notes(self.codes)

    @cached_property
    def _has_gap(self) -> NDArray[np.bool_]:
        """Whether each row has a missing cell. Reading one cell of an array is slow, above all if it is sparse."""
        return np.asarray((self.codes == MISSING).sum(axis=1)).ravel() > 0

    def _cell(self, row: int, column: int) -> tuple[Values, int]:
        """A column as it is read, and the place there of a cell that is not missing."""
        values, places = self._column(column)
        return values, places[row]

    def _column(self, column: int) -> tuple[Values, Positions]:
        if column not in self._read:
            assert self.table is not None
            cells = self.table.column(self.coding.positions(self.table)[column])
            values = self.coding.columns[column].read(cells)
            self._read[column] = values, cells.spread(np.arange(len(values.data)), -1)
        return self._read[column]

    def _unseen(self, row: int, column: int) -> Condition:
        """As `unseen_condition`, which reads one cell at a time."""
        if self.own is not None:
            return self.unseen_condition(row, column)
        values, cell = self._cell(row, column)
        if (column, cell) not in self._of_cells:
            coding, is_stray = self.coding.columns[column], values.stray[cell]
            found = self.unseen_condition(row, column) if is_stray else coding.unseen_value_condition(values.data[cell])
            self._of_cells[column, cell] = found
        return self._of_cells[column, cell]

    def _condition(self, row: int, column: int, code: int) -> Condition:
        if code == UNSEEN:
            is_assumed = self.code(row, column) == MISSING  # The reference has no value in this column.
            return Condition(self.coding.names[column]) if is_assumed else self._unseen(row, column)
        self._conditions[column, code] = self.coding.columns[column].condition(code)
        return self._conditions[column, code]


def _condition_at(
    condition: Callable[[int, int], Condition], rows: NDArray[np.intp], row: int, column: int
) -> Condition:
    return condition(int(rows[row]), column)


@dataclass(frozen=True, eq=False)
class GroupKeys:
    """What each row's group is called, so that an added row can join its group. The keys are never saved.

    Attributes:
        cells: The cells of the group columns or, if `given`, the caller's array. They are text or integers.
    """

    cells: dict[str, NDArray[Any]]
    given: bool

    @classmethod
    def of(cls, table: Table, coding: Coding, given: Iterable[object] | None) -> Self:
        if given is None:
            return cls({name: table.text(name) for name in coding.groups}, given=False)
        given = given if hasattr(given, "__array__") else list(given)
        groups_of(table, coding, given)  # It says what is wrong with them.
        is_numbered = isinstance(given, np.ndarray) and given.dtype.kind in "iu"
        return cls({_GIVEN: np.array(given) if is_numbered else _as_text(given)}, given=True)

    @classmethod
    def standing_in(cls, groups: GroupNumbers, coding: Coding, *, given: bool) -> Self:
        """Names for the groups of a saved reference, which no added row shares."""
        names = np.array([f"saved group {number}" for number in groups.tolist()], object)
        given = given or not coding.groups
        return cls(dict.fromkeys([_GIVEN] if given else coding.groups, names), given)

    def then(self, later: "GroupKeys") -> "GroupKeys":
        first, second = self._texts(), later._texts()
        return replace(self, cells={name: np.append(cells, second[name]) for name, cells in first.items()})

    def _texts(self) -> dict[str, NDArray[Any]]:
        return {name: _as_text(cells) if cells.dtype.kind in "iu" else cells for name, cells in self.cells.items()}

    def numbered(self, coding: Coding) -> tuple[GroupNumbers | None, list[str]]:
        """Each row's group as a number from 0, or None if each row is alone; and notes on what was guessed."""
        if not self.cells:
            return None, []
        numbers, notes = groups_of(as_table(self.cells), coding, self.cells[_GIVEN] if self.given else None)
        return (numbers.astype(np.int32) if numbers.max(initial=0) + 1 < len(numbers) else None), notes


class Method(NamedTuple):
    """How surprise is measured. A saved reference keeps its own, since a model's bound was tested with that surprise.

    Attributes:
        far_credit: As in `Calibration`.
        samples: A row's nearest are sought among up to this many times the rows that boxes are counted on.
        mix: What the positions of numbers are made of.
    """

    far_credit: float = 2.0
    samples: int = 1 << 14
    mix: Mix = Mix()


@dataclass(frozen=True, eq=False)
class Contents:
    """A reference's rows, in intervals for the witnesses and in fine levels for surprise.

    Attributes:
        fine: By position, the fine levels of each cut column.
        keys: The names of the groups; None for a reference that was saved.
    """

    coding: Coding
    index: Index
    extremes: ColumnEnds
    fine: dict[int, FineColumn]
    keys: GroupKeys | None
    seed: int
    method: Method = field(default_factory=Method, kw_only=True)
    relations: tuple[Relation, ...] = field(default=(), kw_only=True)
    _axes: dict[int, Axis] = field(default_factory=dict, init=False)
    _levels: dict[int, NDArray[np.integer]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, table: Table, coding: Coding, keys: GroupKeys, *, missing: Missing, min_count: int, seed: int
    ) -> tuple[Self, list[str]]:
        """The contents, and notes on the groups."""
        groups, notes = keys.numbered(coding)
        # These come before the codes exist, for a lower peak of memory.
        extremes = ColumnEnds({}).extended(coding, table, 0, groups)
        fine = {
            column: FineColumn.learn(each, table.column(position), sparse=table.is_sparse)
            for column, (each, position) in enumerate(zip(coding.columns, coding.positions(table), strict=True))
            if each.is_cut
        }
        index = Index(coding.encode_narrow(table), coding.levels, missing=missing, min_count=min_count, groups=groups)
        return cls(coding, index, extremes, fine, keys, seed), notes

    def extended(self, table: Table, given: Iterable[object] | None) -> "Contents":
        """With more rows, and the groups that the caller gives them."""
        coding, height = self.coding.extended(table), len(self)
        keys, groups = self._extended_groups(table, given)
        positions = coding.positions(table)
        fine = {
            column: each.extended(coding.columns[column], table.column(positions[column]), height)
            for column, each in self.fine.items()
        }
        codes = Matrix.stack([Matrix(self.index.codes), Matrix(coding.encode_narrow(table))]).array
        index = Index(codes, coding.levels, missing=self.index.missing, min_count=self.index.min_count, groups=groups)
        extremes = self.extremes.extended(coding, table, height, groups)
        return replace(self, coding=coding, index=index, extremes=extremes, fine=fine, keys=keys)

    def __len__(self) -> int:
        return len(self.index)

    def groups(self, rows: Positions) -> GroupNumbers:
        """The group of each of these rows. Where there are no groups, each row is one."""
        return rows.astype(np.int32) if self.index.groups is None else self.index.groups[rows]

    def others(self, row: int | None) -> NDArray[np.bool_]:
        """Whether each row is outside this one's group. Every row is outside that of a new row, None."""
        if row is not None and self.index.groups is not None:
            return np.asarray(self.index.groups != self.index.groups[row])
        others = np.ones(len(self), bool)
        others[[] if row is None else row] = False
        return others

    def axis(self, column: int) -> Axis:
        if column not in self._axes:
            counts = self.index.counts_of(column)
            self._axes[column] = Axis.of(
                column, self.coding.columns[column], self.fine.get(column), counts, self.method.mix
            )
        return self._axes[column]

    def codes(self, column: int) -> NDArray[np.int32]:
        """Every row's code in one column."""
        codes = self.index.codes
        cells = codes[:, column] if isinstance(codes, np.ndarray) else dense(self._by_column[:, [column]])[:, 0]
        return cells.astype(np.int32)

    def levels(self, column: int) -> NDArray[np.integer]:
        """Every row's level on a column's axis."""
        if column in self.fine:
            return self.fine[column].codes(len(self))
        if (levels := self._levels.get(column)) is None:
            # Fetching one column reads every row, and many reasons name the same few columns.
            axis = self.axis(column)
            levels = axis.ranked(self.codes(column)).astype(np.min_scalar_type(-2 - axis.levels))
            if len(self._levels) < _MOST_KEPT_COLUMNS:
                self._levels[column] = levels
        return levels

    def left_out(self, rows: Positions, table: Table | None = None) -> CodedRows:
        """Reference rows as they would be coded if they were new. `table` has them as they were given."""
        codes, lone = self.index.codes[rows].astype(np.int32), self._lone_cells
        places = np.flatnonzero(np.isin(rows, list(lone))).tolist()
        conditions = {(place, column): each for place in places for column, each in lone[int(rows[place])].items()}
        is_dense = isinstance(codes, np.ndarray)
        if conditions:
            cells: Any = codes if is_dense else cast("Any", codes).tolil()
            cells[tuple(zip(*conditions, strict=True))] = UNSEEN
            codes = cells if is_dense else cells.tocsr()
        return CodedRows(self.coding, codes, partial(_look_up, conditions), table, rows)

    def search_sample(self, columns: Sequence[int] | None, limits: Limits) -> Answers:
        """Searches some rows, each left out. On a hard table it takes as many as a fixed amount of work allows."""
        order = sample_rows(len(self), self.index.groups, _MOST_SEARCHED, self.seed)
        parts: list[Answers] = []
        done, work, affordable = 0, 0, _FIRST_SEARCHED
        while done < min(affordable, len(order)) and not (parts and limits.expired):
            rows = order[done : min(affordable, max(4 * done, _FIRST_SEARCHED))]
            parts.append(self.index.search(self.left_out(rows).codes, without=rows, columns=columns, limits=limits))
            done += len(rows)
            work += int(parts[-1].work.sum())
            affordable = done * _MOST_WORK // max(work, 1) * 9 // 10
        answers = Answers.concat(parts)
        return answers.take(np.flatnonzero(answers.searched))

    @cached_property
    def far_ends(self) -> list[FarEnd]:
        return list(self.extremes.far_ends(self.coding))

    @cached_property
    def _lone_cells(self) -> dict[int, dict[int, Condition]]:
        """By row and column, the cells that lie far from all the others, with a condition that only they pass."""
        lone = [(end.row, end.column, end.value) for end in self.far_ends]
        for column, wild in self.extremes.wild.items():
            is_lone = wild.own_company(self.coding.columns[column], self.groups(wild.rows)) == 0
            lone += zip(wild.rows[is_lone].tolist(), repeat(column), wild.values[is_lone].tolist())
        cells: dict[int, dict[int, Condition]] = {}
        for row, column, value in lone:
            each = self.coding.columns[column]
            cells.setdefault(row, {})[column] = Condition(each.name, equals=each.value_of(value))
        return cells

    @cached_property
    def _by_column(self) -> Any:
        assert not isinstance(self.index.codes, np.ndarray)
        return self.index.codes.tocsc()

    def _extended_groups(
        self, table: Table, given: Iterable[object] | None
    ) -> tuple[GroupKeys | None, GroupNumbers | None]:
        keys, groups, is_given = self.keys, self.index.groups, given is not None
        if keys is None and groups is None and not is_given:
            return None, None
        keys = keys or GroupKeys.standing_in(self.groups(np.arange(len(self))), self.coding, given=is_given)
        if keys.given != is_given:
            how = "an array, so the added rows need one too" if keys.given else "no array, so the added rows take none"
            raise InputError(f"For {option('groups')} the reference was given {how}.")
        keys = keys.then(GroupKeys.of(table, self.coding, given))
        return keys, keys.numbered(self.coding)[0]


def _as_text(keys: Iterable[object]) -> NDArray[Any]:
    return as_table({_GIVEN: np.asarray(keys, object)}).text(_GIVEN)


def _look_up(cells: Mapping[tuple[int, int], Condition], row: int, column: int) -> Condition:
    return cells[row, column]
