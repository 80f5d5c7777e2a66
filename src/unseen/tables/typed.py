"""Columns from arrays that have a type, NumPy's or Arrow's, with no Python object for each cell."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.tables.cells import MISSING_MARKERS, cell_text
from unseen.tables.column import Column, text_column
from unseen.tables.locale import Locale
from unseen.tables.numbers import numbers_among

if TYPE_CHECKING:
    import pyarrow

# For this many rows, Python is quicker than the calls to Arrow.
FEW_ROWS = 32

_FIRST_DAY, _LAST_DAY = np.datetime64("0001-01-01"), np.datetime64("9999-12-31")
_FAR_DATE = "a date lies outside the years 1 to 9999. Correct it, or its unit if that was saved wrongly."


class ColumnError(InputError):
    """Values that no table can hold. The text follows the column's name, which `naming` adds."""


def naming(name: object, source: str, error: ColumnError) -> InputError:
    """The error with its place."""
    return InputError(f"{source}, column {name!r}: {error}")


@dataclass(frozen=True)
class Converter:
    """Makes columns, given how the user's text writes numbers and dates, and which cells are missing."""

    locale: Locale = field(default_factory=Locale)
    markers: Collection[str] = MISSING_MARKERS

    def objects(self, values: Sequence[Any]) -> Column:
        """A column of any Python values."""
        types = set(map(type, values))
        if types in ({int}, {float}, {bool}) and (types != {int} or max(map(abs, values)) < 2**63):
            return self.numpy(np.array(values))
        return text_column(values if types == {str} else list(map(cell_text, values)), self.locale, self.markers)

    def numpy(self, cells: NDArray[Any]) -> Column:
        """A column of a NumPy array. A duration becomes its seconds."""
        kind = cells.dtype.kind
        if kind == "c":
            raise InputError("Complex data not supported. Give the real and imaginary parts a column each.")
        if kind == "M":
            return Column(_microseconds(cells))
        if kind == "m":
            return Column(cells / np.timedelta64(1, "s"))
        if kind not in "biuf":
            return self.objects(cells.tolist())
        if kind == "b" or self.markers == MISSING_MARKERS:
            return Column(cells)
        kept = ~np.isin(cells, numbers_among(self.markers))
        return Column(cells) if kept.all() else _among(Column(cells[kept]), kept)

    def arrow(self, array: "pyarrow.Array | pyarrow.ChunkedArray", described: "pyarrow.Field | None" = None) -> Column:
        """A column of an Arrow array. Its field tells of pandas' own types where pandas has not been imported."""
        import pyarrow
        from pyarrow import types

        from unseen.tables.arrow_text import arrow_column

        if isinstance(array, pyarrow.ChunkedArray):
            array = _one_piece(array)
        kind = array.type
        if is_text(kind.value_type if types.is_dictionary(kind) else kind):
            if len(array) <= FEW_ROWS:
                return text_column([text or "" for text in array.to_pylist()], self.locale, self.markers)
            # Parquet's reader does not check that text is UTF-8.
            (array.dictionary if types.is_dictionary(kind) else array).validate(full=True)
            column = arrow_column(array, self.locale, self.markers)
            # The array may be a view of a frame that its owner goes on to change.
            column.long = column.long and column.long.copy()
            return column
        if types.is_dictionary(kind):
            codes = array.indices.cast("int64").fill_null(-1) if array.null_count else array.indices
            values = array.dictionary
            return by_codes(codes.to_numpy(), len(values), lambda used: self.arrow(values.take(used), described))
        if (named := _pandas_values(array, described)) is not None:
            return self.arrow(named)
        if types.is_floating(kind) or types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
            return self.numpy(array.to_numpy(zero_copy_only=False))  # A time with a zone comes as UTC.
        if types.is_integer(kind) or types.is_boolean(kind):
            if not array.null_count:
                return self.numpy(array.to_numpy(zero_copy_only=False))
            # Nulls are set aside first: with them, NumPy would turn long integers into floats.
            return _among(self.arrow(array.drop_null()), array.is_valid().to_numpy(zero_copy_only=False))
        if types.is_decimal(kind):
            return self.arrow(_from_decimals(array))
        if types.is_time(kind):
            array = array.cast(pyarrow.time64("us"), safe=False)
        if types.is_time(kind) or types.is_binary(kind) or types.is_large_binary(kind):
            coded = array.drop_null().dictionary_encode()
            column = by_codes(coded.indices.to_numpy(), len(coded.dictionary), lambda _: self._listed(coded.dictionary))
            return _among(column, array.is_valid().to_numpy(zero_copy_only=False))
        return self._listed(array)

    def _listed(self, array: "pyarrow.Array") -> Column:
        """Lists, structs and the like are compared as the text that Python prints for them."""
        try:
            return self.objects(array.to_pylist())
        except OverflowError:
            raise ColumnError(_FAR_DATE) from None


def is_text(kind: "pyarrow.DataType") -> bool:
    """Whether the type is one of Arrow's three for strings."""
    from pyarrow import types

    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))


def by_codes(codes: NDArray[Any], count: int, values: Callable[[NDArray[np.intp]], Column]) -> Column:
    """The column whose rows hold the values with these codes, -1 for none. A value that no row holds is left out.

    Args:
        count: How many values there are.
        values: Gives the values with some rising codes, as a column with one row for each.
    """
    codes = codes.astype(np.intp, copy=False)
    held = np.zeros(count + 1, bool)
    held[codes] = True
    used = np.flatnonzero(held[:-1])
    column = values(used).spelled_out()
    cell_of = np.full(count + 1, -1, np.min_scalar_type(-max(len(column.cells), 1)))
    cell_of[used] = np.arange(len(used)) if column.index is None else column.index
    return replace(column, index=cell_of.take(codes))


def _among(column: Column, present: NDArray[np.bool_]) -> Column:
    """The column's rows at the places that are marked, and missing cells at the others."""
    index = np.full(len(present), -1, np.int32)
    index[present] = np.arange(len(column), dtype=np.int32) if column.index is None else column.index
    return replace(column.spelled_out(), index=index)


def _microseconds(cells: NDArray[Any]) -> NDArray[Any]:
    """Dates in the table's unit. They are checked first, since NumPy wraps around where a date does not fit."""
    if len(cells) and np.datetime_data(cells.dtype)[0] != "ns":
        first, last = np.array([np.fmin.reduce(cells), np.fmax.reduce(cells)]).astype("datetime64[D]")
        if first < _FIRST_DAY or last > _LAST_DAY:
            raise ColumnError(_FAR_DATE)
    return cells.astype("datetime64[us]", copy=False)


def _one_piece(array: "pyarrow.ChunkedArray") -> "pyarrow.Array":
    import pyarrow

    if array.num_chunks == 1:
        return array.chunk(0)
    if pyarrow.types.is_string(array.type):
        array = array.cast(pyarrow.large_string())  # Together the pieces may pass 2 GB.
    elif pyarrow.types.is_dictionary(array.type) and is_text(array.type.value_type):
        # Together they may also have more values than narrow codes can tell apart.
        array = array.cast(pyarrow.dictionary(pyarrow.int32(), pyarrow.large_string()))
    elif pyarrow.types.is_dictionary(array.type):
        array = pyarrow.chunked_array([chunk.dictionary_decode() for chunk in array.chunks], array.type.value_type)
    return array.combine_chunks()


def _from_decimals(array: "pyarrow.Array") -> "pyarrow.Array":
    """Integers where they fit, digits for longer ones, and else the floats that the same digits give in a text file."""
    import pyarrow

    try:
        return array.cast(pyarrow.int64())
    except pyarrow.ArrowInvalid:
        digits = array.cast(pyarrow.string())
    return digits.cast(pyarrow.float64()) if array.type.scale else digits


def _pandas_values(array: "pyarrow.Array", described: "pyarrow.Field | None") -> "pyarrow.Array | None":
    """Periods and intervals as pandas prints them, and None for any other type. Arrow holds them as bare numbers."""
    import pyarrow

    if isinstance(array.type, pyarrow.ExtensionType):
        name, details, array = array.type.extension_name, array.type.__arrow_ext_serialize__(), array.storage
    elif described is not None and (metadata := described.metadata):
        name, details = metadata.get(b"ARROW:extension:name", b"").decode(), metadata.get(b"ARROW:extension:metadata")
    else:
        return None
    if name not in ("pandas.period", "pandas.interval"):
        return None
    import pandas

    if name == "pandas.period":
        coded = array.dictionary_encode()
        periods = pandas.PeriodIndex.from_ordinals(coded.dictionary.to_numpy(), freq=json.loads(details)["freq"])
        return pyarrow.DictionaryArray.from_arrays(coded.indices, pyarrow.array(list(map(str, periods)), "string"))
    left, right = (end.to_pandas() for end in array.flatten())
    codes, intervals = pandas.IntervalIndex.from_arrays(left, right, json.loads(details)["closed"]).factorize()
    texts = pyarrow.array(list(map(str, intervals)), "string")
    return pyarrow.DictionaryArray.from_arrays(codes, texts, mask=codes < 0)
