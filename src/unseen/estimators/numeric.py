"""A table as a matrix of numbers, for the forest and for a model that cannot take the caller's own columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import dense
from unseen.files.archive import packed, require, unpacked, within
from unseen.tables import MISSING, Codes, Coding, Table
from unseen.tables.column import Matrix
from unseen.tables.dates import DAY

_MOST_LEVELS = 100  # Of one category. The rarer ones get no column, so that free text cannot fill the memory.
_LARGEST = float(np.finfo(np.float32).max)  # Trees work in single precision.


@dataclass(frozen=True, eq=False)
class NumericCoding:
    """Numbers stay as they are, dates become days, and categories become one 0/1 column per value.

    A missing number becomes its column's median. A complete table of numbers comes out as it went in.

    Attributes:
        fills: For each number or date column, in order, what stands in for a missing cell.
        indicators: The (column, code) of each 0/1 column. They follow the numbers, and mark missing cells too.
    """

    coding: Coding
    fills: NDArray[np.float64]
    indicators: NDArray[np.int32]

    @classmethod
    def learn(cls, coding: Coding, table: Table, codes: Codes) -> Self:
        """Learns from a table and its codes."""
        numbers = _numbers(coding, table)
        fills = np.zeros(numbers.shape[1])
        if isinstance(numbers, np.ndarray):
            known = np.isfinite(numbers)
            fills[:] = [np.median(n[k]) if k.any() else 0 for n, k in zip(numbers.T, known.T, strict=True)]
        indicators = [(column, MISSING) for column in np.unique((codes == MISSING).nonzero()[1]).tolist()]
        for column in (column for column, each in enumerate(coding.columns) if each.kind == "category"):
            levels, counts = np.unique(dense(codes[:, [column]]), return_counts=True)
            commonest = levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
            indicators += [(column, level) for level in commonest.tolist() if level >= 0]
        return cls(coding, fills, np.array(sorted(indicators), np.int32).reshape(-1, 2))

    @property
    def width(self) -> int:
        return len(self.fills) + len(self.indicators)

    def in_place(self, matrix: Any) -> Any:
        """The matrix with each column where the caller had it, for a model whose settings go by position.

        A category's first 0/1 column stands in its place, and zeros in that of a column left out. The rest follow.
        """
        from scipy import sparse

        columns = self.coding.columns
        names = [each.name for each in columns if each.kind != "category"]
        names += [columns[column].name for column in self.indicators[:, 0].tolist()]
        firsts = {name: place for place, name in reversed(list(enumerate(names)))}
        order = [firsts.get(name, self.width) for name in self.coding.header]
        order += sorted(set(range(self.width)) - set(order))
        zeros = np.zeros((matrix.shape[0], 1))
        padded = sparse.hstack([matrix, zeros], format="csr") if sparse.issparse(matrix) else np.hstack([matrix, zeros])
        return padded[:, order]

    def to_dict(self) -> dict[str, Any]:
        """As JSON data, without the coding."""
        return {"fills": packed(self.fills, "<f8"), "indicators": packed(self.indicators, "<i4")}

    @classmethod
    def from_dict(cls, data: dict[str, Any], coding: Coding) -> Self:
        """The inverse of `to_dict`. Raises ValueError if the data does not suit the coding."""
        numbers = sum(column.kind != "category" for column in coding.columns)
        fills = unpacked(data["fills"], "<f8", (numbers,))
        indicators = unpacked(data["indicators"], "<i4", (None, 2))
        require(np.isfinite(fills).all() and within(indicators[:, 0], 0, len(coding.columns)), "forest's columns")
        return cls(coding, fills, indicators)

    def transform(self, table: Table, codes: Codes) -> Any:
        """The matrix for a table and its codes. It is sparse if the table is."""
        numbers = _numbers(self.coding, table)
        cells, fills = (
            (numbers, self.fills) if isinstance(numbers, np.ndarray) else (numbers.data, self.fills[numbers.indices])
        )
        np.clip(np.where(np.isnan(cells), fills, cells), -_LARGEST, _LARGEST, out=cells)
        columns, levels = self.indicators.T
        if isinstance(codes, np.ndarray):
            return np.hstack([numbers, codes[:, columns] == levels])
        from scipy import sparse

        # Row by row, a sparse comparison would store every zero.
        marks = [sparse.csc_array(dense(codes[:, [c]]) == level) for c, level in zip(columns, levels, strict=True)]
        matrix = sparse.hstack([sparse.csr_array(numbers), *marks], format="csr", dtype=np.float64)
        # Trees refuse 64-bit indices.
        return sparse.csr_array((matrix.data, *sparse.safely_cast_index_arrays(matrix)), matrix.shape)


def _numbers(coding: Coding, table: Table) -> Any:
    """A new matrix of the number and date columns, with NaN for a missing cell."""
    columns = [column for column, each in enumerate(coding.columns) if each.kind != "category"]
    if isinstance(table.store, Matrix):
        positions = coding.positions(table)
        return table.store.select([positions[column] for column in columns]).array.astype(np.float64)
    numbers = np.empty((len(table), len(columns)))
    for place, column in enumerate(columns):
        unit = DAY if coding.columns[column].kind == "date" else 1
        numbers[:, place] = coding.numbers(table, column) / unit
    return numbers
