"""Values as the user wrote them: which columns of a test suite are settings, and how each setting is spelled."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from unseen.tables import MISSING, ColumnCoding
from unseen.tables.cells import Value, category_text, show
from unseen.tables.column import Column
from unseen.tables.conditions import comparable
from unseen.tables.parsing import NO_VALUE

MOST_SETTINGS = 32
"""A column with more values than this holds measurements, and may be cut into intervals."""

_VERSION = re.compile(r"[0-9]+\.[0-9]+")


def holds_settings(coding: ColumnCoding, cells: Column, bins: int) -> bool:
    """Whether a column of numbers or dates has few values, which are whole, or repeat, or are no more than `bins`."""
    values = coding.read(cells)
    distinct = np.unique(values.data[values.valid])
    if len(distinct) > MOST_SETTINGS:
        return False
    is_whole = coding.reading == "number" and all(number % 1 == 0 for number in distinct.tolist())
    return is_whole or len(distinct) <= bins or cells.weights()[values.valid].sum() >= 2 * len(distinct)


def merges_settings(coding: ColumnCoding, cells: Column) -> bool:
    """Whether reading a few values as numbers makes one of two: of 3.1 and 3.10, $5 and £5, or None and nothing."""
    if coding.reading != "number" or coding.is_cut or coding.levels > MOST_SETTINGS or not cells.is_text:
        return False
    texts = set(cells.texts())
    if cells.index is not None and cells.index.min(initial=0) < 0:
        texts.add("")
    absent = {text.lower() for text in texts if text in NO_VALUE}
    if absent & {"none", "null"} and len(absent) > 1:
        return True
    numbers = [text for text in texts if text not in NO_VALUE]
    if len({sign for text in numbers for sign in text if unicodedata.category(sign) == "Sc"}) > 1:
        return True
    return all(map(_VERSION.fullmatch, numbers)) and len(set(map(category_text, numbers))) > coding.levels


def as_written(coding: ColumnCoding, values: Sequence[Value | None], sources: Iterable[Column]) -> list[Value | None]:
    """These values of a column, each as the first of the sources that has it spells it.

    They keep their types if all then print as they were written. Otherwise all become text, as a frame's column must.
    """
    written: dict[Value | None, str] = {}
    wanted = set(values)
    for cells in (cells for cells in sources if cells.is_text):
        read = coding.read(cells)
        keys = coding.cell_codes(read) if coding.reading == "text" else read.data
        valid = np.flatnonzero(read.valid)
        if coding.is_cut and keys.dtype != object:  # Of its many values, only a few are wanted.
            numbers = np.array([comparable(value) for value in wanted if value is not None], np.float64)
            valid = valid[np.isin(keys[valid].astype(np.float64), numbers)]
        firsts = valid[np.unique(keys[valid], return_index=True)[1]]
        found: dict[Value | None, int] = {}
        for cell, key in zip(firsts.tolist(), keys[firsts], strict=True):
            if coding.reading != "text" or key > MISSING:
                found[coding.values[key] if coding.reading == "text" else coding.value_of(key)] = cell
        if read.missing.any():
            found[None] = int(read.missing.argmax())
        found = {value: cell for value, cell in found.items() if value in wanted}
        texts = replace(cells, index=None).take(np.array(list(found.values()), np.intp)).texts()
        written = dict(zip(found, texts, strict=True)) | written
        # Reading empties a marker such as `?`, and keeps only which ones there were.
        if None in wanted and not written.get(None) and cells.marks:
            written[None] = min(cells.marks)
    if all(text == _printed(value) and not isinstance(value, datetime) for value, text in written.items()):
        return list(values)
    return [written.get(value, _printed(value)) or None for value in values]


def _printed(value: Value | None) -> str:
    return "" if value is None else show(value)
