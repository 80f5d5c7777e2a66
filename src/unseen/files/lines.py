"""Records as lines of CSV, TSV or JSON, made a field at a time.

Python words each distinct object once. Arrow spells the numbers and joins the cells, outside Python's lock. Its own CSV
writer is not used, since it quotes every text and writes 1.0 as 1, which readers then take for an integer.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unseen.arrays import distinct
from unseen.errors import InputError
from unseen.records import Fields, Phrases, Scattered, rounded_figures, written
from unseen.tables.arrow_buffers import from_integers, from_mask, from_texts, to_bytes, to_numpy, view
from unseen.tables.cells import show, spreadsheet_safe, to_json
from unseen.text import printable

Word = Callable[[Any], str]

# Arrow and Python spell a fraction of this size alike. Beyond it they differ on when to use an exponent.
_LEAST_PLAIN, _MOST_PLAIN = 1e-4, 1e9
_OPENS_NO_FORMULA = np.array([bytes([code]).isalnum() or code == ord("'") for code in range(256)])
_QUOTED = ',"\n'
_TO_QUOTE = re.compile(f"[{_QUOTED}]")


@dataclass(frozen=True)
class Lines:
    """Makes the UTF-8 text of "csv", "tsv" or "jsonl". `terminal` says whether a terminal will show it."""

    format: str
    terminal: bool

    def header(self, names: Iterable[str]) -> bytes:
        return b"" if self.format == "jsonl" else self.of({name: [name] for name in names})

    def of(self, fields: Fields) -> bytes:
        if not fields:
            return b""
        columns = [self._cells(values) for values in fields.values()]
        if self.format == "jsonl":
            keys = from_texts([f"{', ' if place else '{'}{self._json(name)}: " for place, name in enumerate(fields)])
            return _joined(list(chain.from_iterable(zip(keys, columns, strict=True))), "", "}\n")
        if self.format == "csv" and len(columns) == 1:  # Readers skip an empty line.
            columns = [_reworded(columns[0], np.diff(to_bytes(columns[0])[1]) == 0, lambda _: '""')]
        return _joined(columns, "," if self.format == "csv" else "\t", "\n")

    def _cells(self, values: Iterable[Any]) -> pa.Array:
        word = {"csv": self._csv, "tsv": self._tsv, "jsonl": self._json}[self.format]
        if isinstance(values, np.ndarray) and values.dtype.kind in "bif":
            return _numbers(values, word)
        if isinstance(values, Scattered):
            places = from_integers(values.is_there.cumsum() * values.is_there)
            return worded([None, *values.objects], word).take(places)
        if isinstance(values, Phrases) and self.format == "jsonl":
            opening, closing, nothing = from_texts(["[", "]", ""])
            return pc.binary_join_element_wise(opening, values.joined(word, ", "), closing, nothing)
        if self.format != "csv" or self.terminal:
            return worded(list(written(values)), word)
        if isinstance(values, Phrases):
            texts = values.texts(spreadsheet_safe)
        elif set(map(type, values := list(written(values)))) == {str}:
            texts = from_texts(values)
        else:
            return worded(values, word)
        return _reworded(texts, _may_need_care(texts), word)

    def _inert(self, text: str) -> str:
        return printable(text) if self.terminal else text

    def _csv(self, value: Any) -> str:
        if value is None or isinstance(value, int | float):
            return "" if value is None else show(value)
        # Readers take a lone carriage return for the end of the row.
        text = spreadsheet_safe(self._inert(str(value))).replace("\r\n", "\n").replace("\r", "\n")
        return '"' + text.replace('"', '""') + '"' if _TO_QUOTE.search(text) else text

    def _tsv(self, value: Any) -> str:
        cell = "" if value is None else show(value)
        if "\t" in cell or "\n" in cell or "\r" in cell:
            raise InputError(f"{cell[:60]!r} holds a tab or a line end, which TSV cannot. Write JSON Lines.")
        return self._inert(cell)

    def _json(self, value: Any) -> str:
        if type(value) is int:
            return str(value)
        return self._inert(_encode_json(to_json(value) if isinstance(value, float) else value))


def worded(values: Sequence[Any], word: Word) -> pa.Array:
    """The text of each value. An object is worded once, however often it is there."""
    examples, places = distinct(np.fromiter(map(id, values), np.int64, len(values)))
    return from_texts([word(values[each]) for each in examples.tolist()]).take(from_integers(places))


def _json_data(value: Any) -> Any:
    for method in ("to_list", "to_dict", "item"):
        if hasattr(value, method):
            return getattr(value, method)()
    return to_json(value)


_encode_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_json_data).encode


def _numbers(values: NDArray[Any], word: Word) -> pa.Array:
    if values.dtype.kind != "f":
        if values.dtype == bool:
            return from_texts([word(False), word(True)]).take(from_integers(values))
        return from_integers(values).cast(pa.large_string())
    # Spelling a number costs several times as much as finding its like. Their bits tell -0.0 from 0.0.
    encoded = from_integers(values.astype(np.float64).view(np.int64)).dictionary_encode()
    figures = rounded_figures(to_numpy(encoded.dictionary, np.float64))
    texts = pa.Array.from_buffers(pa.float64(), len(figures), [None, pa.py_buffer(figures)]).cast(pa.large_string())
    is_odd = (figures == np.rint(figures)) | ~((np.abs(figures) >= _LEAST_PLAIN) & (np.abs(figures) < _MOST_PLAIN))
    spelled = from_texts([word(None if figure != figure else figure) for figure in figures[is_odd].tolist()])
    return pc.replace_with_mask(texts, from_mask(is_odd), spelled).take(encoded.indices)


def _may_need_care(texts: pa.Array) -> NDArray[np.bool_]:
    """Any other text is a CSV cell as it stands: it opens no formula, and holds nothing to quote."""
    data, offsets = to_bytes(texts)
    found = np.diff(offsets) > 0
    found[found] = ~_OPENS_NO_FORMULA[data[offsets[:-1][found]]]
    for sign in filter(data.tobytes().__contains__, f"{_QUOTED}\r".encode()):
        found[np.searchsorted(offsets, np.flatnonzero(data == sign), "right") - 1] = True
    return np.asarray(found)


def _reworded(texts: pa.Array, chosen: NDArray[np.bool_], word: Word) -> pa.Array:
    if not chosen.any():
        return texts
    encoded = texts.filter(from_mask(chosen)).dictionary_encode()
    cells = from_texts(list(map(word, view(encoded.dictionary).strings())))
    return pc.replace_with_mask(texts, from_mask(chosen), cells.take(encoded.indices))


def _joined(pieces: list[pa.Array | pa.Scalar], between: str, end: str) -> bytes:
    """A line for each row, of its cells and of the pieces that all rows share."""
    last = pc.binary_join_element_wise(pieces[-1], *from_texts([end, ""]))
    return to_bytes(pc.binary_join_element_wise(*pieces[:-1], last, *from_texts([between])))[0].tobytes()
