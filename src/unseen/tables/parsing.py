"""What a column's cells mean: reading them as numbers, dates, booleans or text, and guessing which."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.errors import as_typed, option
from unseen.tables.cells import category_text, exact_key
from unseen.tables.column import Column, Reading
from unseen.tables.dates import is_ambiguous_date, parse_date
from unseen.tables.locale import Locale
from unseen.tables.numbers import AMBIGUOUS_NUMBER, number_array, parse_number, parse_plain, plain_type, widened

# A column with more distinct values than this has many.
FEW_VALUES = 10

# Missing among numbers, dates and booleans; values among words.
NO_VALUE = frozenset(
    spelled
    for word in ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "NaN", "NaT", "null", "none")
    for spelled in (word, word.upper(), word.title())
)
_PACKED_NO_VALUE = np.array(sorted(NO_VALUE), "S")
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}
_NATIVE = {"number": "biuf", "boolean": "b", "date": "M", "text": ""}
_SAMPLE = 200
_VERSION = re.compile(r"[1-9][0-9]?\.[0-9]{1,2}")
_NOUNS = {"number": "a number", "date": "a date", "boolean": "true or false"}


class CellError(Exception):
    """A cell that cannot be read. The table adds the file, line and column."""

    def __init__(self, column: Column, chosen: NDArray[np.bool_], problem: str) -> None:
        self.row = column.first_row(chosen)
        text = column.take(np.array([self.row])).texts()[0]
        super().__init__(f"{text[:60]!r} {problem}")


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
    cells, none = column.cells, np.zeros(len(column.cells), bool)
    if cells.dtype.kind in _NATIVE[reading]:
        data = cells.view(np.int64) if reading == "date" else cells if reading == "boolean" else widened(cells)
        return Values(data, cells != cells, none)
    if reading == "number" and (quick := _read_plain(column)):
        return quick
    texts = column.texts()
    if reading == "text":
        data = np.array(list(map(category_text, texts)), object)
        return Values(data, data == "", none)
    locale = column.locale.like(reference, texts) if reference else column.locale
    _refuse_ambiguous(column, texts, reading, locale)
    return _parse(texts, reading, locale)


def refuse_strays(column: Column, values: Values, reading: Reading) -> None:
    """Raises for the first cell that is not of the column's kind."""
    if values.stray.any():
        raise CellError(
            column,
            values.stray,
            f"is not {_NOUNS[reading]} like the column's other values. Correct it, "
            f"name it with {option('missing_markers')}, "
            f"or compare the column by value with {option('kinds', {'COLUMN': 'category'})}.",
        )


def guess(column: Column) -> Reading:
    """How the column is read unless the user says otherwise. A few stray cells do not make it text."""
    if column.reading is None:
        kind = column.cells.dtype.kind
        native: dict[str, Reading] = {"b": "boolean", "M": "date"}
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


def _read_plain(column: Column) -> Values | None:
    """Reads a long column of plain numbers without making a Python object of each cell."""
    if column.cells.dtype.kind != "S":
        return None
    missing = _packed_gaps(column.cells)
    numbers = parse_plain(column.cells[~missing] if missing.any() else column.cells, column.locale.decimal or ".")
    # While no cell has told the mark, any cell with a point is ambiguous.
    if numbers is None or (numbers.dtype.kind == "f" and not column.locale.decimal and column.locale.ambiguous_marks):
        return None
    data = np.zeros(len(missing), numbers.dtype)
    data[~missing] = numbers
    return Values(data, missing, np.zeros(len(missing), bool))


def _packed_gaps(cells: NDArray[np.bytes_]) -> NDArray[np.bool_]:
    missing = ~np.strings.isdigit(cells.astype("S1"))
    missing[missing] = np.isin(cells[missing], _PACKED_NO_VALUE)
    return missing


def _parse(texts: list[str], reading: Reading, locale: Locale) -> Values:
    parsed: list[Any]
    if reading == "number":
        parsed = [parse_number(text, locale.decimal or ".") for text in texts]
    elif reading == "date":
        parsed = [parse_date(text, locale.date_order or "dmy") for text in texts]
    else:
        parsed = [_BOOLEANS.get(text.lower()) for text in texts]
    data = number_array([value or 0 for value in parsed])
    missing = np.array([text in NO_VALUE for text in texts], bool)
    stray = np.array([value is None for value in parsed], bool) & ~missing
    return Values(data.astype(bool) if reading == "boolean" else data, missing, stray)


def _refuse_ambiguous(column: Column, texts: list[str], reading: Reading, locale: Locale) -> None:
    if reading == "date" and not locale.date_order:
        chosen = np.array(list(map(is_ambiguous_date, texts)), bool)
        choice = f"{option('date_order', 'dmy')} or {as_typed('mdy')}"
        problem = f"is an ambiguous date: the day or the month may come first. Pass {choice}."
    elif reading == "number" and locale.ambiguous_marks and not locale.decimal:
        ambiguous_marks = set(locale.ambiguous_marks)
        chosen = np.array(
            [not ambiguous_marks.isdisjoint(text) and bool(AMBIGUOUS_NUMBER.match(text)) for text in texts], bool
        )
        choice = f"{option('decimal', '.')} or {option('decimal', ',')}"
        problem = f"is an ambiguous number: its mark may set off decimals or thousands. Pass {choice}"
    else:
        return
    if chosen.any():
        raise CellError(column, chosen, problem)


def _guess_text(column: Column) -> Reading:
    if _are_versions(column):
        return "text"
    if column.cells.dtype.kind == "S":
        present = column.cells[~_packed_gaps(column.cells)]
        if len(present) and plain_type(present, column.locale.decimal or "."):
            return "number"
    step = max(1, len(column.cells) // _SAMPLE)
    sample = [text for text in Column(column.cells[::step]).texts() if text not in NO_VALUE]
    says_true = any(text.lower() in ("true", "false") for text in sample)
    if says_true and not _parse(column.texts(), "boolean", column.locale).stray.any():
        return "boolean"
    readings: tuple[Reading, ...] = ("number", "date")
    for reading in readings:
        if sample and _parse(sample, reading, column.locale).stray.all():
            continue
        texts = column.texts()
        values = _parse(texts, reading, column.locale)
        if values.valid.any() and (not values.stray.any() or _are_mistakes(texts, values, column.weights())):
            return reading
    return "text"


def _are_versions(column: Column) -> bool:
    """Whether a few values run through 3.9 and 3.10. As numbers they would be written 3.9 and 3.1, or 3.90 and 3.10."""
    texts = set(Column(column.cells[:_SAMPLE]).texts()) - NO_VALUE
    if len(texts) > 2 * FEW_VALUES or not all(map(_VERSION.fullmatch, texts)):
        return False
    return any(text.endswith(".9") and f"{text[:-1]}10" in texts for text in texts)


def _are_mistakes(texts: list[str], values: Values, weights: NDArray[np.int64]) -> bool:
    """Whether the stray cells are slips in a column of numbers or dates, not categories such as `5more` or `007`."""
    words = {texts[cell] for cell in np.flatnonzero(values.stray)}
    if any(word.isdigit() and word.startswith("0") for word in words):
        return False
    stray_rows, valid_rows = weights[values.stray].sum(), weights[values.valid].sum()
    if len(np.unique(values.data[values.valid])) > FEW_VALUES:
        return bool(100 * stray_rows <= valid_rows or (len(words) <= 3 and stray_rows < valid_rows))
    return bool(stray_rows == 1 and valid_rows >= 4)
