"""Finding and reading the plain numbers, such as -12.5, in an Arrow array of text.

They are a part of what `numbers.parse_number` takes, with the same values. All other cells are left to it.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unseen.tables.buffers import from_bytes, from_mask, to_bytes, to_cells, to_mask, to_numpy
from unseen.tables.digits import EXPONENT, UNREAD, Digits

_ZERO = np.uint8(ord("0"))
_MOST_PLACES = 100
# By its places, the size from which a number has more than 17 digits.
_TOO_LONG = 10.0 ** (17 - np.arange(_MOST_PLACES + 1))
_WITH_EXPONENT = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?[eE][-+]?[0-9]{1,3}$"
_NO_TEXTS = np.array([], "S1")


def read_plain(texts: pa.Array, mark: str) -> tuple[NDArray[Any], Digits]:
    """The number of each text, or 0 if it is no plain one, and what gives the texts back."""
    data, offsets = to_bytes(texts)
    pointed = texts
    if mark == ",":
        is_mark = (data == ord(",")) | (data == ord("."))
        data = data ^ (is_mark * np.uint8(ord(",") ^ ord(".")))  # The two change places.
        pointed = from_bytes(data, offsets)
    if not len(data):
        data = np.zeros(1, np.uint8)
    plain, places, whole_digits = _shapes(data, offsets)
    exponents = np.zeros(len(texts), bool)
    if not plain.all():
        exponents[~plain] = to_mask(pc.match_substring_regex(pointed.filter(from_mask(~plain)), _WITH_EXPONENT))

    # The digits are few enough for int64 and float64 to hold every integer.
    floats = bool(np.any(places * plain) or exponents.any())
    plain &= whole_digits <= (15 if floats else 18)
    numbers = _numbers(pointed, plain | exponents, np.float64 if floats else np.int64)
    plain &= (numbers != 0) | (data.take(offsets[:-1], mode="clip") != ord("-"))
    endings = np.zeros(len(texts), np.uint8)
    if floats:
        plain &= np.abs(numbers) < _TOO_LONG.take(places, mode="clip")
        last = offsets[1:] - 1
        endings = 10 * (data.take(last - 1 - (places == 1), mode="clip") - _ZERO) + (data[last] - _ZERO)

    narrow, kept = places.astype(np.int8), _NO_TEXTS
    if not plain.all():
        narrow[~plain] = UNREAD
        narrow[exponents] = EXPONENT
        kept = to_cells(texts.filter(from_mask(~plain)))
    return numbers, Digits(mark if floats else "", narrow, endings, kept)


def _shapes(data: NDArray[np.uint8], offsets: NDArray[Any]) -> tuple[NDArray[np.bool_], NDArray[Any], NDArray[Any]]:
    """Which texts are plain numbers, and how many digits each has after its point and before it."""
    starts, ends = offsets[:-1], offsets[1:]
    negative = (data.take(starts, mode="clip") == ord("-")) & (ends > starts)
    starts = starts + negative
    is_other = data - _ZERO > 9
    is_other[starts[negative] - 1] = False
    others = np.flatnonzero(is_other[: offsets[-1]])
    if not len(others):
        points, plain = ends, np.ones(len(starts), bool)
    elif len(others) == len(starts) and np.all((starts <= others) & (others < ends)):
        points, plain = others, data[others] == ord(".")
    else:
        before = np.searchsorted(others, offsets)
        count = np.diff(before)
        points = np.where(count > 0, others.take(before[:-1], mode="clip"), ends)
        plain = (count == 0) | ((count == 1) & (data.take(points, mode="clip") == ord(".")))
    whole_digits, after = points - starts, ends - points
    plain &= (whole_digits == 1) | ((whole_digits > 1) & (data.take(starts, mode="clip") != _ZERO))
    plain &= (after != 1) & (after <= _MOST_PLACES)
    return plain, np.maximum(after - 1, 0), whole_digits


def _numbers(texts: pa.Array, chosen: NDArray[np.bool_], dtype: type) -> NDArray[Any]:
    every = chosen.all()
    parsed = pc.cast(texts if every else texts.filter(from_mask(chosen)), pa.from_numpy_dtype(dtype))
    if every:
        return to_numpy(parsed, dtype).copy()
    numbers: NDArray[Any] = np.zeros(len(texts), dtype)
    numbers[chosen] = to_numpy(parsed, dtype)
    return numbers
