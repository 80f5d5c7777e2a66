"""Whole rows as single items."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def row_keys(rows: NDArray[Any]) -> NDArray[np.void]:
    """Each row as one string of bytes, on which np.unique is many times quicker than with axis=0."""
    cells = np.ascontiguousarray(rows) if rows.size else np.zeros((len(rows), 1), np.uint8)
    return cells.view(f"V{cells.shape[1] * cells.itemsize}").ravel()
