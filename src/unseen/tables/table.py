"""The table: named columns, and where their rows came from."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unseen.errors import InputError
from unseen.tables.cells import category_text, name_key, no_such_column, plain
from unseen.tables.column import Column, Matrix, stack
from unseen.tables.numbers import LONG
from unseen.tables.parsing import CellError, guess, one_spelling, read, refuse_strays
from unseen.text import listed

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows and named columns, from `read_table` or `unseen.tables.as_table`.

    `table["age"]` gives a column's values, `table[["age", "ward"]]` a table of those columns, and `table[rows]` a table
    of those rows.

    Attributes:
        names: The column names; x1, x2 and so on where the data has none.
        store: The cells as they came, before a reference has said what they mean.
        lines: For messages, each row's line in the file, or else its number, counted from 1.
        source: For messages, the file's name.
        named: Whether the data has names of its own. If not, its columns are matched by position.
        notes: The guesses made in reading it.
        unit: For messages, what `lines` counts: "line" or "row".
        borrowed: Whether cells may be in memory that the caller can still change.
        doubts: The guesses by which a row of the file was left out, each with how to settle it.

    >>> from unseen.tables import as_table
    >>> table = as_table({"age": [76, 41, 58], "ward": ["a", "b", None]})
    >>> table.shape
    (3, 2)
    >>> table[1:]["age"].tolist()
    [41, 58]
    """

    names: tuple[str, ...]
    store: tuple[Column, ...] | Matrix
    lines: NDArray[np.int64]
    source: str = "the table"
    named: bool = True
    notes: tuple[str, ...] = ()
    unit: str = "row"
    borrowed: bool = False
    doubts: tuple[str, ...] = ()

    ndim = 2

    def __len__(self) -> int:
        return len(self.lines)

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows and {len(self.names):,} columns: {listed(self.names)}>"

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._values(self.position(key)).copy()
        if isinstance(key, list) and key and isinstance(key[0], str):
            return self.select(key)
        if isinstance(key, tuple):
            rows, columns = key
            return self.take(rows) if columns is ... else self.take(rows).select(np.array(self.names)[columns].flat)
        return self.take(key)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        columns = [self._values(position) for position in range(len(self.names))]
        if any(column.dtype.kind not in "biuf" for column in columns):
            columns = [column.astype(object) for column in columns]
        return np.asarray(np.column_stack(columns), dtype)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self), len(self.names)

    @property
    def is_sparse(self) -> bool:
        """Whether the cells are held as a sparse matrix."""
        return isinstance(self.store, Matrix) and self.store.is_sparse

    def locate(self, name: str) -> int | None:
        """As `position`, for a name alone, and None if there is no such column."""
        if name in self._positions:
            return self._positions[name]
        return self._loose_positions.get(name_key(name))

    def position(self, name: str | int) -> int:
        """Finds a column. Letter case, spaces and underscores count only where they tell two names apart.

        Args:
            name: The column's name. An integer that is no name is a position, counted from 0.

        Returns:
            The column's position. An unknown name is an `InputError`.

        >>> from unseen.tables import as_table
        >>> as_table({"age": [76], "blood_group": ["A"]}).position("Blood Group")
        1
        """
        if not isinstance(name, Hashable):
            raise InputError(f"Expected a column's name or position, but got {name!r:.60}.")
        position = self.locate(str(name))
        if position is None and isinstance(name, int | np.integer) and -len(self.names) <= name < len(self.names):
            return int(name) % len(self.names)
        if position is None:
            raise no_such_column(str(name), self.names, self.source)
        return position

    def find(self, name: str | int) -> str:
        """As `position`, but gives the table's own spelling of the name."""
        return self.names[self.position(name)]

    def column(self, position: int) -> Column:
        """The cells of a column, not yet read."""
        return self.store.column(position) if isinstance(self.store, Matrix) else self.store[position]

    def text(self, name: str | int) -> NDArray[Any]:
        """A column as text, which is the way to carry an identifier to the output.

        Args:
            name: The column's name or position.

        Returns:
            One string for each row, empty where the cell is missing.

        >>> from unseen.tables import as_table
        >>> as_table({"id": ["007", None]}).text("id").tolist()
        ['007', '']
        """
        column = self.column(self.position(name))
        return column.spread(np.array(list(map(category_text, column.texts())), object), "")

    def take(self, rows: ArrayLike | slice) -> "Table":
        """Chooses rows.

        Args:
            rows: Positions from 0, a mask or a slice.

        Returns:
            A table of those rows. Its columns keep the kind that the whole table gave them.

        >>> from unseen.tables import as_table
        >>> as_table({"code": ["007", "12"]}).take([1])["code"].tolist()
        ['12']
        """
        if not isinstance(rows, slice):
            rows = np.asarray(rows) if np.size(rows) else slice(0)
        rows = np.atleast_1d(np.arange(len(self))[rows])
        for column in () if isinstance(self.store, Matrix) else self.store:
            guess(column)
        return self.rows_at(rows)

    def rows_at(self, rows: NDArray[np.intp]) -> "Table":
        """As `take`, for a caller that has settled how the columns are read, and so needs no guess."""
        if isinstance(self.store, Matrix):
            return replace(self, store=self.store.take(rows), lines=self.lines[rows], borrowed=False)
        store = tuple(column.take(rows) for column in self.store)
        return replace(self, store=store, lines=self.lines[rows], borrowed=False)

    def detached(self) -> "Table":
        """The table for a result to keep, which no change to the caller's data reaches. Text needs no copy."""
        if not self.borrowed:
            return self
        if isinstance(self.store, Matrix):
            return replace(self, store=Matrix(self.store.array.copy(order="K")), borrowed=False)
        store = tuple(each if each.is_text else replace(each, cells=each.cells.copy()) for each in self.store)
        return replace(self, store=store, borrowed=False)

    def select(self, names: Iterable[str | int]) -> "Table":
        """Chooses columns.

        Args:
            names: The columns' names or positions.

        Returns:
            A table of those columns, in that order.

        >>> from unseen.tables import as_table
        >>> as_table({"age": [76], "ward": ["a"]}).select(["ward", "age"]).names
        ('ward', 'age')
        """
        positions = [self.position(name) for name in names]
        if positions == list(range(len(self.names))):
            return self
        store = self.store.select(positions) if isinstance(self.store, Matrix) else tuple(map(self.column, positions))
        return replace(self, names=tuple(self.names[position] for position in positions), store=store, named=True)

    def drop(self, names: Iterable[str | int]) -> "Table":
        """Leaves columns out.

        Args:
            names: The columns' names or positions.

        Returns:
            A table of all the other columns.

        >>> from unseen.tables import as_table
        >>> as_table({"age": [76], "ward": ["a"]}).drop(["age"]).names
        ('ward',)
        """
        dropped = {self.find(name) for name in names}
        return self.select(name for name in self.names if name not in dropped)

    def to_pandas(self) -> "pandas.DataFrame":
        """The values, each column read as numbers, dates, booleans or text. Needs pandas.

        Returns:
            A frame with the same rows and column names.

        >>> from unseen.tables import as_table
        >>> as_table({"share": ["12.5%", "50%"]}).to_pandas()["share"].tolist()
        [0.125, 0.5]
        """
        import pandas

        return pandas.DataFrame({name: self._values(position) for position, name in enumerate(self.names)})

    def where(self, row: int, position: int) -> str:
        """A cell's place, as messages give it."""
        return f"{self.source}, {self.unit} {self.lines[row]}, column {self.names[position]!r}"

    @contextmanager
    def locating(self, position: int) -> Iterator[None]:
        """Turns a cell's error into one that says where the cell is."""
        try:
            yield
        except CellError as error:
            raise InputError(f"{self.where(error.row, position)}: {error.naming(self.names[position])}") from None

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _loose_positions(self) -> dict[str, int | None]:
        positions: dict[str, int | None] = {}
        for position, key in enumerate(map(name_key, self.names)):
            positions[key] = None if key in positions else position
        return positions

    def _values(self, position: int) -> NDArray[Any]:
        column = self.column(position)
        reading = guess(column)
        with self.locating(position):
            values = read(column, reading)
            refuse_strays(column, values, reading)
        data = one_spelling(values.data, column.weights()) if reading == "text" else values.data
        data, missing = column.spread(data, 0), column.spread(values.missing, True)
        if reading == "date":
            return np.where(missing, np.datetime64("NaT"), data.view("datetime64[us]"))
        fits_float = reading == "number" and data.dtype != object and np.all(np.abs(data[~missing]) < LONG)
        if data.dtype.kind == "f" and fits_float and not missing.any() and np.all(data == np.rint(data)):
            return data.astype(np.int64)
        if not missing.any():
            return data
        if fits_float or data.dtype.kind == "f":
            return np.where(missing, np.nan, data)
        return np.where(missing, None, np.array(list(map(plain, data)), object))  # type: ignore[call-overload,no-any-return]


def concat(tables: Sequence[Table]) -> Table:
    """The rows of all the tables, under the columns of the first."""
    first = tables[0]
    if len(tables) == 1:
        return first
    parts = [_aligned(table, first) for table in tables]
    matrices = [part.store for part in parts if isinstance(part.store, Matrix)]
    store: tuple[Column, ...] | Matrix
    if len(matrices) == len(parts) and Matrix.can_stack(matrices):
        store = Matrix.stack(matrices)
    else:
        store = tuple(stack([part.column(position) for part in parts]) for position in range(len(first.names)))
    return replace(
        first,
        store=store,
        lines=np.concatenate([part.lines for part in parts]),
        source=" or ".join(dict.fromkeys(part.source for part in parts)),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        doubts=tuple(dict.fromkeys(doubt for part in parts for doubt in part.doubts)),
    )


def _aligned(table: Table, first: Table) -> Table:
    if table.named and first.named:
        return table.select(first.names)
    if len(table.names) != len(first.names):
        raise InputError(f"{table.source} has {len(table.names)} columns, but {first.source} has {len(first.names)}.")
    return table
