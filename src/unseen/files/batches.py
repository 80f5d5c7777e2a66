"""Long delimited text as blocks: a stretch of lines at a time, by Arrow where it can be, and else row by row."""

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
from unseen.files.body import data_rows, repeats_header
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, Record, block_rows
from unseen.files.splitting import split_records
from unseen.files.stretches import LINE_END, QUOTE, Batch, Places, Stretch, column_names, split_stretch
from unseen.files.text_table import TextTable
from unseen.tables.arrow_text import SPACES, arrow_column
from unseen.tables.buffers import from_mask, from_texts, to_bytes, to_mask
from unseen.tables.table import Table

# Each column of a stretch or a block has a fixed cost, so those of a wide table are larger.
_STRETCH_CHARACTERS = 1 << 22
_STRETCH_CHARACTERS_A_COLUMN = 1 << 13
_MOST_STRETCHING = 4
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

    def stretch(self, characters: int) -> Stretch:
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
        return Stretch(np.frombuffer(text, np.uint8)[:size], ends, quotes[: np.searchsorted(quotes, size)])


def _places(text: bytes, byte: int) -> Places:
    return _core.places_of(np.frombuffer(text, np.uint8), byte)


def blocks(text: IO[str] | IO[bytes], table: TextTable, options: ReadingOptions, rows: int | None) -> Iterator[Table]:
    """The table's rows, from the start of its file's text, or of bytes that are that text in UTF-8."""
    layout = table.layout
    usual = block_rows(None, len(layout.names))
    size = rows or max(_LEAST_BLOCK_GROWTH * usual, min(_ENOUGH_ROWS, _MOST_BLOCK_GROWTH * usual))
    locale, markers = layout.locale(options), options.markers
    batches = _batches(_Lines(text, table.first_line, table.last_line), layout, options, min(size, usual))
    for batch in _resized(batches, size):
        yield layout.table((arrow_column(cells, locale, markers) for cells in batch.cells.columns), batch.lines)
    pa.default_memory_pool().release_unused()


def _batches(lines: _Lines, layout: Layout, options: ReadingOptions, size: int) -> Iterator[Batch]:
    stretching = 1 + len(layout.names) * _STRETCH_CHARACTERS_A_COLUMN // _STRETCH_CHARACTERS
    while True:
        start = lines.number
        stretch = lines.stretch(_STRETCH_CHARACTERS * min(stretching, _MOST_STRETCHING))
        if not len(stretch.ends):
            return
        batch = split_stretch(stretch, layout.separator, start)
        if batch and (checked := _checked(batch, len(stretch.ends), layout, options)):
            yield checked
            continue
        records = _row_by_row(str(stretch.data.data, "utf-8"), lines, start, layout, options)
        while some := list(islice(records, size)):
            numbers, cells = zip(*some, strict=True)
            columns = list(map(from_texts, zip(*cells, strict=True)))
            yield Batch(pa.Table.from_arrays(columns, column_names(len(columns))), np.array(numbers))


def _row_by_row(stretch: str, rest: _Lines, start: int, layout: Layout, options: ReadingOptions) -> Iterator[Record]:
    """The rows that start in a stretch. The last may reach into the lines that follow."""
    own = StringIO(stretch, newline="\n")

    def records() -> Iterator[Record]:
        # A row that stands for the one before the stretch, so that blank lines at its start are told of.
        yield start - 1, ["0"] * len(layout.names)
        for record in split_records(chain(own, rest), layout.separator, layout.source, start):
            yield record
            if own.tell() == len(stretch):
                return

    return islice(data_rows(records(), layout, options), 1, None)


def _checked(batch: Batch, lines: int, layout: Layout, options: ReadingOptions) -> Batch | None:
    """The rows that `data_rows` would keep. It sees the doubtful ones, or the result is None and it must see all."""
    width, cells = len(layout.names), batch.cells
    if cells.num_columns < width or not all(_among(extra, []).all() for extra in cells.columns[width:]):
        return None
    if width == 1:
        has_gaps = len(cells) < lines or to_mask(pc.utf8_is_space(cells.column(0).combine_chunks())).any()
        return None if has_gaps or cells.num_columns > 1 or batch.lines[0] == 1 else batch
    cells = cells.select(range(width))
    header = repeats_header(layout, options) or [""] * width
    first, *others = cells.columns
    doubtful = _among(first, header[:1]) | to_mask(pc.starts_with(first, "#").combine_chunks())
    for column, name in zip(others, header[1:], strict=True):
        if not doubtful.any():
            return Batch(cells, batch.lines)
        doubtful[doubtful] = _among(column.filter(from_mask(doubtful)), [name])
    rows = zip(*(column.to_pylist() for column in cells.filter(from_mask(doubtful)).columns), strict=True)
    records = zip(batch.lines[doubtful].tolist(), map(list, rows), strict=True)
    kept = ~doubtful | np.isin(batch.lines, [line for line, _ in data_rows(records, layout, options)])
    return Batch(cells.filter(from_mask(kept)), batch.lines[kept])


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


def _resized(batches: Iterable[Batch], size: int) -> Iterator[Batch]:
    """The same rows in batches of `size`, and then the rest."""
    held: list[Batch] = []
    for batch in batches:
        held.append(batch)
        # A full batch waits for one more row, so that the last of all has every note.
        if sum(len(each.lines) for each in held) > size:
            cells, lines = _joined(held)
            whole = (len(lines) - 1) // size * size
            held = [Batch(cells.slice(whole), lines[whole:])]
            for start in range(0, whole, size):
                yield Batch(cells.slice(start, size), lines[start : start + size])
            del cells
    if any(len(each.lines) for each in held):
        yield _joined(held)


def _joined(batches: list[Batch]) -> Batch:
    return Batch(pa.concat_tables(batch.cells for batch in batches), np.concatenate([b.lines for b in batches]))
