"""The parts of a reference as JSON data. Reading checks them, since the core trusts the codes that it is given."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.files.archive import packed, require, unpacked, within
from unseen.tables import MISSING, Codes, Coding
from unseen.tables.ends import ColumnEnds

_SPARSE_ARRAYS = ("data", "indices", "indptr")


def codes_to_data(codes: Codes) -> dict[str, Any]:
    if isinstance(codes, np.ndarray):
        return packed(codes, "<i4")
    return {name: packed(getattr(codes, name), "<i4") for name in _SPARSE_ARRAYS}


def codes_from_data(data: dict[str, Any], levels: NDArray[np.int32]) -> Codes:
    if "indptr" not in data:
        dense = unpacked(data, "<i4", (None, len(levels)))
        require(len(dense) > 0 and within(dense, MISSING, levels), "codes")
        return dense
    from scipy import sparse

    cells, columns, starts = (unpacked(data[name], "<i4", (None,)) for name in _SPARSE_ARRAYS)
    require(len(starts) > 1, "codes")
    codes = sparse.csr_array((cells, columns, starts), (len(starts) - 1, len(levels)))
    codes.check_format()
    require(codes.has_canonical_format and within(codes.data, MISSING, levels[codes.indices]), "codes")
    return codes


def ends_to_data(ends: ColumnEnds) -> list[list[Any]]:
    return [[column, rows.tolist(), values.tolist()] for column, (rows, values) in ends.ends.items()]


def ends_from_data(data: list[list[Any]], coding: Coding, height: int) -> ColumnEnds:
    ends = {column: (np.array(rows, np.int64), np.array(values, float)) for column, rows, values in data}
    for column, (rows, values) in ends.items():
        require(coding.columns[column].is_cut and within(rows, 0, height) and rows.shape == values.shape, "ranges")
    return ColumnEnds(ends)
