"""Shifting: pushing a class towards the zero row, one column at a time, without merging any two rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from unseen.arrays import distinct_rows, row_keys
from unseen.errors import InputError
from unseen.limits import Limits, Progress
from unseen.measures.levels import code_table
from unseen.records import Fields, Tabular
from unseen.tables import ColumnOptions, Table, TableLike
from unseen.tables.bits import BinaryColumns, binary_table
from unseen.tables.options import Cuts, Kinds, Name, Names, each_name
from unseen.text import listed


class Step(NamedTuple):
    """One column's turn: the rows whose 1 became 0, those whose 1 had to stay, and the table afterwards."""

    column: int
    moved: NDArray[np.intp]
    blocked: NDArray[np.intp]
    rows: NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Shifted(Tabular):
    """The distinct rows of a table, in order of first appearance, before and after shifting.

    Attributes:
        before, rows: The rows as bits, before and after. The records are those after.
        binary_columns: What each bit stands for.
        order: The binary columns that were shifted, in turn.
        complete: False if the time ran out first. The rows may then not be down-closed.
        notes: How the columns were turned into bits.

    >>> list(shift(["11", "01"]).records())
    [{'x1': 1, 'x2': 0}, {'x1': 0, 'x2': 0}]
    """

    before: NDArray[np.uint8]
    rows: NDArray[np.uint8]
    binary_columns: BinaryColumns
    order: tuple[int, ...]
    complete: bool
    notes: tuple[str, ...]

    def fields(self) -> Fields:
        return dict(zip(self.binary_columns.names, self.rows.T, strict=True))

    def records(self) -> Iterator[dict[str, Any]]:
        """A dict for each shifted row, made as it is read: as lists, all the bits would take eight times the room."""
        return (dict(zip(self.binary_columns.names, row.tolist(), strict=True)) for row in self.rows)

    def steps(self) -> Iterator[Step]:
        """The turn of each column. A cell changes only in its own column's turn, so the two ends tell them all."""
        rows = self.before
        for column in self.order:
            rows = rows.copy()
            rows[:, column] = after = self.rows[:, column]
            yield Step(column, np.flatnonzero(self.before[:, column] > after), np.flatnonzero(after), rows)

    def shattered(self, row: int) -> BinaryColumns:
        """The columns where a shifted row has a 1. If `complete`, the table shatters them."""
        return self.binary_columns.take(np.flatnonzero(self.rows[row]).tolist())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.rows, dtype, copy=copy)

    def __repr__(self) -> str:
        shown = " ".join(islice(map(bit_string, self.rows[:, :40]), 8))
        return f"<Shifted: {shown}{' ...' if len(self.rows) > 8 or len(self.binary_columns) > 40 else ''}>"


def bit_string(row: NDArray[np.uint8]) -> str:
    return (row + np.uint8(ord("0"))).tobytes().decode()


def shift(
    table: TableLike,
    order: Names | None = None,
    *,
    time_limit: float | None = None,
    progress: Progress | None = None,
    label: Name | None = None,
    columns: Names | None = None,
    ignore: Names | None = None,
    identifier: Names | None = "auto",
    kinds: Kinds | None = None,
    cuts: Cuts | None = None,
    bins: int = 4,
) -> Shifted:
    """For each column in turn, changes each 1 to 0 unless the changed row is already there.

    Args:
        table: A `Table`, a data frame, an array or a list of rows. Columns that are not binary are turned into bits.
        order: Names or positions of the columns to shift first. The others follow, from left to right.
        time_limit: Seconds, after which no further column is shifted.
        progress: Called with the number of binary columns done and their total.
        label, columns, ignore, identifier, kinds, cuts, bins: Which columns are measured, and how: see `Coding.learn`.

    Returns:
        The shifted rows. They are down-closed, and the ones of each mark a column set that the table shatters.

    >>> shift(["100", "010", "110", "001"])
    <Shifted: 000 010 100 001>
    """
    limits = Limits(time_limit)
    coded = code_table(table, ColumnOptions.among(locals()))
    binary = binary_table(coded.table, coded.coding, coded.codes)
    turns = _turns(coded.table, binary.columns, order)
    before = binary.bits
    before = before[distinct_rows(before).first]
    after = before.T.copy()
    packed = np.packbits(before, axis=1)
    present, done = set(_keys(packed)), 0
    while done < len(turns) and not limits.expired:
        ones = np.flatnonzero(after[turns[done]])
        after[turns[done], ones] = _lower(packed, present, ones, turns[done])
        done += 1
        if progress is not None:
            progress(done, len(turns))
    return Shifted(
        np.ascontiguousarray(before, np.uint8),
        np.ascontiguousarray(after.T, np.uint8),
        binary.columns,
        tuple(turns[:done]),
        done == len(turns),
        coded.notes + binary.notes,
    )


def _lower(packed: NDArray[np.uint8], present: set[bytes], ones: NDArray[np.intp], column: int) -> NDArray[np.bool_]:
    """Shifts one column, whose 1s are in the rows `ones`, and tells which of them stay. It costs a look-up for each."""
    lowered = packed[ones]
    lowered[:, column // 8] ^= 0x80 >> column % 8
    stays = np.array([key in present for key in _keys(lowered)], bool)
    present.difference_update(_keys(packed[ones[~stays]]))
    present.update(_keys(lowered[~stays]))
    packed[ones[~stays]] = lowered[~stays]
    return stays


def _keys(packed: NDArray[np.uint8]) -> list[bytes]:
    keys: list[bytes] = row_keys(packed).tolist()
    return keys


def _turns(table: Table, columns: BinaryColumns, order: Names | None) -> list[int]:
    first = [table.position(name) for name in each_name(order)]
    unused = [table.names[position] for position in set(first).difference(columns.positions)]
    if unused or len(set(first)) < len(first):
        problem = f"names {listed(unused)}, which is left out" if unused else "names a column twice"
        raise InputError(f"The order of shifting {problem}.")
    place = {position: i for i, position in enumerate(first)}
    return sorted(range(len(columns)), key=lambda bit: place.get(columns.positions[bit], len(first)))
