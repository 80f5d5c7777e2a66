"""Results with rows or entries, and lists that may be longer than memory.

A data frame and a command's output hold the same records.
"""

import csv
import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from numbers import Number
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from unseen.limits import Limits

if TYPE_CHECKING:
    import pyarrow
    from narwhals.typing import IntoDataFrame

Backend = Literal["pandas", "polars", "pyarrow"]
_NumberedRow = TypeVar("_NumberedRow", bound=Any)
_Object = TypeVar("_Object")
Record = Mapping[str, Any]
Fields: TypeAlias = dict[str, Iterable[Any]]
"""By name, a field's value in each record: an array, a list, `Phrases`, `Scattered`, or an iterator."""

_DIGITS = 6
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])


def renumbered(rows: Iterable[_NumberedRow], before: int) -> list[_NumberedRow]:
    """The rows that a block's summary keeps, as dataclasses with a `row`, numbered within the whole table."""
    return [replace(each, row=before + each.row) for each in rows]


def rounded(number: float) -> float:
    """A figure for a file: six digits."""
    return float(f"{number:.{_DIGITS}g}")


def rounded_figures(numbers: NDArray[np.floating]) -> NDArray[np.float64]:
    """Each number `rounded`. One that scaling might carry across a tie is left to that function."""
    figures = numbers.astype(np.float64)
    at = np.flatnonzero(np.isfinite(figures) & (figures != 0))
    some = figures[at]
    powers = _DIGITS - 1 - np.floor(np.log10(np.abs(some))).astype(np.intp)
    scales = _EXACT_POWERS.take(powers, mode="clip")
    whole = np.rint(some * scales)
    figures[at] = whole / scales
    is_doubtful = (powers < 0) | (powers >= len(_EXACT_POWERS)) | (np.abs(some * scales - whole) > 0.499999)
    figures[at[is_doubtful]] = list(map(rounded, some[is_doubtful].tolist()))
    return figures


class Phrases(Iterable[Any]):
    """A field of objects that are each a list of a few parts, of which there are far fewer than objects.

    Iterating makes the objects. Their text needs none, and words each part once.
    """

    @abstractmethod
    def joined(self, word: Callable[[Any], str], between: str) -> "pyarrow.Array":
        """For each object, the words of its parts."""

    @abstractmethod
    def texts(self, opening: Callable[[str], str] = str) -> "pyarrow.Array":
        """What each object prints as, with `opening` applied to the text of its first part."""


@dataclass(frozen=True, eq=False)
class Scattered(Iterable[_Object | None]):
    """A field of objects that only some records have. The others have None."""

    is_there: NDArray[np.bool_]
    objects: Iterable[_Object]

    def __iter__(self) -> Iterator[_Object | None]:
        objects = iter(self.objects)
        return (next(objects) if is_there else None for is_there in self.is_there.tolist())


class Tabular(ABC):
    """A result that gives its `fields` once, and so has both `records` and `to_frame`."""

    __slots__ = ()

    @abstractmethod
    def fields(self) -> Fields:
        """The values of each field. An array of floats holds figures, with NaN where there is none."""

    def records(self) -> Iterator[dict[str, Any]]:
        """A dict for each row or entry, as the command writes it. Figures have six digits."""
        fields = {name: written(values) for name, values in self.fields().items()}
        return (dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True))

    def to_frame(self, backend: Backend = "pandas") -> "IntoDataFrame":
        """The records as a data frame, with witnesses and other objects as text.

        Args:
            backend: "pandas", "polars" or "pyarrow".

        Returns:
            A frame of that library, with a row for each record.
        """
        return frame_of(self.fields(), backend)


def frame_of(fields: Fields, backend: Backend) -> "IntoDataFrame":
    """A data frame of these fields, with objects as text."""
    import narwhals

    columns = {name: _framed(values) for name, values in fields.items()}
    frame: IntoDataFrame = narwhals.from_dict(columns, backend=backend).to_native()
    return frame


def written(values: Iterable[Any]) -> Iterable[Any]:
    """A field's values as Python's objects, with figures rounded, and None where there is no figure."""
    if not isinstance(values, np.ndarray):
        return values
    if values.dtype.kind == "f":
        return [None if figure != figure else figure for figure in rounded_figures(values).tolist()]
    cells: list[Any] = values.tolist()
    return cells


def _framed(values: Iterable[Any]) -> Iterable[Any]:
    if isinstance(values, Phrases):
        return list(values.texts().to_numpy(zero_copy_only=False))
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values
    return [value if value is None or isinstance(value, str | Number | date) else str(value) for value in values]


class ColumnNames(tuple[str, ...]):
    """Column names in a record: a list in JSON, and elsewhere a text such as --columns takes."""

    __slots__ = ()

    def __str__(self) -> str:
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(self)
        return line.getvalue()


@dataclass(eq=False)
class Listing(Tabular):
    """A list whose records are made as they are read. `Coverage.listing` gives one.

    Attributes:
        names: The fields of a record.
        entries: Starts the list, and gives the values of each record. It may end with a TimeoutError.
        time_limit: Seconds for each reading of the list.
        figure: The field, if any, that `records` rounds to six digits.
        notes: After a reading, a note if the time limit ended it early.

    >>> import unseen
    >>> next(unseen.coverage(["00", "01", "10"]).listing("sets").records())
    {'columns': ('x1', 'x2'), 'present': 3, 'possible': 4, 'share': 0.75}
    """

    names: tuple[str, ...]
    entries: Callable[[], Iterator[Iterable[object]]] = field(repr=False)
    time_limit: float | None = None
    figure: str | None = None
    notes: tuple[str, ...] = ()

    def fields(self) -> Fields:
        records = list(self._in_time())
        return {name: [record[name] for record in records] for name in self.names}

    def records(self) -> Iterator[dict[str, Any]]:
        for record in self._in_time():
            if self.figure is not None:
                record[self.figure] = rounded(record[self.figure])
            yield record

    def _in_time(self) -> Iterator[dict[str, Any]]:
        limits = Limits(self.time_limit)
        self.notes = ()
        given = 0
        try:
            for values in self.entries():
                if limits.expired:
                    raise TimeoutError
                yield dict(zip(self.names, values, strict=True))
                given += 1
        except TimeoutError:
            self.notes = (f"The list is incomplete: the time limit ended it after {given:,} entries.",)
