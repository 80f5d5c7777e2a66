"""Splitting a block of delimited text with Arrow, where that is sure to give what `split_records` gives.

Arrow swallows rows after a stray quote, takes a quote after a blank for text, and counts rows and not lines. So the
quotes and line ends are found here first. A block with anything irregular in it is left to `split_records`, which
alone decides what that means and names the line of a fault.
"""

import codecs
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from unseen.files import limits
from unseen.tables.buffers import to_bytes

Bytes = NDArray[np.uint8]
Places = NDArray[np.intp]

QUOTE, LINE_END, _BLANK, _TAB = b'"\n \t'
_MOST_PADDING = 64


class RawBlock(NamedTuple):
    """Whole lines of UTF-8, and the places of their ends and quotes."""

    data: Bytes
    ends: Places
    quotes: Places


class SplitBlock(NamedTuple):
    """Rows of text, and the line on which each starts."""

    cells: pa.Table
    lines: NDArray[Any]


def split_block(raw: RawBlock, separator: str, start: int) -> SplitBlock | None:
    """The rows that are not empty lines, or None if they differ in width or their quotes are irregular.

    The block starts with a row, on line `start`.
    """
    data, ends, quotes = raw
    if data[:3].tobytes() == codecs.BOM_UTF8:  # Arrow would drop it.
        return None
    if separator == " " and (single := _single_blanks(data)) is not data:
        if len(quotes):
            return None
        data, ends = single, np.flatnonzero(single == LINE_END)
    padding = _padding(data, quotes[0::2], ord(separator))
    if padding is None or not _are_closed(data, quotes, ord(separator)):
        if _opens_a_cell(data, quotes, ord(separator)):
            return None
        quotes = padding = quotes[:0]  # They are all text, as in 5" pipe.

    last_lines = np.flatnonzero(np.searchsorted(quotes, ends) & 1 == 0) if len(quotes) else np.arange(len(ends))
    lengths = np.diff(ends[last_lines], prepend=-1) - 1
    lines = start + np.append(0, last_lines[:-1] + 1)[lengths > 0]
    if not len(lines):
        return None
    separators = np.flatnonzero(data[: ends[last_lines[np.argmax(lengths > 0)]]] == ord(separator))
    width = 1 + int(np.count_nonzero(np.searchsorted(quotes, separators) % 2 == 0))
    if width > limits.MAX_COLUMNS:
        return None
    unpadded = np.delete(data, padding) if len(padding) else data
    cells = _split(unpadded, separator, width, quoted=len(quotes) > 0, line_breaks=len(last_lines) < len(ends))
    if cells is None or len(cells) != len(lines):
        return None
    if lengths.max() > limits.MAX_CELL_CHARACTERS and _longest_cell(cells) > limits.MAX_CELL_CHARACTERS:
        return None
    return SplitBlock(cells, lines)


def column_names(width: int) -> list[str]:
    """The names that the columns of a block have."""
    return list(map(str, range(width)))


def _split(data: Bytes, separator: str, width: int, *, quoted: bool, line_breaks: bool) -> pa.Table | None:
    names = column_names(width)
    try:
        return csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(delimiter=separator, quote_char='"' if quoted else False, newlines_in_values=line_breaks),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None


def _longest_cell(cells: pa.Table) -> int:
    return max(int(np.diff(to_bytes(chunk)[1]).max(initial=0)) for column in cells.columns for chunk in column.chunks)


def _single_blanks(data: Bytes) -> Bytes:
    """The lines with one blank between cells and none around them: the same array if they are so already."""
    is_tab = data == _TAB
    blank = (data == _BLANK) | is_tab
    extra = blank & np.roll(blank | (data == LINE_END), 1)
    if extra.any() or is_tab.any():
        data = np.where(is_tab, np.uint8(_BLANK), data)[~extra]
    trailing = (data == _BLANK) & np.roll(data == LINE_END, -1)
    return data[~trailing] if trailing.any() else data


def _past_blanks(data: Bytes, places: Places, step: int, separator: int) -> tuple[Places, Bytes]:
    """From each place, the nearest that holds no blank, and what it holds. Place -1 holds the last line's end."""
    found = data[places]
    for _ in range(0 if separator == _BLANK else _MOST_PADDING):
        blank = found == _BLANK
        if not blank.any():
            break
        places = places + step * blank
        found = data[places]
    return places, found


def _padding(data: Bytes, opening: Places, separator: int) -> Places | None:
    """The places of the blanks before these quotes, or None unless each starts a cell or is the second of two."""
    places, found = _past_blanks(data, opening - 1, -1, separator)
    blanks = opening - 1 - places
    if not np.all((found == separator) | (found == LINE_END) | ((found == QUOTE) & (blanks == 0))):
        return None
    padded = [opening[blanks >= count] - count for count in range(1, blanks.max(initial=0) + 1)]
    return np.concatenate([opening[:0], *padded])


def _are_closed(data: Bytes, quotes: Places, separator: int) -> bool:
    """Whether every second quote ends a cell or is the first of two."""
    _, found = _past_blanks(data, quotes[1::2] + 1, 1, separator)
    return len(quotes) % 2 == 0 and bool(np.all((found == separator) | (found == LINE_END) | (found == QUOTE)))


def _opens_a_cell(data: Bytes, quotes: Places, separator: int) -> bool:
    _, found = _past_blanks(data, quotes - 1, -1, separator)
    return bool(np.any((found == separator) | (found == LINE_END) | (found == _BLANK)))
