"""Dates and times, held as whole microseconds since 1970 so that they are cut and compared as numbers are."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from dateutil.parser import parser

DateOrder = Literal["dmy", "mdy"]

SECOND = 1_000_000
DAY = 86_400 * SECOND
TEN_YEARS = 3653 * DAY

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
_TIME = r"(?:(?:T|,? +)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?))?"
_FLAGS = re.IGNORECASE | re.MULTILINE

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?")
_DAY_AND_TIME = re.compile(rf"(.{{6,32}}?){_TIME}", _FLAGS)
_YEAR_LAST = re.compile(rf"^(\d\d?)([-/])(\d\d?)\2{_YEAR}{_TIME}$", _FLAGS)
# No country writes the month first with points. A version such as 1.2.10 is no date.
_POINTED = re.compile(r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d")
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])(?:\d\d?|{_MONTH})\1\d\d?", _FLAGS)
_MONTH_NAMED = re.compile(rf"(?:[a-z]{{3,9}}, )?(?:{_DAY}\.?[-/ ]?{_MONTH}|{_MONTH}[- ]{_DAY}),?[-/ ]?{_YEAR}", _FLAGS)


def microseconds(moment: date) -> int:
    """A date or time as a number. A time with a zone is taken to UTC."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time.min)
    return (moment - (_EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH)) // _MICROSECOND


def moment_of(number: int) -> date:
    """The inverse of `microseconds`; a date where the time is midnight."""
    moment = _EPOCH + number * _MICROSECOND
    return moment if number % DAY else moment.date()


def parse_date(text: str, order: DateOrder) -> int | None:
    """The moment that a cell spells, or None."""
    try:
        if _ISO.fullmatch(text):
            moment = datetime.fromisoformat(text)
            return microseconds(moment.astimezone(UTC) if moment.tzinfo else moment)
        # dateutil is slow, and days and times of day repeat where whole moments do not.
        parts = _DAY_AND_TIME.fullmatch(text)
        if not parts or (day := _parse_day(parts[1], order)) is None:
            return None
        return day + _parse_time(parts[2]) if parts[2] else day
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=20_000)
def _parse_day(text: str, order: DateOrder) -> int | None:
    """The shape is checked first, since dateutil finds a date even in `7`."""
    if _YEAR_FIRST.fullmatch(text) or _MONTH_NAMED.fullmatch(text):
        return microseconds(_parser().parse(text, default=_EPOCH))
    if _POINTED.fullmatch(text):
        order = "dmy"
    elif not _YEAR_LAST.fullmatch(text):
        return None
    day = _parser().parse(text, default=_EPOCH, dayfirst=order == "dmy")
    # dateutil swaps day and month unasked where the order given does not fit.
    first = int(re.split(r"\D", text, maxsplit=1)[0])
    return microseconds(day) if first == (day.day if order == "dmy" else day.month) else None


@lru_cache(maxsize=86_400)
def _parse_time(text: str) -> int:
    return microseconds(_parser().parse(text, default=_EPOCH))


def infer_date_order(lines: str) -> DateOrder | None:
    """The order of the first date, one to a line, that can be read one way only."""
    if "/" in lines or "-" in lines:
        for match in _YEAR_LAST.finditer(lines):
            first, second = int(match[1]), int(match[3])
            if min(first, second) <= 12 < max(first, second) <= 31:
                return "dmy" if first > 12 else "mdy"
    return None


def is_ambiguous_date(text: str) -> bool:
    """Whether day and month could be swapped, to give another date."""
    match = _YEAR_LAST.fullmatch(text)
    return match is not None and int(match[1]) != int(match[3]) and all(1 <= int(match[i]) <= 12 for i in (1, 3))


@cache
def _parser() -> "parser":
    from dateutil.parser import parser, parserinfo

    class FixedCentury(parserinfo):
        """Reads two-digit years as POSIX does. dateutil's own rule moves with today's date."""

        def convertyear(self, year: int, century_specified: bool = False) -> int:
            return year if century_specified or year >= 100 else year + (1900 if year >= 69 else 2000)

    return parser(FixedCentury())
