"""Reading the plain numbers, such as -12.5, in an Arrow array of text.

They are a part of what `numbers.parse_number` takes, with the same values. All other cells are left to it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen._core import Texts
from unseen.tables.buffers import to_cells
from unseen.tables.digits import Digits

_NO_TEXTS = np.array([], "S1")


def read_plain(texts: Texts, mark: str) -> tuple[NDArray[Any], Digits]:
    """The number of each text, or 0 if it is no plain one, and what gives the texts back."""
    numbers, places, endings, kept = texts.plain_numbers(mark)
    mark = mark if numbers.dtype.kind == "f" else ""
    return numbers, Digits(mark, places, endings, to_cells(kept) if kept else _NO_TEXTS)
