"""What a column's cells mean: reading them as numbers, dates, booleans or text, and guessing which.

Times of day, year-months and quarters have an order, and so are cut as dates are. They are read as microseconds, since
midnight or since 1970. Their values stay text, such as `08:30`, `2024-01` and `2024Q1`.
"""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from itertools import repeat
from string import ascii_letters
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from unseen.errors import as_typed, option
from unseen.tables.cells import BOOLEANS, category_text, cell_text, exact_key
from unseen.tables.column import Column, Reading, factorize
from unseen.tables.dates import DAY, SECOND, is_ambiguous_date, microseconds, moment_of, parse_date
from unseen.tables.digits import UNREAD, as_strings
from unseen.tables.locale import Locale
from unseen.tables.numbers import AMBIGUOUS_NUMBER, LONG, number_array, parse_number, widened

# A column with more distinct values than this has many.
FEW_VALUES = 10

_NO_VALUE_WORDS = (
    "",
    "?",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "#na",
    "<na>",
    "nan",
    "-nan",
    "NaN",
    "NaT",
    "null",
    "(null)",
    "none",
)
_SPREADSHEET_ERRORS = ("#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!", "#ERROR!")
_TRANSLATED_ERRORS = ("#NV", "#WERT!", "#ZAHL!", "#BEZUG!", "#VALEUR!", "#NOMBRE!", "#N/D", "#¡VALOR!", "#¡DIV/0!")
# SAS and Stata write a point, and a letter after it for a reason. Databases write \N.
_NO_VALUE_SIGNS = (".", "..", "...", "…", "._", "\\N", *(f".{letter}" for letter in ascii_letters))
# A number that is withheld, or too wide for its field.
_FILLED_FIELDS = tuple(sign * length for sign in "*#" for length in range(1, 33))

# Missing among numbers, dates and booleans; values among words. A dash is not among them, since it may mean zero.
NO_VALUE = frozenset(
    [spelled for word in _NO_VALUE_WORDS for spelled in (word, word.upper(), word.title())]
    + [*_SPREADSHEET_ERRORS, *_TRANSLATED_ERRORS, *_NO_VALUE_SIGNS, *_FILLED_FIELDS]
)
_PACKED_NO_VALUE = np.array(sorted(filter(str.isascii, NO_VALUE)), "S")
# Fewer cells are read one by one in less time than Arrow takes to load or, once it is loaded, to be called.
_CELLS_FOR_ARROW, _CELLS_FOR_LOADED_ARROW = 30_000, 50
_NATIVE = {"number": "biuf", "boolean": "b", "date": "M", "text": ""}
_MILLISECONDS = microseconds(datetime.min) // 1000, microseconds(datetime.max) // 1000
_SAMPLED_CELLS = 200
_MOST_CODES = 40  # A dog has 38 numbered chromosomes. Ages and scores out of 100 go further.
_VERSION = re.compile(r"[1-9][0-9]?\.[0-9]{1,2}")
NOUNS = {"number": "a number", "date": "a date", "boolean": "true or false"}

AnyReading: TypeAlias = Reading | Literal["time", "month", "quarter"]

ORDERED: tuple[AnyReading, ...] = ("time", "month", "quarter")
MOMENTS: tuple[AnyReading, ...] = ("date", *ORDERED)

_ORDERED_SAMPLE = 50
_TIME = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9])(?:\.([0-9]+))?)?(?:\s?([ap])\.?m\.?)?", re.I)
_YEAR, _MONTH = r"(?P<year>(?:1[89]|2[01])[0-9]{2})", r"(?P<month>0?[1-9]|1[0-2]|[a-z]{3,9})"
_MONTHS = (re.compile(rf"{_YEAR}[-/ m]{_MONTH}", re.I), re.compile(rf"{_MONTH}\.?[-/ ]{_YEAR}", re.I))
_QUARTERS = (
    re.compile(rf"{_YEAR}[-/ ]?q(?P<quarter>[1-4])", re.I),
    re.compile(rf"q(?P<quarter>[1-4])[-/ ]{_YEAR}", re.I),
)
_DIGITS_OF_A_DAY = re.compile(r"^([0-9]{4})([0-9]{2})([0-9]{2})$")
_NAMES = "january february march april may june july august september october november december"


class CellError(Exception):
    """A cell that cannot be read. The table adds the file, line and column."""

    def __init__(self, column: Column, chosen: NDArray[np.bool_], problem: str) -> None:
        self.row = column.first_row(chosen)
        text = column.take(np.array([self.row])).texts()[0]
        super().__init__(f"{text[:60]!r} {problem}")

    def naming(self, name: str) -> str:
        """The message, with advice that names the column."""
        return str(self).replace(option("kinds", {"COLUMN": "category"}), option("kinds", {name: "category"}))


@dataclass(frozen=True, slots=True)
class Values:
    """A column's cells as read, one entry per cell. Dates are microseconds."""

    data: NDArray[Any]
    missing: NDArray[np.bool_]
    stray: NDArray[np.bool_]  # Neither missing nor of the kind asked for.

    @property
    def valid(self) -> NDArray[np.bool_]:
        return ~(self.missing | self.stray)


def read(column: Column, reading: Reading, reference: Locale | None = None) -> Values:
    """Reads every cell one way. The reference's locale settles what the column's own cells leave open."""
    if reading == "number" and column.codes:
        codes, texts = column.codes, column.texts()
        return _parse([cell_text(codes.get(text, text)) for text in texts], reading, Locale("."))
    if reading == "date" and column.epoch and not column.is_text:
        return _read_milliseconds(column)
    cells, none = column.cells, np.zeros(len(column.cells), bool)
    if cells.dtype.kind in _NATIVE[reading] and not column.digits:
        data = cells.view(np.int64) if reading == "date" else cells if reading == "boolean" else widened(cells)
        return Values(data, cells != cells if reading == "date" else data != data, none)
    if reading == "text":
        data = np.array(list(map(category_text, column.texts())), object)
        return Values(data, data == "", none)
    if dates := _read_iso(column, reading):
        return dates
    texts = column.marked_texts()
    locale = column.locale.like(reference, texts) if reference else column.locale
    if _find_ambiguous(texts, reading, locale):
        _refuse_ambiguous(column, reading, locale)
    values = _read_cells(column, reading, locale)
    if reading == "date" and column.epoch and values.stray.any():
        counted = _read_milliseconds(column)
        return Values(np.where(values.stray, counted.data, values.data), values.missing, values.stray & counted.stray)
    return values


def _read_milliseconds(column: Column) -> Values:
    """Numbers as dates. One within months of 1970 is more likely seconds, or 20240131, unless it is a whole minute."""
    numbers = _read_cells(column, "number", Locale(".")) if column.is_text else read(column, "number")
    counts = numbers.data.clip(-LONG, LONG).astype(np.float64)
    fits = numbers.valid & (counts >= _MILLISECONDS[0]) & (counts <= _MILLISECONDS[1])
    counts = np.where(fits, counts, 0).astype(np.int64)
    fits &= (np.abs(counts) >= 10**10) | (counts % 60_000 == 0)
    return Values(1000 * counts, numbers.missing, ~fits & ~numbers.missing)


def may_be_milliseconds(column: Column) -> bool:
    """Whether JSON's numbers are of the size of dates: all before 2287, and some beyond 1973 or all midnights."""
    if not column.epoch or (values := _read_milliseconds(column)).stray.any():
        return False
    sizes = np.abs(values.data[values.valid])
    return bool(0 < sizes.max(initial=0) < 10**16 and (sizes.max() > 10**14 or not (sizes % DAY).any()))


def refuse_strays(column: Column, values: Values, reading: Reading) -> None:
    """Raises for the first cell that is not of the column's kind."""
    if values.stray.any():
        raise CellError(
            column,
            values.stray,
            f"is not {NOUNS[reading]} like the column's other values. Correct it, "
            f"name it with {option('missing_markers')}, "
            f"or compare the column by value with {option('kinds', {'COLUMN': 'category'})}.",
        )


def guess(column: Column) -> Reading:
    """How the column is read unless the user says otherwise. A few stray cells do not make it text."""
    if column.reading is None:
        kind = column.cells.dtype.kind
        native: dict[str, Reading] = {"b": "boolean", "M": "date"}
        if column.codes:
            column.reading = "text" if column.declared else "number"
        elif column.epoch == "by name" and may_be_milliseconds(column):
            column.reading = "date"
        else:
            column.reading = _guess_text(column) if column.is_text else native.get(kind, "number")
    return column.reading


def one_spelling(texts: NDArray[Any], weights: NDArray[np.int64]) -> NDArray[Any]:
    """The texts with each value in the commonest of its spellings, such as `Yes`, `yes` and `YES`."""
    keys = {text: exact_key(text) for text in texts.tolist()}
    if len(set(keys.values())) == len(keys):
        return texts
    counts: Counter[str] = Counter()
    for text, weight in zip(texts.tolist(), weights.tolist(), strict=True):
        counts[text] += weight
    commonest = {keys[text]: text for text in sorted(counts, key=lambda text: (counts[text], text))}
    return np.array([commonest[keys[text]] for text in texts], object)


def _read_cells(column: Column, reading: Reading, locale: Locale) -> Values:
    if reading == "number" and (held := _read_held(column, locale)):
        return held
    form = f"{reading} {locale.decimal or '.'} {locale.date_order or 'dmy'}"
    if form not in column.parsed:
        plain = _read_plain(column, locale) if reading == "number" and _is_worth_arrow(column) else None
        column.parsed[form] = _shared(plain or _parse(column.texts(), reading, locale))
    return cast("Values", column.parsed[form])


def _shared(values: Values) -> Values:
    for array in (values.data, values.missing, values.stray):
        array.flags.writeable = False
    return values


def _read_held(column: Column, locale: Locale) -> Values | None:
    """The numbers that a column is held as, and its other cells by the full grammar. None if they do not mix."""
    if not column.digits or column.digits.mark not in ("", locale.decimal or "."):
        return None
    unread = column.digits.places == UNREAD
    if not unread.any():
        return Values(column.cells, unread, unread.copy())
    cells, missing = column.digits.unread(), unread.copy()
    if cells.dtype.kind == "S":
        gaps = _packed_gaps(cells)
        unread[missing], cells = ~gaps, cells[~gaps]
    texts, index = factorize(as_strings(cells))
    rest = _parse(texts, "number", locale)
    dtype = np.result_type(column.cells, rest.data)
    whole = [numbers for numbers in (column.cells, rest.data) if numbers.dtype != dtype]
    if dtype.kind == "O" or any(np.abs(numbers).max(initial=0) > LONG for numbers in whole):
        return None
    values = Values(column.cells.astype(dtype), missing, unread.copy())
    values.data[missing] = 0
    values.data[unread] = rest.data[index]
    values.missing[unread] = rest.missing[index]
    values.stray[unread] = rest.stray[index]
    return values


def _is_worth_arrow(column: Column) -> bool:
    fewest = _CELLS_FOR_LOADED_ARROW if "pyarrow.compute" in sys.modules else _CELLS_FOR_ARROW
    return column.cells.dtype.kind == "S" and len(column.cells) >= fewest


def _read_plain(column: Column, locale: Locale) -> Values | None:
    """Reads a long column of text as the numbers of a long file are read."""
    from unseen.tables.arrow_buffers import from_cells, read_plain

    numbers, digits = read_plain(from_cells(column.cells), locale.decimal or ".")
    return _read_held(Column(numbers, None, locale, digits=digits), locale)


def _read_iso(column: Column, reading: Reading) -> Values | None:
    """Reads a long column that is all ISO dates at once. Its uses share the result."""
    if reading != "date" or not _is_worth_arrow(column):
        return None
    if "iso" not in column.parsed:
        from unseen.tables.arrow_buffers import read_iso_dates

        missing = _packed_gaps(column.cells)
        values = None
        if not missing.all() and (found := read_iso_dates(column.cells[~missing])) is not None:
            values = Values(np.zeros(len(missing), np.int64), missing, np.zeros(len(missing), bool))
            values.data[~missing] = found
        column.parsed["iso"] = values and _shared(values)
    return cast("Values | None", column.parsed["iso"])


def _packed_gaps(cells: NDArray[np.bytes_]) -> NDArray[np.bool_]:
    missing: NDArray[np.bool_] = cells.astype("S1").view(np.uint8) - np.uint8(ord("0")) > 9
    others = cells[missing]
    missing[missing] = _PACKED_NO_VALUE.take(np.searchsorted(_PACKED_NO_VALUE, others), mode="clip") == others
    return missing


def _each_parsed(texts: list[str], reading: Reading, locale: Locale) -> Iterator[Any]:
    """None for a text that cannot be read so."""
    if reading == "number":
        return map(parse_number, texts, repeat(locale.decimal or "."))
    if reading == "date":
        return map(parse_date, texts, repeat(locale.date_order or "dmy"))
    return map(BOOLEANS.get, map(str.lower, texts))


def _parse(texts: list[str], reading: Reading, locale: Locale) -> Values:
    parsed = list(_each_parsed(texts, reading, locale))
    data = number_array([0 if value is None else value for value in parsed])
    missing = np.array([text in NO_VALUE for text in texts], bool)
    stray = np.array([value is None for value in parsed], bool) & ~missing
    return Values(data.astype(bool) if reading == "boolean" else data, missing, stray)


def _find_ambiguous(texts: list[str], reading: Reading, locale: Locale) -> set[str]:
    """The texts that the locale leaves open to two readings."""
    if reading == "date" and not locale.date_order:
        return set(filter(is_ambiguous_date, texts))
    if reading == "number" and locale.ambiguous_marks and not locale.decimal:
        marks = set(locale.ambiguous_marks)
        return {text for text in texts if not marks.isdisjoint(text) and AMBIGUOUS_NUMBER.match(text)}
    return set()


def _refuse_ambiguous(column: Column, reading: Reading, locale: Locale) -> None:
    if reading == "date":
        choice = f"{option('date_order', 'dmy')} or {as_typed('mdy')}"
        problem = f"is an ambiguous date: the day or the month may come first. Pass {choice}."
    else:
        choice = f"{option('decimal', '.')} or {option('decimal', ',')}"
        problem = f"is an ambiguous number: its mark may set off decimals or thousands. Pass {choice}"
    texts = column.texts()
    ambiguous = _find_ambiguous(texts, reading, locale)
    raise CellError(column, np.array([text in ambiguous for text in texts]), problem)


def _guess_text(column: Column) -> Reading:
    if _are_versions(column) or _are_ratings(column):
        return "text"
    if (held := _read_held(column, column.locale)) and held.valid.any() and not held.stray.any():
        return "number"
    step = max(1, len(column.cells) // _SAMPLED_CELLS)
    sample = [text for text in column.sample(slice(None, None, step)) if text not in NO_VALUE]
    says_true = any(text.lower() in ("true", "false") for text in sample)
    if says_true and not _parse(column.texts(), "boolean", column.locale).stray.any():
        return "boolean"
    readings: tuple[Reading, ...] = ("number", "date")
    for reading in readings:
        if sample and all(value is None for value in _each_parsed(sample, reading, column.locale)):
            continue
        values = _read_iso(column, reading) or _read_cells(column, reading, column.locale)
        if values.valid.any() and (not values.stray.any() or _are_mistakes(column, values)):
            return reading
    return "text"


def _are_versions(column: Column) -> bool:
    """Whether a few values run through 3.9 and 3.10. As numbers they would be written 3.9 and 3.1, or 3.90 and 3.10."""
    if column.digits and len(set(column.cells[:_SAMPLED_CELLS].tolist())) > 2 * FEW_VALUES + 1:
        return False
    texts = set(column.sample(slice(_SAMPLED_CELLS))) - NO_VALUE
    if len(texts) > 2 * FEW_VALUES or not all(map(_VERSION.fullmatch, texts)):
        return False
    return any(text.endswith(".9") and f"{text[:-1]}10" in texts for text in texts)


def _are_ratings(column: Column) -> bool:
    """Whether a few values hold several runs of stars, as 0, *, ** and *** do. A field too narrow has just one."""
    if column.digits:
        return False
    texts = set(column.sample(slice(_SAMPLED_CELLS)))
    return len(texts.intersection(_FILLED_FIELDS)) > 1 and len(texts) <= 2 * FEW_VALUES


def _are_mistakes(column: Column, values: Values) -> bool:
    """Whether the stray cells are slips in a column of numbers or dates, not categories such as `5more` or `007`."""
    words, weights = set(replace(column, index=None).take(np.flatnonzero(values.stray)).texts()), column.weights()
    if any(word.isdigit() and word.startswith("0") for word in words):
        return False
    stray_rows, valid_rows = weights[values.stray].sum(), weights[values.valid].sum()
    if len(np.unique(values.data[values.valid])) > FEW_VALUES:
        is_rare = 100 * stray_rows <= valid_rows
        return bool(is_rare or (len(words) <= 3 and stray_rows < valid_rows and not _are_codes(values)))
    return bool(stray_rows == 1 and valid_rows >= 4)


def _are_codes(values: Values) -> bool:
    """Whether words stand beside small whole numbers, as X and Y do beside 1 to 22."""
    numbers = np.unique(values.data[values.valid])
    is_list = numbers[0] >= 0 and numbers[-1] <= _MOST_CODES
    return bool(is_list and (numbers % 1 == 0).all())


def read_as(column: Column, reading: AnyReading, reference: Locale | None = None) -> Values:
    """As `parsing.read`, for times of day and year-months too."""
    if reading != "time" and reading != "month" and reading != "quarter":
        return read(column, reading, reference)
    texts = column.texts()
    parsed = list(map(_PARSERS[reading], texts))
    missing = np.array([text in NO_VALUE for text in texts], bool)
    stray = np.array([number is None for number in parsed], bool) & ~missing
    return Values(np.array([number or 0 for number in parsed], np.int64), missing, stray)


def read_moments(column: Column) -> Values:
    """A column that is known to tell the time: as dates, year-months, quarters, or numbers such as 20240131."""
    if guess(column) == "number":
        texts = [_DIGITS_OF_A_DAY.sub(r"\1-\2-\3", text) for text in column.texts()]
        column = Column(np.array(texts, object), column.index, column.locale)
    ordered = guess_ordered(column) if guess(column) == "text" else "text"
    return read_as(column, ordered if ordered in ("month", "quarter") else "date")


def guess_ordered(column: Column) -> AnyReading:
    """How to read a column of text. A few times of day, such as the starts of shifts, are categories."""
    sample = set(column.sample(slice(None, None, max(1, len(column.cells) // _ORDERED_SAMPLE)))) - NO_VALUE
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
