"""Splitting a block of delimited text with Arrow, where that is sure to give what `split_records` gives.

Arrow swallows rows after a stray quote, takes a quote after a blank for text, and counts rows and not lines. So the
quotes and line ends are outlined first. A block with anything irregular in it is left to `split_records`, which
alone decides what that means and names the line of a fault.
"""

import codecs
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from unseen import _core
from unseen.files import limits
from unseen.tables.buffers import to_bytes

_LINE_END, _BLANK = b"\n "


class SplitBlock(NamedTuple):
    """Rows of text, and the line on which each starts."""

    cells: pa.Table
    lines: NDArray[Any]


def split_block(text: bytes, separator: str, start: int) -> SplitBlock | None:
    """The rows that are not empty lines, or None if they differ in width, have irregular quotes or are not UTF-8.

    The text is whole lines that end in LF or CRLF, and starts with a row on line `start`.
    """
    if text.startswith(codecs.BOM_UTF8):  # Arrow would drop it.
        return None
    if separator == " ":
        given = text.replace(b"\r", b"")
        text = _single_blanks(given)
        if text != given and b'"' in text:
            return None
    outline = _core.outline(text, separator, start)
    if outline is None:
        return None
    lines, padding, width, longest, quoted, line_breaks = outline
    if not len(lines) or width > limits.MAX_COLUMNS:
        return None
    text = np.delete(np.frombuffer(text, np.uint8), padding).tobytes() if len(padding) else text
    text = text.replace(b"\r", b"") if line_breaks else text  # Arrow would keep those within cells.
    names = column_names(width)
    try:
        cells = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            csv.ParseOptions(delimiter=separator, quote_char='"' if quoted else False, newlines_in_values=line_breaks),
            csv.ConvertOptions(check_utf8=not text.isascii(), column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    is_too_long = longest > limits.MAX_CELL_CHARACTERS and _longest_cell(cells) > limits.MAX_CELL_CHARACTERS
    return None if is_too_long or len(cells) != len(lines) else SplitBlock(cells, lines)


def column_names(width: int) -> list[str]:
    """The names that the columns of a block have."""
    return list(map(str, range(width)))


def _longest_cell(cells: pa.Table) -> int:
    return max(int(np.diff(to_bytes(chunk)[1]).max(initial=0)) for column in cells.columns for chunk in column.chunks)


def _single_blanks(text: bytes) -> bytes:
    """The lines with one blank between cells and none around them."""
    data = np.frombuffer(text.replace(b"\t", b" "), np.uint8)
    blank = data == _BLANK
    extra = blank & np.roll(blank | (data == _LINE_END), 1)
    data = data[~extra] if extra.any() else data
    trailing = (data == _BLANK) & np.roll(data == _LINE_END, -1)
    return (data[~trailing] if trailing.any() else data).tobytes()
