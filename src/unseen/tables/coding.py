"""The coding: learned from the reference, it turns any table with the same columns into small integers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError, option
from unseen.tables.cells import no_such_column
from unseen.tables.column import Matrix
from unseen.tables.column_coding import UNSEEN, ColumnCoding, Kind
from unseen.tables.conditions import Condition
from unseen.tables.dates import is_ambiguous_date
from unseen.tables.frames import TableLike, as_table
from unseen.tables.guessing import KINDS, learn_bits, learn_column
from unseen.tables.options import ColumnOptions, Cuts, Kinds, Name, Names
from unseen.tables.parsing import FEW_VALUES
from unseen.tables.table import Table
from unseen.text import listed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Codes: TypeAlias = Union[NDArray[np.int32], "csr_array"]
"""Rows by columns, C-contiguous. The codes of a sparse table are sparse, and their implicit cells are code 0."""


@dataclass(frozen=True, repr=False)
class Coding:
    """What each column of a reference means. Make one with `Coding.learn`.

    A cell's code is a level from 0, or else -1 (`MISSING`) or -2 (`UNSEEN`).

    Attributes:
        columns: The columns in use, in the reference's order.
        header: All the reference's column names, used or not.
        named: Whether those names are the reference's own.
        label: The column to predict, if there is one.
        identifiers: The columns left out as identifiers.
        notes: The guesses that a user should know of.

    >>> coding = Coding.learn({"ward": ["a", "b", "a"], "age": [76, 41, 58]}, cuts={"age": [50]})
    >>> coding.names, coding.levels.tolist()
    (('ward', 'age'), [2, 2])
    """

    columns: tuple[ColumnCoding, ...]
    header: tuple[str, ...]
    named: bool = True
    label: str | None = None
    identifiers: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def learn(
        cls,
        table: TableLike,
        *,
        label: Name | None = None,
        columns: Names | None = None,
        ignore: Names | None = (),
        identifier: Names | None = "auto",
        kinds: Kinds | None = None,
        cuts: Cuts | None = None,
        bins: int = 4,
    ) -> Self:
        """Learns from the reference alone.

        Args:
            table: The reference.
            label: The column to predict, which is never used.
            columns: The only columns to use.
            ignore: Columns to leave out.
            identifier: The identifier columns, "auto" to guess them, or None for none.
            kinds: By column, "category" to compare it by value, or "number" or "date" to cut it.
            cuts: By column, its cut points.
            bins: How many intervals the other number and date columns get.

        Returns:
            The coding, whose `notes` list the guesses made.

        >>> Coding.learn({"id": [7, 8, 9], "ward": ["a", "b", "a"], "sick": [1, 0, 1]}, label="sick").names
        ('ward',)
        """
        return cls.of(as_table(table), ColumnOptions.among(locals()))

    @classmethod
    def of(cls, table: Table, options: ColumnOptions) -> Self:
        """As `learn`, with the options gathered."""
        columns, ignore, identifier, bins = options.columns, options.ignore, options.identifier, options.bins
        label = None if options.label is None else table.find(options.label)
        kinds, cuts = _by_column(table, "kinds", options.kinds), _by_column(table, "cuts", options.cuts)
        _check_options(kinds, cuts, bins)
        guessing = isinstance(identifier, str) and identifier == "auto"
        identifiers = set() if guessing else _find(table, identifier)
        chosen = _find(table, columns)
        left_out = _find(table, ignore) | identifiers | {label}
        used = [name for name in table.names if name not in left_out and (columns is None or name in chosen)]
        if not used:
            raise InputError(f"{table.source} has no column left to compare. Its columns are: {listed(table.names)}.")
        # An array of numbers is a feature matrix, and a lone column is what the user came to compare.
        guessing = guessing and len(used) > 1 and not isinstance(table.store, Matrix)
        bits = _bit_codings(table, None)
        notes: list[str] = []
        learned: dict[str, ColumnCoding | None] = {}
        for name in used:
            position, declared = table.position(name), name in kinds or name in cuts
            if bits and not declared:
                learned[name] = bits[position]
                continue
            may_identify = guessing and not declared and name not in chosen
            kind, points = kinds.get(name), cuts.get(name)
            learned[name] = learn_column(
                table, position, notes, kind=kind, cuts=points, bins=bins, may_identify=may_identify
            )
        guessed = [name for name in used if learned[name] is None]
        if len(guessed) == len(used):
            raise InputError(
                f"Every column of {table.source} looks like an identifier: {listed(used)}. "
                f"Pass {option('identifier', None)} to compare them all the same."
            )
        notes[:0] = [f"Column {name!r} looks like an identifier, and is left out." for name in guessed]
        carried = tuple(name for name in table.names if name in identifiers or name in guessed)
        return cls(tuple(filter(None, learned.values())), table.names, table.named, label, carried, tuple(notes))

    @classmethod
    def exact(cls, table: TableLike) -> Self:
        """Keeps every column, with each distinct value a category."""
        table = as_table(table)
        each = (learn_column(table, position, [], kind="category") for position in range(len(table.names)))
        return cls(tuple(_bit_codings(table, "category") or filter(None, each)), table.names, table.named)

    def __repr__(self) -> str:
        return f"<Coding of {len(self.columns):,} columns: {listed(self.names)}>"

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the columns in use."""
        return tuple(column.name for column in self.columns)

    @cached_property
    def levels(self) -> NDArray[np.int32]:
        """How many levels each column has. A column with nothing but missing cells has none."""
        return np.array([column.levels for column in self.columns], np.int32)

    def positions(self, table: Table) -> list[int]:
        """Where the table has each column in use: by name, or by position if either side has no names."""
        if table.names == self.header:
            return self._own_positions
        return _match_columns(table, self.names, self.header, named=self.named, label=self.label)

    def encode(self, table: TableLike) -> Codes:
        """Codes a table's rows. Each cell is read the way that the reference's column was.

        Args:
            table: A table with the columns in use, in any order.

        Returns:
            The codes, rows by columns in use. They are sparse if the table is.

        >>> Coding.learn({"ward": ["a", "b"]}).encode({"ward": ["b", None, "c"]}).tolist()
        [[1], [-1], [-2]]
        """
        table = as_table(table)
        if not table.names and not len(table):
            return np.empty((0, len(self.columns)), np.int32)
        positions = self.positions(table)
        if isinstance(table.store, Matrix) and table.store.holds_bits and self._bit_codes is not None:
            return _encode_bits(table.store.select(positions), self._bit_codes)
        return (_encode_sparse if table.is_sparse else _encode_columns)(table, positions, self.columns)

    def numbers(self, table: TableLike, column: int) -> NDArray[np.float64]:
        """The cells of a number or date column, read as the reference's were: NaN if missing, dates in microseconds.

        `column` counts the columns in use. `ColumnCoding.value_of` turns such a number back into a value.
        """
        table = as_table(table)
        position = self.positions(table)[column]
        cells = table.column(position)
        with table.locating(position):
            values = self.columns[column].read(cells)
        numbers = np.where(values.valid, values.data.astype(np.float64), np.nan)
        return np.asarray(cells.spread(numbers, np.nan))

    def unseen_condition(self, table: TableLike, row: int, column: int) -> Condition:
        """The condition for an UNSEEN cell; `column` counts the columns in use."""
        table = as_table(table)
        cell = table.column(self.positions(table)[column]).take(np.array([row]))
        return self.columns[column].unseen_condition(cell)

    def extended(self, table: TableLike) -> Self:
        """The coding of the reference with these rows added: the same cuts and codes, new levels and wider ranges."""
        table = as_table(table)
        columns = []
        for coding, position in zip(self.columns, self.positions(table), strict=True):
            with table.locating(position):
                columns.append(coding.extended(table.column(position)))
        return replace(self, columns=tuple(columns))

    def mismatches(self, table: TableLike) -> list[str]:
        """Looks for columns that may not mean what the reference's do.

        Args:
            table: The new rows.

        Returns:
            A warning for each such column.

        >>> len(Coding.learn({"smoker": ["yes", "no"]}).mismatches({"smoker": ["Y", "N"]}))
        1
        """
        table = as_table(table)
        if not len(table) or (isinstance(table.store, Matrix) and table.is_sparse and table.store.holds_bits):
            return []
        found = (
            _mismatch(table, position, coding)
            for coding, position in zip(self.columns, self.positions(table), strict=True)
        )
        return list(filter(None, found))

    def to_dict(self) -> dict[str, Any]:
        """The coding as JSON data."""
        return {
            "columns": [column.to_dict() for column in self.columns],
            "header": list(self.header),
            "named": self.named,
            "label": self.label,
            "identifiers": list(self.identifiers),
            "notes": list(self.notes),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        columns = tuple(map(ColumnCoding.from_dict, data["columns"]))
        header, identifiers, notes = (tuple(data[key]) for key in ("header", "identifiers", "notes"))
        return cls(columns, header, data["named"], data["label"], identifiers, notes)

    @cached_property
    def _own_positions(self) -> list[int]:
        places = {name: position for position, name in enumerate(self.header)}
        return [places[name] for name in self.names]

    @cached_property
    def _bit_codes(self) -> NDArray[np.int32] | None:
        """The codes of 0 and of 1 in each column, if all are numbers or booleans compared by value."""
        if any(column.is_cut or column.reading not in ("number", "boolean") for column in self.columns):
            return None
        codes = [[c.values.index(bit) if bit in c.values else UNSEEN for c in self.columns] for bit in (0, 1)]
        return np.array(codes, np.int32)


def _bit_codings(table: Table, kind: Kind | None) -> list[ColumnCoding]:
    return learn_bits(table, table.store, kind) if isinstance(table.store, Matrix) and table.store.holds_bits else []


def _find(table: Table, names: Names | None) -> set[str]:
    if names is None:
        return set()
    return set(map(table.find, names if isinstance(names, Iterable) and not isinstance(names, str) else [names]))


def _by_column(table: Table, argument: str, settings: Mapping[Any, Any] | None) -> dict[str, Any]:
    if settings is not None and not hasattr(settings, "items"):
        raise InputError(f"{option(argument)} must be a dict by column name, but is {settings!r:.60}.")
    return {} if settings is None else {table.find(name): setting for name, setting in settings.items()}


def _check_options(kinds: Mapping[str, str], cuts: Mapping[str, object], bins: int) -> None:
    if not isinstance(bins, int | np.integer) or bins < 2:
        raise InputError(f"{option('bins')} must be a whole number from 2, but is {bins!r}.")
    for name, points in cuts.items():
        if isinstance(points, str) or not isinstance(points, Iterable):
            raise InputError(f"The cuts for column {name!r} must be a list, but are {points!r}.")
    for name, kind in kinds.items():
        if kind not in KINDS:
            raise InputError(f"The kind of column {name!r} must be one of {listed(KINDS)}, but is {kind!r}.")
        if kind == "category" and name in cuts:
            raise InputError(f"Column {name!r} cannot both be a category and have cuts.")


def _encode_columns(table: Table, positions: Sequence[int], codings: Sequence[ColumnCoding]) -> NDArray[np.int32]:
    """Dense codes, a column at a time."""
    codes = np.empty((len(table), len(codings)), np.int32)
    for j, (position, coding) in enumerate(zip(positions, codings, strict=True)):
        with table.locating(position):
            codes[:, j] = coding.encode(table.column(position))
    return codes


def _encode_sparse(table: Table, positions: Sequence[int], codings: Sequence[ColumnCoding]) -> "csr_array":
    """Sparse codes. A column is stored in full only where zero is not its first level."""
    from scipy import sparse

    rows, codes = [], []
    for position, coding in zip(positions, codings, strict=True):
        with table.locating(position):
            column = coding.encode(table.column(position))
        rows.append(np.flatnonzero(column).astype(np.int32))
        codes.append(column[rows[-1]])
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csc_array((np.concatenate(codes), np.concatenate(rows), starts), (len(table), len(codings))).tocsr()


def _encode_bits(matrix: Matrix, bit_codes: NDArray[np.int32]) -> Codes:
    """The codes of a matrix of bits, all columns at once, from each column's code for 0 and for 1."""
    zero, one = bit_codes
    if not matrix.is_sparse:
        return np.ascontiguousarray(np.where(matrix.array, one, zero))
    from scipy import sparse

    array = matrix.array
    codes = sparse.csr_array(((one - zero)[array.indices], array.indices, array.indptr), array.shape, copy=True)
    if zero.any():
        codes = codes + sparse.csr_array(np.ones((array.shape[0], 1), np.int32)) @ sparse.csr_array(zero[None])
    codes.eliminate_zeros()
    codes.sort_indices()
    return codes


def _match_columns(
    table: Table, used: Sequence[str], header: Sequence[str], *, named: bool, label: str | None
) -> list[int]:
    """The position in `table` of each column in use. `header`, `named` and `label` describe the reference."""
    found = [table.locate(name) for name in used]
    if not table.named or (not named and None in found):
        # By position, the table may have all the reference's columns, all but the label, or only those in use.
        for layout in (header, [name for name in header if name != label], used):
            if len(layout) == len(table.names):
                places = {name: position for position, name in enumerate(layout)}
                return [places[name] for name in used]
        if not named or None in found:
            raise InputError(
                f"{table.source} has {len(table.names):,} columns, but the reference has {len(header):,}. "
                "Without a header on both, columns are matched by position."
            )
    known = set(header)
    positions: dict[int, str] = {}
    for name, position in zip(used, found, strict=True):
        # A loose match must not take a column that belongs to another of the reference's names.
        if (
            position is None
            or position in positions
            or (table.names[position] != name and table.names[position] in known)
        ):
            error = no_such_column(name, table.names, table.source)
            if set(found) == {None}:
                raise InputError(f"{error} It shares no name with the reference. If it has no header, add one.")
            raise InputError(
                f"{error} To do without it, leave it out of the reference or model with {option('ignore')}."
            )
        positions[position] = name
    return list(positions)


def _mismatch(table: Table, position: int, coding: ColumnCoding) -> str | None:
    """A warning if a column of few values shares none with the reference, or leans on it for the order of its dates."""
    column, subject = table.column(position), f"Column {coding.name!r} of {table.source}"
    order = coding.locale.date_order
    borrows_order = coding.reading == "date" and order and column.is_text and not column.locale.date_order
    if borrows_order and any(map(is_ambiguous_date, column.texts())):
        return f"{subject} does not show whether day or month comes first. It is read as {order}, like the reference."
    if coding.is_cut or not 0 < coding.levels <= 2 * FEW_VALUES:
        return None
    with table.locating(position):
        codes = coding.cell_codes(coding.read(column))
    if (codes >= 0).any() or not (codes == UNSEEN).any():
        return None
    theirs = sorted({text for text, code in zip(column.texts(), codes, strict=True) if code == UNSEEN})
    return (
        f"{subject} shares no value with the reference: "
        f"it has {listed(theirs, 5)}, and the reference has {listed(coding.values, 5)}."
    )
