"""Guessing from a reference which columns are identifiers, and how each of the others is compared."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.tables.cells import Value, cell_text, loose_key, plain
from unseen.tables.column import Column, Matrix, Reading, text_column
from unseen.tables.column_coding import ColumnCoding, Kind, tally
from unseen.tables.conditions import Bound
from unseen.tables.cuts import has_few_values, quantile_cuts
from unseen.tables.locale import Locale
from unseen.tables.parsing import FEW_VALUES, CellError, Values, guess, read, refuse_strays
from unseen.tables.table import Table
from unseen.text import listed

_NEARLY_ALL = 0.9
# In fewer rows, categories may all differ, and a measurement may run 1, 2, 3, by chance.
_ROWS_FOR_TEXT = 20
_ROWS_FOR_COUNTER = 10
_ROWS_FOR_NAME = 3

_PEOPLE = "client|customer|employee|member|participant|passenger|patient|person|respondent|student|user"
_THINGS = f"{_PEOPLE}|account|case|encounter|invoice|order|record|row|sample|serial|subject|transaction"
_SURE_NAME = re.compile(rf"(?:.* )?(?:id|identifier|uuid|guid|mrn|ssn)|id .*|(?:{_THINGS}) ?(?:id|no|nr|nbr|number)")
_LIKELY_NAME = re.compile(rf"(?:.* )?(?:code|key)|(?:{_THINGS})(?: .*number| num)?|index|no|nr|unnamed \d+|")
_COUNTER_NAME = re.compile(r"test(?: case)?|run|trial|concept")
_QUANTITY = re.compile(r"[-+<>~]?[0-9]+(?:[.,][0-9]+ ?| )[^\W\d]{1,5}|[0-9]+ ?(?:[kmµ]?g|[ckm]?m|ml|lbs?|°[CF]?)")

KINDS = ("category", "number", "date")

_KIND_OF: dict[Reading, Kind] = {"text": "category", "boolean": "category", "number": "number", "date": "date"}


def is_identifier(
    name: str, column: Column, reading: Reading, values: Values, distinct: NDArray[Any], rows: int
) -> bool:
    """Whether a column names its rows. `distinct` holds its values, and `rows` counts the cells that have one."""
    if reading not in ("text", "number") or len(distinct) < _ROWS_FOR_NAME:
        return False
    nearly_all = len(distinct) >= _NEARLY_ALL * rows
    if reading == "number" and not (distinct.dtype.kind != "f" or np.all(distinct == np.rint(distinct))):
        return False
    if has_identifier_name(name) and (nearly_all or len(distinct) > FEW_VALUES):
        return True
    words = _words(name)
    if len(distinct) > FEW_VALUES and _names_people(words, distinct):
        return True
    if not nearly_all:
        return False
    likely = _LIKELY_NAME.fullmatch(words)
    if (likely and rows >= _ROWS_FOR_COUNTER) or words in ("unnamed 0", "unnamed 1"):
        return True
    if reading == "text":
        if rows >= _ROWS_FOR_TEXT:
            return not are_quantities(distinct)
        return rows > _ROWS_FOR_NAME and _are_serial(column.spread(values.data, "").tolist())
    numbers = column.spread(values.data, -1)
    counts = numbers[0] in (0, 1) and bool(np.all(np.diff(numbers) == 1))
    return counts and bool(rows >= _ROWS_FOR_COUNTER or likely or _COUNTER_NAME.fullmatch(words))


def _names_people(words: str, distinct: NDArray[Any]) -> bool:
    """Whether a column says whose row each is, though a person may have many. A subject may also be taught."""
    if words == "subject":
        return all(re.search("[0-9]", str(value)) for value in distinct)
    return bool(re.fullmatch(_PEOPLE, words))


def _are_serial(texts: list[str]) -> bool:
    """Whether the texts run T1, T2, T3 or case-00, case-01, case-02."""
    stem = texts[0].rstrip("0123456789")
    start = int(texts[0].endswith("1"))
    return all(re.fullmatch(rf"{re.escape(stem)}0*{number}", text) for number, text in enumerate(texts, start))


def has_identifier_name(name: str) -> bool:
    """Whether the name is one such as `patient_id`, which no measurement bears."""
    return bool(_SURE_NAME.fullmatch(_words(name)))


def are_quantities(texts: NDArray[Any]) -> bool:
    """Whether the texts are numbers with a unit, such as `71.5 kg`."""
    return len(texts) > FEW_VALUES and all(map(_QUANTITY.fullmatch, texts))


def _words(name: str) -> str:
    """`PatientID` and `patient_id` as `patient id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def learn_column(
    table: Table,
    position: int,
    notes: list[str],
    *,
    kind: Kind | None = None,
    cuts: Sequence[Value] | None = None,
    bins: int = 4,
    may_identify: bool = False,
) -> ColumnCoding | None:
    """A column's coding, or None for an identifier. What the user should know is added to `notes`."""
    name, column = table.names[position], table.column(position)
    reading = _reading(column, kind, cuts)
    with table.locating(position):
        values = read(column, reading)
        if values.missing.all() and kind is None and cuts is None:
            return ColumnCoding(name, "category", "text")
        if values.stray.any() and may_identify and has_identifier_name(name):
            reading, values = "text", read(column, "text")
        refuse_strays(column, values, reading)
    distinct, counts = tally(column, values, reading)
    if may_identify and is_identifier(name, column, reading, values, distinct, int(counts.sum())):
        return None
    coding = ColumnCoding(name, kind or _KIND_OF[reading], reading, locale=column.locale)
    if cuts is not None:
        return replace(coding, cuts=_given_cuts(coding, cuts)).spanning(distinct)
    if coding.kind != "category" and (kind or not has_few_values(distinct, counts)):
        finite = np.asarray(np.abs(distinct) != math.inf, bool)
        points = quantile_cuts(distinct[finite], counts[finite], bins, dates=reading == "date")
        if points:
            return replace(coding, cuts=tuple(map(coding.value_of, points))).spanning(distinct)
    if reading == "text" and kind is None:
        notes.extend(_text_notes(table, position, values, distinct))
    return replace(coding, values=tuple(map(coding.value_of, distinct)))


def learn_bits(table: Table, matrix: Matrix, kind: Kind | None) -> list[ColumnCoding]:
    """What `learn_column` gives for every column of a matrix of bits, in one pass."""
    booleans = matrix.array.dtype == bool
    zero, one = (False, True) if booleans else (0, 1)
    reading: Reading = "boolean" if booleans else "number"
    kind, locale = kind or _KIND_OF[reading], Locale()
    return [
        ColumnCoding(name, kind, reading, (zero,) * (ones < len(table)) + (one,) * (ones > 0), locale=locale)
        for name, ones in zip(table.names, matrix.bit_counts().tolist(), strict=True)
    ]


def _reading(column: Column, kind: Kind | None, cuts: Sequence[Value] | None) -> Reading:
    if kind == "number" or kind == "date":
        return kind
    reading = guess(column)
    if cuts is not None:
        return "date" if reading == "date" else "number"
    if kind == "category" and column.is_text and reading != "text":
        # As categories, cells that are no numbers are welcome, and the versions 1.1 and 1.10 differ.
        try:
            values = read(column, reading)
        except CellError:
            return "text"
        spelled = read(column, "text").data[values.valid]
        merges = reading == "number" and len(set(spelled)) > len(set(values.data[values.valid].tolist()))
        return "text" if merges or values.stray.any() else reading
    return reading


def _given_cuts(coding: ColumnCoding, cuts: Iterable[Value]) -> tuple[Bound, ...]:
    texts = [cell_text(cut) for cut in cuts]
    column = text_column(texts, Locale(".", coding.locale.date_order))
    problem = InputError(
        f"The cuts for column {coding.name!r} must be one or more finite "
        f"{'dates such as 2024-01-31' if coding.reading == 'date' else 'numbers'}, but are: {listed(texts)}."
    )
    try:
        values = read(column, coding.reading)
    except CellError:
        raise problem from None
    points = sorted({plain(number) for number in values.data})
    if not points or not values.valid.all() or math.inf in map(abs, points):
        raise problem
    return tuple(map(coding.value_of, points))


def _text_notes(table: Table, position: int, values: Values, distinct: NDArray[Any]) -> Iterable[str]:
    name = table.names[position]
    spellings = defaultdict(list)
    for text in distinct:
        spellings[loose_key(text)].append(text)
    alike = [group for group in spellings.values() if len(group) > 1]
    if alike:
        more = f", as are {len(alike) - 1:,} more such groups" if len(alike) > 1 else ""
        yield f"Column {name!r}: {listed(alike[0])} differ only in letter case or spelling, and are kept apart{more}."
    if are_quantities(distinct):
        yield f"Column {name!r} is compared as text, like {distinct[0]!r}. Remove the unit to have it cut as numbers."
    elif sum(not isinstance(key, str) for key in spellings) > max(FEW_VALUES, len(spellings) // 2):
        words = np.array([bool(text) and isinstance(loose_key(text), str) for text in values.data])
        if words.any():
            row = table.column(position).first_row(words)
            yield f"{table.where(row, position)}: {table.text(name)[row]!r} is no number, so the column is a category."
