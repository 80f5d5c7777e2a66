"""Text that seldom repeats, left in Arrow's arrays. Python's strings are made only for the cells that are asked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unseen.tables.buffers import from_mask, from_texts, to_bytes, to_cells, to_mask
from unseen.tables.cells import category_text, exact_key
from unseen.tables.digits import as_strings

# Any other text is its own key: printable ASCII with single blanks, too long for a word such as "Yes".
_MAY_BE_RESPELLED = r"[^ -~]|  |^'|\.0$|^.{1,5}$"


@dataclass(frozen=True, eq=False, slots=True)
class LongText:
    """Tidy texts, one for each row, in pieces."""

    pieces: tuple[pa.Array, ...]

    def texts(self) -> list[str]:
        """Every cell."""
        return [text for piece in self.pieces for text in as_strings(to_cells(piece))]

    def count(self) -> tuple[int, int]:
        """How many values there are, whatever their spelling, and how many rows have one."""
        keys, empty = [], 0
        for piece in self.pieces:
            empty += int(np.count_nonzero(np.diff(to_bytes(piece)[1]) == 0))
            respelled = to_mask(pc.match_substring_regex(piece, _MAY_BE_RESPELLED))
            if respelled.any():
                texts = as_strings(to_cells(piece.filter(from_mask(respelled))))
                keys.append(from_texts([exact_key(category_text(text)) for text in texts]))
                piece = piece.filter(from_mask(~respelled))
            keys.append(piece.cast(pa.large_string()))
        distinct = pc.count_distinct(pa.chunked_array(keys)).as_py()
        return distinct - (empty > 0), sum(map(len, self.pieces)) - empty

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
