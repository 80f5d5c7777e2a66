"""Long delimited text as blocks: many lines at a time, by Arrow where it can be, and else row by row."""

from collections import deque
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unseen import _core
from unseen.files import limits
from unseen.files.arrow_splitting import LINE_END, QUOTE, Places, RawBlock, SplitBlock, column_names, split_block
from unseen.files.body import data_rows, repeats_header
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, Record, block_rows
from unseen.files.splitting import split_records
from unseen.files.text_table import TextTable
from unseen.tables.arrow_text import SPACES, arrow_column
from unseen.tables.buffers import from_mask, from_texts, to_bytes, to_mask
from unseen.tables.table import Table

# Each column of a block has a fixed cost, so those of a wide table are larger.
_RAW_CHARACTERS = 1 << 22
_RAW_CHARACTERS_A_COLUMN = 1 << 13
_MOST_RAW_GROWTH = 4
_ENOUGH_ROWS = 4096
_LEAST_BLOCK_GROWTH, _MOST_BLOCK_GROWTH = 2, 8


class _Lines:
    """The lines of data that are still to be read. `number` is that of the next."""

    def __init__(self, text: IO[str] | IO[bytes], first: int, last: int) -> None:
        deque(islice(text, first - 1), maxlen=0)
        self._text, self.number, self._last = text, first, last

    def __iter__(self) -> Iterator[str]:
        while self.number <= self._last and (line := self._text.readline()):
            self.number += 1
            yield line if isinstance(line, str) else line.decode()

    def _read(self, characters: int) -> bytes:
        """So many characters and the rest of their last line, in UTF-8."""
        parts = self._text.read(characters), self._text.readline()
        return b"".join(part.encode() if isinstance(part, str) else part for part in parts)

    def raw_block(self, characters: int) -> RawBlock:
        """The next lines. They go on to one that is not blank, and does not end within quotes."""
        text = self._read(characters)
        quotes = _places(text, QUOTE)
        is_open, room, more = len(quotes) % 2, limits.MAX_CELL_CHARACTERS, bytearray()
        line = text[text.rfind(b"\n", 0, -1) + 1 :]
        while (is_open or line.isspace()) and len(more) < room and (line := self._read(0)):
            more += line
            is_open = (is_open + line.count(QUOTE)) % 2
        if more:
            quotes = np.append(quotes, len(text) + _places(bytes(more), QUOTE))
            text += more
        if text and not text.endswith(b"\n"):
            text += b"\n"
        ends = _places(text, LINE_END)[: max(0, self._last + 1 - self.number)]
        self.number += len(ends)
        size = ends[-1] + 1 if len(ends) else 0
        return RawBlock(np.frombuffer(text, np.uint8)[:size], ends, quotes[: np.searchsorted(quotes, size)])


def _places(text: bytes, byte: int) -> Places:
    return _core.places_of(np.frombuffer(text, np.uint8), byte)


def blocks(text: IO[str] | IO[bytes], table: TextTable, options: ReadingOptions, rows: int | None) -> Iterator[Table]:
    """The table's rows, from the start of its file's text, or of bytes that are that text in UTF-8."""
    layout = table.layout
    usual = block_rows(None, len(layout.names))
    size = rows or max(_LEAST_BLOCK_GROWTH * usual, min(_ENOUGH_ROWS, _MOST_BLOCK_GROWTH * usual))
    locale, markers = layout.locale(options), options.markers
    split = _split_blocks(_Lines(text, table.first_line, table.last_line), layout, options, min(size, usual))
    for block in _resized(split, size):
        yield layout.table((arrow_column(cells, locale, markers) for cells in block.cells.columns), block.lines)
    pa.default_memory_pool().release_unused()


def _split_blocks(lines: _Lines, layout: Layout, options: ReadingOptions, size: int) -> Iterator[SplitBlock]:
    growth = 1 + len(layout.names) * _RAW_CHARACTERS_A_COLUMN // _RAW_CHARACTERS
    while True:
        start = lines.number
        raw = lines.raw_block(_RAW_CHARACTERS * min(growth, _MOST_RAW_GROWTH))
        if not len(raw.ends):
            return
        block = split_block(raw, layout.separator, start)
        if block and (checked := _checked(block, len(raw.ends), layout, options)):
            yield checked
            continue
        records = _row_by_row(str(raw.data.data, "utf-8"), lines, start, layout, options)
        while some := list(islice(records, size)):
            numbers, cells = zip(*some, strict=True)
            columns = list(map(from_texts, zip(*cells, strict=True)))
            yield SplitBlock(pa.Table.from_arrays(columns, column_names(len(columns))), np.array(numbers))


def _row_by_row(raw: str, rest: _Lines, start: int, layout: Layout, options: ReadingOptions) -> Iterator[Record]:
    """The rows that start in a block. The last may reach into the lines that follow."""
    own = StringIO(raw, newline="\n")

    def records() -> Iterator[Record]:
        # A row that stands for the one before the block, so that blank lines at its start are told of.
        yield start - 1, ["0"] * len(layout.names)
        for record in split_records(chain(own, rest), layout.separator, layout.source, start):
            yield record
            if own.tell() == len(raw):
                return

    return islice(data_rows(records(), layout, options), 1, None)


def _checked(block: SplitBlock, lines: int, layout: Layout, options: ReadingOptions) -> SplitBlock | None:
    """The rows that `data_rows` would keep. It sees the doubtful ones, or the result is None and it must see all."""
    width, cells = len(layout.names), block.cells
    if cells.num_columns < width or not all(_among(extra, []).all() for extra in cells.columns[width:]):
        return None
    if width == 1:
        has_gaps = len(cells) < lines or to_mask(pc.utf8_is_space(cells.column(0).combine_chunks())).any()
        return None if has_gaps or cells.num_columns > 1 or block.lines[0] == 1 else block
    cells = cells.select(range(width))
    header = repeats_header(layout, options) or [""] * width
    first, *others = cells.columns
    doubtful = _among(first, header[:1]) | to_mask(pc.starts_with(first, "#").combine_chunks())
    for column, name in zip(others, header[1:], strict=True):
        if not doubtful.any():
            return SplitBlock(cells, block.lines)
        doubtful[doubtful] = _among(column.filter(from_mask(doubtful)), [name])
    rows = zip(*(column.to_pylist() for column in cells.filter(from_mask(doubtful)).columns), strict=True)
    records = zip(block.lines[doubtful].tolist(), map(list, rows), strict=True)
    kept = ~doubtful | np.isin(block.lines, [line for line, _ in data_rows(records, layout, options)])
    return SplitBlock(cells.filter(from_mask(kept)), block.lines[kept])


def _among(column: pa.ChunkedArray, texts: list[str]) -> NDArray[np.bool_]:
    """Which cells are empty or one of the texts, once trimmed. Most are ruled out by their first byte."""
    cells = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    data, offsets = to_bytes(cells)
    found: NDArray[np.bool_] = offsets[1:] == offsets[:-1]
    if not len(data):
        return found
    firsts = data.take(offsets[:-1], mode="clip")
    possible = firsts.view(np.int8) <= ord(" ")  # Beyond ASCII, a byte is negative.
    for text in filter(None, texts):
        possible |= firsts == text.encode()[0]
    if possible.any():
        trimmed = pc.utf8_trim(cells.filter(from_mask(possible)), SPACES + "\ufeff")
        found[possible] = to_mask(pc.is_in(trimmed, value_set=from_texts(["", *texts])))
    return found


def _resized(split: Iterable[SplitBlock], size: int) -> Iterator[SplitBlock]:
    """The same rows in blocks of `size`, and then the rest."""
    held: list[SplitBlock] = []
    for block in split:
        held.append(block)
        # A full block waits for one more row, so that the last of all has every note.
        if sum(len(each.lines) for each in held) > size:
            cells, lines = _joined(held)
            whole = (len(lines) - 1) // size * size
            held = [SplitBlock(cells.slice(whole), lines[whole:])]
            for start in range(0, whole, size):
                yield SplitBlock(cells.slice(start, size), lines[start : start + size])
            del cells
    if any(len(each.lines) for each in held):
        yield _joined(held)


def _joined(split: list[SplitBlock]) -> SplitBlock:
    return SplitBlock(pa.concat_tables(block.cells for block in split), np.concatenate([b.lines for b in split]))
