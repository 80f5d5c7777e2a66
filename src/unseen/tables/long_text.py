"""Text that seldom repeats, left in Arrow's arrays. Python's strings are made only for the cells that are asked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unseen._core import Texts
from unseen.tables.buffers import from_mask, from_texts, to_bytes, view
from unseen.tables.cells import category_text, exact_key

_BLANK, _APOSTROPHE, _POINT, _ZERO = b" '.0"
_LONGEST_CASELESS = 5


@dataclass(frozen=True, eq=False, slots=True)
class LongText:
    """Tidy texts, one for each row, in arrays of large strings."""

    pieces: tuple[pa.Array, ...]

    def texts(self) -> list[str]:
        """Every cell."""
        return Texts(list(self.pieces)).strings()

    def copy(self) -> "LongText":
        """The same texts in memory of their own."""
        return LongText(tuple(pa.concat_arrays([piece]) for piece in self.pieces))

    def count(self) -> tuple[int, int]:
        """How many values there are, whatever their spelling, and how many rows have one."""
        keys, empty = [], 0
        for piece in self.pieces:
            empty += int(np.count_nonzero(np.diff(to_bytes(piece)[1]) == 0))
            respelled = _may_be_respelled(piece)
            if respelled.any():
                texts = view(piece).take(np.flatnonzero(respelled)).strings()
                keys.append(from_texts([exact_key(category_text(text)) for text in texts]))
                piece = piece.filter(from_mask(~respelled))
            keys.append(piece)
        return _count_distinct(keys) - (empty > 0), sum(map(len, self.pieces)) - empty

    def take(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The cells of these rows, as objects."""
        texts = Texts(list(self.pieces))
        rising, order = np.unique(rows.astype(np.int64) % len(texts), return_inverse=True)
        return np.array(texts.take(rising).strings(), object)[order]


def _may_be_respelled(texts: pa.Array) -> NDArray[np.bool_]:
    """Any other text is its own key: it has single blanks and plain signs, and is longer than a word like "Yes"."""
    data, offsets = to_bytes(texts)
    lengths = np.diff(offsets)
    if not len(data):
        return np.zeros(len(lengths), bool)
    first, before_last, last = data.take([offsets[:-1], offsets[1:] - 2, offsets[1:] - 1], mode="clip")
    found = (lengths <= _LONGEST_CASELESS) | (first == _APOSTROPHE) | ((before_last == _POINT) & (last == _ZERO))
    is_odd = data < _BLANK
    is_odd[1:] |= (data[1:] | data[:-1]) == _BLANK
    found[np.searchsorted(offsets, np.flatnonzero(is_odd), "right") - 1] = True
    cells = view(texts)
    if changed := [code for code in cells.glance()[0] if exact_key(chr(code)) != chr(code)]:
        found[cells.rows_holding(changed)] = True
    return np.asarray(found & (lengths > 0))


def _count_distinct(pieces: list[pa.Array]) -> int:
    """A text whose hash no other has is distinct, so only the others are compared. Arrow would copy every one."""
    hashes = Texts(pieces).hashes()
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return len(hashes)
    is_shared = repeated.take(np.searchsorted(repeated, hashes), mode="clip") == hashes
    shared = pa.chunked_array(pieces).filter(from_mask(is_shared))
    return len(hashes) - len(shared) + int(pc.count_distinct(shared).as_py())
