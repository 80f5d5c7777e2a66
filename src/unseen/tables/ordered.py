"""Times of day, year-months and quarters: text that has an order, and so is cut as dates are.

All are read as microseconds, since midnight or since 1970. Their values stay text, such as `08:30`, `2024-01` and
`2024Q1`.
"""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from typing import Literal, TypeAlias

import numpy as np

from unseen.tables.column import Column, Reading
from unseen.tables.dates import SECOND, microseconds, moment_of
from unseen.tables.locale import Locale
from unseen.tables.parsing import FEW_VALUES, NO_VALUE, Values, read

AnyReading: TypeAlias = Reading | Literal["time", "month", "quarter"]

ORDERED: tuple[AnyReading, ...] = ("time", "month", "quarter")
MOMENTS: tuple[AnyReading, ...] = ("date", *ORDERED)

_SAMPLE = 50
_TIME = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9])(?:\.([0-9]+))?)?(?:\s?([ap])\.?m\.?)?", re.I)
_YEAR, _MONTH = r"(?P<year>(?:1[89]|2[01])[0-9]{2})", r"(?P<month>0?[1-9]|1[0-2]|[a-z]{3,9})"
_MONTHS = (re.compile(rf"{_YEAR}[-/ m]{_MONTH}", re.I), re.compile(rf"{_MONTH}\.?[-/ ]{_YEAR}", re.I))
_QUARTERS = (
    re.compile(rf"{_YEAR}[-/ ]?q(?P<quarter>[1-4])", re.I),
    re.compile(rf"q(?P<quarter>[1-4])[-/ ]{_YEAR}", re.I),
)
_NAMES = "january february march april may june july august september october november december"


def read_as(column: Column, reading: AnyReading, reference: Locale | None = None) -> Values:
    """As `parsing.read`, for times of day and year-months too."""
    if reading != "time" and reading != "month" and reading != "quarter":
        return read(column, reading, reference)
    texts = column.texts()
    parsed = list(map(_PARSERS[reading], texts))
    missing = np.array([text in NO_VALUE for text in texts], bool)
    stray = np.array([number is None for number in parsed], bool) & ~missing
    return Values(np.array([number or 0 for number in parsed], np.int64), missing, stray)


def guess_ordered(column: Column) -> AnyReading:
    """How to read a column of text. A few times of day, such as the starts of shifts, are categories."""
    sample = set(column.sample(slice(None, None, max(1, len(column.cells) // _SAMPLE)))) - NO_VALUE
    for reading in ORDERED:
        if any(_PARSERS[reading](text) is None for text in sample):
            continue
        values = read_as(column, reading)
        least = FEW_VALUES if reading == "time" else 0
        if not values.stray.any() and len(np.unique(values.data[values.valid])) > least:
            return reading
    return "text"


def ordered_text(number: int, reading: AnyReading) -> str:
    """The time of day, or the month or quarter that holds the moment."""
    moment = moment_of(number)
    if reading == "month":
        return f"{moment.year:04}-{moment.month:02}"
    if reading == "quarter":
        return f"{moment.year:04}Q{(moment.month + 2) // 3}"
    clock = moment.time() if isinstance(moment, datetime) else time.min
    return clock.isoformat("auto" if clock.second or clock.microsecond else "minutes")


def ordered_reading(text: str) -> AnyReading:
    """Which of them a text is, or else "text"."""
    return next((reading for reading, parse in _PARSERS.items() if parse(text) is not None), "text")


def ordered_number(text: str) -> int | None:
    """The inverse of `ordered_text`. No text has two readings."""
    return next((number for parse in _PARSERS.values() if (number := parse(text)) is not None), None)


def _parse_time(text: str) -> int | None:
    if not (match := _TIME.fullmatch(text)):
        return None
    hours, minutes, seconds = (int(part or 0) for part in match.group(1, 2, 3))
    if match[5]:
        hours = hours % 12 + (12 if match[5] in "pP" else 0)
    fraction = int((match[4] or "").ljust(6, "0")[:6])
    return (3600 * hours + 60 * minutes + seconds) * SECOND + fraction


def _parse_month(text: str) -> int | None:
    if not (match := _MONTHS[0].fullmatch(text) or _MONTHS[1].fullmatch(text)):
        return None
    word = match["month"].lower()
    named = (number for number, name in enumerate(_NAMES.split(), 1) if name.startswith(word))
    month = int(word) if word.isdigit() else next(named, None)
    return None if month is None else microseconds(date(int(match["year"]), month, 1))


def _parse_quarter(text: str) -> int | None:
    match = _QUARTERS[0].fullmatch(text) or _QUARTERS[1].fullmatch(text)
    return microseconds(date(int(match["year"]), 3 * int(match["quarter"]) - 2, 1)) if match else None


_PARSERS: dict[AnyReading, Callable[[str], int | None]] = {
    "time": _parse_time,
    "month": _parse_month,
    "quarter": _parse_quarter,
}
