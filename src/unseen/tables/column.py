"""The cells of a column or of a whole matrix, kept as they came so that a reference can decide what they mean."""

import mmap
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from unseen.tables.cells import MISSING_MARKERS, category_text, cell_text, tidy
from unseen.tables.locale import Locale

Reading = Literal["text", "boolean", "number", "date"]
Declared = Literal["category", "text"]

# Beyond this many cells, short ASCII text is held as bytes: a Python string costs 57 bytes more.
_PACK_FROM = 24
_LONGEST_PACKED = 32
_PROBE = 1024
_MAPPED_FROM_BYTES = 1 << 19


@dataclass(eq=False, slots=True)
class Column:
    """Cells, and for each row the cell that it holds. Work is done once per cell, then spread over the rows.

    Text cells are tidy, and empty where missing. Other cells are NumPy numbers, booleans or dates.
    """

    cells: NDArray[Any]
    index: NDArray[Any] | None = None  # None: one cell per row. -1: missing.
    locale: Locale = field(default_factory=Locale)
    reading: Reading | None = None  # The guess, once made. Rows taken from the column keep it.
    declared: Declared | None = None  # The type that the file or frame gives the column, which outranks a guess.

    def __len__(self) -> int:
        return len(self.cells if self.index is None else self.index)

    @property
    def is_text(self) -> bool:
        return self.cells.dtype.kind in "OS"

    def texts(self) -> list[str]:
        """Every cell as text."""
        cells: list[Any] = list(self.cells) if self.cells.dtype.kind in "fM" else self.cells.tolist()
        if self.cells.dtype.kind == "S":
            return b"\n".join(cells).decode().split("\n") if cells else []
        return cells if self.is_text else list(map(cell_text, cells))

    def weights(self) -> NDArray[np.int64]:
        """How many rows hold each cell."""
        if self.index is None:
            return np.ones(len(self.cells), np.int64)
        return np.bincount(self.index[self.index >= 0], minlength=len(self.cells))

    def spread(self, per_cell: NDArray[Any], missing: object) -> NDArray[Any]:
        """One result per row, from one per cell and one for rows that have no cell."""
        if self.index is None:
            return per_cell
        return np.append(per_cell, np.array([missing], per_cell.dtype)).take(self.index)

    def first_row(self, chosen: NDArray[np.bool_]) -> int:
        """The first row that holds one of the chosen cells."""
        return int(self.spread(chosen, False).argmax())

    def take(self, rows: NDArray[np.intp]) -> "Column":
        """The column of these rows, without the cells that they do not hold."""
        if self.index is None:
            return replace(self, cells=self.cells[rows])
        index = self.index[rows]
        used = np.unique(index[index >= 0])
        index = np.where(index < 0, -1, np.searchsorted(used, index))
        return replace(self, cells=self.cells[used], index=_narrow(index, len(used)))


def text_column(cells: Sequence[str], locale: Locale, markers: Collection[str] = MISSING_MARKERS) -> Column:
    """A column from one text per row."""
    # Measurements do not repeat, and looking for repeats among them would be half the cost of reading.
    texts, index = (cells, None) if len(set(cells[:_PROBE])) == _PROBE else factorize(cells)
    lines = "\n".join(texts)
    if not lines.isascii() or any(space in lines for space in " \t\r") or lines.count("\n") >= len(texts):
        texts = list(map(tidy, texts))
        lines = "\n".join(texts)
    if any(marker in lines for marker in markers):
        texts = ["" if category_text(text) in markers or text in markers else text for text in texts]
        lines = "\n".join(texts)
    packs = len(texts) > _PACK_FROM and lines.isascii() and lines.count("\n") < len(texts) and "\0" not in lines
    stored = np.array(texts, "S" if packs and max(map(len, texts)) <= _LONGEST_PACKED else object)
    if index is not None and 2 * len(texts) > len(index):
        stored, index = stored[index], None
    return Column(stored, index, locale.inferred(lines))


def factorize(cells: Sequence[Any]) -> tuple[list[Any], NDArray[Any]]:
    """The distinct cells in order of appearance, and the position of each cell among them."""
    positions: dict[Any, int] = defaultdict(count().__next__)
    index = np.fromiter(map(positions.__getitem__, cells), np.int32, len(cells))
    return list(positions), _narrow(index, len(positions))


def stack(parts: Sequence[Column]) -> Column:
    """The columns end to end."""
    if len(parts) == 1:
        return parts[0]
    locale = parts[0].locale
    for part in parts[1:]:
        locale = locale.then(part.locale)
    arrays = [part.cells for part in parts]
    if all(part.is_text for part in parts) and any(cells.dtype.kind == "S" for cells in arrays):
        arrays = [_packed(cells) for cells in arrays]
    if len({cells.dtype.kind if cells.dtype.kind == "S" else cells.dtype for cells in arrays}) > 1:
        arrays = [np.array(part.texts(), object) for part in parts]
        locale = locale.inferred("\n".join(np.concatenate(arrays)))
    if all(part.index is None for part in parts):
        return Column(_joined(arrays), None, locale)
    if arrays[0].dtype.kind == "S" and any(part.index is None for part in parts):
        return Column(_joined([p.spread(a, b"") for p, a in zip(parts, arrays, strict=True)]), None, locale)
    cells = np.concatenate(arrays)
    if cells.dtype == object:
        distinct, positions = factorize(cells.tolist())
        cells = np.array(distinct, object)
    else:
        cells, positions = np.unique(cells, return_inverse=True)
    pieces = np.split(_narrow(positions, len(cells)), np.cumsum([len(array) for array in arrays[:-1]]))
    return Column(cells, np.concatenate([p.spread(piece, -1) for p, piece in zip(parts, pieces, strict=True)]), locale)


def _joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The cells end to end. Long text gets pages of its own, which unlike the heap go back to the system."""
    dtype = max((cells.dtype for cells in arrays), key=lambda dtype: dtype.itemsize)
    size = dtype.itemsize * sum(map(len, arrays))
    if dtype.kind != "S" or size < _MAPPED_FROM_BYTES:
        return np.concatenate(arrays)
    return np.concatenate(arrays, out=np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype))


def _packed(cells: NDArray[Any]) -> NDArray[Any]:
    """Text cells as bytes, where they can be."""
    if cells.dtype == object and all(c.isascii() and c.isprintable() and len(c) <= _LONGEST_PACKED for c in cells):
        return cells.astype("S")
    return cells


def _narrow(index: NDArray[Any], cells: int) -> NDArray[Any]:
    return index.astype(np.min_scalar_type(-max(cells, 1)), copy=False)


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
