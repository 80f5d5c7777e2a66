"""Reading the plain numbers, such as -12.5, in an Arrow array of text.

They are a part of what `numbers.parse_number` takes, with the same values. All other cells are left to it.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unseen import _core
from unseen.tables.buffers import from_bytes, from_mask, to_bytes, to_cells, to_numpy, with_nulls
from unseen.tables.digits import UNREAD, Digits

_NO_TEXTS = np.array([], "S1")


def read_plain(texts: pa.Array, mark: str) -> tuple[NDArray[Any], Digits]:
    """The number of each text, or 0 if it is no plain one, and what gives the texts back."""
    data, offsets = to_bytes(texts)
    places, endings, floats = _core.number_shapes(data, offsets, ord(mark))
    pointed = texts if mark == "." else from_bytes(np.where(data == ord(mark), np.uint8(ord(".")), data), offsets)
    numbers = _numbers(pointed, places == UNREAD, np.float64 if floats else np.int64)
    is_kept = places < 0
    kept = to_cells(texts.filter(from_mask(is_kept))) if is_kept.any() else _NO_TEXTS
    return numbers, Digits(mark if floats else "", places, endings, kept)


def _numbers(texts: pa.Array, unread: NDArray[np.bool_], dtype: type) -> NDArray[Any]:
    numbers = to_numpy(pc.cast(with_nulls(texts, unread), pa.from_numpy_dtype(dtype)), dtype).copy()
    numbers[unread] = 0
    return numbers
