"""A table that came as one array of numbers, dense or sparse, and stays one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .column import Column


@dataclass(frozen=True, eq=False)
class Matrix:
    """A two-dimensional NumPy array or a SciPy `csr_array`."""

    array: Any

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.array, np.ndarray)

    @cached_property
    def holds_bits(self) -> bool:
        """Whether every cell is 0 or 1."""
        cells = self.array.data if self.is_sparse else self.array
        return bool(np.all((cells == 0) | (cells == 1)))

    def stored(self, position: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The rows and cells that a sparse column stores."""
        start, stop = self._by_column.indptr[position : position + 2]
        return self._by_column.indices[start:stop], self._by_column.data[start:stop]

    def column(self, position: int) -> Column:
        if not self.is_sparse:
            return Column(np.ascontiguousarray(self.array[:, position]))
        rows, cells = self.stored(position)
        if len(rows) == self.array.shape[0]:
            return Column(cells)
        index = np.full(self.array.shape[0], len(rows), np.int32)
        index[rows] = np.arange(len(rows))
        return Column(np.append(cells, cells.dtype.type(0)), index)

    def bit_counts(self) -> NDArray[np.int64]:
        """How many cells of each column are not zero."""
        if self.is_sparse:
            return np.bincount(self.array.indices, minlength=self.array.shape[1])
        return np.asarray(np.count_nonzero(self.array, axis=0))

    def take(self, rows: NDArray[np.intp]) -> "Matrix":
        return Matrix(self.array[rows])

    def select(self, positions: Sequence[int]) -> "Matrix":
        if list(positions) == list(range(self.array.shape[1])):
            return self
        array = self.array[:, list(positions)]
        return Matrix(array.sorted_indices() if self.is_sparse else array)

    @staticmethod
    def can_stack(parts: Sequence["Matrix"]) -> bool:
        """Whether one array holds them all without rounding or expanding any."""
        return len({part.array.dtype for part in parts}) == 1 or any(part.is_sparse for part in parts)

    @staticmethod
    def stack(parts: Sequence["Matrix"]) -> "Matrix":
        if not any(part.is_sparse for part in parts):
            return Matrix(np.concatenate([part.array for part in parts]))
        from scipy import sparse

        return Matrix(sparse.vstack([sparse.csr_array(part.array) for part in parts], format="csr"))

    @cached_property
    def _by_column(self) -> Any:
        return self.array.tocsc()
