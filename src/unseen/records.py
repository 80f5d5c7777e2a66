"""Results with rows or entries. A data frame and a command's output hold the same records."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from numbers import Number
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame

Backend = Literal["pandas", "polars", "pyarrow"]
Record = Mapping[str, Any]
Fields: TypeAlias = dict[str, Iterable[Any]]
"""By name, a field's value in each record: an array, a list, or an iterator if the values are dear to make."""


def rounded(number: float) -> float:
    """A figure for a file: six digits."""
    return float(f"{number:.6g}")


class Tabular(ABC):
    """A result that gives its `fields` once, and so has both `records` and `to_frame`."""

    __slots__ = ()

    @abstractmethod
    def fields(self) -> Fields:
        """The values of each field. An array of floats holds figures, with NaN where there is none."""

    def records(self) -> Iterator[dict[str, Any]]:
        """A dict for each row or entry, as the command writes it. Figures have six digits."""
        fields = {name: _written(values) for name, values in self.fields().items()}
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


def _written(values: Iterable[Any]) -> Iterable[Any]:
    if not isinstance(values, np.ndarray):
        return values
    cells: list[Any] = values.tolist()
    if values.dtype.kind == "f":
        return [None if figure != figure else rounded(figure) for figure in cells]
    return cells


def _framed(values: Iterable[Any]) -> Iterable[Any]:
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values
    return [value if value is None or isinstance(value, str | Number | date) else str(value) for value in values]
