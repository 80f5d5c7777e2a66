"""Reading the plain numbers, such as -12.5, in an Arrow array of text.

They are a part of what `numbers.parse_number` takes, with the same values. All other cells are left to it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen._core import Texts
from unseen.tables.buffers import from_bytes, to_cells, to_numpy
from unseen.tables.digits import Digits

_NO_TEXTS = np.array([], "S1")


def read_plain(texts: Texts, mark: str) -> tuple[NDArray[Any], Digits]:
    """The number of each text, or 0 if it is no plain one, and what gives the texts back."""
    numbers, places, endings, kept, left = texts.plain_numbers(mark)
    if len(left):
        data, offsets = texts.take(left).buffers()
        numbers[left] = to_numpy(from_bytes(data.replace(mark.encode(), b"."), offsets).cast("float64"), np.float64)
    mark = mark if numbers.dtype.kind == "f" else ""
    return numbers, Digits(mark, places, endings, to_cells(kept) if kept else _NO_TEXTS)
