"""Finding and reading the plain numbers, such as -12.5, in an Arrow array of text.

They are a part of what `numbers.parse_number` takes, with the same values. All other cells are left to it.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unseen.tables.buffers import from_bytes, from_mask, to_bytes, to_cells, to_mask, to_numpy, with_nulls
from unseen.tables.digits import EXPONENT, UNREAD, Digits

_ZERO = np.uint8(ord("0"))
_MOST_PLACES = 100
_MOST_WHOLE_DIGITS = 18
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
    exponents = ~plain & (whole_digits > 0)
    if exponents.any():
        exponents[exponents] = to_mask(pc.match_substring_regex(pointed.filter(from_mask(exponents)), _WITH_EXPONENT))

    # The digits are few enough for int64 and float64 to hold every integer.
    floats = bool(np.any(plain & (places > 0)) or exponents.any())
    plain &= whole_digits <= (15 if floats else _MOST_WHOLE_DIGITS)
    numbers = _numbers(pointed, plain | exponents, np.float64 if floats else np.int64)
    zeros = np.flatnonzero(numbers == 0)
    plain[zeros] &= data.take(offsets[zeros], mode="clip") != ord("-")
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
    is_other[offsets[:-1][np.flatnonzero(negative)]] = False
    points, plain = ends, np.ones(len(starts), bool)
    if is_other.any():
        points = _first_others(is_other, starts, ends)
        pointed = (points < ends) & (data.take(points, mode="clip") == ord("."))
        is_other[points if pointed.all() else points[pointed]] = False
        plain[np.searchsorted(ends, np.flatnonzero(is_other[: ends[-1]]), side="right")] = False
    whole_digits, after = points - starts, ends - points
    plain &= (whole_digits == 1) | ((whole_digits > 1) & (data.take(starts, mode="clip") != _ZERO))
    plain &= (after != 1) & (after <= _MOST_PLACES)
    return plain, np.maximum(after - 1, 0), whole_digits


def _first_others(is_other: NDArray[np.bool_], starts: NDArray[Any], ends: NDArray[Any]) -> NDArray[Any]:
    """In each text, the first place after its start that holds no digit or ends it. Too many digits stop this."""
    places = np.minimum(starts + 1, ends)
    for _ in range(_MOST_WHOLE_DIGITS):
        is_digit = ~is_other.take(places, mode="clip") & (places < ends)
        if not is_digit.any():
            break
        places += is_digit
    return places  # type: ignore[no-any-return]


def _numbers(texts: pa.Array, chosen: NDArray[np.bool_], dtype: type) -> NDArray[Any]:
    return np.where(chosen, to_numpy(pc.cast(with_nulls(texts, ~chosen), pa.from_numpy_dtype(dtype)), dtype), 0)
