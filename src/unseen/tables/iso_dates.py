"""Reading a whole array of ISO 8601 dates at once, to the moments that `dates.parse_date` gives one by one.

The fields are read here because NumPy's own cast from bytes crashes on a long array with a date such as 2023-02-30.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.tables.dates import SECOND

_SHAPE = re.compile(rb"(0000-00-00(?:[T ]00:00(?::00(?:\.0{1,9})?)?)?)(?:Z|(\+00:00))?")
_AS_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)
_MOST_SHAPES = 12


def parse_iso(cells: NDArray[np.bytes_]) -> NDArray[np.int64] | None:
    """The cells as microseconds, or None unless all are valid and in a few of the usual shapes."""
    moments = np.zeros(len(cells), np.int64)
    if not len(cells) or cells[0][4:5] != b"-":
        return None
    characters = np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), -1)
    shapes = np.frombuffer(cells.tobytes().translate(_AS_SHAPE), cells.dtype)
    left = np.ones(len(cells), bool)
    for _ in range(_MOST_SHAPES):
        shape = shapes[left.argmax()]
        alike = shapes == shape
        part = _parse_alike(characters if alike.all() else characters[alike], shape)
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
    digits = np.ascontiguousarray(characters.T) - np.uint8(ord("0"))
    year, month, day = _number(digits[0:4]), _number(digits[5:7]), _number(digits[8:10])
    hour, minute, second = (_number(digits[:end][start : start + 2]) for start in (11, 14, 17))
    fraction = digits[:end][20:26]
    if year.min() < 1 or month.min() < 1 or month.max() > 12 or hour.max() > 23 or max(minute.max(), second.max()) > 59:
        return None
    months = 12 * (year - 1970) + month - 1
    first_days = (
        np.arange(months.min(), months.max() + 2).astype("datetime64[M]").astype("datetime64[D]").view(np.int64)
    )
    months -= months.min()
    days = first_days[months] + day - 1
    if day.min() < 1 or np.any(days >= first_days[months + 1]):
        return None
    seconds = ((days * 24 + hour) * 60 + minute) * 60 + second
    moments: NDArray[Any] = seconds * SECOND + _number(fraction) * 10 ** (6 - len(fraction))
    if not match[2]:
        return moments
    hours, minutes = _number(digits[end + 1 : end + 3]), _number(digits[end + 4 : end + 6])
    # A zone could carry the first or last year out of range.
    if hours.max() > 23 or minutes.max() > 59 or year.min() == 1 or year.max() == 9999:
        return None
    ahead: NDArray[np.int64] = (60 * hours + minutes).astype(np.int64) * 60 * SECOND
    moments += ahead if behind_utc else -ahead
    return moments


def _number(digits: NDArray[np.uint8]) -> NDArray[np.int32]:
    """The numbers whose digits are these rows; 0 if there are none."""
    number = np.zeros(digits.shape[1], np.int32)
    for row in digits:
        number *= 10
        number += row
    return number
