"""Reading a whole array of ISO 8601 dates at once, to the moments that `dates.parse_date` gives one by one."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.tables.dates import SECOND

_SHAPE = re.compile(rb"(0000-00-00(?:[T ]00:00(?::00(?:\.0{1,9})?)?)?)(?:Z|(\+00:00))?")
_AS_SHAPE = np.frombuffer(bytes.maketrans(b"123456789", b"0" * 9), np.uint8)
# A zone could carry the first or last year out of range.
_FIRST, _LAST = np.array(["0002", "9999"], "datetime64[us]").view(np.int64)
_MOST_SHAPES = 12


def parse_iso(cells: NDArray[np.bytes_]) -> NDArray[np.int64] | None:
    """The cells as microseconds, or None unless all are valid and in a few of the usual shapes."""
    moments = np.zeros(len(cells), np.int64)
    if not len(cells) or cells[0][4:5] != b"-":
        return None
    characters = np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), -1)
    shapes = _AS_SHAPE[characters].view(cells.dtype).ravel()
    left = np.ones(len(cells), bool)
    for _ in range(_MOST_SHAPES):
        shape = shapes[left.argmax()]
        alike = shapes == shape
        part = _parse_alike(characters[alike], shape)
        if part is None:
            return None
        moments[alike] = part
        left &= ~alike
        if not left.any():
            return moments
    return None


def _parse_alike(characters: NDArray[np.uint8], shape: bytes) -> NDArray[Any] | None:
    behind_utc = shape.endswith(b"-00:00")
    match = _SHAPE.fullmatch(shape[:-6] + b"+00:00" if behind_utc else shape)
    if not match or (match.end(1) == len(b"0000-00-00") < match.end()):
        return None
    end = match.end(1)
    try:
        moments = characters[:, :end].copy().view(f"S{end}").ravel().astype("datetime64[us]").view(np.int64)
    except ValueError:
        return None
    if not match[2]:
        return moments if moments.min() >= _FIRST else None
    zone = characters[:, end + 1 : end + 6].astype(np.int64) - ord("0")
    hours, minutes = 10 * zone[:, 0] + zone[:, 1], 10 * zone[:, 3] + zone[:, 4]
    if hours.max() > 23 or minutes.max() > 59 or moments.min() < _FIRST or moments.max() >= _LAST:
        return None
    return moments + (1 if behind_utc else -1) * (60 * hours + minutes) * 60 * SECOND  # type: ignore[no-any-return]
