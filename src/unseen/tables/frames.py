"""Tables from what Python holds: arrays, sparse matrices, lists of rows and data frames."""

import os
import re
from collections.abc import Container, Iterable, Mapping, Sequence, Set
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.arrays import DenseOrSparse
from unseen.errors import InputError
from unseen.tables.cells import header_names, numbered_names
from unseen.tables.column import Column, Matrix, narrow
from unseen.tables.data_frames import SOURCE, declared_column, frame_columns, is_frame
from unseen.tables.table import Table
from unseen.tables.typed import Converter

if TYPE_CHECKING:
    from narwhals.typing import IntoFrame
    from scipy.sparse import sparray

BIT_STRING = re.compile(r"[01?]+")

TableLike: TypeAlias = Union[Table, "IntoFrame", NDArray[Any], "sparray", Mapping[Any, Any], Iterable[Any]]
"""Whatever `as_table` takes."""

_MOST_REPEATED = 1000
_CONVERTER = Converter()


def as_table(data: TableLike) -> Table:
    """Takes what Python holds as a table. Every function that takes a table calls this.

    Args:
        data: A NumPy array, a SciPy sparse matrix, a pandas, polars or Arrow frame, a dict of columns, or a list of
            rows, each a list, a dict or a bit string such as `"0110"`. Named levels of a pandas index follow the
            frame's own columns.

    Returns:
        The table, which is `data` itself if that is one. A sparse matrix is not expanded.

    >>> as_table([{"age": 76, "ward": "a"}, {"age": 41}])
    <Table of 2 rows and 2 columns: 'age', 'ward'>
    >>> as_table(["011", "110"]).names
    ('x1', 'x2', 'x3')
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, str | bytes | os.PathLike):
        raise InputError(f"Expected a table, but got {data!r:.80}. Read a file with unseen.read_table.")
    if isinstance(data, np.ndarray):
        return _from_array(data)
    if hasattr(data, "tocsr"):
        return _from_sparse(data)
    if isinstance(data, Mapping):
        return _from_dict(data)
    if is_frame(data):
        return from_frame(data)
    if hasattr(data, "__array__"):
        return _from_array(np.asarray(data))
    if isinstance(data, Iterable):
        return _from_rows(list(data))
    raise InputError(f"Expected a table, but got {type(data).__name__}. Pass an array, a data frame or a list of rows.")


def from_frame(data: Any, levels: Container[object] | None = None) -> Table:
    """A table from a data frame. A pandas frame whose columns are 0, 1, 2 and so on is unnamed, and in that order.

    Args:
        levels: Which named levels of a pandas index become columns. By default all do.
    """
    names, columns, own = frame_columns(data, _CONVERTER)
    kept = [position for position, name in enumerate(names) if position < own or levels is None or name in levels]
    if set(names[:own]) == set(range(own)):
        columns[:own] = [columns[position] for position in np.argsort(names[:own])]
        names[:own] = numbered_names(own)
        if len(kept) == own:
            return _from_columns(None, columns[:own])
    return _from_columns([names[position] for position in kept], [columns[position] for position in kept])


def _from_dict(columns: Mapping[Any, Any]) -> Table:
    for name, values in columns.items():
        # Python would go through the letters of a text and the keys of a dict, and a set in any order.
        if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
            raise InputError(
                f"Column {name!r} must be a list of values, but is {values!r:.60}. For a single row, pass [row]."
            )
    return _from_columns(columns.keys(), [_column(values) for values in columns.values()])


def _column(values: Iterable[object]) -> Column:
    if not hasattr(values, "__array__"):
        return _CONVERTER.objects(list(values))
    declared = declared_column(values, _CONVERTER)
    return _CONVERTER.numpy(np.asarray(values)) if declared is None else declared


def _from_columns(names: Iterable[object] | None, columns: Sequence[Column], rows: int = 0) -> Table:
    lengths = {len(column) for column in columns} or {rows}
    if len(lengths) > 1:
        raise InputError(f"The columns differ in length, from {min(lengths):,} to {max(lengths):,} values.")
    header = numbered_names(len(columns)) if names is None else header_names(names, SOURCE)
    return Table(header, tuple(columns), np.arange(1, lengths.pop() + 1), named=names is not None, borrowed=True)


def _from_matrix(array: DenseOrSparse) -> Table:
    rows, width = array.shape
    matrix = Matrix(array)
    return Table(numbered_names(width), matrix, np.arange(1, rows + 1), named=False, borrowed=not matrix.is_sparse)


def _from_array(array: NDArray[Any]) -> Table:
    if array.dtype.names:
        return _from_columns(array.dtype.names, [_column(array[name]) for name in array.dtype.names])
    if array.ndim == 1 and array.dtype.kind in "OUT":
        return _from_rows(array.tolist())
    if array.ndim != 2:
        raise _not_two_dimensional(array.shape)
    if np.ma.is_masked(array):
        return _from_rows(array.tolist())
    if array.dtype.kind in "biuf":
        return _from_matrix(np.asarray(array))
    return _from_columns(None, [_column(column) for column in np.asarray(array).T], len(array))


def _from_sparse(matrix: "sparray") -> Table:
    from scipy import sparse

    if matrix.ndim != 2:
        raise _not_two_dimensional(matrix.shape)
    array = sparse.csr_array(matrix, copy=True)
    array.sum_duplicates()
    array.eliminate_zeros()
    return _from_matrix(array)


def _from_rows(rows: list[Any]) -> Table:
    if set(map(type, rows)) == {dict}:
        return _from_dicts(rows)
    if rows and all(map(_has_names, rows)):
        return _from_dicts(list(map(dict, rows)))
    for number, row in enumerate(rows, 1):
        if not hasattr(row, "__len__") or (isinstance(row, str) and not BIT_STRING.fullmatch(row)):
            raise _not_two_dimensional((len(rows),))
        if isinstance(row, Set):
            raise InputError(f"Row {number} is a set, which has no order. Give a 0 or 1 for each possible member.")
        if isinstance(row, Mapping):
            raise InputError(f"Row {number} is a dict, but other rows are not. Give every row in the same form.")
        if len(row) != len(rows[0]):
            raise InputError(f"Row {number} has {len(row)} values, but the first row has {len(rows[0])}.")
    header = getattr(rows[0], "_fields", None) if rows else None
    return _from_columns(header, [_column(values) for values in zip(*rows, strict=True)], len(rows))


def _from_dicts(rows: list[dict[Any, Any]]) -> Table:
    most = min(_MOST_REPEATED, len(rows) // 2)
    names = list(rows[0])
    found = _core.repeated_texts(rows, names, most)
    # Rows that all have the first one's keys, and no more keys than it, have no others.
    if None in found or max(map(len, rows)) > len(names):
        names = list(dict.fromkeys(chain.from_iterable(rows)))
    columns = [
        _repeating(*texts) if texts else _column([row.get(name) for row in rows])
        for name, texts in zip_longest(names, found)
    ]
    return _from_columns(names, columns, len(rows))


def _repeating(texts: list[str], index: NDArray[np.int32]) -> Column:
    column = _CONVERTER.objects(texts)
    column.index = narrow(index, len(texts))
    return column


def _has_names(row: object) -> bool:
    """Whether a row names its values, as a dict does, or a row of a pandas frame with named columns."""
    return isinstance(row, Mapping) or (hasattr(row, "keys") and all(isinstance(key, str) for key in row.keys()))  # noqa: SIM118


def _not_two_dimensional(shape: tuple[int, ...]) -> InputError:
    return InputError(
        f"Expected a 2D table of rows and columns, but got shape {shape}. "
        "Reshape your data: [row] for a single row, or array.reshape(-1, 1) for a single column."
    )
