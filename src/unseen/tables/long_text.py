"""Text that seldom repeats, left in Arrow's arrays. Python's strings are made only for the cells that are asked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unseen.tables.buffers import to_cells
from unseen.tables.digits import as_strings


@dataclass(frozen=True, eq=False, slots=True)
class LongText:
    """Tidy texts, one for each row, in pieces."""

    pieces: tuple[pa.Array, ...]

    def texts(self) -> list[str]:
        """Every cell."""
        return [text for piece in self.pieces for text in as_strings(to_cells(piece))]

    def take(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The cells of these rows, as objects."""
        starts = np.cumsum([0, *map(len, self.pieces)])
        rows = rows % starts[-1]
        owners = np.searchsorted(starts, rows, side="right") - 1
        cells = np.empty(len(rows), object)
        for owner in np.unique(owners):
            chosen = owners == owner
            places = (rows[chosen] - starts[owner]).astype(np.int64)
            positions = pa.Array.from_buffers(pa.int64(), len(places), [None, pa.py_buffer(places)])
            cells[chosen] = as_strings(to_cells(self.pieces[owner].take(positions)))
        return cells
